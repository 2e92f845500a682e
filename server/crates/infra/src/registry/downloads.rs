//! What an engine asks of the module registry. It sends no token for an archive, so the address holds a ticket.

use lockhouse_domain::{BlobId, Error, Result};
use lockhouse_kernel::{Ctx, Kernel, blobs, sql, tickets};

use super::{Address, TICKET_LIFE, reading::version_in, store, usage};
use crate::state::backend::RunAccess;

const PURPOSE: &str = "module archive";

/// Any person, and any run that is at work, may fetch any module.
pub enum Reader {
    Person(Ctx),
    Run(Box<RunAccess>),
}

impl Reader {
    fn admit(&self) -> Result<&Kernel> {
        match self {
            Self::Person(ctx) => Ok(ctx.kernel()),
            Self::Run(access) => access.check_current().map(|()| &access.kernel),
        }
    }
}

pub async fn versions(reader: &Reader, address: &Address) -> Result<Vec<String>> {
    let db = reader.admit()?.db();
    let module = store::get(db, address).await?;
    Ok(store::versions(db, Some(&module)).await?.into_iter().map(|it| it.version).collect())
}

/// Returns a ticket for the version's archive.
pub async fn begin(reader: &Reader, address: &Address, version: &str) -> Result<String> {
    let kernel = reader.admit()?;
    let module = store::get(kernel.db(), address).await?;
    let versions = store::versions(kernel.db(), Some(&module)).await?;
    let version = version_in(&module, &versions, version)?;
    if let Reader::Run(access) = reader {
        usage::note_download(kernel, access.run(), version).await?;
    }
    tickets::issue(kernel, PURPOSE, &version.blob_id, TICKET_LIFE)
}

pub async fn archive(kernel: &Kernel, ticket: &str) -> Result<Vec<u8>> {
    let blob: BlobId = tickets::redeem(kernel, PURPOSE, ticket)?;
    if !sql("SELECT 1 FROM blobs WHERE id = $1").bind(&blob).exists(kernel.db()).await? {
        return Err(Error::not_found("that module"));
    }
    blobs::read(kernel, &blob).await
}
