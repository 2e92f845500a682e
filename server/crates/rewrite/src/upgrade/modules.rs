//! The root module, and the modules that it calls from its own repository.

use std::collections::BTreeSet;

use hcl_edit::structure::Block;

use super::file::File;
use crate::{
    Sources,
    project::{folder_of, joined},
};

const MOST_MODULES: usize = 2_000;
const VERSIONS: &str = "versions.tf";

pub(super) struct Module {
    pub folder: String,
    /// Its `versions.tf` is among them, empty if there is none yet.
    pub files: Vec<File>,
    /// It may name its providers in JSON, which is not edited.
    pub has_providers_in_json: bool,
}

impl Module {
    pub fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a File, &'a Block)> {
        let files = self.files.iter().filter(|file| !file.is_override());
        files.flat_map(move |file| file.body.get_blocks(kind).map(move |block| (file, block)))
    }

    pub fn versions_file(&self) -> Option<&File> {
        self.files.iter().find(|file| is_versions_file(&file.path))
    }
}

fn is_versions_file(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some(VERSIONS | "versions.tofu"))
}

pub(super) fn is_fixed(sources: &Sources, path: &str) -> bool {
    let is_within =
        |fixed: &String| path.strip_prefix(fixed).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    sources.fixed.iter().any(is_within)
}

/// The root module comes first.
pub(super) fn load(sources: &Sources) -> Vec<Module> {
    let (mut modules, mut seen, mut waiting) = (Vec::new(), BTreeSet::new(), vec![sources.root.clone()]);
    while let Some(folder) = waiting.pop().filter(|_| modules.len() < MOST_MODULES) {
        let Some(module) = seen.insert(folder.clone()).then(|| read(sources, &folder)).flatten() else { continue };
        let called = module.blocks("module").filter_map(|(_, call)| call.body.get_attribute("source")?.value.as_str());
        let local = called.filter(|source| source.starts_with("./") || source.starts_with("../"));
        waiting.extend(local.filter_map(|source| joined(&folder, source)));
        modules.push(module);
    }
    modules
}

fn read(sources: &Sources, folder: &str) -> Option<Module> {
    let below = sources.files.range(folder.to_owned()..).take_while(|(path, _)| path.starts_with(folder));
    let is_hidden = |path: &str| path.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
    let own: Vec<_> = below.filter(|(path, _)| folder_of(path) == folder && !is_hidden(path)).collect();
    let is_code = |path: &str| match path.strip_suffix(".tf") {
        Some(stem) => !(sources.reads_tofu_files && sources.files.contains_key(&format!("{stem}.tofu"))),
        None => sources.reads_tofu_files && path.ends_with(".tofu"),
    };
    let code = own.iter().filter(|(path, _)| is_code(path));
    let mut files: Vec<_> = code.map(|(path, text)| File::new(path, text, is_fixed(sources, path))).collect();
    let uses_crlf = files.first()?.uses_crlf;
    if !files.iter().any(|file| is_versions_file(&file.path)) {
        let path = joined(folder, VERSIONS)?;
        let mut new = File::new(&path, "", is_fixed(sources, &path));
        new.uses_crlf = uses_crlf;
        files.push(new);
    }
    let has_providers_in_json =
        own.iter().any(|(path, text)| path.ends_with(".tf.json") && text.contains("\"required_providers\""));
    Some(Module { folder: folder.to_owned(), files, has_providers_in_json })
}
