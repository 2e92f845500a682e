use lockhouse_domain::{ProposalId, Result, WorkspaceId};
use lockhouse_kernel::{Tx, db::Conn, sql};

use super::{Switch, campaigns};
use crate::{
    proposals,
    runs::{self, Run},
};

const MOST_LISTED: i64 = 50;

pub async fn of_proposal<'a>(conn: impl Into<Conn<'a>>, proposal: &ProposalId) -> Result<Option<Switch>> {
    sql("SELECT * FROM upgrades WHERE proposal_id = $1").bind(proposal).optional(conn).await
}

pub async fn pending<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Option<Switch>> {
    let query = sql("SELECT * FROM upgrades WHERE workspace_id = $1 AND status = 'pending' ORDER BY merged_at LIMIT 1");
    query.bind(workspace).optional(conn).await
}

pub async fn is_merged_during<'a>(conn: impl Into<Conn<'a>>, run: &Run) -> Result<bool> {
    let query = sql("SELECT 1 FROM upgrades WHERE workspace_id = $1 AND merged_at >= $2");
    query.bind(&run.workspace_id).bind(run.plan_started_at.unwrap_or(run.created_at)).exists(conn).await
}

pub async fn newest_first<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Vec<Switch>> {
    let query = sql("SELECT * FROM upgrades WHERE workspace_id = $1 ORDER BY merged_at DESC LIMIT $2");
    query.bind(workspace).bind(MOST_LISTED).all(conn).await
}

pub async fn save(tx: &mut Tx, it: &Switch) -> Result<()> {
    sql(
        "INSERT INTO upgrades (proposal_id, workspace_id, step, migration, merged_by, merged_at, status, engine_before,
             state_before, state_after)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
         ON CONFLICT (proposal_id) DO UPDATE SET status = $7, engine_before = $8, state_before = $9, state_after = $10",
    )
    .bind(&it.proposal_id)
    .bind(&it.workspace_id)
    .bind(&it.step)
    .bind(&it.migration)
    .bind(&it.merged_by)
    .bind(it.merged_at)
    .bind(it.status)
    .bind(&it.engine_before)
    .bind(it.state_before)
    .bind(it.state_after)
    .execute(&mut *tx)
    .await?;
    tx.signal(runs::store::QUEUE_TOPIC);
    tx.signal(proposals::topic(&it.proposal_id));
    campaigns::wake(tx, &it.workspace_id).await
}
