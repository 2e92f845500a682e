//! What a member does once all that go before it are done.

use lockhouse_domain::{Result, WorkspaceId};
use lockhouse_execution::{Pin, PlanMode};
use lockhouse_kernel::{Ctx, Tx};

use super::{Aim, Fabric, Member, MemberStatus, rights};
use crate::{
    runs::{self, Cause, NewRun, Options, Order, Run, Status},
    state,
    workspaces::{self, Workspace},
};

/// Starts its run if it needs one and may have one. Returns its new status.
pub(super) async fn take(tx: &mut Tx, fabric: &Fabric, member: &mut Member) -> Result<MemberStatus> {
    let destroys = fabric.destroys(member);
    let Some(id) = member.workspace_id.clone() else {
        return Ok(if destroys { MemberStatus::Done } else { MemberStatus::NeedsOwner });
    };
    let is_empty = destroys && has_nothing_to_destroy(tx, &id).await?;
    // A removed member's workspace is deleted once it is done, so that takes the code even if it is empty.
    if !member.is_due || is_empty && (!member.is_removed || member.sponsor_id.is_some() || fabric.aim == Aim::Expiry) {
        return Ok(MemberStatus::Done);
    }
    if fabric.is_stopped || !destroys && fabric.has_expired(tx.now()) {
        return Ok(MemberStatus::Waiting);
    }
    let Some(mut order) = order(tx, fabric, member).await? else { return Ok(MemberStatus::NeedsOwner) };
    if let Some(holder) = runs::store::unfinished(&mut *tx, &id).await?.iter().find(|run| run.holds_workspace()) {
        (member.run_id, member.problem) = (Some(holder.id.clone()), Some(problem(holder)));
        return Ok(MemberStatus::Failed);
    }
    let workspace = workspaces::store::by_id(&mut *tx, &id).await?;
    if destroys {
        order.new.options.pin = code_to_destroy_with(tx, &workspace, member).await?;
    }
    let run = runs::place(tx, &workspace, order).await?;
    runs::store::set_urgency(tx, &run.id, member.urgency).await?;
    (member.run_id, member.is_due, member.problem) = (Some(run.id), false, None);
    Ok(MemberStatus::Running)
}

/// `None` if nobody with the right to it has asked for this run.
async fn order(tx: &mut Tx, fabric: &Fabric, member: &Member) -> Result<Option<Order>> {
    let (mode, deed) = match (fabric.aim, member.is_removed) {
        (Aim::Build, false) => (PlanMode::Normal, "Build the"),
        (Aim::Build, true) => (PlanMode::Destroy, "Remove from the"),
        (Aim::Teardown, _) => (PlanMode::Destroy, "Tear down the"),
        (Aim::Expiry, _) => (PlanMode::Destroy, "Destroy the expired"),
    };
    let (message, auto_confirm) = (format!("{deed} fabric {}", fabric.name), member.auto_confirm);
    let options =
        Options { mode, auto_confirm: auto_confirm || fabric.aim == Aim::Expiry, message, ..Options::default() };
    let new = NewRun { plan_only: false, options };
    if fabric.aim == Aim::Expiry {
        let system = Ctx::system(tx.ctx().kernel(), None);
        return Ok(Some(Order::by(&system, new, Cause::CleanUp)));
    }
    let Some(sponsor) = member.sponsor_id.as_ref().filter(|_| mode == PlanMode::Destroy || !member.is_pending) else {
        return Ok(None);
    };
    let author = rights::sponsor_in_good_standing(tx, sponsor, &member.service).await?;
    let order = Order::by(tx.ctx(), new, Cause::Fabric);
    Ok(author.map(|author| Order { author_id: Some(sponsor.clone()), author, ..order }))
}

/// The commit that was last applied, since the folder or the branch often goes with the member. Where that has just
/// failed, `None`: the branch may have a fix.
async fn code_to_destroy_with(tx: &mut Tx, workspace: &Workspace, member: &Member) -> Result<Option<Pin>> {
    if let Some(id) = &member.run_id {
        let previous = runs::store::get(&mut *tx, id).await?;
        if previous.status == Status::Failed && previous.options.pin.is_some() {
            return Ok(None);
        }
    }
    let has_same_place =
        |run: &Run| run.basis.as_ref().is_some_and(|it| it.settings_version == workspace.settings_version);
    let commit = last_applied(tx, &workspace.id).await?.filter(has_same_place).and_then(|run| run.commit);
    let reference =
        workspace.branch.as_ref().map_or_else(|| "HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
    Ok(commit.map(|commit| Pin { reference, commit: commit.0.sha }))
}

async fn last_applied(tx: &mut Tx, id: &WorkspaceId) -> Result<Option<Run>> {
    let query = runs::store::select_where()
        .push_bind(" run.workspace_id = ", id)
        .push(" AND (run.apply_started_at IS NOT NULL OR run.status = 'no_changes') ORDER BY run.seq DESC LIMIT 1");
    query.optional(tx).await
}

/// Even with no resources, a member that was applied may hold locks or contracts, which only a destroy gives up.
async fn has_nothing_to_destroy(tx: &mut Tx, id: &WorkspaceId) -> Result<bool> {
    let last = last_applied(tx, id).await?;
    let was_destroyed = last.as_ref().is_some_and(|run| has_succeeded(run) && does_it_all(run, true));
    let is_bare = |state: Option<state::StateVersion>| {
        state.is_none_or(|state| state.resource_count == 0 && (!state.opaque || was_destroyed))
    };
    Ok((last.is_none() || was_destroyed)
        && is_bare(state::store::current(&mut *tx, id).await?)
        && is_bare(state::store::unused_recovery(&mut *tx, id).await?)
        && !runs::store::unfinished(tx, id).await?.iter().any(|run| !run.plan_only))
}

pub(super) fn has_succeeded(run: &Run) -> bool {
    matches!(run.status, Status::Applied | Status::NoChanges)
}

/// Whether the run builds the whole workspace, or with `destroys`, destroys the whole of it.
pub(super) fn does_it_all(run: &Run, destroys: bool) -> bool {
    let destroys_all = run.options.mode == PlanMode::Destroy && run.options.targets.is_empty();
    !run.plan_only && if destroys { destroys_all } else { run.is_whole() }
}

pub(super) fn problem(run: &Run) -> String {
    match run.status {
        Status::Interrupted => "the apply was interrupted, and a person must resolve that run".to_owned(),
        Status::Failed if run.apply_started_at.is_some() => "the apply failed".to_owned(),
        Status::Failed => "the plan failed".to_owned(),
        other => format!("the run was {other}"),
    }
}
