//! Checking for drift, and undoing it.

use lockhouse_domain::{Error, Result, WorkspaceName, text::quoted};
use lockhouse_execution::{
    ChangeAction, Planned,
    rewrite::{Finding, is_within},
};
use lockhouse_kernel::{Ctx, Permission, Tx, db::Conn};

use super::{is_drift, store, topic};
use crate::{
    proposals,
    runs::{self, Cause, NewRun, Options, Order, Run, Status},
    workspaces::{self, OnDrift, Workspace},
};

fn new_check() -> NewRun {
    NewRun { plan_only: true, options: Options { message: "Check for drift".to_owned(), ..Options::default() } }
}

pub async fn check(ctx: &Ctx, name: &WorkspaceName) -> Result<Run> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::store::by_name(&mut tx, name).await?;
    let run = runs::enqueue(&mut tx, &workspace, new_check(), Cause::DriftCheck).await?;
    tx.signal(topic(name));
    tx.commit_bookkeeping().await?;
    Ok(run)
}

/// Queues a check that nobody waits for, unless one is queued already or there is nothing to check.
pub(super) async fn check_unattended(tx: &mut Tx, workspace: &Workspace) -> Result<()> {
    let has_resources = crate::state::store::current(&mut *tx, &workspace.id)
        .await?
        .is_some_and(|it| it.resource_count > 0 || it.opaque);
    let unfinished = runs::store::unfinished(&mut *tx, &workspace.id).await?;
    let is_queued = unfinished.iter().any(|run| run.cause == Cause::DriftCheck && run.status == Status::Queued);
    if workspace.automation.check_drift && has_resources && !is_queued && runs::code::is_there(tx, workspace).await? {
        let order = Order {
            author_id: None,
            ..Order::by(&Ctx::system(tx.ctx().kernel(), None), new_check(), Cause::DriftCheck)
        };
        runs::place(tx, workspace, order).await?;
        tx.signal(topic(&workspace.name));
    }
    Ok(())
}

/// Leaves code that is not applied yet alone, as far as targets can.
pub(super) fn new_undo(findings: &[Finding], mut targets: Vec<String>, auto_confirm: bool) -> NewRun {
    if targets.is_empty() && !findings.iter().all(|it| is_drift(&it)) {
        targets = findings.iter().filter(is_drift).map(|it| it.address.clone()).collect();
    }
    NewRun {
        plan_only: false,
        options: Options { message: "Undo drift".to_owned(), targets, auto_confirm, ..Options::default() },
    }
}

/// A target brings what it depends on into the plan, and the drift of that was not asked for.
pub(crate) fn only_undoes(planned: &Planned, targets: &[String]) -> bool {
    let (plan, other) = (&planned.summary, [ChangeAction::Move, ChangeAction::Forget]);
    !plan.undoes.is_empty()
        && planned.findings.iter().all(|it| is_drift(&it))
        && (targets.is_empty() || plan.undoes.iter().all(|it| targets.iter().any(|own| is_within(&it.address, own))))
        && plan.counts.import == 0
        && plan.resources.iter().all(|it| !other.contains(&it.action) && it.previous_address.is_none())
}

/// A repair in the middle of an incident stays, and so does a change that somebody has proposed to keep.
pub(crate) async fn may_undo_unasked(ctx: &Ctx, mut conn: Conn<'_>, workspace: &Workspace) -> Result<bool> {
    Ok(workspace.automation.on_drift == OnDrift::Undo
        && !workspace.require_other_confirmer
        && super::leads(ctx, conn.lend(), workspace).await?.iter().all(|it| it.ended_at.is_some())
        && proposals::open_for_drift(ctx, conn, &workspace.id).await?.is_none())
}

/// Only what the state has can drift.
pub(crate) async fn refuse_unknown(ctx: &Ctx, workspace: &Workspace, addresses: &[String]) -> Result<()> {
    let current = crate::state::store::current(ctx.db(), &workspace.id).await?;
    let Some(version) = current.filter(|it| !it.opaque && !addresses.is_empty()) else { return Ok(()) };
    let objects = crate::state::objects(ctx.kernel(), &version).await?;
    match addresses.iter().find(|address| !objects.iter().any(|it| is_within(&it.address, address))) {
        Some(unknown) => {
            Err(Error::invalid("address", format!("{} has no resource {}", workspace.name, quoted(unknown)))
                .hint(format!("see what has drifted: lockhouse drift check {}", workspace.name)))
        }
        None => Ok(()),
    }
}

/// `auto_confirm` holds only for a plan that does nothing but undo drift.
pub async fn undo(ctx: &Ctx, name: &WorkspaceName, targets: Vec<String>, auto_confirm: bool) -> Result<Run> {
    let workspace = workspaces::authorized(ctx, ctx.db(), name, Permission::Apply).await?;
    refuse_unknown(ctx, &workspace, &targets).await?;
    let mut tx = ctx.begin().await?;
    let findings = store::get(&mut tx, &workspace.id).await?.findings(ctx.kernel().vault())?;
    let run = runs::enqueue(&mut tx, &workspace, new_undo(&findings, targets, auto_confirm), Cause::UndoDrift).await?;
    tx.commit_bookkeeping().await?;
    Ok(run)
}
