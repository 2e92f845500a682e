//! Every workspace's state as plain files, which any engine can use without Lockhouse.

use std::{
    fs::{self, DirBuilder, OpenOptions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use lockhouse_domain::{BlobId, Error, Result};
use lockhouse_kernel::{Audit, Ctx, blobs, sql};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Exported {
    pub workspace: String,
    pub service: String,
    pub version: i64,
    /// A copy that an interrupted apply left. It is newer than the state, and nobody has decided on it.
    pub recovery: bool,
    /// Null if it could not be written.
    pub file: Option<PathBuf>,
    pub error: Option<String>,
}

/// Each one's newest state, and its newest version if that is a recovery copy.
const WANTED: &str = "SELECT name, service, number, origin = 'recovery', blob_id
    FROM workspaces JOIN state_versions it ON workspace_id = id
    WHERE NOT EXISTS (SELECT 1 FROM state_versions newer WHERE newer.workspace_id = it.workspace_id
        AND newer.number > it.number AND (newer.origin <> 'recovery' OR it.origin = 'recovery'))
    ORDER BY service, name, number";

/// Writes `SERVICE/WORKSPACE.tfstate` under an empty or new folder. One damaged state does not hold back the others.
pub async fn export(ctx: &Ctx, folder: &Path) -> Result<Vec<Exported>> {
    ctx.authorize_admin("export every state")?;
    let unusable = |cause: io::Error| Error::invalid("dir", format!("cannot use {}: {cause}", folder.display()));
    make_private(folder).map_err(unusable)?;
    if fs::read_dir(folder).map_err(unusable)?.next().is_some() {
        return Err(Error::conflict(format!("{} is not empty", folder.display())).hint("name a new folder"));
    }
    let wanted: Vec<(String, String, i64, bool, BlobId)> = sql(WANTED).all(ctx.db()).await?;
    let entry = Audit::new("state.exported", folder.display()).with("states", wanted.len());
    // A database that takes no more writes must not lock anybody in.
    if let Err(error) = async { ctx.begin().await?.commit(entry).await }.await {
        tracing::warn!(%error, "the audit trail does not record this export");
    }
    let mut all = Vec::new();
    for (workspace, service, version, recovery, blob) in wanted {
        let file =
            folder.join(&service).join(format!("{workspace}.tfstate{}", if recovery { ".recovery" } else { "" }));
        let error = match blobs::read(ctx.kernel(), &blob).await {
            Ok(bytes) => write(&file, &bytes).err().map(|cause| format!("cannot write {}: {cause}", file.display())),
            Err(error) => Some(error.message),
        };
        all.push(Exported { workspace, service, version, recovery, file: error.is_none().then_some(file), error });
    }
    Ok(all)
}

fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Whole or not at all.
pub(super) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), make_private)?;
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(bytes).and_then(|()| file.sync_all()).inspect_err(|_| drop(fs::remove_file(path)))
}
