//! After a restore, the old server may have gone on to apply what this database has only queued or planned.

use lockhouse_domain::Result;
use lockhouse_kernel::{Ctx, Kernel, Tx, backup, sql};

use crate::{
    mesh,
    runs::{self, Cause, Run},
};

/// Stops what would be applied with nobody's word, and returns its ids. It does nothing unless a restore has left its mark.
pub async fn settle(kernel: &Kernel) -> Result<Vec<String>> {
    let Some(mut tx) = backup::begin_settling(&Ctx::system(kernel, None)).await? else { return Ok(Vec::new()) };
    let stopped = [runs::worker::stop_restored(&mut tx).await?, mesh::upgrades::stop_restored(&mut tx).await?].concat();
    tx.commit_bookkeeping().await.map(|()| stopped)
}

/// Lockhouse would confirm this run by itself, on a state that nobody has vouched for since it was restored.
pub(crate) async fn needs_a_person(tx: &mut Tx, run: &Run) -> Result<bool> {
    let is_asked_for = matches!(run.cause, Cause::Manual | Cause::ApplyBeforeMerge);
    let Some(restored) = backup::restored_at(&mut *tx).await?.filter(|_| !is_asked_for) else { return Ok(false) };
    sql("SELECT 1 FROM workspaces WHERE id = $1 AND created_at < $2 AND NOT EXISTS (
             SELECT 1 FROM runs WHERE workspace_id = $1 AND created_at >= $2
             AND (confirmation IS NOT NULL OR (cause = 'manual' AND NOT has_changes)))")
    .bind(&run.workspace_id)
    .bind(restored)
    .exists(tx)
    .await
}
