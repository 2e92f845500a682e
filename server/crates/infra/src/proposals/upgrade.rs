//! What is particular to the proposal of an upgrade: its runs take the new engine, and its merge orders the switch.

use lockhouse_domain::{Result, WorkspaceId};
use lockhouse_execution::{Release, StateCopy, Task, UpgradeJob};
use lockhouse_kernel::{Ctx, Kernel, Tx, blobs, db::Conn};

use super::{Kind, Proposal, Request, Status, asking, ending, publishing, store};
use crate::{
    Infra,
    runs::{Cause, Run},
    state,
    upgrades::{self, Step},
    vcs::{Remote, pulls},
    workspaces::{self, Workspace},
};

pub(crate) async fn open_for(ctx: &Ctx, conn: Conn<'_>, workspace: &WorkspaceId) -> Result<Option<Proposal>> {
    let query = store::select_where().push(" kind = 'upgrade' AND status IN ('preparing', 'open')");
    Ok(store::all(ctx, conn, query.push_bind(" AND w.id = ", workspace)).await?.pop())
}

/// A workspace has one open upgrade. Asking for the same target writes it again; another target replaces it.
pub(crate) async fn start(tx: &mut Tx, workspace: &Workspace, step: Step, is_of_campaign: bool) -> Result<Proposal> {
    let mut open = open_for(&tx.ctx().clone(), (&mut *tx).into(), &workspace.id).await?;
    if let Some(mut other) = open.take_if(|it| it.request.upgrade.as_ref().is_none_or(|own| own.to != step.to)) {
        ending::end(tx, &mut other, Status::Closed, &format!("An upgrade to {} has replaced it.", step.to)).await?;
    }
    let request = Request { upgrade: Some(step), is_of_campaign, ..Request::default() };
    asking::start(tx, workspace, Kind::Upgrade, request, open).await
}

/// Returns why the merge switches nothing, if it does not.
pub(super) async fn merged(tx: &mut Tx, proposal: &Proposal) -> Result<Option<&'static str>> {
    let settings = workspaces::store::by_id(&mut *tx, &proposal.workspace_id).await?.settings_version;
    match (&proposal.request.upgrade, proposal.migration()) {
        (Some(_), Some(_)) if proposal.content.as_ref().is_some_and(|it| it.settings_version != settings) => Ok(Some(
            "The workspace's settings changed after the proof, so the engine and the state stay. Ask for the upgrade again.",
        )),
        (Some(step), Some(migration)) => upgrades::order_switch(tx, proposal, step, migration).await.map(|()| None),
        (Some(_), None) => {
            Ok(Some("The new engine could not plan it, so the engine and the state stay. Ask for the upgrade again."))
        }
        (None, _) => Ok(None),
    }
}

/// The engine and the task of a run that proves an upgrade, or that plans its pull request.
pub(crate) async fn assignment(kernel: &Kernel, run: &Run) -> Result<Option<(Release, Task)>> {
    if !matches!(run.cause, Cause::Proposal | Cause::PullRequest) {
        return Ok(None);
    }
    let open = open_for(&Ctx::system(kernel, None), kernel.db().into(), &run.workspace_id).await?;
    let Some((proposal, Step { from, to })) = open.as_ref().and_then(|it| Some((it, it.request.upgrade.clone()?)))
    else {
        return Ok(None);
    };
    let (current, mut bytes) = (state::store::current(kernel.db(), &run.workspace_id).await?, None);
    if proposal.run_id == run.id {
        if let Some(current) = current {
            bytes = Some(blobs::read(kernel, &current.blob_id).await?);
        }
        return Ok(Some((to, Task::Upgrade(UpgradeJob { from: from.version, state: StateCopy { bytes } }))));
    }
    let Some((pull, migration)) = run.pull_id.as_ref().zip(proposal.migration()) else { return Ok(None) };
    let facts = pulls::store::get(kernel.db(), pull).await?.facts;
    if facts.is_fork || facts.branch != proposal.branch() {
        return Ok(None);
    }
    if let Some(current) = current {
        bytes = Some(state::migrated(kernel, &current, migration).await?);
    }
    Ok(Some((to, Task::PlanOn(StateCopy { bytes }))))
}

/// Looks for a merge that no poll has seen yet, so that the new code is not run with the old engine.
pub(crate) async fn catch_up(infra: &Infra, workspace: &Workspace) -> Result<()> {
    let ctx = Ctx::system(&infra.kernel, None);
    let Some(seen) = open_for(&ctx, ctx.db().into(), &workspace.id).await? else { return Ok(()) };
    let Some(pushed) = seen.pushed.as_deref().filter(|_| seen.status == Status::Open) else { return Ok(()) };
    // Where the repository cannot be read, the run itself says so.
    let fate = async { publishing::fate(&Remote::open(infra, workspace).await?, pushed).await };
    if fate.await.unwrap_or_default() != Some(Status::Merged) {
        return Ok(());
    }
    let mut tx = ctx.begin().await?;
    let mut proposal = store::get(&ctx, &mut tx, &seen.id).await?;
    if proposal.status == Status::Open {
        ending::end(&mut tx, &mut proposal, Status::Merged, "").await?;
    }
    tx.commit_bookkeeping().await
}
