//! Opens this folder's private parsers to `fuzz/`, and to nothing else.

use lockhouse_domain::Result;
use lockhouse_kernel::Kernel;

use super::{Forges, atlantis, commands, onboarding::Candidate, report};
use crate::markdown;

pub fn atlantis(text: &str) -> Result<Vec<Candidate>> {
    atlantis::projects(text)
}

/// The commit that a comment's command names.
pub fn command(comment: &str) -> Option<Result<Option<String>>> {
    Some(commands::parse(comment)?.map(|command| command.commit))
}

/// The one spelling of a repository that is on a configured forge.
pub fn address_on_forge(kernel: &Kernel, repo: &str) -> Result<Option<String>> {
    let forges = Forges::new(kernel)?;
    Ok(forges.is_on_one(repo).then(|| forges.address(repo)))
}

pub fn with_section(description: &str, report: Option<&str>) -> String {
    report::text::with_section(description, report)
}

/// As inline code, and as a block.
pub fn in_markdown(text: &str, most: usize) -> (String, String) {
    (markdown::Code::of(text).to_string(), markdown::fenced("text", text, most))
}
