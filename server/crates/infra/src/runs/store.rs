use lockhouse_domain::{BlobId, Error, Result, RunId, WorkspaceId};
use lockhouse_execution::Failure;
use lockhouse_kernel::{
    Json, Scope, Tx, Vault, blobs,
    db::{Conn, Sql},
    sql,
};

use super::{Cause, Order, Run, Status};
use crate::{contracts, drift, fabrics, proposals, sandboxes, vcs, workspaces::Workspace};

const KEPT_PLANS: usize = 5;
const KEPT_CHECKS: usize = 20;

/// Signalled when a worker may find something to do.
pub(crate) const QUEUE_TOPIC: &str = "runs";

/// Signalled when the run changes or its log grows.
pub(super) fn topic(id: &RunId) -> String {
    format!("run {id}")
}

/// Signalled when the run's worker should look whether to stop.
pub(super) fn worker_topic(id: &RunId) -> String {
    format!("worker of {id}")
}

pub(super) const SELECT: &str = "SELECT run.*, workspace.name AS workspace, workspace.service AS service";
const FROM_WHERE: &str = " FROM runs run JOIN workspaces workspace ON workspace.id = run.workspace_id WHERE";

pub fn select_where() -> Sql {
    sql(SELECT).push(FROM_WHERE)
}

/// Continues a `SELECT` with the runs of some services, and ends in a condition.
pub(super) fn of_services(select: Sql, scope: &Scope) -> Sql {
    let from = match scope {
        Scope::All => FROM_WHERE,
        // SQLite keeps the order of such a join. It would otherwise read the runs of every service, to keep those of a few.
        Scope::Only(_) => " FROM workspaces workspace CROSS JOIN runs run WHERE workspace.id = run.workspace_id AND",
    };
    scope.limit(select.push(from), "workspace.service")
}

pub async fn get<'a>(conn: impl Into<Conn<'a>>, id: &RunId) -> Result<Run> {
    let found = select_where().push_bind(" run.id = ", id).optional(conn).await?;
    found.ok_or_else(|| Error::not_found(format_args!("run {id}")))
}

pub async fn by_token<'a>(conn: impl Into<Conn<'a>>, digest: &str) -> Result<Option<Run>> {
    select_where().push_bind(" run.token_digest = ", digest).optional(conn).await
}

pub(super) async fn by_key<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId, key: &str) -> Result<Option<Run>> {
    select_where().push_bind(" run.workspace_id = ", workspace).push_bind(" AND run.key = ", key).optional(conn).await
}

/// The workspace's runs that move, wait for a person or hold it, oldest first.
pub async fn unfinished<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Vec<Run>> {
    let query = select_where().push_bind(" run.workspace_id = ", workspace).push(
        " AND run.status IN ('queued', 'planning', 'needs_confirmation', 'applying', 'interrupted')
          AND run.resolution IS NULL ORDER BY run.seq",
    );
    query.all(conn).await
}

/// The run that has the workspace's state to itself: one that applies, or that was interrupted while it did.
pub async fn writer<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Option<Run>> {
    Ok(unfinished(conn, workspace)
        .await?
        .into_iter()
        .find(|run| run.status == Status::Applying || run.holds_workspace()))
}

pub(super) async fn insert(tx: &mut Tx, workspace: &Workspace, order: &Order) -> Result<Run> {
    let id = RunId::random();
    sql("INSERT INTO runs (id, workspace_id, status, options, plan_only, require_other_confirmer, author_id, author, created_at, cause, pull_id, code_blob, priority,
             key, sealed_variables)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)")
    .bind(&id)
    .bind(&workspace.id)
    .bind(Status::Queued)
    .bind(Json(&order.new.options))
    .bind(order.new.plan_only)
    .bind(workspace.require_other_confirmer)
    .bind(&order.author_id)
    .bind(&order.author).bind(tx.now()).bind(order.cause).bind(&order.pull).bind(&order.code).bind(order.priority())
    .bind(&order.extras.key)
    .bind(super::code::seal_variables(tx.ctx().kernel().vault(), &id, &order.extras.variables)?)
    .execute(&mut *tx)
    .await?;
    tx.signal(QUEUE_TOPIC);
    get(tx, &id).await
}

/// Among the runs of one priority, the most urgent starts first.
pub(crate) async fn set_urgency(tx: &mut Tx, id: &RunId, urgency: i64) -> Result<()> {
    sql("UPDATE runs SET urgency = $1 WHERE id = $2").bind(urgency).bind(id).execute(tx).await.map(drop)
}

pub async fn save(tx: &mut Tx, run: &mut Run) -> Result<()> {
    // A plan gets one attempt, and its file holds secrets: it goes as soon as it cannot be applied.
    if let Some(bundle) = run.bundle_blob.take_if(|_| run.status.is_final()) {
        blobs::delete(tx, &bundle).await?;
    }
    if let Some(failure) = &run.failure {
        run.sealed_failure = Some(tx.ctx().kernel().vault().seal_json(&failure_context(&run.id), failure)?);
    }
    sql("UPDATE runs SET status = $2, basis = $3, git_commit = $4, plan_started_at = $5, plan_ended_at = $6, counts = $7,
             summary_blob = $8, bundle_blob = $9, plan_digest = $10, code = $11, confirmation = $12,
             apply_started_at = $13, stop = $14, ended_at = $15, sealed_failure = $16, resolution = $17, claim = $18,
             holder = $19, token_digest = $20, superseded_by = $21, collector = $22, json_blob = $23, code_blob = $24,
             verdicts_blob = $25, policy = $26, has_changes = $27, apply_log_start = $28, sealed_variables = $29
         WHERE id = $1")
    .bind(&run.id)
    .bind(run.status)
    .bind(&run.basis)
    .bind(&run.commit)
    .bind(run.plan_started_at)
    .bind(run.plan_ended_at)
    .bind(&run.counts)
    .bind(&run.summary_blob)
    .bind(&run.bundle_blob)
    .bind(&run.plan_digest)
    .bind(&run.code)
    .bind(&run.confirmation)
    .bind(run.apply_started_at)
    .bind(&run.stop)
    .bind(run.ended_at)
    .bind(&run.sealed_failure)
    .bind(&run.resolution)
    .bind(run.claim)
    .bind(&run.holder)
    .bind(&run.token_digest)
    .bind(&run.superseded_by)
        .bind(&run.collector).bind(&run.json_blob).bind(&run.code_blob).bind(&run.verdicts_blob).bind(&run.policy)
    .bind(run.has_changes)
    .bind(run.apply_log_start)
    .bind(&run.sealed_variables)
    .execute(&mut *tx)
    .await?;
    if std::mem::take(&mut run.has_advanced) {
        tell_of_status(tx, run).await?;
    }
    for topic in [topic(&run.id), worker_topic(&run.id), QUEUE_TOPIC.to_owned()] {
        tx.signal(topic);
    }
    Ok(())
}

async fn tell_of_status(tx: &mut Tx, run: &Run) -> Result<()> {
    if let Some(notice) = super::notices::of_status(run) {
        tx.notify(notice).await?;
    }
    if let Some(pull) = &run.pull_id {
        vcs::report(tx, pull).await?;
    }
    match (run.cause, run.status) {
        (_, Status::Applied | Status::NoChanges) => Box::pin(drift::run_ended(tx, run)).await?,
        (Cause::DriftCheck, Status::Failed) => drift::check_failed(tx, run).await?,
        (Cause::Proposal, Status::Failed | Status::Canceled | Status::Discarded) => {
            Box::pin(proposals::run_stopped(tx, run)).await?
        }
        _ => {}
    }
    if run.status.is_final() {
        super::uploads::release_if_unused(tx, run).await?;
    }
    crate::upgrades::run_changed(tx, run).await?;
    crate::registry::run_changed(tx, run).await?;
    Box::pin(contracts::run_changed(tx, run)).await?;
    Box::pin(fabrics::run_changed(tx, run)).await?;
    if run.cause == Cause::DriftCheck && run.status.is_final() {
        tx.signal(drift::topic(&run.workspace));
        drop_old_checks(tx, &run.workspace_id).await?;
    }
    if run.cause == Cause::CleanUp && !run.status.is_moving() {
        tx.enqueue(&sandboxes::Tend { workspace: run.workspace_id.clone() }).await?;
    }
    Ok(())
}

/// The audit trail keeps the record of them.
async fn drop_old_checks(tx: &mut Tx, workspace: &WorkspaceId) -> Result<()> {
    let all = sql(
        "SELECT id, summary_blob FROM runs WHERE workspace_id = $1 AND cause = 'drift_check' AND status IN ('planned', 'failed') ORDER BY seq DESC",
    );
    for (id, blob) in all.bind(workspace).all::<(RunId, Option<BlobId>)>(&mut *tx).await?.into_iter().skip(KEPT_CHECKS)
    {
        sql("DELETE FROM runs WHERE id = $1").bind(id).execute(&mut *tx).await?;
        if let Some(blob) = blob {
            blobs::delete(tx, &blob).await?;
        }
    }
    Ok(())
}

/// A plan's JSON holds what its state does, so only the newest few are kept.
pub(super) async fn drop_old_json(tx: &mut Tx, workspace: &WorkspaceId) -> Result<()> {
    let kept =
        sql("SELECT id, json_blob FROM runs WHERE workspace_id = $1 AND json_blob IS NOT NULL ORDER BY seq DESC");
    for (id, blob) in kept.bind(workspace).all::<(RunId, BlobId)>(&mut *tx).await?.into_iter().skip(KEPT_PLANS - 1) {
        sql("UPDATE runs SET json_blob = NULL WHERE id = $1").bind(id).execute(&mut *tx).await?;
        blobs::delete(tx, &blob).await?;
    }
    Ok(())
}

/// The run whose code is in force.
pub(super) async fn last_applied<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Option<Run>> {
    let query = select_where().push_bind(" run.workspace_id = ", workspace).push(
        " AND (run.apply_started_at IS NOT NULL OR run.status = 'no_changes' AND run.code_blob IS NOT NULL)
          ORDER BY COALESCE(run.apply_started_at, run.ended_at) DESC, run.seq DESC LIMIT 200",
    );
    Ok(query.all(conn).await?.into_iter().find(Run::leaves_code_in_force))
}

pub(super) async fn withdraw_advance_confirmations(tx: &mut Tx, workspace: &WorkspaceId) -> Result<()> {
    for run in unfinished(&mut *tx, workspace).await?.into_iter().filter(|run| run.status == Status::Queued) {
        let options = Json(super::Options { auto_confirm: false, ..run.options.0 });
        sql("UPDATE runs SET options = $1 WHERE id = $2").bind(options).bind(&run.id).execute(&mut *tx).await?;
    }
    Ok(())
}

/// A failure quotes the engine, so it is sealed like the log.
fn failure_context(id: &RunId) -> String {
    format!("{id} failure")
}

pub(super) fn failure(vault: &Vault, run: &Run) -> Result<Option<Failure>> {
    run.sealed_failure.as_ref().map(|sealed| open_failure(vault, &run.id, sealed)).transpose()
}

pub(super) fn open_failure(vault: &Vault, id: &RunId, sealed: &[u8]) -> Result<Failure> {
    vault.open_json(&failure_context(id), sealed)
}
