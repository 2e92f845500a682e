//! Which paths a run may read.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

/// Programs, libraries and public settings. Links among them, as /etc/resolv.conf often is, open their target.
const SYSTEM: &[&str] = &[
    "/bin",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/etc",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/proc",
    "/sbin",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/usr",
];

/// Root owns these, so dropping its capabilities does not keep a root server's runs out of them.
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/credstore",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/krb5.keytab",
    "/etc/kubernetes",
    "/etc/letsencrypt",
    "/etc/lockhouse",
    "/etc/pki/tls/private",
    "/etc/rancher",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    // Units and their environment files may hold the server's own settings.
    "/etc/default",
    "/etc/systemd",
];

/// The system's folders, the folders on PATH, and the libraries that lie beside those.
pub(super) fn system_paths() -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()) {
        if folder.ends_with("bin") {
            paths.extend(["lib", "lib64", "libexec"].map(|name| folder.with_file_name(name)));
        }
        paths.push(folder);
    }
    paths
}

pub(super) struct Hidden(Vec<PathBuf>);

impl Hidden {
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        Self(paths.into_iter().chain(SYSTEM_SECRETS.iter().map(|path| Path::new(*path))).map(real_path).collect())
    }

    /// What to open so that `roots` can be read, but nothing hidden. A root inside a hidden folder stays closed.
    pub fn around(&self, roots: &[PathBuf]) -> BTreeSet<PathBuf> {
        self.carve(existing(roots).filter(|root| !self.0.iter().any(|hidden| root.starts_with(hidden))).collect())
    }

    /// The same for paths that were named one by one: an engine that is installed in the data folder must still run.
    pub fn around_named(&self, roots: &[PathBuf]) -> BTreeSet<PathBuf> {
        self.carve(existing(roots).collect())
    }

    /// Landlock only grants, so a folder with something hidden in it is opened entry by entry.
    fn carve(&self, mut pending: Vec<PathBuf>) -> BTreeSet<PathBuf> {
        let mut open = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if self.0.contains(&path) {
                continue;
            }
            if self.0.iter().any(|hidden| hidden.starts_with(&path)) {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                // A link needs no rule: what counts is its target.
                pending
                    .extend(entries.filter(|e| e.file_type().is_ok_and(|kind| !kind.is_symlink())).map(|e| e.path()));
            } else {
                open.insert(path);
            }
        }
        open
    }
}

fn existing(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    paths.iter().filter_map(|path| path.canonicalize().ok()).collect::<BTreeSet<_>>().into_iter()
}

/// Resolves links as far as the path exists, so that a file is hidden before it is made.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve = |ancestor: &Path| {
        let rest = path.strip_prefix(ancestor).ok()?;
        Some(ancestor.canonicalize().ok()?.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(resolve).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_paths_are_carved_out_of_open_ones() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for folder in ["a/data/engines", "a/other", "b", "c/kept"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        std::os::unix::fs::symlink("a/data", root.join("link")).unwrap();
        let hidden = Hidden::new([root.join("link").as_path(), root.join("c/not-yet").as_path()]);
        let paths = |names: &[&str]| names.iter().map(|name| root.join(name)).collect::<Vec<_>>();

        let roots = paths(&["", "link", "a/data/engines"]);
        assert_eq!(Vec::from_iter(hidden.around(&roots)), paths(&["a/other", "b", "c/kept"]));
        assert_eq!(Vec::from_iter(hidden.around_named(&roots)), paths(&["a/data/engines", "a/other", "b", "c/kept"]));
    }
}
