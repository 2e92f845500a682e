//! Checks that several tables of the configuration share.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

use lockhouse_domain::{
    Error, Result, Secret, is_loopback,
    text::{quoted, without_bom},
};
use url::Url;

/// The names of those optional fields that have a value.
macro_rules! given_keys {
    ($table:ident: $($key:ident),+) => {
        Keys([$($table.$key.as_ref().map(|_| stringify!($key))),+].into_iter().flatten().collect())
    };
}

/// The keys that a table has. Lists of keys are written with spaces between them.
pub(super) struct Keys(pub Vec<&'static str>);

impl Keys {
    pub fn check(&self, kind: impl Display, (required, optional): (&str, &str)) -> Result<()> {
        let known: Vec<_> = required.split_whitespace().chain(optional.split_whitespace()).collect();
        if let Some(key) = self.0.iter().find(|key| !known.contains(key)) {
            return Err(Error::invalid(
                *key,
                format!("is not a key of the kind {kind}, which takes: {}", known.join(", ")),
            ));
        }
        match required.split_whitespace().find(|key| !self.0.contains(key)) {
            Some(key) => Err(Error::invalid(key, format!("is missing; the kind {kind} needs it"))),
            None => Ok(()),
        }
    }

    /// Of all the keys in `ways`, the table must have exactly those of one.
    pub fn one_way(&self, ways: &[&str]) -> Result<()> {
        let ways: Vec<Vec<_>> = ways.iter().map(|way| way.split_whitespace().collect()).collect();
        let given: Vec<_> = self.0.iter().filter(|key| ways.iter().any(|way| way.contains(key))).collect();
        if ways.iter().any(|way| way.len() == given.len() && given.iter().all(|key| way.contains(key))) {
            return Ok(());
        }
        let choices: Vec<_> =
            ways.iter().map(|way| if way.is_empty() { "none of them".to_owned() } else { way.join(" and ") }).collect();
        Err(Error::invalid(given.last().map_or("kind", |key| key), format!("give {}", choices.join("; or "))))
    }
}

/// For an address that credentials are sent to.
pub(super) fn private_url(key: &str, text: &str) -> Result<()> {
    let url = web_url(key, text)?;
    if url.scheme() != "https" && !is_loopback(&url) {
        return Err(Error::invalid(key, "must use https, unless it is on this machine"));
    }
    Ok(())
}

pub(super) fn web_url(key: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::invalid(key, "must be a URL that starts with https:// or http://"))
}

pub(super) fn existing(key: &str, path: &mut PathBuf, folder: &Path) -> Result<()> {
    *path = folder.join(&*path);
    fs::metadata(&*path)
        .map(drop)
        .map_err(|cause| Error::invalid(key, format!("cannot read {}: {cause}", path.display())))
}

pub(super) fn secret_from_file(
    key: &str,
    value: &mut Option<Secret>,
    file: &mut Option<PathBuf>,
    folder: &Path,
) -> Result<()> {
    let Some(path) = file else { return Ok(()) };
    let file_key = format!("{key}_file");
    if value.is_some() {
        return Err(Error::invalid(file_key, format!("give either this or {key}, not both")));
    }
    *path = folder.join(&*path);
    let text = fs::read_to_string(&*path).map(Secret::new);
    let text = text.map_err(|cause| Error::invalid(file_key, format!("cannot read {}: {cause}", path.display())))?;
    *value = Some(Secret::new(without_bom(text.expose()).trim()));
    Ok(())
}

/// Safe in a host name, a URL's path and a parameter's name.
fn is_plain(part: &str, signs: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}

pub(super) fn aws_name(key: &str, name: &str, signs: &str) -> Result<()> {
    if is_plain(name, signs) {
        Ok(())
    } else {
        Err(Error::invalid(key, format!("{} is not a valid name", quoted(name))))
    }
}

/// Takes the slashes from its ends.
pub(super) fn aws_path(path: &mut String) -> Result<()> {
    *path = path.trim_matches('/').to_owned();
    if !path.split('/').all(|part| is_plain(part, "-_.")) {
        let rule = "must be like /configuration: names of letters, digits, -, _ and ., with slashes between them";
        return Err(Error::invalid("path", rule));
    }
    Ok(())
}
