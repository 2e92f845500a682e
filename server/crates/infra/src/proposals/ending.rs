//! The ways in which a proposal ends.

use lockhouse_domain::{Error, ProposalId, Result, Secret, WorkspaceId};
use lockhouse_execution::{Mirror, rewrite::HeldVariable};
use lockhouse_kernel::{Ctx, Permission, Tx};

use super::{Kind, Proposal, Status, asking, publishing::publish, store, upgrade};
use crate::{
    runs,
    variables::{self, NewVariable, VariableKind},
    vcs::unreadable,
    workspaces::{self, Workspace},
};

pub(super) fn as_variable(held: &HeldVariable) -> NewVariable {
    // An environment variable takes HCL as plain text.
    let (key, kind) = if held.is_env {
        (format!("TF_VAR_{}", held.name), VariableKind::Env)
    } else {
        (held.name.clone(), VariableKind::Terraform)
    };
    NewVariable {
        key,
        kind,
        value: Secret::new(&held.value),
        hcl: held.is_hcl && !held.is_env,
        sensitive: held.is_sensitive,
    }
}

/// Whether the variables that its merge sets are the ones that were proved, and would replace no newer value.
pub(super) fn has_sound_variables(proposal: &Proposal, workspace: &Workspace) -> bool {
    let with_variables = proposal.content.as_ref().filter(|it| !it.revision.draft.variables.is_empty());
    proposal.kind == Kind::Import
        || with_variables.is_none_or(|it| proposal.is_current && it.variables_version == workspace.variables_version)
}

/// Every way out passes here. The job then takes away what is left in the repository.
pub(super) async fn end(tx: &mut Tx, proposal: &mut Proposal, status: Status, note: &str) -> Result<()> {
    let was_published = proposal.status == Status::Open;
    let is_sound = has_sound_variables(proposal, &workspaces::store::by_id(&mut *tx, &proposal.workspace_id).await?);
    let note = match status {
        Status::Merged if !is_sound => {
            "Its variables were not set: it or the workspace's variables changed after its plan."
        }
        Status::Merged => upgrade::merged(tx, proposal).await?.unwrap_or(note),
        _ => note,
    };
    (proposal.status, proposal.note) = (status, note.to_owned());
    proposal.ended_by = Some(tx.ctx().actor_name().to_owned());
    let held = proposal.content.as_mut().map(|it| &mut it.revision.draft.variables).into_iter().flatten();
    for held in held {
        // An import's variables are set when it opens, because the plan of its pull request needs them.
        match (proposal.kind, status) {
            (Kind::Drift, Status::Merged) if is_sound => {
                variables::set_for(tx, &proposal.workspace_id, as_variable(held)).await?
            }
            (Kind::Import, Status::Closed) if was_published => {
                variables::unset_for(tx, &proposal.workspace_id, &held.name).await?
            }
            _ => {}
        }
        if held.is_sensitive {
            held.value.clear();
        }
    }
    let action = match status {
        Status::Merged => "proposal.merged",
        Status::Failed => "proposal.failed",
        _ => "proposal.closed",
    };
    tx.audit(proposal.entry(action).with("note", note).with("commit", proposal.pushed.as_ref().map(|it| &it.commit)));
    store::save(tx, proposal).await?;
    let run = runs::store::get(&mut *tx, &proposal.run_id).await?;
    runs::withdraw(tx, run, "the proposal has ended").await?;
    publish(tx, &proposal.id).await
}

pub async fn close(ctx: &Ctx, id: &ProposalId) -> Result<Proposal> {
    let mut tx = ctx.begin().await?;
    let mut proposal = store::get(ctx, &mut tx, id).await?;
    ctx.authorize(Permission::Plan, &proposal.service)?;
    if !matches!(proposal.status, Status::Preparing | Status::Preview | Status::Open) {
        return Err(Error::conflict(format!("{id} has ended already: it is {}", proposal.status)));
    }
    end(&mut tx, &mut proposal, Status::Closed, "").await?;
    tx.commit_bookkeeping().await?;
    Ok(proposal)
}

pub(crate) async fn drift_is_gone(tx: &mut Tx, workspace: &WorkspaceId) -> Result<()> {
    // One that is being prepared finds out by itself.
    match asking::open_for_drift(&tx.ctx().clone(), (&mut *tx).into(), workspace)
        .await?
        .filter(|it| it.status == Status::Open)
    {
        Some(mut open) => end(tx, &mut open, Status::Closed, "The drift has gone.").await,
        None => Ok(()),
    }
}

/// Comes before the run that the merge starts, so that this run has the proposal's variables.
pub(crate) async fn ended_on_forge(tx: &mut Tx, url: &str, is_merged: bool) -> Result<()> {
    let query = store::select_where().push_bind(" status IN ('preparing', 'open') AND pull_url = ", url);
    for mut proposal in store::all(&tx.ctx().clone(), &mut *tx, query).await? {
        let (status, note) =
            if is_merged { (Status::Merged, "") } else { (Status::Closed, "Its pull request was closed.") };
        end(tx, &mut proposal, status, note).await?;
    }
    Ok(())
}

/// The same for a plain repository, in which somebody has merged a branch with Git.
pub(crate) async fn notice_merges(ctx: &Ctx, mirror: &Mirror, workspace: &WorkspaceId, head: &str) -> Result<()> {
    let query = store::select_where().push_bind(" status = 'open' AND pull_url IS NULL AND w.id = ", workspace);
    for seen in store::all(ctx, ctx.db(), query).await? {
        let Some(pushed) = &seen.pushed else { continue };
        if mirror.merge_base(head, &pushed.commit).await.map_err(unreadable)?.as_ref() == Some(&pushed.commit) {
            let mut tx = ctx.begin().await?;
            let mut proposal = store::get(ctx, &mut tx, &seen.id).await?;
            if proposal.updated_at == seen.updated_at {
                end(&mut tx, &mut proposal, Status::Merged, "").await?;
                tx.commit_bookkeeping().await?;
            }
        }
    }
    Ok(())
}
