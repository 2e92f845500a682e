//! A copy's tags: the source's, its project, and the mark by which a later migration knows it.

use lockhouse_domain::text::{self, quoted};

use crate::Omission;

const MOST_TAGS: usize = 50;
const LONGEST_TAG: usize = 400;

/// By the source's id, which a workspace keeps when it is renamed and which no other has.
pub fn marker(id: &str) -> String {
    format!("migrated-from={id}")
}

/// Lockhouse keeps one value for a key, so the marker goes first and nothing can displace it.
pub fn fitted(id: &str, project: Option<&str>, given: Vec<String>, omissions: &mut Vec<Omission>) -> Vec<String> {
    let key = |tag: &str| tag.split_inclusive('=').next().map(str::to_owned);
    let mut tags = vec![marker(id)];
    for tag in project.map(|project| format!("project={project}")).into_iter().chain(given) {
        let why = match text::line("tag", &tag, LONGEST_TAG) {
            Ok(tag) if tags.contains(&tag) => continue,
            Ok(tag) if tags.iter().any(|taken| key(taken) == key(&tag)) => "its key has another value",
            Ok(_) if tags.len() == MOST_TAGS => "a workspace has at most 50 tags",
            Ok(tag) if !tag.contains(',') && !tag.starts_with('=') => {
                tags.push(tag);
                continue;
            }
            _ => "Lockhouse takes no such tag",
        };
        let step = "if a cloud block asks for it, choose another tag on both sides";
        omissions.push(Omission::new("tag", format!("the tag {}: {why}", quoted(&tag)), step));
    }
    tags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tag_is_kept_or_listed_and_the_marker_stays() {
        let pieces = ["migrated-from=", "project=", "=", ",", "a", "b", "c", "d", "é", "\x1b"];
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let count = rng.usize(..200);
            let mut tag = || (0..rng.usize(..5)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
            let (given, mut omissions): (Vec<_>, _) = ((0..count).map(|_| tag()).collect(), Vec::new());
            let tags = fitted("ws-1", Some("Core"), given.clone(), &mut omissions);
            assert_eq!(tags[..2], ["migrated-from=ws-1", "project=Core"]);
            assert!(tags[2..].iter().all(|tag| !tag.starts_with("migrated-from=") && !tag.contains([',', '\x1b'])));
            assert!(tags.len() <= MOST_TAGS);
            assert_eq!(given.iter().filter(|tag| !tags.contains(tag)).count(), omissions.len(), "{given:?}");
        }
    }
}
