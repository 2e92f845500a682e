//! Finding runs and showing them.

use std::collections::{BTreeMap, HashMap};

use lockhouse_domain::{Error, Result, RunId, ServiceId, WorkspaceName};
use lockhouse_execution::PlanSummary;
use lockhouse_kernel::{Ctx, Kernel, Permission, Scope, Subscription, blobs, catalogue, db::Sql, sql};
use serde_json::value::RawValue;

use super::{Cause, Run, Status, store};
use crate::workspaces::{self, Workspace};

pub const LARGEST_PAGE: i64 = 1_000;
const LONGEST_INBOX_LIST: i64 = 200;
pub(super) const NO_ERRAND: &str = "cause NOT IN ('drift_check', 'proposal', 'list_types')";
/// Most are never applied, and none waits for anybody. In a run's message these quotes would be escaped.
const NO_SAVED_PLAN: &str = r#" AND NOT (run.status = 'needs_confirmation' AND run.options LIKE '%"saved":true%')"#;

pub async fn get(ctx: &Ctx, id: &RunId) -> Result<Run> {
    shown(ctx, readable(ctx, id).await?).await
}

pub(super) async fn readable(ctx: &Ctx, id: &RunId) -> Result<Run> {
    let run = store::get(ctx.db(), id).await?;
    ctx.authorize(Permission::Read, &run.service)?;
    Ok(run)
}

pub(crate) async fn shown(ctx: &Ctx, mut run: Run) -> Result<Run> {
    fill_in(ctx, vec![&mut run]).await?;
    Ok(run)
}

pub(crate) async fn all_shown(ctx: &Ctx, query: Sql) -> Result<Vec<Run>> {
    let mut runs: Vec<Run> = query.all(ctx.db()).await?;
    fill_in(ctx, runs.iter_mut().collect()).await?;
    Ok(runs)
}

/// Adds what depends on the keys, the service and the caller.
pub(crate) async fn fill_in(ctx: &Ctx, runs: Vec<&mut Run>) -> Result<()> {
    let destroying: Vec<_> = runs.iter().filter(|run| run.code.is_some()).map(|run| run.service.clone()).collect();
    let specs =
        if destroying.is_empty() { Vec::new() } else { catalogue::specs(ctx, &Scope::Only(destroying)).await? };
    for run in runs {
        run.failure = store::failure(ctx.kernel().vault(), run)?;
        let is_waived = specs.iter().any(|spec| spec.id == run.service && !spec.runs.destroy_code);
        run.needs_destroy_code = run.code.is_some() && !is_waived;
        run.destroy_code =
            run.code.clone().filter(|_| run.needs_destroy_code && ctx.can(Permission::Apply, &run.service));
    }
    Ok(())
}

/// Newest first. For the next page, give the last run's `seq` as `before`.
pub async fn list(ctx: &Ctx, name: &WorkspaceName, before: Option<i64>, limit: i64) -> Result<Vec<Run>> {
    with_status(ctx, name, None, before, limit).await
}

/// [`list`], of only those that have a status.
pub async fn with_status(
    ctx: &Ctx,
    name: &WorkspaceName,
    status: Option<Status>,
    before: Option<i64>,
    limit: i64,
) -> Result<Vec<Run>> {
    let workspace = workspaces::get(ctx, name).await?;
    if !(1..=LARGEST_PAGE).contains(&limit) {
        return Err(Error::invalid("limit", format!("limit must be between 1 and {LARGEST_PAGE}")));
    }
    let query = store::select_where()
        .push_bind(" run.workspace_id = ", &workspace.id)
        .push_if(" AND run.seq < ", before)
        .push_if(" AND run.status = ", status);
    all_shown(ctx, query.push(" AND ").push(NO_ERRAND).push_bind(" ORDER BY run.seq DESC LIMIT ", limit)).await
}

/// The run that the workspace is busy with or waits on, if any.
pub async fn ahead(ctx: &Ctx, name: &WorkspaceName) -> Result<Option<Run>> {
    let unfinished = store::unfinished(ctx.db(), &workspaces::get(ctx, name).await?.id).await?;
    match unfinished
        .into_iter()
        .filter(|run| run.cause != Cause::DriftCheck)
        .min_by_key(|run| (run.status == Status::Queued, !run.status.is_moving()))
    {
        Some(run) => shown(ctx, run).await.map(Some),
        None => Ok(None),
    }
}

/// What the plan would change, with sensitive values already masked. `None` until it has finished.
pub async fn plan(ctx: &Ctx, id: &RunId) -> Result<Option<PlanSummary>> {
    let Some(blob) = readable(ctx, id).await?.summary_blob else { return Ok(None) };
    serde_json::from_slice(&blobs::read(ctx.kernel(), &blob).await?).map_err(Error::internal)
}

/// The engine's own JSON of the plan, with the secrets of the state. Each reading is audited.
///
/// The variables' values are left out: a sensitive one is given back to nobody.
pub async fn plan_json(ctx: &Ctx, id: &RunId) -> Result<Vec<u8>> {
    let run = readable(ctx, id).await?;
    ctx.authorize(Permission::ReadState, &run.service)?;
    let gone = || Error::conflict(format!("{id} has no finished plan, or is not among its workspace's newest five"));
    let json = blobs::read(ctx.kernel(), run.json_blob.as_ref().ok_or_else(gone)?).await?;
    let without_variables = move || {
        let mut plan: BTreeMap<&str, &RawValue> = serde_json::from_slice(&json).ok()?;
        plan.remove("variables");
        serde_json::to_vec(&plan).ok()
    };
    let json = tokio::task::spawn_blocking(without_variables).await.map_err(Error::internal)?;
    ctx.begin().await?.commit(run.entry("run.plan_pulled")).await?;
    json.ok_or_else(|| Error::internal("a stored plan is not JSON"))
}

/// Wakes when the run changes or its log grows. Subscribe before reading.
pub fn subscribe(ctx: &Ctx, id: &RunId) -> Subscription {
    ctx.kernel().signals().subscribe(store::topic(id))
}

/// For each of these workspaces that the caller may read: the run that waits for a person, or else the newest.
pub async fn latest_of(ctx: &Ctx, workspaces: &[Workspace]) -> Result<HashMap<WorkspaceName, Run>> {
    let ids = || workspaces.iter().filter(|it| ctx.can(Permission::Read, &it.service)).map(|it| &it.id);
    let newest = store::select_where()
        .push(" run.seq IN (SELECT (SELECT seq FROM runs WHERE workspace_id = listed.id AND ")
        .push(NO_ERRAND)
        .push_in(" ORDER BY seq DESC LIMIT 1) FROM workspaces listed WHERE listed.id", ids())
        .push(")");
    let waiting = store::select_where()
        .push(" run.status IN ('needs_confirmation', 'interrupted') AND run.resolution IS NULL AND ")
        .push(NO_ERRAND)
        .push_in(" AND run.workspace_id", ids());
    let runs = [all_shown(ctx, newest).await?, all_shown(ctx, waiting).await?];
    Ok(runs.into_iter().flatten().map(|run| (run.workspace.clone(), run)).collect())
}

fn within(ctx: &Ctx, permission: Permission) -> Sql {
    store::of_services(sql(store::SELECT), &ctx.scope(permission)).push(" AND ").push(NO_ERRAND)
}

fn needing_query(ctx: &Ctx) -> Result<Sql> {
    Ok(within(ctx, Permission::Apply)
        .push(" AND run.status IN ('needs_confirmation', 'interrupted') AND run.resolution IS NULL")
        .push(NO_SAVED_PLAN)
        .push(" AND NOT (run.status = 'needs_confirmation' AND (run.require_other_confirmer OR workspace.require_other_confirmer)")
        .push_bind(" AND COALESCE(run.author_id, '') = ", &ctx.user()?.id)
        .push_bind(") ORDER BY run.seq LIMIT ", LONGEST_INBOX_LIST))
}

/// Plans that the caller can confirm and interrupted applies that they can resolve, oldest first.
pub async fn needing(ctx: &Ctx) -> Result<Vec<Run>> {
    all_shown(ctx, needing_query(ctx)?).await
}

pub async fn count_needing(ctx: &Ctx) -> Result<usize> {
    Ok(needing_query(ctx)?.all::<(i64,)>(ctx.db()).await?.len())
}

/// Runs that the caller may read and that have not ended, oldest first.
pub async fn in_progress(ctx: &Ctx, most: usize) -> Result<Vec<Run>> {
    let query = within(ctx, Permission::Read)
        .push(" AND run.status IN ('queued', 'planning', 'needs_confirmation', 'applying')")
        .push(NO_SAVED_PLAN);
    all_shown(ctx, query.push_bind(" ORDER BY run.seq LIMIT ", most as i64)).await
}

/// The newest runs that the caller may read and that have ended.
pub async fn recently_ended(ctx: &Ctx, limit: i64) -> Result<Vec<Run>> {
    let query = within(ctx, Permission::Read)
        .push_bind(" AND run.ended_at IS NOT NULL ORDER BY run.created_at DESC, run.seq DESC LIMIT ", limit);
    all_shown(ctx, query).await
}

/// The newest failed runs that the caller may read.
pub(crate) async fn failed(ctx: &Ctx, limit: i64) -> Result<Vec<Run>> {
    all_shown(
        ctx,
        within(ctx, Permission::Read)
            .push_bind(" AND run.status = 'failed' ORDER BY run.created_at DESC, run.seq DESC LIMIT ", limit),
    )
    .await
}

/// The newest runs whose plan JSON is kept, where the caller may read state.
pub(crate) async fn with_plan_json(ctx: &Ctx, service: Option<&ServiceId>, limit: i64) -> Result<Vec<Run>> {
    let query = within(ctx, Permission::ReadState).push_if(" AND workspace.service = ", service);
    all_shown(ctx, query.push_bind(" AND run.json_blob IS NOT NULL ORDER BY run.seq DESC LIMIT ", limit)).await
}

/// Every status, with how many runs have it: for metrics.
pub async fn counts_by_status(kernel: &Kernel) -> Result<Vec<(Status, i64)>> {
    let counts: HashMap<Status, i64> =
        sql("SELECT status, COUNT(*) FROM runs GROUP BY status").all(kernel.db()).await?.into_iter().collect();
    Ok(Status::ALL.iter().map(|status| (*status, counts.get(status).copied().unwrap_or(0))).collect())
}
