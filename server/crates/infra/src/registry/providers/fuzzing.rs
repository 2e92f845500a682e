//! Opens this folder's private parsers to `fuzz/`, and to nothing else.

use std::path::{Path, PathBuf};

use lockhouse_domain::Result;

use super::{Package, contents};
use crate::registry;

pub fn version_of_tag(tag: &str, prefix: &str) -> Option<String> {
    registry::address::version_of(tag, prefix).map(|version| version.to_string())
}

pub fn provider_path(root: &Path, host: &str, namespace: &str, file: &str) -> Result<PathBuf> {
    Ok(Package::named(root, host, namespace, file)?.path)
}

pub fn names_in_zip(path: &Path) -> std::io::Result<Vec<String>> {
    Ok(contents::entries_of_zip(path)?.into_iter().map(|(name, _)| name).collect())
}
