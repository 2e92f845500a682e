//! Which workspaces use which version. A run's downloads say what it resolved, and they count once it has applied.

use std::collections::BTreeSet;

use lockhouse_domain::{Result, RunId, ServiceId, Time, WorkspaceName};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{Kernel, Tx, db::Conn, sql};

use super::{Module, Version};
use crate::runs::{Run, Status};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Use {
    pub(super) module_id: String,
    pub version: String,
    pub workspace: WorkspaceName,
    pub service: ServiceId,
    pub environment: String,
    /// The last run that applied with it, or found nothing to change.
    pub run_id: RunId,
    pub applied_at: Time,
}

/// By workspace. `None` stands for every module.
pub(super) async fn of(conn: Conn<'_>, module: Option<&Module>) -> Result<Vec<Use>> {
    let query = sql("SELECT module_uses.*, workspaces.name AS workspace, workspaces.service, workspaces.environment
         FROM module_uses JOIN workspaces ON workspaces.id = workspace_id");
    let mut uses: Vec<Use> = query.push_if(" WHERE module_id = ", module.map(|it| &it.id)).all(conn).await?;
    uses.sort_by(|a, b| (&a.workspace, &a.version).cmp(&(&b.workspace, &b.version)));
    Ok(uses)
}

/// One workspace may call several versions.
pub(super) fn workspace_count<'a>(uses: impl IntoIterator<Item = &'a Use>) -> usize {
    uses.into_iter().map(|it| &it.workspace).collect::<BTreeSet<_>>().len()
}

pub(super) async fn note_download(kernel: &Kernel, run: &Run, version: &Version) -> Result<()> {
    if run.plan_only || run.status != Status::Planning {
        return Ok(());
    }
    let query =
        sql("INSERT INTO module_downloads (run_id, module_id, version) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
    query.bind(&run.id).bind(&version.module_id).bind(&version.version).execute(kernel.db()).await.map(drop)
}

pub(crate) async fn run_changed(tx: &mut Tx, run: &Run) -> Result<()> {
    // A plan that starts again fetches again, perhaps for a newer commit.
    if run.plan_only || !(run.status.is_final() || run.status == Status::Queued) {
        return Ok(());
    }
    let (has_succeeded, mode) = (matches!(run.status, Status::Applied | Status::NoChanges), run.options.mode);
    // After a targeted apply, the rest of the workspace may still be as an earlier version made it.
    if has_succeeded && mode != PlanMode::RefreshOnly && run.options.targets.is_empty() {
        sql("DELETE FROM module_uses WHERE workspace_id = $1").bind(&run.workspace_id).execute(&mut *tx).await?;
    }
    if has_succeeded && mode == PlanMode::Normal {
        sql("INSERT INTO module_uses (workspace_id, module_id, version, run_id, applied_at)
             SELECT $1, module_id, version, run_id, $2 FROM module_downloads WHERE run_id = $3
             ON CONFLICT (workspace_id, module_id, version) DO UPDATE SET run_id = $3, applied_at = $2")
        .bind(&run.workspace_id)
        .bind(tx.now())
        .bind(&run.id)
        .execute(&mut *tx)
        .await?;
    }
    sql("DELETE FROM module_downloads WHERE run_id = $1").bind(&run.id).execute(tx).await.map(drop)
}
