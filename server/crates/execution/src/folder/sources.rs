//! Reads the code in a run's folder, for the engine that rewrites it.

use std::path::{Path, PathBuf};

use lockhouse_domain::EngineKind;
use lockhouse_rewrite::{HeldVariable, LOCK_FILE, Sources};
use walkdir::WalkDir;

use super::Tree;
use crate::{Job, VariableKind};

const LARGEST_FILE: u64 = 4 << 20;
const LARGEST_DATA_FILE: u64 = 256 << 10;
const MOST_BYTES: usize = 64 << 20;
const CODE: [&str; 7] =
    [".tf", ".tofu", ".tf.json", ".tfvars", ".tfvars.json", ".terraform/modules/modules.json", LOCK_FILE];
const DATA: [&str; 9] = [".json", ".csv", ".yaml", ".yml", ".tpl", ".tftpl", ".tmpl", ".txt", ".sh"];
const OUR_OWN: [&str; 3] = ["_lockhouse.auto.tfvars", "_lockhouse_override.tf", "_lockhouse_override.tf.json"];

pub(crate) fn read(tree: &Tree, directory: &Path, job: &Job) -> Sources {
    Sources { reads_tofu_files: job.engine.kind == EngineKind::Tofu, variables: held(job), ..files(tree, directory) }
}

/// Files that are too large or are not text are left out, so that values in them count as unknown.
fn files(tree: &Tree, directory: &Path) -> Sources {
    let is_searched = |entry: &walkdir::DirEntry| {
        !(entry.file_name() == ".git"
            || entry.file_name() == "node_modules"
            || entry.path().ends_with(".terraform/providers"))
    };
    let entries = WalkDir::new(tree.root()).sort_by_file_name().into_iter().filter_entry(is_searched).flatten();
    let mut found: Vec<(PathBuf, bool)> = entries
        .filter(|entry| !entry.file_type().is_dir())
        .filter_map(|entry| Some((entry.path().strip_prefix(tree.root()).ok()?.to_owned(), entry.path_is_symlink())))
        .collect();
    found.sort_by_key(|(path, _)| !path.starts_with(directory));

    let root = directory.to_string_lossy().into_owned();
    let mut sources = Sources { root, fixed: submodules(tree), ..Sources::default() };
    let mut room = MOST_BYTES;
    for (endings, limit) in [(&CODE[..], LARGEST_FILE), (&DATA[..], LARGEST_DATA_FILE)] {
        let has_files = sources.files.values().any(|text| text.contains("file("));
        for (path, is_link) in found.iter().filter(|_| limit == LARGEST_FILE || has_files) {
            let is_wanted = |name: &&str| {
                endings.iter().any(|it| name.ends_with(it)) && !OUR_OWN.iter().any(|it| name.ends_with(it))
            };
            let Some(name) = path.to_str().filter(is_wanted) else { continue };
            let text = tree.read(path, limit).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let Some(text) = text.filter(|text| text.len() <= room) else { continue };
            room -= text.len();
            sources.fixed.extend(is_link.then(|| name.to_owned()));
            sources.files.insert(name.to_owned(), text);
        }
    }
    sources
}

fn submodules(tree: &Tree) -> Vec<String> {
    let text =
        String::from_utf8(tree.read(Path::new(".gitmodules"), LARGEST_FILE).unwrap_or_default()).unwrap_or_default();
    let settings = text.lines().filter_map(|line| line.split_once('='));
    settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim().trim_matches('"').to_owned()).collect()
}

fn held(job: &Job) -> Vec<HeldVariable> {
    let held = |variable: &crate::Variable| {
        let is_env = variable.kind == VariableKind::Env;
        Some(HeldVariable {
            name: if is_env { variable.key.strip_prefix("TF_VAR_")? } else { &variable.key }.to_owned(),
            value: variable.value.expose().to_owned(),
            is_hcl: variable.hcl,
            is_env,
            is_sensitive: variable.sensitive,
        })
    };
    job.variables.iter().filter_map(held).collect()
}

#[cfg(test)]
mod tests {
    use std::{fs::File, io::Write};

    use super::*;

    /// Each file calls `file`, without which no data is read.
    fn names_read(sizes: &[(&str, u64)]) -> Vec<String> {
        let dir = tempfile::tempdir().unwrap();
        for (name, size) in sizes {
            let mut file = File::create(dir.path().join(name)).unwrap();
            file.write_all(b"file(").unwrap();
            file.set_len(*size).unwrap();
        }
        files(&Tree::new(dir.path().canonicalize().unwrap()), Path::new("")).files.into_keys().collect()
    }

    #[test]
    fn code_is_read_up_to_4_mib_and_data_up_to_256_kib() {
        let sizes = [("a.tf", 4 << 20), ("b.tf", (4 << 20) + 1), ("c.json", 256 << 10), ("d.json", (256 << 10) + 1)];
        assert_eq!(names_read(&sizes), ["a.tf", "c.json"]);
    }

    #[test]
    fn a_repository_is_read_up_to_64_mib() {
        let names: Vec<_> = (10..26).map(|number| format!("{number}.tf")).collect();
        let mut sizes: Vec<_> = names.iter().map(|name| (name.as_str(), 4 << 20)).collect();
        sizes.push(("more.tf", 1));
        assert_eq!(names_read(&sizes), names);
    }
}
