//! What a worker keeps across a restart: its id, the key to each phase that it has begun, and undelivered state.
//!
//! Workers can share a data folder. Each takes a numbered folder in it that no other has locked, and first those with
//! something left to settle.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use lockhouse_domain::{Error, Result, RunId, Secret, random_word};

pub struct Home {
    pub root: PathBuf,
    pub id: String,
    folder: PathBuf,
    _lock: File,
}

/// One plan or apply that this worker has begun.
pub struct Begun {
    pub run: RunId,
    pub key: Secret,
}

impl Home {
    pub fn claim(root: &Path) -> Result<Self> {
        Self::first_free(root).map_err(|cause| {
            Error::unavailable(format!("cannot use the data folder {}: {cause}", root.display()))
                .hint("give --data-dir a folder that this user can write")
        })
    }

    fn first_free(root: &Path) -> io::Result<Self> {
        let numbered = || (1..).map(|number: u32| root.join(number.to_string()));
        let unsettled = numbered().take_while(|folder| folder.exists()).filter(|folder| !begun_in(folder).is_empty());
        let mut folders = unsettled.chain(numbered());
        let (folder, lock) = loop {
            let folder = folders.next().ok_or(io::ErrorKind::ResourceBusy)?;
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            let lock = File::open(&folder)?;
            match lock.try_lock() {
                Ok(()) => break (folder.canonicalize()?, lock),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        };
        let mut id = fs::read_to_string(folder.join("id")).unwrap_or_default();
        if id.len() != 8 || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            id = random_word(8);
            write(&folder.join("id"), id.as_bytes())?;
        }
        Ok(Self { root: root.canonicalize()?, id, folder, _lock: lock })
    }

    /// A run's apply can begin before its plan's key is forgotten, so the name has a part of the key's digest.
    fn key_file(&self, phase: &Begun) -> PathBuf {
        self.folder.join(format!("{}.{}.key", phase.run, &phase.key.digest()[..8]))
    }

    pub fn remember(&self, phase: &Begun) -> io::Result<()> {
        write(&self.key_file(phase), phase.key.expose().as_bytes())
    }

    pub fn forget(&self, phase: &Begun) {
        let _ = fs::remove_file(self.key_file(phase));
    }

    pub fn remembered(&self) -> Vec<Begun> {
        begun_in(&self.folder)
    }

    pub fn state_file(&self, run: &RunId) -> PathBuf {
        self.folder.join(format!("{run}.tfstate"))
    }

    pub fn keep_state(&self, run: &RunId, state: &[u8]) -> io::Result<()> {
        write(&self.state_file(run), state)
    }
}

fn begun_in(folder: &Path) -> Vec<Begun> {
    let read = |entry: fs::DirEntry| {
        let run = entry.file_name().to_str()?.strip_suffix(".key")?.split('.').next()?.parse().ok()?;
        Some(Begun { run, key: Secret::new(fs::read_to_string(entry.path()).ok()?) })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(read).collect()
}

/// Whole or not at all, for its owner alone, and on disk when this returns.
fn write(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    File::open(folder)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_takes_the_folder_that_has_something_to_settle() {
        let root = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| Home::claim(root.path()).unwrap());
        let (ids, run) = ([second.id.clone(), first.id.clone()], RunId::random());
        second.remember(&Begun { run: run.clone(), key: Secret::new("key") }).unwrap();
        drop((first, second));
        let again = [(); 2].map(|()| Home::claim(root.path()).unwrap());
        assert_eq!((again.each_ref().map(|home| home.id.clone()), &again[0].remembered()[0].run), (ids, &run));
    }
}
