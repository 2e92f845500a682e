//! The work folder, and the folder that each run has in it.
//!
//! A run may write in the subfolders of its folder but not in the folder itself, where the server keeps its notes.
//! A lock on the folder says that a live executor is using it.

pub(crate) mod bundle;
mod orphans;
pub(crate) mod sources;
mod tree;
pub(crate) mod upload;

use std::{
    ffi::OsString,
    fs::{self, DirBuilder, File, TryLockError},
    io::{
        self,
        ErrorKind::{InvalidInput, NotFound},
    },
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{DirBuilderExt, MetadataExt},
    },
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use lockhouse_domain::RunId;
use rustix::process::{Pid, geteuid};
pub(crate) use tree::{Tree, leads_outside, remove_all};

use crate::documents::with_a_lineage;

/// Providers listen on a Unix socket in the run's `tmp`, and the path of one has at most 107 bytes.
const LONGEST_WORK_DIR: usize = 64;
const LARGEST_STATE: u64 = 1 << 30;
const ERRORED_STATE: &str = "errored.tfstate";

const TREE: &str = "src";
const OUT: &str = "out";
const HOME: &str = "home";
const TMP: &str = "tmp";
const PROCESSES_NOTE: &str = "processes";
const APPLY_NOTE: &str = "applying-in";

pub(crate) fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

#[derive(Debug, Clone)]
pub(crate) struct WorkDir {
    path: PathBuf,
}

impl WorkDir {
    pub fn open(path: &Path) -> io::Result<Self> {
        verify(path)?;
        let path = path.canonicalize()?;
        if path.as_os_str().len() > LONGEST_WORK_DIR {
            return Err(io::Error::other(format!("its path is longer than {LONGEST_WORK_DIR} bytes")));
        }
        Ok(Self { path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Held while a run's folder is made or looked at, so that nobody sees one before it is locked.
    fn lock(&self) -> io::Result<File> {
        // A cleaner of temporary files may have removed it, and another user may have made it again.
        verify(&self.path)?;
        let file = File::open(&self.path)?;
        file.lock()?;
        Ok(file)
    }

    /// A new folder for `run`, in place of one that an earlier attempt left.
    pub fn claim(&self, run: &RunId, grace: Duration) -> io::Result<RunFolder> {
        if let Some(earlier) = self.abandoned(run)? {
            earlier.end_orphans(Instant::now() + grace);
            earlier.remove();
        }
        let (_guard, path) = (self.lock()?, self.path.join(run.as_str()));
        DirBuilder::new().mode(0o700).create(&path)?;
        let lock = File::open(&path)?;
        lock.lock()?;
        [TREE, OUT, HOME, TMP].iter().try_for_each(|name| create_private(&path.join(name)))?;
        Ok(RunFolder { path, lock })
    }

    /// Where copies of repositories are kept. They can be deleted at any time.
    pub fn mirrors(&self) -> io::Result<PathBuf> {
        verify(&self.path).map(|()| self.path.join("mirrors"))
    }

    pub fn runs(&self) -> io::Result<Vec<RunId>> {
        let _guard = self.lock()?;
        Ok(fs::read_dir(&self.path)?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
    }

    /// The folder of `run`, if there is one and nobody is using it.
    pub fn abandoned(&self, run: &RunId) -> io::Result<Option<RunFolder>> {
        let (_guard, path) = (self.lock()?, self.path.join(run.as_str()));
        let lock = match File::open(&path) {
            Err(cause) if cause.kind() == NotFound => return Ok(None),
            opened => opened?,
        };
        match lock.try_lock() {
            Ok(()) => Ok(path.exists().then(|| RunFolder { path, lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }
}

/// The work folder is usually under /tmp, where anybody could have made it first.
fn verify(path: &Path) -> io::Result<()> {
    create_private(path)?;
    let metadata = fs::symlink_metadata(path.components().as_path())?;
    match () {
        () if !metadata.is_dir() => Err(io::Error::other("it is a symbolic link")),
        () if metadata.uid() != geteuid().as_raw() => Err(io::Error::other("it belongs to another user")),
        () if metadata.mode() & 0o022 != 0 => Err(io::Error::other("other users can write to it")),
        () => Ok(()),
    }
}

/// Dropping it releases the folder and keeps its files, which makes it a leftover.
pub(crate) struct RunFolder {
    path: PathBuf,
    lock: File,
}

impl RunFolder {
    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The repository's files.
    pub fn tree(&self) -> Tree {
        Tree::new(self.join(TREE))
    }

    /// Where the plan file goes.
    pub fn out(&self) -> Tree {
        Tree::new(self.join(OUT))
    }

    pub fn home(&self) -> PathBuf {
        self.join(HOME)
    }

    pub fn tmp(&self) -> PathBuf {
        self.join(TMP)
    }

    pub fn writable(&self) -> Vec<PathBuf> {
        [TREE, OUT, HOME, TMP].map(|name| self.join(name)).into()
    }

    pub fn note_processes(&self, pids: &[Pid]) -> io::Result<()> {
        orphans::record(&self.join(PROCESSES_NOTE), pids)
    }

    pub fn end_orphans(&self, deadline: Instant) {
        orphans::end(&self.join(PROCESSES_NOTE), deadline);
    }

    /// From here on, an `errored.tfstate` in `directory` is the apply's own and not the repository's.
    pub fn note_apply(&self, directory: &Path) -> io::Result<()> {
        self.tree().remove(directory, ERRORED_STATE)?;
        fs::write(self.join(APPLY_NOTE), directory.as_os_str().as_bytes())
    }

    pub fn errored_state(&self) -> io::Result<Option<Vec<u8>>> {
        let state = fs::read(self.join(APPLY_NOTE)).and_then(|directory| {
            self.tree().read(&PathBuf::from(OsString::from_vec(directory)).join(ERRORED_STATE), LARGEST_STATE)
        });
        match state {
            Err(cause) if matches!(cause.kind(), NotFound | InvalidInput) || leads_outside(&cause) => Ok(None),
            state => Ok(Some(with_a_lineage(state?, &self.lineage())).filter(|state| !state.is_empty())),
        }
    }

    /// A lineage of this run's own, in the usual form and the same at each reading.
    fn lineage(&self) -> String {
        let digest = lockhouse_domain::sha256_hex(self.path.as_os_str().as_bytes());
        [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digest[part]).join("-")
    }

    pub fn remove(&self) {
        if let Err(cause) = remove_all(&self.path) {
            tracing::warn!(folder = %self.path.display(), %cause, "could not remove a run's folder");
        }
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread has just forked still shares the descriptor.
        self.lock.unlock().ok();
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_work_folder_that_others_control_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let refusal = |name: &str| WorkDir::open(&dir.path().join(name)).unwrap_err().to_string();
        create_private(&dir.path().join("open")).unwrap();
        fs::set_permissions(dir.path().join("open"), fs::Permissions::from_mode(0o777)).unwrap();
        symlink(dir.path(), dir.path().join("link")).unwrap();
        assert_eq!(refusal("open"), "other users can write to it");
        assert_eq!(refusal("link/"), "it is a symbolic link");
    }

    #[test]
    fn the_path_of_a_work_folder_has_64_bytes() {
        let dir = tempfile::tempdir_in("/tmp").unwrap();
        let root = dir.path().canonicalize().unwrap();
        let open = |length: usize| WorkDir::open(&root.join("x".repeat(length - root.as_os_str().len() - 1)));
        open(64).unwrap();
        assert_eq!(open(65).unwrap_err().to_string(), "its path is longer than 64 bytes");
    }

    #[test]
    fn a_folder_is_abandoned_only_once_its_user_is_gone() {
        let (dir, run) = (tempfile::tempdir().unwrap(), RunId::random());
        let work = WorkDir::open(&dir.path().join("w")).unwrap();
        let folder = work.claim(&run, Duration::ZERO).unwrap();
        fs::write(folder.tmp().join("old"), "").unwrap();
        assert!(work.abandoned(&run).unwrap().is_none() && work.claim(&run, Duration::ZERO).is_err());
        drop(folder);
        assert!(work.abandoned(&run).unwrap().is_some());
        assert!(!work.claim(&run, Duration::ZERO).unwrap().tmp().join("old").exists());
    }
}
