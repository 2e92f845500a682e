//! Lets an admin put a release's zip file in the mirror, and take it out, with no shell on the server.

use std::{fs, io, os::unix::fs::PermissionsExt};

use lockhouse_domain::{Error, ErrorKind, Result};
use lockhouse_kernel::{Audit, Ctx};
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;

use super::{Package, blocking, contents, folder, root};
use crate::Infra;

pub const LARGEST_PROVIDER: u64 = 1 << 30;

/// A file on its way in. Neither runs nor the mirror see it before it is whole and checked.
pub struct Arrival {
    package: Package,
    /// What the mirror has in its place.
    present: Option<Package>,
    draft: NamedTempFile,
    writer: tokio::fs::File,
    size: u64,
}

fn unwritable(cause: io::Error) -> Error {
    Error::unavailable(format!("the server cannot write to its provider mirror: {cause}"))
        .hint("give the server's user room, and the right to write, in execution.provider_mirror")
}

fn entry(action: &'static str, package: &Package) -> Audit {
    Audit::new(action, &package.provider).with("version", &package.version).with("platform", &package.platform)
}

async fn locate(infra: &Infra, [host, namespace, file]: [&str; 3]) -> Result<(Package, Option<Package>)> {
    let root = root(infra)?;
    let package = Package::named(&root, host, namespace, file)?;
    blocking(move || {
        let mut all = folder::packages(&root, &package.provider).into_iter();
        let present = all.find(|it| it.file_name() == package.file_name());
        Ok((package, present))
    })
    .await
}

impl Arrival {
    /// `name` is host, namespace and file name. `size` is what the sender announced.
    pub async fn begin(ctx: &Ctx, infra: &Infra, name: [&str; 3], size: Option<u64>) -> Result<Self> {
        ctx.authorize_admin("add a provider")?;
        check_size(size.unwrap_or(0))?;
        let (package, present) = locate(infra, name).await?;
        // Engines pass over a file at the top of a mirror.
        let draft = tempfile::Builder::new().prefix(".upload").tempfile_in(root(infra)?).map_err(unwritable)?;
        Ok(Self { writer: draft.reopen()?.into(), package, present, draft, size: 0 })
    }

    pub async fn write(&mut self, piece: &[u8]) -> Result<()> {
        self.size += piece.len() as u64;
        check_size(self.size)?;
        self.writer.write_all(piece).await.map_err(unwritable)
    }

    /// Sending the same file again changes nothing.
    pub async fn finish(self, ctx: &Ctx) -> Result<Package> {
        let Self { package, present, draft, mut writer, .. } = self;
        writer.flush().await.map_err(unwritable)?;
        writer.sync_all().await.map_err(unwritable)?;
        // A task of its own: the check goes on if the sender hangs up, and so must the audit entry.
        tokio::spawn(place_and_record(ctx.clone(), draft, package, present)).await.map_err(Error::internal)?
    }
}

async fn place_and_record(
    ctx: Ctx,
    draft: NamedTempFile,
    package: Package,
    present: Option<Package>,
) -> Result<Package> {
    let own = package.clone();
    if let Some(hash) = blocking(move || place(draft, &own, present)).await? {
        ctx.begin().await?.commit(entry("provider.added", &package).with("hash", hash)).await?;
    }
    Ok(package)
}

fn check_size(size: u64) -> Result<()> {
    if size > LARGEST_PROVIDER {
        return Err(Error::new(ErrorKind::TooLarge, "the file is larger than the limit of 1 GiB").field("file"));
    }
    Ok(())
}

/// Returns the file's hash, unless the mirror had that very file.
fn place(draft: NamedTempFile, package: &Package, present: Option<Package>) -> Result<Option<String>> {
    let (name, hash) = (package.file_name(), contents::zh(draft.path())?);
    let taken = || {
        Error::conflict(format!("the mirror already has another {name}"))
            .hint("lock files hold its hashes; to replace it all the same, remove it first")
    };
    match present {
        Some(present) if present.is_packed && contents::zh(&present.path)? == hash => return Ok(None),
        Some(_) => return Err(taken()),
        None => {}
    }
    let entries = contents::entries_of_zip(draft.path())
        .map_err(|cause| Error::invalid("file", format!("{name} is not a sound zip file: {cause}")))?;
    let program = format!("terraform-provider-{}", package.provider.kind);
    if !entries.iter().any(|(entry, _)| entry.starts_with(&program) && !entry.contains('/')) {
        return Err(Error::invalid("file", format!("{name} has no program {program} at its top")));
    }
    package.path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritable)?;
    draft.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
    match draft.persist_noclobber(&package.path) {
        Ok(_) => Ok(Some(hash)),
        Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => Err(taken()),
        Err(failed) => Err(unwritable(failed.error)),
    }
}

/// `name` is host, namespace and file name.
pub async fn remove(ctx: &Ctx, infra: &Infra, name: [&str; 3]) -> Result<()> {
    ctx.authorize_admin("remove a provider")?;
    let (package, present) = locate(infra, name).await?;
    let name = package.file_name();
    let missing = || Error::not_found(&name).hint("see what the mirror has: lockhouse provider list");
    if !present.ok_or_else(missing)?.is_packed {
        return Err(Error::conflict(format!("{name} is an unpacked folder, which Lockhouse did not put there"))
            .hint("remove it from execution.provider_mirror on the server"));
    }
    tokio::fs::remove_file(&package.path).await.map_err(unwritable)?;
    ctx.begin().await?.commit(entry("provider.removed", &package)).await
}
