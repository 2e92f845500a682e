//! The two layouts of an engine's filesystem mirror, under `HOST/NAMESPACE/TYPE`: zip files, or `VERSION/PLATFORM/`.

use std::{
    cmp::Reverse,
    fmt, fs,
    path::{Path, PathBuf},
    str::FromStr,
};

use lockhouse_domain::{Error, Result, text::quoted};

/// `HOST/NAMESPACE/TYPE`, in lower case. Each part is safe as the name of a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Provider {
    host: String,
    namespace: String,
    pub(super) kind: String,
}

/// One version of a provider, for one platform.
#[derive(Debug, Clone)]
pub struct Package {
    pub provider: Provider,
    pub version: String,
    pub platform: String,
    /// It is a zip file, and not a folder.
    pub is_packed: bool,
    pub(super) path: PathBuf,
}

impl Provider {
    pub fn new(host: &str, namespace: &str, kind: &str) -> Result<Self> {
        let part = |what: &str, text: &str, signs: &str| {
            let is_valid = text.len() <= 253
                && text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c));
            let refusal = || Error::invalid("provider", format!("{} is not a provider's {what}", quoted(text)));
            is_valid.then(|| text.to_ascii_lowercase()).ok_or_else(refusal)
        };
        Ok(Self {
            host: part("host", host, "-.:")?,
            namespace: part("namespace", namespace, "-_")?,
            kind: part("type", kind, "-")?,
        })
    }

    pub(super) fn folder(&self, root: &Path) -> PathBuf {
        root.join(&self.host).join(&self.namespace).join(&self.kind)
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.kind)
    }
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [host, namespace, kind] => Self::new(host, namespace, kind),
            _ => Err(Error::invalid("provider", format!("{} is not HOST/NAMESPACE/TYPE", quoted(text)))),
        }
    }
}

impl Package {
    /// The package that a release's file name stands for, at the place where a mirror keeps it.
    pub(super) fn named(root: &Path, host: &str, namespace: &str, file: &str) -> Result<Self> {
        let (kind, version, platform) = parts_of(file).ok_or_else(|| {
            Error::invalid("file", format!("{} is not the name of a provider's release", quoted(file))).hint(
                "keep the name that it was published under, such as terraform-provider-null_3.2.4_linux_amd64.zip",
            )
        })?;
        let provider = Provider::new(host, namespace, kind)?;
        let (path, version, platform) = (provider.folder(root).join(file), version.to_owned(), platform.to_owned());
        Ok(Self { provider, version, platform, is_packed: true, path })
    }

    pub fn file_name(&self) -> String {
        format!("terraform-provider-{}_{}_{}.zip", self.provider.kind, self.version, self.platform)
    }
}

fn is_version(text: &str) -> bool {
    text.len() <= 64 && semver::Version::parse(text).is_ok()
}

fn is_platform(text: &str) -> bool {
    let is_word =
        |word: &str| (1..=20).contains(&word.len()) && word.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9'));
    text.split_once('_').is_some_and(|(system, processor)| is_word(system) && is_word(processor))
}

/// Type, version and platform.
fn parts_of(file: &str) -> Option<(&str, &str, &str)> {
    let (kind, rest) = file.strip_prefix("terraform-provider-")?.strip_suffix(".zip")?.split_once('_')?;
    let (version, platform) = rest.split_once('_')?;
    let is_lower_case = !kind.contains(|c: char| c.is_uppercase());
    (is_lower_case && kind.len() <= 64 && is_version(version) && is_platform(platform))
        .then_some((kind, version, platform))
}

/// Sorted. A folder that is missing or unreadable has none.
fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// Newest first. Where both layouts have one, the zip file counts, since it matches more of a lock file's hashes.
pub(super) fn packages(root: &Path, provider: &Provider) -> Vec<Package> {
    let (folder, mut found) = (provider.folder(root), Vec::new());
    let mut add = |version: &str, platform: &str, is_packed: bool, path: PathBuf| {
        if if is_packed { path.is_file() } else { is_platform(platform) && !names(&path).is_empty() } {
            let (provider, version, platform) = (provider.clone(), version.to_owned(), platform.to_owned());
            found.push(Package { provider, version, platform, is_packed, path });
        }
    };
    for name in names(&folder) {
        let path = folder.join(&name);
        match parts_of(&name) {
            Some((kind, version, platform)) if kind == provider.kind => add(version, platform, true, path),
            None if is_version(&name) => names(&path).iter().for_each(|it| add(&name, it, false, path.join(it))),
            _ => {}
        }
    }
    found.sort_by_cached_key(|it| {
        (Reverse(semver::Version::parse(&it.version).ok()), it.platform.clone(), !it.is_packed)
    });
    found.dedup_by(|a, b| a.version == b.version && a.platform == b.platform);
    found
}

pub(super) fn all(root: &Path) -> Vec<Package> {
    let mut found = Vec::new();
    for host in names(root) {
        for namespace in names(&root.join(&host)) {
            let kinds = names(&root.join(&host).join(&namespace));
            let providers = kinds.iter().filter_map(|kind| Provider::new(&host, &namespace, kind).ok());
            found.extend(providers.flat_map(|provider| packages(root, &provider)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_its_place_in_the_folder() {
        let (mut rng, mut accepted) = (fastrand::Rng::with_seed(11), 0);
        let pieces = ["a", "a", "a", "a", "B", "/", ".", "..", "_", "-", ":", "\0"];
        for _ in 0..5_000 {
            let [host, namespace, kind]: [String; 3] =
                [(); 3].map(|()| (0..rng.usize(..3)).map(|_| pieces[rng.usize(..pieces.len())]).collect());
            let file = format!("terraform-provider-{kind}_1.0.0-rc.1_linux_amd64.zip");
            let Ok(package) = Package::named(Path::new("root"), &host, &namespace, &file) else { continue };
            accepted += 1;
            let is_plain = |part: &std::path::Component| matches!(part, std::path::Component::Normal(_));
            assert_eq!(package.path.components().filter(is_plain).count(), 5, "{package:?}");
            assert_eq!((package.path.components().count(), package.file_name()), (5, file));
        }
        assert!(accepted > 0);
    }
}
