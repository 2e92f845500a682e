//! Keeps each package's hashes, and the zip file of an unpacked one, in the data folder.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use lockhouse_domain::{Error, Result};
use tempfile::NamedTempFile;

use super::{Package, blocking, contents};

type Turn = Arc<tokio::sync::Mutex<()>>;

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Cache {
    root: Arc<Path>,
    turns: Arc<Mutex<HashMap<PathBuf, Turn>>>,
}

impl Cache {
    pub fn new(root: PathBuf) -> Self {
        Self { root: root.into(), turns: Arc::default() }
    }

    pub(super) async fn hashes(self, package: Package) -> Result<Vec<String>> {
        let hash = if package.is_packed { contents::hashes_of_zip } else { contents::hashes_of_folder };
        let write = move |source: &Path, file: &mut File| file.write_all(hash(source)?.join("\n").as_bytes());
        let kept = tokio::fs::read_to_string(self.made_once(package, "hashes", write).await?).await?;
        Ok(kept.lines().map(str::to_owned).collect())
    }

    pub(super) async fn zip(self, package: Package) -> Result<PathBuf> {
        if package.is_packed { Ok(package.path) } else { self.made_once(package, "zip", contents::write_zip).await }
    }

    /// The file that `write` makes of the package as it is now. Callers take turns, and none sees half a file.
    async fn made_once(
        &self,
        package: Package,
        what: &str,
        write: impl FnOnce(&Path, &mut File) -> io::Result<()> + Send + 'static,
    ) -> Result<PathBuf> {
        let folder = package.provider.folder(&self.root).join(&package.version).join(&package.platform).join(what);
        let turn = self.turns.lock().unwrap_or_else(PoisonError::into_inner).entry(folder.clone()).or_default().clone();
        let turn = turn.lock_owned().await;
        blocking(move || {
            let (_turn, fingerprint) = (turn, contents::fingerprint(&package.path)?);
            let path = folder.join(&fingerprint);
            if path.exists() {
                return Ok(path);
            }
            // What is there was made of older files, or was cut off by a crash.
            fs::remove_dir_all(&folder).ok();
            fs::create_dir_all(&folder)?;
            let mut draft = NamedTempFile::new_in(&folder)?;
            write(&package.path, draft.as_file_mut())?;
            draft.as_file().sync_all()?;
            if contents::fingerprint(&package.path)? != fingerprint {
                return Err(Error::unavailable(format!("{} is being changed", package.file_name())).hint("try again"));
            }
            draft.persist(&path).map_err(Error::internal)?;
            Ok(path)
        })
        .await
    }
}
