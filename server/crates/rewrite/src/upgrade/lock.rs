//! The lock file. The new engine writes it, and every provider keeps its version if that engine can have it.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::structure::Block;

use super::{
    file::{File, label, range},
    modules::is_fixed,
};
use crate::{Edited, Place, Revision, Sources, project::joined};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

pub(super) struct Lock {
    path: String,
    committed: Option<String>,
    /// The repository gets the new one.
    is_kept: bool,
    /// Types of providers whose locked version cannot be had.
    released: BTreeSet<String>,
    /// The new address of each provider that the new engine takes from another host.
    rehosted: BTreeMap<String, String>,
    written: Option<String>,
}

fn kind_of(address: &str) -> &str {
    address.rsplit('/').next().unwrap_or_default()
}

fn without_host(address: &str) -> &str {
    address.split_once('/').map_or(address, |(_, rest)| rest)
}

/// By address.
fn versions(text: Option<&String>) -> BTreeMap<String, String> {
    let file = File::new(LOCK_FILE, text.map_or("", String::as_str), false);
    let entry = |block: &Block| {
        Some((label(block, 0).to_owned(), block.body.get_attribute("version")?.value.as_str()?.to_owned()))
    };
    file.body.get_blocks("provider").filter_map(entry).collect()
}

impl Lock {
    /// Code that could have had a lock file, and has none, gets none.
    pub fn new(sources: &Sources, is_first_chance: bool) -> Self {
        let path = joined(&sources.root, LOCK_FILE).unwrap_or_default();
        let committed = sources.files.get(&path).cloned();
        let is_kept = (committed.is_some() || is_first_chance) && !is_fixed(sources, &path);
        Self { path, committed, is_kept, released: BTreeSet::new(), rehosted: BTreeMap::new(), written: None }
    }

    pub fn to_start_from(&self) -> Option<String> {
        let file = File::new(&self.path, self.committed.as_ref()?, false);
        for block in file.body.get_blocks("provider") {
            let address = label(block, 0);
            if self.released.contains(kind_of(address)) {
                file.remove(range(block));
            } else if let Some((new, old)) = self.rehosted.get(address).zip(block.labels.first()) {
                // Another host builds other files, so the hashes cannot come along.
                file.replace(range(old), format!("\"{new}\""));
                block.body.get_attribute("hashes").into_iter().for_each(|hashes| file.remove_attribute(hashes));
            }
        }
        file.edited().or_else(|| self.committed.clone())
    }

    /// Says whether that provider was locked until now.
    pub fn release(&mut self, kind: &str) -> bool {
        versions(self.committed.as_ref()).keys().any(|address| kind_of(address) == kind)
            && self.released.insert(kind.to_owned())
    }

    /// Some engines do not know a provider again under their own host, and choose its version anew.
    pub fn accept(&mut self, text: String) -> bool {
        let (new, mut stands) = (versions(Some(&text)), true);
        let committed = versions(self.committed.as_ref());
        for (old, version) in committed.clone() {
            let twin = new.iter().find(|(address, _)| **address != old && without_host(address) == without_host(&old));
            if let Some((address, chosen)) = twin
                && *chosen != version
                && !committed.contains_key(address)
                && !self.released.contains(kind_of(&old))
            {
                stands &= self.rehosted.insert(old, address.clone()).is_some();
            }
        }
        self.written = Some(text);
        stands
    }

    pub fn addresses(&self) -> Vec<String> {
        versions(self.written.as_ref()).into_keys().collect()
    }

    /// Each engine drops the other's entries. They stay, for a rollback and for workspaces that have yet to follow.
    fn with_old_hosts(&self, written: &str) -> String {
        let new = versions(Some(&written.to_owned()));
        let has_moved =
            |old: &str| !new.contains_key(old) && new.keys().any(|it| without_host(it) == without_host(old));
        let file = File::new(&self.path, self.committed.as_deref().unwrap_or_default(), false);
        let kept = file.body.get_blocks("provider").filter(|block| has_moved(label(block, 0)));
        kept.fold(written.to_owned(), |text, block| format!("{text}\n{}\n", &file.text[range(block)]))
    }

    pub fn add_to(&self, revision: &mut Revision) {
        let Some(text) = self.written.as_ref().filter(|_| self.is_kept) else { return };
        let text = &self.with_old_hosts(text);
        let (old, new) = (versions(self.committed.as_ref()), versions(Some(text)));
        if old == new || new.is_empty() {
            return;
        }
        for (address, version) in new.iter().filter(|(address, version)| old.get(*address) != Some(version)) {
            let what = match old.iter().find(|(known, _)| kind_of(known) == kind_of(address)) {
                Some((_, before)) if before == version => format!("stays locked at {version}, for the new engine"),
                Some((_, before)) => format!("is locked at {version} in place of {before}"),
                None => format!("is locked at {version}"),
            };
            let line = 1 + text.lines().position(|line| line.contains(&format!("\"{address}\""))).unwrap_or(0);
            let (address, place) =
                (format!("provider.{}", kind_of(address)), Place::Line { file: self.path.clone(), line });
            revision.edits.push(Edited { address, attribute: String::new(), what, place });
        }
        let uses_crlf = self.committed.as_ref().is_some_and(|old| old.contains("\r\n"));
        let text = if uses_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.clone() };
        revision.draft.files.insert(self.path.clone(), text);
    }
}
