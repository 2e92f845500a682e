//! Finding drift and showing it.

use lockhouse_domain::{Result, Time, WorkspaceName};
use lockhouse_kernel::{
    Ctx, Days, Permission,
    db::{Conn, Sql},
    interventions::{self, Intervention},
    sql,
};

use super::{Detail, Drift, store};
use crate::{
    runs::{self, Cause},
    workspaces::{self, Workspace},
};

/// Signalled when a check of the workspace starts or ends.
pub fn topic(workspace: &WorkspaceName) -> String {
    format!("drift of {workspace}")
}

pub async fn get(ctx: &Ctx, name: &WorkspaceName) -> Result<Detail> {
    let workspace = workspaces::get(ctx, name).await?;
    // Read first, so that a check that ends meanwhile shows as one or the other.
    let checking =
        runs::store::unfinished(ctx.db(), &workspace.id).await?.into_iter().find(|run| run.cause == Cause::DriftCheck);
    let drift = store::get(ctx.db(), &workspace.id).await?;
    let failed = match drift.run_id.as_ref().filter(|_| drift.has_failed) {
        Some(id) => Some(runs::get(ctx, id).await?),
        None => None,
    };
    let leads = match drift.checked_at.filter(|_| drift.drifted > 0) {
        Some(checked_at) => interventions::between(ctx.db(), &drift.service, drift.clean_at, checked_at).await?,
        None => Vec::new(),
    };
    Ok(Detail { findings: drift.findings(ctx.kernel().vault())?, leads, failed, checking, drift })
}

/// Who could have changed something since the workspace was last clean.
pub(crate) async fn leads(ctx: &Ctx, mut conn: Conn<'_>, workspace: &Workspace) -> Result<Vec<Intervention>> {
    let since = store::get(conn.lend(), &workspace.id).await?.clean_at;
    interventions::between(conn, &workspace.service, since, ctx.now()).await
}

fn within(ctx: &Ctx, permission: Permission) -> Sql {
    ctx.scope(permission).limit(sql(store::SELECT_WHERE), "w.service").push(" AND w.sandbox IS NULL")
}

/// Every workspace that the caller may read, those that need a look first.
pub async fn list(ctx: &Ctx) -> Result<Vec<Drift>> {
    let mut all: Vec<Drift> = within(ctx, Permission::Read).all(ctx.db()).await?;
    all.sort_by(|a, b| (a.status(), &a.workspace).cmp(&(b.status(), &b.workspace)));
    Ok(all)
}

/// The drift in the services that the caller owns, the oldest first.
pub async fn needing(ctx: &Ctx, most: usize) -> Result<Vec<Drift>> {
    let open = within(ctx, Permission::Manage).push(" AND drifted > 0");
    open.push_bind(" ORDER BY found_at LIMIT ", most as i64).all(ctx.db()).await
}

pub async fn count_needing(ctx: &Ctx) -> Result<usize> {
    let open = sql("SELECT COUNT(*) FROM drift JOIN workspaces w ON w.id = workspace_id
                    WHERE drifted > 0 AND w.sandbox IS NULL AND");
    Ok(ctx.scope(Permission::Manage).limit(open, "w.service").scalar::<i64>(ctx.db()).await? as usize)
}

/// When each drift that is open now was found, whether or not that was within these days.
pub async fn open_since(ctx: &Ctx, days: &Days) -> Result<Vec<Time>> {
    let open = sql("SELECT found_at FROM drift JOIN workspaces w ON w.id = workspace_id
                    WHERE drifted > 0 AND found_at IS NOT NULL AND w.sandbox IS NULL AND");
    days.scope().limit(open, "w.service").column(ctx.db()).await
}

/// The drift that names this grant or operation as a lead.
pub async fn after(ctx: &Ctx, id: &str) -> Result<Vec<Drift>> {
    let Some(it) = interventions::find(ctx.db(), id).await? else { return Ok(Vec::new()) };
    let query = within(ctx, Permission::Read).push_bind(" AND drifted > 0 AND w.service = ", &it.service);
    query
        .push_bind(" AND checked_at >= ", it.began_at)
        .push_if(" AND clean_at <= ", it.ended_at)
        .push(" ORDER BY w.name")
        .all(ctx.db())
        .await
}
