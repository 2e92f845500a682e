//! Opens this crate's private parsers to `fuzz/`, and to nothing else.

use std::path::Path;

use lockhouse_domain::{EngineKind, Secret};
use lockhouse_rewrite::{Plan, Settled};

use crate::{
    Engine, Failure, PlanSummary, documents,
    folder::{Tree, upload},
    git::release::{self, Listing},
    mask::Masker,
    module,
    output::{self, Message, Step, TextErrors},
};

pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    module::with_deep_stack(|| Some(work()))
}

pub fn hcl_texts(value: &str) -> Vec<String> {
    module::hcl_texts(value)
}

pub fn plain_text(text: &str) -> String {
    output::plain_text(text)
}

pub fn masked_address(secret: &str, address: &str) -> String {
    Masker::new([secret]).mask_address(address)
}

pub fn plan_summary(json: &[u8], secrets: &[Secret]) -> Option<PlanSummary> {
    Some(documents::read_plan(json, secrets, true).ok()?.0)
}

pub fn drift_plan(json: &[u8]) -> Option<Plan> {
    Some(documents::drift::read(json, &[], &Settled::new()).ok()?.0)
}

/// What the log would show of each line that is an event, and the failure that all the lines amount to.
pub fn engine_output(text: &str) -> (Vec<String>, Option<Failure>) {
    let (mut shown, mut found, masker) = (Vec::new(), TextErrors::default(), Masker::new([]));
    for line in text.lines() {
        let Some(message) = Message::parse(line) else {
            found.read(line);
            continue;
        };
        shown.push(message.readable());
        shown.extend(message.resource_event(&masker).map(|event| event.address));
        found.errors.extend(message.into_error());
    }
    shown.extend(found.errors.iter().map(|error| error.as_complaint("envs/test", str::to_owned).summary));
    let engine = Engine { kind: EngineKind::Tofu, version: "1.11.5".to_owned(), path: "tofu".into() };
    (shown, output::failure_from(&found.errors, Step::Plan, &engine))
}

pub fn unpack(archive: &[u8], folder: &Path) -> Result<(), Failure> {
    upload::unpack(archive, &Tree::new(folder.to_owned()))
}

/// The names that a module would get, from the lines of `git ls-tree` and the targets of its links.
pub fn module_paths(lines: &[&str], links: &[(&str, &str)], dir: &str) -> Result<Vec<String>, String> {
    let entries = lines.iter().filter_map(|line| release::entry(line)).collect();
    let targets = links.iter().map(|(path, target)| (*path, (*target).to_owned())).collect();
    Ok(Listing { entries, targets }.files_in(dir)?.into_iter().map(|(path, _)| path).collect())
}

/// The commits of all the branches and tags in the lines of `git ls-remote`.
pub fn listed_commits(listed: &[u8]) -> Vec<String> {
    let heads = crate::Heads::read(listed);
    heads.branches().map(|(_, commit)| commit.to_owned()).chain(release::tags_in(listed).into_values()).collect()
}
