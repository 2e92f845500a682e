//! Large values (states, plans), sealed in chunks.
//!
//! A blob is written outside any transaction, so that it holds up nobody. The transaction that refers to it calls
//! [`keep`]; a blob that none kept is deleted a day later.

use lockhouse_domain::{BlobId, Error, Period, Result, sha256_hex};

use crate::{Kernel, Tx, sql};

const CHUNK: usize = 1 << 20;

pub struct Blob {
    pub id: BlobId,
    pub size: i64,
    pub sha256: String,
}

/// The count is authenticated with each chunk, so that a blob cannot be cut short.
fn context(id: &BlobId, position: i64, chunks: i64) -> String {
    format!("{id} chunk {position} of {chunks}")
}

pub async fn write(kernel: &Kernel, bytes: &[u8]) -> Result<Blob> {
    let blob = Blob { id: BlobId::random(), size: bytes.len() as i64, sha256: sha256_hex(bytes) };
    let chunks = bytes.len().div_ceil(CHUNK) as i64;
    sql("INSERT INTO blobs (id, size, chunks, sha256, kept, created_at) VALUES ($1, $2, $3, $4, FALSE, $5)")
        .bind(&blob.id)
        .bind(blob.size)
        .bind(chunks)
        .bind(&blob.sha256)
        .bind(kernel.now())
        .execute(kernel.db())
        .await?;
    for (position, chunk) in (0..).zip(bytes.chunks(CHUNK)) {
        sql("INSERT INTO blob_chunks (blob_id, position, sealed) VALUES ($1, $2, $3)")
            .bind(&blob.id)
            .bind(position)
            .bind(kernel.vault().seal(&context(&blob.id, position, chunks), chunk))
            .execute(kernel.db())
            .await?;
    }
    Ok(blob)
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
    sql("DELETE FROM blobs WHERE id = $1").bind(id).execute(tx).await.map(drop)
}

pub async fn read(kernel: &Kernel, id: &BlobId) -> Result<Vec<u8>> {
    let (chunks, sha256): (i64, String) =
        sql("SELECT chunks, sha256 FROM blobs WHERE id = $1").bind(id).one(kernel.db()).await?;
    let mut bytes = Vec::new();
    for position in 0..chunks {
        let query = sql("SELECT sealed FROM blob_chunks WHERE blob_id = $1 AND position = $2").bind(id).bind(position);
        let sealed: Vec<u8> = query.scalar(kernel.db()).await?;
        bytes.extend(kernel.vault().open(&context(id, position, chunks), &sealed)?);
    }
    if sha256_hex(&bytes) != sha256 {
        return Err(Error::internal(format_args!("{id} does not match its digest")));
    }
    Ok(bytes)
}

pub(crate) async fn delete_abandoned(kernel: &Kernel) -> Result<()> {
    let query = sql("DELETE FROM blobs WHERE NOT kept AND created_at < $1").bind(kernel.now() - Period::days(1));
    query.execute(kernel.db()).await.map(drop)
}
