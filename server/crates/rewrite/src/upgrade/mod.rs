//! Rewrites code for a newer engine. Every draft is made afresh from the code as it was, with all that the engine has
//! objected to so far.

mod by_hand;
mod calls;
mod constraints;
mod file;
mod keywords;
mod lock;
mod modules;
mod origins;
mod providers;
mod settings;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

pub use constraints::Version;
use hcl_edit::structure::Block;
pub use lock::LOCK_FILE;
use lock::Lock;
use regex::Regex;

use crate::{Complaint, Place, Revision, Sources, Unresolved, project::joined, split_address};

/// The first Terraform that keeps a lock file, and that no longer reads a provider without its source from a state.
const WITH_LOCKS: Version = Version(0, 14, 0);

/// How the engines say that a provider exists, but not in the version that is asked for.
const NO_SUCH_VERSION: [&str; 5] = [
    "no available releases match",
    "is no longer available",
    "does not match configured version constraint",
    "does not have a package available",
    "is not compatible with",
];

#[derive(Debug, Clone, Default)]
pub struct Goal {
    /// The engine that the code was written for.
    pub from: Version,
    pub to: Version,
    /// The lowest version that a new `required_version` allows.
    pub oldest_allowed: Version,
    /// The providers that the state names, each as `HOST/NAMESPACE/TYPE`.
    pub in_state: Vec<String>,
}

/// What only the engine can tell.
#[derive(Default)]
struct Lessons {
    /// Types of providers that cannot be had in a version that the code allows.
    loosened: BTreeSet<String>,
    sensitive_outputs: BTreeSet<String>,
}

pub struct Upgrade {
    sources: Sources,
    goal: Goal,
    lessons: Lessons,
    lock: Lock,
}

impl Upgrade {
    pub fn new(mut sources: Sources, goal: Goal) -> Self {
        sources.root = joined("", &sources.root).unwrap_or_default();
        let lock = Lock::new(&sources, goal.from < WITH_LOCKS);
        Self { sources, goal, lessons: Lessons::default(), lock }
    }

    /// The new text of each file of code that changes.
    pub fn draft(&self) -> BTreeMap<String, String> {
        self.rewrite(&self.sources).draft.files
    }

    /// The lock file that `init` starts from.
    pub fn lock_file(&self) -> Option<String> {
        self.lock.to_start_from()
    }

    /// Takes the lock file that `init` left. Says whether it stands; otherwise `init` has to run again.
    pub fn accept_lock_file(&mut self, text: String) -> bool {
        self.lock.accept(text)
    }

    /// The providers that the code needs, as the new engine names them.
    pub fn providers(&self) -> Vec<String> {
        self.lock.addresses()
    }

    /// The root outputs that the new code marks as sensitive. An old state may not, even where the old code did.
    pub fn sensitive_outputs(&self) -> Vec<String> {
        let modules = modules::load(&self.with(self.draft()));
        let outputs = modules.iter().take(1).flat_map(|root| root.blocks("output")).map(|(_, block)| block);
        let marked =
            outputs.filter(|it| it.body.get_attribute("sensitive").and_then(|it| it.value.as_bool()) == Some(true));
        marked.map(|block| file::label(block, 0).to_owned()).collect()
    }

    /// Says whether the next draft answers any of these errors.
    pub fn learn(&mut self, complaints: &[Complaint]) -> bool {
        static PROVIDER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[pP]rovider (?:[\w.:-]+/)+([\w-]+)").expect("it is a valid pattern"));
        let before = self.draft();
        let modules = modules::load(&self.with(before.clone()));
        let mut is_unlocked = false;
        for complaint in complaints {
            let detail = complaint.detail.split_whitespace().collect::<Vec<_>>().join(" ");
            if let Some(found) = PROVIDER.captures(&detail)
                && NO_SUCH_VERSION.iter().any(|words| detail.contains(words))
            {
                // The constraint in the code gives way only if a free choice within it does not help.
                match self.lock.release(&found[1]) {
                    true => is_unlocked = true,
                    false => drop(self.lessons.loosened.insert(found[1].to_owned())),
                }
            } else if complaint.summary.contains("Output refers to sensitive values") {
                let outputs = modules.iter().take(1).flat_map(|root| root.blocks("output"));
                let named = outputs.filter(|(file, block)| Some(file.place(*block)) == complaint.place);
                self.lessons.sensitive_outputs.extend(named.map(|(_, block)| file::label(block, 0).to_owned()));
            }
        }
        is_unlocked || self.draft() != before
    }

    /// `changes` are what the plan of the last draft would do, and `complaints` why there is no such plan.
    pub fn finish(&self, complaints: &[Complaint], changes: Vec<Unresolved>) -> Revision {
        let mut revision = self.rewrite(&self.sources);
        // What is left for a person is named by its line in the new code, as the engine names it.
        let rewritten = self.with(revision.draft.files.clone());
        revision.is_verified = complaints.is_empty() && changes.is_empty();
        revision.unresolved = if complaints.is_empty() { Vec::new() } else { self.rewrite(&rewritten).unresolved };
        let known: Vec<_> = revision.unresolved.iter().filter_map(|it| it.place.clone()).collect();
        for it in complaints.iter().filter(|it| it.place.as_ref().is_none_or(|place| !known.contains(place))) {
            let address = it.address.clone().unwrap_or_else(|| match &it.place {
                Some(Place::Line { file, .. }) => file.clone(),
                _ => "terraform".to_owned(),
            });
            let new = Unresolved { address, attribute: String::new(), reason: it.text(), place: it.place.clone() };
            if !revision.unresolved.contains(&new) {
                revision.unresolved.push(new);
            }
        }
        let modules = modules::load(&rewritten);
        let placed = |it: Unresolved| Unresolved { place: place_of(&modules, &it.address), ..it };
        revision.unresolved.extend(changes.into_iter().map(placed));
        self.lock.add_to(&mut revision);
        revision
    }

    fn with(&self, files: BTreeMap<String, String>) -> Sources {
        let mut sources = self.sources.clone();
        sources.files.extend(files);
        sources
    }

    fn rewrite(&self, sources: &Sources) -> Revision {
        let modules = modules::load(sources);
        let origins = origins::Origins::new(&modules, &self.goal);
        let mut revision = Revision::default();
        for module in &modules {
            for file in &module.files {
                for block in file.body.blocks() {
                    calls::rewrite(file, block);
                    keywords::rewrite(file, block);
                    settings::rewrite(file, block, &self.goal);
                    by_hand::note(file, block);
                }
            }
            for (file, block) in module.blocks("output").filter(|_| module.folder == sources.root) {
                if self.lessons.sensitive_outputs.contains(file::label(block, 0)) {
                    settings::mark_sensitive(file, block);
                }
            }
            providers::rewrite(module, &origins, &self.lessons.loosened);
            module.files.iter().for_each(|file| file.add_to(&mut revision));
        }
        revision
    }
}

/// Where a resource is declared, if only one module declares one of that type and name.
fn place_of(modules: &[modules::Module], address: &str) -> Option<Place> {
    let kind = split_address(address)?.0;
    let name = address.rsplit_once(&format!("{kind}."))?.1.split('[').next();
    let is_it = |block: &Block| file::label(block, 0) == kind && Some(file::label(block, 1)) == name;
    let mut found = modules.iter().flat_map(|module| module.blocks("resource")).filter(|(_, block)| is_it(block));
    found.next().filter(|_| found.next().is_none()).map(|(file, block)| file.place(block))
}
