//! The key file in the data folder, which a rotation replaces.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use lockhouse_domain::{Error, Result, Secret, random_word};

use super::{FILE, write_durably};
use crate::Kernel;

/// Says how the server last started, so that a command which was given other settings does not replace its key.
const NOTE: &str = "key-use";

/// While one exists, no other command changes a key in that folder.
pub(super) struct OwnFile<'a> {
    kernel: &'a Kernel,
    pub path: PathBuf,
    _lock: File,
}

fn use_of(kernel: &Kernel) -> String {
    format!(
        "{} and {}",
        kernel.db().kind(),
        if kernel.key_source().is_own { "this key file" } else { "a key from elsewhere" }
    )
}

/// A full disk must not keep a server from starting.
pub(crate) fn note_use(kernel: &Kernel) {
    let _ = fs::write(kernel.data_dir().join(NOTE), use_of(kernel));
}

impl<'a> OwnFile<'a> {
    /// `None` if there is no such file.
    pub fn lock(kernel: &'a Kernel) -> Result<Option<Self>> {
        let path = kernel.data_dir().join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let lock = File::open(kernel.data_dir())?;
        lock.try_lock()
            .map_err(|_| Error::conflict("another command is changing the key").hint("wait for it to end"))?;
        Ok(Some(Self { kernel, path, _lock: lock }))
    }

    pub fn check_replaceable(&self) -> Result<()> {
        let (file, folder) = (self.path.display(), self.kernel.data_dir());
        let noted = fs::read_to_string(folder.join(NOTE)).unwrap_or_default();
        if self.kernel.key_source().is_own && !noted.is_empty() && noted != use_of(self.kernel) {
            return Err(Error::conflict(format!(
                "the server last started with {noted}, and this command has {}",
                use_of(self.kernel)
            ))
            .hint("give it the server's own --config and LOCKHOUSE_MASTER_KEY"));
        }
        let found = fs::symlink_metadata(&self.path)?;
        if found.is_symlink() {
            return Err(Error::conflict(format!("{file} is a link"))
                .hint("name its target as master_key_file in the configuration"));
        }
        if tempfile::tempfile_in(folder)
            .and_then(|mine| mine.metadata())
            .ok()
            .is_none_or(|mine| mine.uid() != found.uid())
        {
            return Err(
                Error::conflict(format!("{file} belongs to another user")).hint("run this as the server's user")
            );
        }
        Ok(())
    }

    /// Returns where the key that it had is kept.
    pub fn replace(&self, text: &Secret) -> Result<PathBuf> {
        let day: String = self.kernel.now().to_string().chars().take(10).collect();
        let kept = self.path.with_extension(format!("key.until-{day}-{}", random_word(4)));
        write_durably(&kept, &Secret::new(fs::read_to_string(&self.path)?))?;
        write_durably(&self.path, text).map(|()| kept)
    }
}
