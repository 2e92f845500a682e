//! File access inside a folder whose content a run controls.
//!
//! The server is not sandboxed, so it must not follow a run's symbolic link out of the folder. Each path is opened one
//! part at a time without following links, which also holds against a process that swaps parts meanwhile.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Read, Write},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::PermissionsExt,
    },
    path::{Component, Path, PathBuf},
};

use rustix::fs::{Mode, OFlags, openat};

const NO_FOLLOW: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

#[derive(Debug, Clone)]
pub(crate) struct Tree {
    root: PathBuf,
}

fn outside() -> io::Error {
    io::Error::new(io::ErrorKind::CrossesDevices, "it leads out of the repository")
}

pub(crate) fn leads_outside(cause: &io::Error) -> bool {
    cause.kind() == io::ErrorKind::CrossesDevices
}

impl Tree {
    /// `root` has no links in it, and the run cannot replace it.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `path` without links, if they stay inside.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let real = self.root.join(path).canonicalize()?;
        real.strip_prefix(&self.root).map(Path::to_owned).map_err(|_| outside())
    }

    fn open(&self, resolved: &Path) -> io::Result<OwnedFd> {
        let mut opened = rustix::fs::open(&self.root, NO_FOLLOW, Mode::empty())?;
        for part in resolved.components() {
            let Component::Normal(name) = part else { return Err(outside()) };
            opened = openat(&opened, name, NO_FOLLOW, Mode::empty())?;
        }
        Ok(opened)
    }

    /// Calls `act` with a path to `name` that goes through the opened folder rather than through its parents.
    pub fn with_entry<T>(
        &self,
        folder: &Path,
        name: &OsStr,
        act: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let folder = self.open(folder)?;
        act(&Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name))
    }

    pub fn open_file(&self, resolved: &Path) -> io::Result<File> {
        let file = File::from(self.open(resolved)?);
        if !file.metadata()?.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        Ok(file)
    }

    pub fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_file(&self.resolve(path)?)?.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
    }

    /// The sorted names of all that is not a folder.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let mut names = self.with_entry(folder, ".".as_ref(), |path| {
            let entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
            let files = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()));
            Ok(files.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect::<Vec<_>>())
        })?;
        names.sort();
        Ok(names)
    }

    /// Takes the place of whatever has that name.
    pub fn create(&self, folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.remove(folder, name)?;
        let flags = NO_FOLLOW | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        File::from(openat(self.open(folder)?, name, flags, Mode::RUSR | Mode::WUSR)?).write_all(bytes)
    }

    pub fn remove(&self, folder: &Path, name: &str) -> io::Result<()> {
        self.with_entry(folder, name.as_ref(), remove_all)
    }
}

/// Removes a file, a link or a whole folder. What is not there counts as removed.
pub(crate) fn remove_all(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cause),
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            make_folders_writable(path)?;
            fs::remove_dir_all(path)
        }),
    }
}

/// Tools such as Go leave read-only folders behind.
fn make_folders_writable(root: &Path) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))?;
        let entries = fs::read_dir(&folder)?.flatten();
        folders.extend(entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|e| e.path()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_only_inside() {
        let dir = tempfile::tempdir().unwrap();
        let (root, secret) = (dir.path().canonicalize().unwrap().join("tree"), dir.path().join("secret"));
        fs::create_dir(&root).unwrap();
        fs::write(&secret, "secret").unwrap();
        fs::write(root.join("file"), "text").unwrap();
        for (target, name) in [("file", "inner"), ("inner", "chain"), ("../secret", "outer"), ("..", "up")] {
            symlink(target, root.join(name)).unwrap();
        }
        let tree = Tree::new(root);

        assert_eq!(tree.read(Path::new("chain"), 4).unwrap(), b"text");
        assert_eq!(tree.read(Path::new("file"), 3).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
        for path in ["outer", "up/secret", "../secret"] {
            assert!(tree.read(Path::new(path), 99).is_err() && tree.open_file(Path::new(path)).is_err(), "{path}");
        }
        assert!(tree.create(Path::new("up"), "secret", b"x").is_err());
        assert!(tree.remove(Path::new("up"), "secret").is_err());
        tree.create(Path::new(""), "outer", b"x").unwrap();
        tree.remove(Path::new(""), "up").unwrap();
        assert_eq!(fs::read(&secret).unwrap(), b"secret");
        assert_eq!(tree.list(Path::new("")).unwrap(), ["chain", "file", "inner", "outer"]);
    }
}
