//! Moves chunks from the database to the bucket, and removes those of deleted blobs from it.

use std::time::{Duration, Instant};

use lockhouse_domain::{BlobId, Period, Result};
use serde::{Deserialize, Serialize};

use super::{Bucket, bucket};
use crate::{
    Ctx, Kernel,
    db::RawTx,
    jobs::{self, Job},
    sql,
};

/// Also the age at which a blob moves. Many a saved plan is applied and deleted sooner.
const INTERVAL: Period = Period::minutes(1);
/// A backup that began before a deletion still needs the blob's chunks.
const KEPT_AFTER_DELETION: Period = Period::days(1);
const LONGEST_ROUND: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Move;

impl Job for Move {
    const KIND: &'static str = "storage.move";

    fn lane(&self) -> Option<String> {
        Some(Self::KIND.to_owned())
    }
}

pub async fn start(kernel: &Kernel) -> Result<()> {
    if kernel.bucket().is_none() { Ok(()) } else { jobs::repeat_at(kernel, &Move, kernel.now()).await }
}

pub async fn one_round(ctx: Ctx, job: Move) -> Result<()> {
    let (kernel, started) = (ctx.kernel(), Instant::now());
    let Some(bucket) = kernel.bucket() else { return Ok(()) };
    while move_one(kernel, bucket).await? || remove_one(kernel, bucket).await? {
        if started.elapsed() > LONGEST_ROUND {
            return jobs::repeat_at(kernel, &job, kernel.now()).await;
        }
    }
    jobs::repeat_at(kernel, &job, kernel.now() + INTERVAL).await
}

async fn move_one(kernel: &Kernel, bucket: &Bucket) -> Result<bool> {
    let next = sql("SELECT blob_id, position, sealed FROM blob_chunks
                    WHERE (SELECT kept AND created_at <= $1 FROM blobs WHERE id = blob_id) LIMIT 1");
    let next: Option<(BlobId, i64, Vec<u8>)> = next.bind(kernel.now() - INTERVAL).optional(kernel.db()).await?;
    let Some((id, position, sealed)) = next else { return Ok(false) };
    bucket.put(&id, position, sealed).await?;
    let moved = sql("DELETE FROM blob_chunks WHERE blob_id = $1 AND position = $2").bind(&id).bind(position);
    moved.execute(kernel.db()).await.map(|_| true)
}

/// From the last chunk to the first, so that the tombstone says how many are left.
async fn remove_one(kernel: &Kernel, bucket: &Bucket) -> Result<bool> {
    let next = sql("SELECT id, chunks FROM blob_tombstones WHERE deleted_at <= $1 LIMIT 1");
    let next: Option<(BlobId, i64)> = next.bind(kernel.now() - KEPT_AFTER_DELETION).optional(kernel.db()).await?;
    let Some((id, chunks)) = next else { return Ok(false) };
    if chunks > 0 {
        bucket.remove(&id, chunks - 1).await?;
    }
    let done = match chunks {
        ..=1 => sql("DELETE FROM blob_tombstones"),
        _ => sql("UPDATE blob_tombstones SET chunks = $1").bind(chunks - 1),
    };
    done.push_bind(" WHERE id = ", &id).execute(kernel.db()).await.map(|_| true)
}

/// A chunk that a snapshot of the database lacks.
pub(crate) struct Absent {
    pub id: BlobId,
    pub position: i64,
    pub is_kept: bool,
}

impl Absent {
    pub async fn all(snapshot: &mut RawTx) -> Result<Vec<Self>> {
        let lacking = sql("SELECT id, chunks, kept FROM blobs
                           WHERE chunks > (SELECT COUNT(*) FROM blob_chunks WHERE blob_id = blobs.id)");
        let mut all = Vec::new();
        for (id, chunks, is_kept) in lacking.all::<(BlobId, i64, bool)>(&mut *snapshot).await? {
            let present = sql("SELECT position FROM blob_chunks WHERE blob_id = $1").bind(&id);
            let present: Vec<i64> = present.column(&mut *snapshot).await?;
            let absent = (0..chunks).filter(|position| !present.contains(position));
            all.extend(absent.map(|position| Self { id: id.clone(), position, is_kept }));
        }
        Ok(all)
    }

    /// `None` for a part of a blob that was still being written.
    pub async fn fetch(&self, kernel: &Kernel) -> Result<Option<Vec<u8>>> {
        match kernel.bucket() {
            _ if self.is_kept => bucket::needed(kernel, &self.id, self.position).await.map(Some),
            Some(bucket) => bucket.get(&self.id, self.position).await,
            None => Ok(None),
        }
    }
}
