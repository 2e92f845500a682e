//! What runs, contracts and workspaces tell a fabric.

use lockhouse_domain::{Error, Result, Time};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{Ctx, Kernel, Tx, identity};

use super::{
    Fabric, Member, MemberStatus, schedule, store,
    tending::Tend,
    turn::{does_it_all, has_succeeded, problem},
};
use crate::{
    runs::{self, Run, Status},
    workspaces::Workspace,
};

/// Called in the commit that changes the status of any run, after its contracts are published.
pub(crate) async fn run_changed(tx: &mut Tx, run: &Run) -> Result<()> {
    let Some((fabric, before)) = store::membership((&mut *tx).into(), &run.workspace_id).await? else { return Ok(()) };
    let (mut member, destroys) = (before.clone(), fabric.destroys(&before));
    if member.has_open_run() && member.run_id.as_ref() == Some(&run.id) {
        follow_own_run(tx, &fabric, &mut member, run).await?;
    } else if !has_succeeded(run) {
        return Ok(());
    } else if does_it_all(run, destroys) && matches!(member.status, MemberStatus::Failed | MemberStatus::NeedsOwner) {
        // Someone did by hand what the fabric could not.
        (member.run_id, member.is_due) = (Some(run.id.clone()), member.is_pending && !destroys);
        member.retry();
    } else if member.status == MemberStatus::Done && does_it_all(run, destroys) && member.problem.is_some() {
        (member.run_id, member.is_due, member.problem) = (Some(run.id.clone()), false, None);
    } else if member.status == MemberStatus::Done && does_it_all(run, !destroys) {
        let undone = if destroys { "applied" } else { "destroyed" };
        (member.is_due, member.problem) = (true, Some(format!("it has since been {undone} by hand")));
        if fabric.lifetime.is_some() {
            tx.enqueue(&Tend { fabric: fabric.id.clone() }).await?;
        }
    }
    if member == before { Ok(()) } else { schedule::proceed(tx, fabric, vec![member]).await }
}

async fn follow_own_run(tx: &mut Tx, fabric: &Fabric, member: &mut Member, run: &Run) -> Result<()> {
    let successor = match &run.superseded_by {
        Some(id) => Some(runs::store::get(&mut *tx, id).await?),
        None => None,
    };
    if let Some(successor) = successor.filter(|newer| does_it_all(newer, fabric.destroys(member))) {
        (member.run_id, member.status) = (Some(successor.id), MemberStatus::Running);
        return Ok(());
    }
    member.status = match run.status {
        status if status.is_moving() => MemberStatus::Running,
        // Its plan is out of date. The caller may still save this run, so a later commit withdraws it.
        Status::NeedsConfirmation if member.is_due => {
            tx.enqueue(&Tend { fabric: fabric.id.clone() }).await?;
            MemberStatus::Running
        }
        // The run is out of date, so the next one takes its place.
        _ if member.is_due && run.status != Status::Interrupted => MemberStatus::Waiting,
        Status::NeedsConfirmation => MemberStatus::NeedsConfirmation,
        Status::Applied | Status::NoChanges => {
            member.took = Some(worked(run));
            MemberStatus::Waiting
        }
        _ => {
            (member.is_due, member.problem) = (true, Some(problem(run)));
            MemberStatus::Failed
        }
    };
    Ok(())
}

/// In milliseconds, leaving out the waits for a worker and for a person.
fn worked(run: &Run) -> i64 {
    let span = |(start, end): (Time, Time)| end.since(start).as_millis() as i64;
    [run.plan_started_at.zip(run.plan_ended_at), run.apply_started_at.zip(run.ended_at)]
        .into_iter()
        .flatten()
        .map(span)
        .sum()
}

/// Who confirms a fabric's plan in advance, if anyone does: its author, unless the fabric has since changed course.
pub(crate) async fn confirmer(kernel: &Kernel, run: &Run) -> Result<Option<Ctx>> {
    let membership = store::membership(kernel.db().into(), &run.workspace_id).await?;
    let is_current = membership.is_some_and(|(fabric, member)| {
        member.auto_confirm && !member.is_due && fabric.destroys(&member) == (run.options.mode == PlanMode::Destroy)
    });
    let Some(author) = run.author_id.as_ref().filter(|_| is_current) else { return Ok(None) };
    let user = identity::user_by_id(kernel.db(), author).await?;
    if user.disabled { Ok(None) } else { Ctx::for_user(kernel, user).await.map(Some) }
}

/// A contract that this member reads has changed. True if its fabric runs it again by itself, or is taking it down.
pub(crate) async fn take_change(tx: &mut Tx, workspace: &Workspace) -> Result<bool> {
    let Some((fabric, mut member)) = store::membership((&mut *tx).into(), &workspace.id).await? else {
        return Ok(false);
    };
    if fabric.destroys(&member) || fabric.has_expired(tx.now()) {
        return Ok(true);
    }
    if member.status == MemberStatus::Done {
        // Its owners have chosen what it does by itself.
        if workspace.automation.plans() {
            return Ok(false);
        }
        member.is_due = true;
        // Whoever built it has not seen the commit that this run will take, so they cannot count as one of two people.
        member.sponsor_id.take_if(|_| workspace.require_other_confirmer);
        store::save_member(tx, &fabric, &member).await?;
        return tx.enqueue(&Tend { fabric: fabric.id }).await.map(|()| true);
    }
    let open = match member.run_id.as_ref().filter(|_| member.has_open_run()) {
        Some(id) => Some(runs::store::get(&mut *tx, id).await?),
        None => None,
    };
    // A run that is still queued has yet to read the contract.
    member.is_due |= open.as_ref().is_none_or(|run| run.status != Status::Queued);
    schedule::proceed(tx, fabric, vec![member]).await?;
    if let Some(run) = open.filter(|run| run.status == Status::NeedsConfirmation) {
        runs::withdraw(tx, run, "a contract that it reads has changed").await?;
    }
    Ok(true)
}

/// Someone is deleting the workspace. That is a way past a destroy that cannot succeed, and is otherwise refused.
pub(crate) async fn let_go(tx: &mut Tx, workspace: &Workspace) -> Result<()> {
    let Some((fabric, mut member)) = store::membership((&mut *tx).into(), &workspace.id).await? else { return Ok(()) };
    if !fabric.destroys(&member) {
        let (name, fabric) = (&workspace.name, &fabric.name);
        return Err(Error::conflict(format!("{name} is a member of the fabric {fabric}"))
            .hint(format!("take it out of the file and build again, or: lockhouse fabric teardown {fabric}")));
    }
    (member.workspace_id, member.run_id, member.is_pending) = (None, None, true);
    if member.status != MemberStatus::Done {
        member.retry();
    }
    schedule::proceed(tx, fabric, vec![member]).await
}
