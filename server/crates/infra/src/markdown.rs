//! People's text in Markdown, where none of it links, mentions, formats or ends what it stands in.

use std::fmt;

use lockhouse_domain::text::shortened;

/// Inline code.
pub(crate) struct Code(String);

/// Lockhouse marks its part of a description with comments, which quoted text must not imitate.
fn defused(text: &str) -> String {
    text.replace("<!--", "<! --")
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

impl Code {
    pub fn of(text: &str) -> Self {
        Self(defused(&shortened(&text.replace(char::is_control, " "), 300)))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match longest_run_of_backticks(&self.0) {
            0 => write!(f, "`{}`", self.0),
            longest => write!(f, "{0} {1} {0}", "`".repeat(longest + 1), self.0),
        }
    }
}

/// A closed block of at most `most` bytes, cut if it must be. It is empty if not even its fences fit.
pub(crate) fn fenced(language: &str, text: &str, most: usize) -> String {
    const CUT: &str = "\n… the rest is on the run's page";
    // GitLab runs a line that starts with a slash as a command.
    let text = defused(text.trim_end()).replace(|c: char| c.is_control() && c != '\n', " ").replace("\n/", "\n /");
    let fence = "`".repeat(longest_run_of_backticks(&text).max(2) + 1);
    let room = most.saturating_sub(2 * fence.len() + language.len() + 3);
    match room.checked_sub(CUT.len()) {
        _ if text.is_empty() => String::new(),
        _ if text.len() <= room => format!("{fence}{language}\n{text}\n{fence}\n"),
        Some(room) => format!("{fence}{language}\n{}{CUT}\n{fence}\n", &text[..text.floor_char_boundary(room)]),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_end_its_code_span() {
        assert_eq!(Code::of("a[\"@all\"]").to_string(), "`a[\"@all\"]`");
        assert_eq!(Code::of("`a``\n\n# b").to_string(), "``` `a``  # b ```");
    }

    #[test]
    fn a_block_fits_is_closed_and_cannot_be_left() {
        let mut rng = fastrand::Rng::with_seed(8);
        for _ in 0..3_000 {
            let text: String = (0..rng.usize(..60))
                .map(|_| ["`", "```", "\n", "\r", "é", "😀", "a", "<!--"][rng.usize(..8)])
                .collect();
            let most = rng.usize(..200);
            let block = fenced("diff", &text, most);
            assert!(block.len() <= most && !block.contains("<!--") && !block.contains('\r'), "{block}");
            let Some((first, rest)) = block.split_once('\n') else { continue };
            let fence = first.trim_end_matches("diff");
            assert_eq!(rest.find(fence), Some(rest.len() - fence.len() - 1), "{block}");
        }
    }
}
