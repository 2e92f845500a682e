//! Merging and closing.

use lockhouse_domain::{Error, ProposalId, Result, Secret, WorkspaceId};
use lockhouse_execution::{NewCommit, rewrite::HeldVariable};
use lockhouse_kernel::{Ctx, Permission, Tx};

use super::{Content, Kind, Proposal, Pushed, Status, asking, description, may_merge, publishing::publish, store};
use crate::{
    Infra,
    runs::{self, Cause, NewRun, Options, Order, Run},
    variables::{self, NewVariable, VariableKind},
    vcs::{Remote, unreadable},
    workspaces,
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

/// Every way out passes here. The job then takes away what is left in the repository.
pub(super) async fn end(tx: &mut Tx, proposal: &mut Proposal, status: Status, note: &str) -> Result<()> {
    let was_published = proposal.status == Status::Open;
    (proposal.status, proposal.note) = (status, note.to_owned());
    proposal.ended_by = Some(tx.ctx().actor_name().to_owned());
    let held = proposal.content.as_mut().map(|it| &mut it.revision.draft.variables).into_iter().flatten();
    for held in held {
        // An import's variables are set when it opens, because the plan of its pull request needs them.
        match (proposal.kind, status) {
            (Kind::Drift, Status::Merged) => variables::set_for(tx, &proposal.workspace_id, as_variable(held)).await?,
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
    match asking::open_for_drift(tx, workspace).await?.filter(|it| it.status == Status::Open) {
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

/// Returns the run that follows. It goes ahead by itself if it adds, changes and destroys nothing.
pub async fn merge(ctx: &Ctx, infra: &Infra, id: &ProposalId) -> Result<Run> {
    let proposal = store::get(ctx, ctx.db(), id).await?;
    ctx.authorize(Permission::Apply, &proposal.service)?;
    may_merge(ctx, &proposal).map_err(|error| ctx.refuse(error, proposal.entry("proposal.merged")))?;
    let (ctx, infra) = (ctx.clone(), infra.clone());
    // A task of its own: a caller that hangs up must not leave a merge without its variables.
    tokio::spawn(async move { merge_checked(&ctx, &infra, proposal).await }).await.map_err(Error::internal)?
}

async fn merge_checked(ctx: &Ctx, infra: &Infra, proposal: Proposal) -> Result<Run> {
    let workspace = workspaces::store::by_id(ctx.db(), &proposal.workspace_id).await?;
    // Held to the end, so that no look at the repository sees the merge before it is recorded.
    let (mut held, mut merged_as) = (None, None);
    if let Some((pushed, content)) = proposal.pushed.as_deref().zip(proposal.content.as_ref()) {
        let remote = held.insert(Remote::open(infra, &workspace).await?);
        merged_as = merge_branch(remote, &proposal, pushed, content).await?;
    }
    let mut tx = ctx.begin().await?;
    let mut proposal = store::get(ctx, &mut tx, &proposal.id).await?;
    if proposal.status != Status::Merged {
        end(&mut tx, &mut proposal, Status::Merged, "").await?;
    }
    let options = Options { message: proposal.title(), auto_confirm: true, pushed: merged_as, ..Options::default() };
    let workspace = workspaces::store::by_id(&mut tx, &workspace.id).await?;
    let run =
        runs::place(&mut tx, &workspace, Order::by(ctx, NewRun { plan_only: false, options }, Cause::Merge)).await?;
    (proposal.merge_run_id, proposal.ended_by) = (Some(run.id.clone()), Some(ctx.actor_name().to_owned()));
    store::save(&mut tx, &mut proposal).await?;
    tx.commit_bookkeeping().await?;
    Ok(run)
}

/// Returns the commit that the base branch then has.
async fn merge_branch(
    remote: &Remote,
    proposal: &Proposal,
    pushed: &Pushed,
    content: &Content,
) -> Result<Option<String>> {
    let again = match proposal.kind {
        Kind::Drift => format!("write it again: lockhouse drift fix {} --to code", proposal.workspace),
        Kind::Import => "close it, and import again".to_owned(),
    };
    if !proposal.is_current || remote.head_of(&pushed.branch) != Some(&pushed.commit) {
        let error = Error::conflict(format!("the branch {} no longer holds just what was proved", pushed.branch));
        return Err(error.hint(format!("merge it with Git, or {again}")));
    }
    if let Some((number, _)) = &pushed.pull {
        return remote.merge_pull(*number, &pushed.commit).await;
    }
    let head = remote.fetch(&pushed.base_branch).await?;
    let changed = remote.mirror.changed(&content.base, &head).await.map_err(unreadable)?;
    let files = &content.revision.draft.files;
    if changed.is_none_or(|changed| changed.iter().any(|path| files.contains_key(path))) {
        return Err(Error::conflict(format!(
            "{} has changed the same files since this was written",
            pushed.base_branch
        ))
        .hint(again));
    }
    let new =
        NewCommit { parent: &head, files, message: &description::commit_message(proposal, content), at: content.at };
    let commit = remote.mirror.commit(new).await.map_err(unreadable)?;
    remote.mirror.push(&pushed.base_branch, Some(&head), Some(&commit)).await.map_err(unreadable)?;
    Ok(Some(commit))
}
