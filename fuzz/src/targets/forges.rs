//! What people write on a Git host.

use lockhouse_execution::is_commit_id;
use lockhouse_infra::vcs::fuzzing as vcs;

use crate::input::{assert_inside, text};

pub fn atlantis(input: &[u8]) -> Option<()> {
    for project in vcs::atlantis(text(input)?).ok()? {
        project.also_watch.iter().chain([&project.dir]).for_each(|path| assert_inside(path));
    }
    Some(())
}

/// As a pull request's description, and as a command.
pub fn comments(input: &[u8]) -> Option<()> {
    let text = text(input)?;
    let reported = vcs::with_section(text, Some("one report"));
    assert_eq!(vcs::with_section(&reported, Some("one report")), reported, "a report takes the place of the last");
    let commit = vcs::command(text)?.ok()?;
    assert!(commit.is_none_or(|commit| is_commit_id(&commit)));
    Some(())
}
