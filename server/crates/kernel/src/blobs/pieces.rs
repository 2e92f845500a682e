//! A blob in and out, one chunk at a time.

use std::ops::Range;

use lockhouse_domain::{BlobId, Error, Result};
use sha2::{Digest, Sha256};

use super::{Blob, bucket};
use crate::{Kernel, sql};

const CHUNK: usize = 1 << 20;

/// The count is authenticated with each chunk, so that a blob cannot be cut short.
fn context(id: &BlobId, position: usize, size: usize) -> String {
    format!("{id} chunk {position} of {}", size.div_ceil(CHUNK))
}

pub struct Writer {
    kernel: Kernel,
    id: BlobId,
    size: usize,
    added: usize,
    chunk: Vec<u8>,
    digest: Sha256,
}

impl Writer {
    /// Exactly `size` bytes must follow.
    pub async fn start(kernel: &Kernel, size: usize) -> Result<Self> {
        let id = BlobId::random();
        sql("INSERT INTO blobs (id, size, chunks, sha256, kept, created_at) VALUES ($1, $2, $3, '', FALSE, $4)")
            .bind(&id)
            .bind(size as i64)
            .bind(size.div_ceil(CHUNK) as i64)
            .bind(kernel.now())
            .execute(kernel.db())
            .await?;
        Ok(Self { kernel: kernel.clone(), id, size, added: 0, chunk: Vec::new(), digest: Sha256::new() })
    }

    pub fn id(&self) -> &BlobId {
        &self.id
    }

    pub async fn add(&mut self, mut bytes: &[u8]) -> Result<()> {
        if self.added + bytes.len() > self.size {
            return Err(Error::internal(format_args!("{} is longer than was announced", self.id)));
        }
        self.digest.update(bytes);
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(CHUNK - self.chunk.len()));
            self.chunk.extend_from_slice(now);
            (self.added, bytes) = (self.added + now.len(), later);
            if self.chunk.len() == CHUNK || self.added == self.size {
                let position = (self.added - 1) / CHUNK;
                let sealed = self.kernel.vault().seal(&context(&self.id, position, self.size), &self.chunk);
                let insert = sql("INSERT INTO blob_chunks (blob_id, position, sealed) VALUES ($1, $2, $3)");
                insert.bind(&self.id).bind(position as i64).bind(sealed).execute(self.kernel.db()).await?;
                self.chunk.clear();
            }
        }
        Ok(())
    }

    pub async fn finish(self) -> Result<Blob> {
        if self.added != self.size {
            return Err(Error::internal(format_args!("{} is shorter than was announced", self.id)));
        }
        let blob = Blob { id: self.id, size: self.size as i64, sha256: hex::encode(self.digest.finalize()) };
        let update = sql("UPDATE blobs SET sha256 = $1 WHERE id = $2").bind(&blob.sha256).bind(&blob.id);
        update.execute(self.kernel.db()).await.map(|_| blob)
    }
}

pub struct Reader {
    kernel: Kernel,
    id: BlobId,
    pub size: usize,
    sha256: String,
    position: usize,
    digest: Sha256,
}

impl Reader {
    pub async fn open(kernel: &Kernel, id: &BlobId) -> Result<Self> {
        let (size, sha256): (i64, String) =
            sql("SELECT size, sha256 FROM blobs WHERE id = $1").bind(id).one(kernel.db()).await?;
        let size = size.try_into().map_err(Error::internal)?;
        let reader = Self { kernel: kernel.clone(), id: id.clone(), size, sha256, position: 0, digest: Sha256::new() };
        if size == 0 { reader.check_digest().map(|()| reader) } else { Ok(reader) }
    }

    /// The last chunk is given only if the whole matches its digest.
    pub async fn next_chunk(&mut self) -> Result<Option<Vec<u8>>> {
        if self.position * CHUNK >= self.size {
            return Ok(None);
        }
        let chunk = self.chunk(self.position).await?;
        self.digest.update(&chunk);
        self.position += 1;
        if self.position * CHUNK >= self.size {
            self.check_digest()?;
        }
        Ok(Some(chunk))
    }

    pub async fn whole(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.next_chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    pub(super) async fn range(self, Range { mut start, end }: Range<usize>) -> Result<Vec<u8>> {
        let (end, mut bytes) = (end.min(self.size), Vec::new());
        while start < end {
            let (chunk, first) = (self.chunk(start / CHUNK).await?, start - start % CHUNK);
            let wanted = chunk.get(start - first..CHUNK.min(end - first));
            bytes.extend_from_slice(wanted.ok_or_else(|| Error::internal(format_args!("{} is damaged", self.id)))?);
            start = first + CHUNK;
        }
        Ok(bytes)
    }

    fn check_digest(&self) -> Result<()> {
        if hex::encode(self.digest.clone().finalize()) == self.sha256 {
            return Ok(());
        }
        Err(Error::internal(format_args!("{} does not match its digest", self.id)))
    }

    /// A row is deleted only once its chunk is in the bucket, so looking in this order misses none.
    async fn chunk(&self, position: usize) -> Result<Vec<u8>> {
        let query = sql("SELECT sealed FROM blob_chunks WHERE blob_id = $1 AND position = $2").bind(&self.id);
        let sealed = match query.bind(position as i64).column::<Vec<u8>>(self.kernel.db()).await?.pop() {
            Some(sealed) => sealed,
            None => bucket::needed(&self.kernel, &self.id, position as i64).await?,
        };
        self.kernel.vault().open(&context(&self.id, position, self.size), &sealed)
    }
}
