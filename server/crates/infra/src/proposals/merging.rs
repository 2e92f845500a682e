//! Merging a proposal from Lockhouse.

use lockhouse_domain::{Error, ProposalId, Result, RunId};
use lockhouse_execution::NewCommit;
use lockhouse_kernel::{Ctx, Permission};

use super::{
    Content, Kind, Proposal, Pushed, Status, description,
    ending::{end, has_sound_variables},
    import, may_merge, store,
};
use crate::{
    Infra,
    runs::{self, Cause, NewRun, Options, Order, Run},
    upgrades::{self, Step},
    vcs::{Remote, unreadable},
    workspaces,
};

/// Returns the run that follows. It goes ahead by itself if it adds, changes and destroys nothing.
///
/// `seen` is the run that had proved it when the caller read it.
pub async fn merge(ctx: &Ctx, infra: &Infra, id: &ProposalId, seen: Option<RunId>) -> Result<Run> {
    let proposal = store::get(ctx, ctx.db(), id).await?;
    ctx.authorize(Permission::Apply, &proposal.service)?;
    may_merge(ctx, &proposal).map_err(|error| ctx.refuse(error, proposal.entry("proposal.merged")))?;
    if seen.is_some() && seen.as_ref() != proposal.proved_by() {
        return Err(rewritten(id));
    }
    let (ctx, infra) = (ctx.clone(), infra.clone());
    // A task of its own: a caller that hangs up must not leave a merge without its variables.
    tokio::spawn(async move { merge_checked(&ctx, &infra, proposal).await }).await.map_err(Error::internal)?
}

fn rewritten(id: &ProposalId) -> Error {
    Error::conflict(format!("{id} has been written again since you read it")).hint("read it again, and then merge")
}

pub(super) fn ask_again(proposal: &Proposal) -> String {
    match (proposal.kind, &proposal.request.upgrade) {
        (_, Some(Step { to, .. })) => {
            format!("ask again: lockhouse upgrade {} --to {} --engine {}", proposal.workspace, to.version, to.kind)
        }
        (Kind::Drift, None) => format!("write it again: lockhouse drift fix {} --to code", proposal.workspace),
        (_, None) => "close it, and import again".to_owned(),
    }
}

async fn merge_checked(ctx: &Ctx, infra: &Infra, proposal: Proposal) -> Result<Run> {
    let workspace = workspaces::store::by_id(ctx.db(), &proposal.workspace_id).await?;
    if proposal.kind == Kind::Upgrade {
        runs::check_not_held(ctx.db().into(), &workspace.id).await?;
    }
    if proposal.is_current && !has_sound_variables(&proposal, &workspace) {
        let error = Error::conflict(format!("the variables of {} have changed since this was proved", workspace.name));
        return Err(error.hint(ask_again(&proposal)));
    }
    if let Some(content) = &proposal.content {
        if proposal.kind == Kind::Upgrade && content.settings_version != workspace.settings_version {
            let moved = "repository, branch, folder, environment, pool or engine";
            let error = Error::conflict(format!("the {moved} of {} has changed since this was proved", workspace.name));
            return Err(error.hint(ask_again(&proposal)));
        }
        import::refuse_managed(ctx, &workspace, &proposal, content).await?;
    }
    // Held to the end, so that no look at the repository sees the merge before it is recorded.
    let (mut held, mut merged_as) = (None, None);
    if let Some((pushed, content)) = proposal.pushed.as_deref().zip(proposal.content.as_ref()) {
        let remote = held.insert(Remote::open(infra, &workspace).await?);
        if remote.is_lent {
            // The forge's token could otherwise carry one service's change into another's code.
            let paths: Vec<_> = content.revision.draft.files.keys().cloned().collect();
            for other in remote.others_running(infra, &workspace, &paths).await? {
                let hint = format!("{} runs the same code, so merge it on the forge", other.name);
                ctx.authorize(Permission::Apply, &other.service).map_err(|error| error.hint(hint))?;
            }
        }
        merged_as = merge_branch(remote, &proposal, pushed, content).await?;
    }
    let mut tx = ctx.begin().await?;
    let (seen, mut proposal) = (&proposal, store::get(ctx, &mut tx, &proposal.id).await?);
    let is_rewritten = proposal.proved_by() != seen.proved_by();
    if held.is_none() && (is_rewritten || proposal.status != Status::Open) {
        return Err(rewritten(&seen.id));
    }
    if is_rewritten {
        // The branch is merged by now, so what was merged is what is recorded.
        (proposal.content, proposal.is_current) = (seen.content.clone(), seen.is_current);
    }
    if proposal.status != Status::Merged {
        end(&mut tx, &mut proposal, Status::Merged, "").await?;
    }
    // Whatever an upgrade changes is a side effect, so a person looks at it.
    let auto_confirm = proposal.kind != Kind::Upgrade || proposal.is_verified();
    let options = Options { message: proposal.title(), auto_confirm, pushed: merged_as, ..Options::default() };
    let workspace = workspaces::store::by_id(&mut tx, &workspace.id).await?;
    let run =
        runs::place(&mut tx, &workspace, Order::by(ctx, NewRun { plan_only: false, options }, Cause::Merge)).await?;
    (proposal.merge_run_id, proposal.ended_by) = (Some(run.id.clone()), Some(ctx.actor_name().to_owned()));
    store::save(&mut tx, &mut proposal).await?;
    tx.commit_bookkeeping().await?;
    if proposal.kind == Kind::Upgrade {
        upgrades::switch_now(ctx.kernel(), &workspace.id).await;
    }
    Ok(run)
}

/// Returns the commit that the base branch then has.
async fn merge_branch(
    remote: &Remote,
    proposal: &Proposal,
    pushed: &Pushed,
    content: &Content,
) -> Result<Option<String>> {
    let again = ask_again(proposal);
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
