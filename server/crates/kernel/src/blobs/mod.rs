//! Large values (states, plans), sealed in chunks.
//!
//! A blob is written outside any transaction, so that it holds up nobody. The transaction that refers to it calls
//! [`keep`]; a blob that none kept is deleted a day later. Chunks go to the database, and with `[storage]` move on to a
//! bucket, so no write depends on that.

mod bucket;
pub mod moving;
mod pieces;

use std::ops::Range;

pub(crate) use bucket::Bucket;
use lockhouse_domain::{BlobId, Error, Period, Result};
pub use pieces::{Reader, Writer};

use crate::{Kernel, Tx, sql};

const BURY: &str = "INSERT INTO blob_tombstones (id, chunks, deleted_at) SELECT id, chunks, $1 FROM blobs WHERE";

pub struct Blob {
    pub id: BlobId,
    pub size: i64,
    pub sha256: String,
}

pub async fn write(kernel: &Kernel, bytes: &[u8]) -> Result<Blob> {
    let mut writer = Writer::start(kernel, bytes.len()).await?;
    writer.add(bytes).await?;
    writer.finish().await
}

pub async fn keep(tx: &mut Tx, id: &BlobId) -> Result<()> {
    match sql("UPDATE blobs SET kept = TRUE WHERE id = $1").bind(id).execute(tx).await? {
        1 => Ok(()),
        _ => Err(Error::internal(format_args!("{id} was deleted before it was kept"))),
    }
}

/// Undoes [`keep`].
pub async fn release(tx: &mut Tx, id: &BlobId) -> Result<()> {
    sql("UPDATE blobs SET kept = FALSE WHERE id = $1").bind(id).execute(tx).await.map(drop)
}

pub async fn delete(tx: &mut Tx, id: &BlobId) -> Result<()> {
    if tx.ctx().kernel().bucket().is_some() {
        sql(BURY).bind(tx.now()).push_bind(" id = ", id).execute(&mut *tx).await?;
    }
    sql("DELETE FROM blobs WHERE id = $1").bind(id).execute(tx).await.map(drop)
}

/// Frees the room of a new blob that will not be kept. If that fails, it goes a day later.
pub async fn discard(kernel: &Kernel, id: &BlobId) {
    let _ = sql("DELETE FROM blobs WHERE id = $1 AND NOT kept").bind(id).execute(kernel.db()).await;
}

pub async fn read(kernel: &Kernel, id: &BlobId) -> Result<Vec<u8>> {
    Reader::open(kernel, id).await?.whole().await
}

/// Reads only the chunks that hold the range, as far as the blob goes.
pub async fn read_range(kernel: &Kernel, id: &BlobId, range: Range<usize>) -> Result<Vec<u8>> {
    Reader::open(kernel, id).await?.range(range).await
}

pub(crate) async fn delete_abandoned(kernel: &Kernel) -> Result<()> {
    let (mut tx, before) = (kernel.db().write().await?, kernel.now() - Period::days(1));
    if kernel.bucket().is_some() {
        sql(BURY).bind(kernel.now()).push_bind(" NOT kept AND created_at < ", before).execute(&mut tx).await?;
    }
    sql("DELETE FROM blobs WHERE NOT kept AND created_at < $1").bind(before).execute(&mut tx).await?;
    tx.commit().await
}
