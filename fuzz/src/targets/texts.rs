//! A module's README, a file that the CLI is given, and Git's lists of references.

use lockhouse_execution::fuzzing::listed_commits;

use crate::{borrowed::encoding::decode, input::text};

const ELEMENTS: &str = "div p h3 h4 h5 blockquote pre ol ul li table tr th td em strong del a span code br hr";
const ATTRIBUTES: [&str; 6] = ["class", "id", "href", "rel", "start", "tabindex"];

pub fn readme(input: &[u8]) -> Option<()> {
    let page = lockhouse_app::fuzzing::readme(text(input)?);
    for tag in page.split('<').skip(1).map(|rest| rest.split('>').next().unwrap()) {
        let (name, rest) = tag.trim_start_matches('/').split_once(' ').unwrap_or((tag.trim_start_matches('/'), ""));
        assert!(ELEMENTS.split(' ').any(|known| known == name), "{page}");
        // Names and values take turns between the quotes.
        for pair in rest.split_terminator('"').collect::<Vec<_>>().chunks(2) {
            let attribute = pair[0].trim().trim_end_matches('=');
            let is_safe =
                |href: &str| ["#readme-", "https://", "http://", "mailto:"].iter().any(|it| href.starts_with(it));
            assert!(ATTRIBUTES.contains(&attribute) && (attribute != "href" || is_safe(pair[1])), "{page}");
        }
    }
    Some(())
}

pub fn encodings(input: &[u8]) -> Option<()> {
    let text = decode(input.to_vec()).ok()?;
    let again = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(decode(again), Ok(text));
    Some(())
}

/// What is taken for a commit goes into Git's command lines.
pub fn git_references(input: &[u8]) -> Option<()> {
    let commits = listed_commits(input);
    assert!(commits.iter().all(|id| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit())));
    commits.first().map(drop)
}
