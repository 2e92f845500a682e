//! Makes the repository match a proposal: its branch and its pull request, there or gone.

use lockhouse_domain::{Error, ErrorKind, Period, ProposalId, Result};
use lockhouse_execution::NewCommit;
use lockhouse_kernel::{
    Ctx, Json, Permission, Tx,
    jobs::Job,
    notices::{Audience, Notice, Occasion},
};
use serde::{Deserialize, Serialize};

use super::{Content, Kind, Proposal, Pushed, Status, description, ending, import, store, upgrade};
use crate::{
    Infra, variables,
    vcs::{Remote, pulls::State, unreadable},
    workspaces::{self, Workspace},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Publish {
    proposal: ProposalId,
    /// For a look at an open proposal: its time of change when the look was planned. Only the newest look counts.
    watching: Option<i64>,
}

impl Job for Publish {
    const KIND: &'static str = "proposal.publish";

    fn lane(&self) -> Option<String> {
        crate::vcs::lane("proposals", self.proposal.as_str())
    }
}

pub(super) async fn publish(tx: &mut Tx, proposal: &ProposalId) -> Result<()> {
    tx.enqueue(&Publish { proposal: proposal.clone(), watching: None }).await
}

fn in_words(error: &Error) -> String {
    format!("{}. {}", error.message.trim_end_matches('.'), error.hint.as_deref().unwrap_or_default()).trim().to_owned()
}

pub(super) async fn run(ctx: Ctx, infra: Infra, job: Publish) -> Result<()> {
    let proposal = match store::get(&ctx, ctx.db(), &job.proposal).await {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    let workspace = workspaces::store::by_id(ctx.db(), &proposal.workspace_id).await?;
    let fresh = proposal.content.as_ref().filter(|it| it.proved_by == proposal.run_id);
    match (proposal.status, fresh, proposal.pushed.as_deref()) {
        _ if job.watching.is_some_and(|at| at != proposal.updated_at.as_millis()) => Ok(()),
        (Status::Preparing, Some(content), _) => open(&ctx, &infra, &workspace, &proposal, content).await,
        (Status::Preparing | Status::Preview, ..) | (.., None) => Ok(()),
        (Status::Open, _, Some(pushed)) => watch(&ctx, &infra, &workspace, &proposal, pushed).await,
        (_, _, Some(pushed)) => {
            if let Err(error) = tidy(&ctx, &infra, &workspace, &proposal, pushed).await {
                tracing::warn!(proposal = %proposal.id, %error, "cannot remove the branch of a proposal that has ended");
            }
            Ok(())
        }
    }
}

async fn open(ctx: &Ctx, infra: &Infra, workspace: &Workspace, seen: &Proposal, content: &Content) -> Result<()> {
    let mut pushed = seen.pushed.as_deref().cloned();
    let outcome = async {
        import::refuse_managed(ctx, workspace, seen, content).await?;
        if seen.request.is_preview {
            return Ok(());
        }
        check_variables(ctx, seen, content).await?;
        push(infra, workspace, seen, content, &mut pushed).await
    };
    let outcome = outcome.await;

    let mut tx = ctx.begin().await?;
    let mut proposal = store::get(ctx, &mut tx, &seen.id).await?;
    let is_new = proposal.pushed.is_none();
    let has_moved = pushed.as_ref().map(|it| &it.commit) != proposal.pushed.as_ref().map(|it| &it.commit);
    proposal.pushed = pushed.map(Json);
    if (proposal.status, &proposal.run_id) != (Status::Preparing, &seen.run_id) {
        // It was closed or asked for again meanwhile, and the next job must know of the branch.
        store::save(&mut tx, &mut proposal).await?;
        publish(&mut tx, &seen.id).await?;
        return tx.commit_bookkeeping().await;
    }
    proposal.is_current = outcome.is_ok() || has_moved;
    proposal.note = outcome.as_ref().err().map(in_words).unwrap_or_default();
    if outcome.is_err() && proposal.pushed.is_none() {
        let note = proposal.note.clone();
        ending::end(&mut tx, &mut proposal, Status::Failed, &note).await?;
        return tx.commit_bookkeeping().await;
    }
    proposal.status = if seen.request.is_preview { Status::Preview } else { Status::Open };
    store::save(&mut tx, &mut proposal).await?;
    if proposal.status == Status::Open {
        announce(&mut tx, &proposal, content, is_new).await?;
    }
    tx.commit_bookkeeping().await
}

/// Comes before the push, which cannot be taken back.
async fn check_variables(ctx: &Ctx, proposal: &Proposal, content: &Content) -> Result<()> {
    let all: Vec<_> = content.revision.draft.variables.iter().map(ending::as_variable).collect();
    let is_import = proposal.kind == Kind::Import;
    if is_import && !all.is_empty() && !proposal.request.may_set_variables {
        return Err(Error::conflict(
            "it stores secrets as variables of the workspace, which takes the manage permission",
        )
        .hint("Ask an owner to import it."));
    }
    variables::check_for(ctx, &proposal.workspace_id, &all, !is_import).await
}

async fn announce(tx: &mut Tx, proposal: &Proposal, content: &Content, is_new: bool) -> Result<()> {
    for held in content.revision.draft.variables.iter().filter(|_| proposal.kind == Kind::Import) {
        variables::set_for(tx, &proposal.workspace_id, ending::as_variable(held)).await?;
    }
    let entry = proposal.entry(if is_new { "proposal.opened" } else { "proposal.updated" });
    tx.audit(entry.with("verified", proposal.is_verified()).with("pushed", proposal.pushed.as_deref()));
    if is_new && (proposal.author_id.is_none() || proposal.request.is_of_campaign) {
        let notice = Notice::new(
            Occasion::ProposalOpened,
            &proposal.id,
            proposal.title(),
            format!("/proposals/{}", proposal.id),
        );
        tx.notify(notice.service(&proposal.service).to(Audience::Holders(Permission::Manage))).await?;
    }
    look_later(tx, proposal).await
}

async fn look_later(tx: &mut Tx, proposal: &Proposal) -> Result<()> {
    let at = tx.now() + Period::seconds(tx.ctx().kernel().config().git.poll_interval.as_secs() * 5);
    tx.enqueue_at(&Publish { proposal: proposal.id.clone(), watching: Some(proposal.updated_at.as_millis()) }, at).await
}

/// Leaves in `pushed` how far it got.
async fn push(
    infra: &Infra,
    workspace: &Workspace,
    proposal: &Proposal,
    content: &Content,
    pushed: &mut Option<Pushed>,
) -> Result<()> {
    let files = &content.revision.draft.files;
    if files.is_empty() && pushed.is_none() {
        return Ok(());
    }
    let remote = Remote::open(infra, workspace).await?;
    if let Some(old) = pushed.as_ref().filter(|_| files.is_empty()) {
        remove(&remote, old).await?;
        *pushed = None;
        return Ok(());
    }
    let base_branch = remote.base_branch(workspace)?;
    remote.mirror.fetch(&format!("refs/heads/{base_branch}"), &content.base).await.map_err(unreadable)?;
    let message = description::commit_message(proposal, content);
    let new = NewCommit { parent: &content.base, files, message: &message, at: content.at };
    let commit = remote.mirror.commit(new).await.map_err(unreadable)?;
    let branch = proposal.branch();
    if remote.head_of(&branch) != Some(&commit) {
        let old = pushed.as_ref().map(|it| it.commit.as_str()).filter(|_| remote.head_of(&branch).is_some());
        remote.mirror.push(&branch, old, Some(&commit)).await.map_err(unreadable)?;
    }
    let pull = pushed.take().and_then(|it| it.pull);
    let now = pushed.insert(Pushed { branch, base_branch, commit, pull, also_changes: Vec::new() });
    let paths: Vec<_> = files.keys().cloned().collect();
    let others = remote.others_running(infra, workspace, &paths).await?;
    now.also_changes = others.into_iter().map(|it| it.name).collect();
    let text = description::markdown(&infra.public_url, workspace, proposal, content, &now.also_changes);
    now.pull = remote.keep_pull(now.pull.clone(), &now.branch, &now.base_branch, &proposal.title(), &text).await?;
    Ok(())
}

/// How it ended in the repository, if it has.
pub(super) async fn fate(remote: &Remote, pushed: &Pushed) -> Result<Option<Status>> {
    if let Some((number, _)) = &pushed.pull {
        return Ok(match remote.pull_state(*number).await? {
            State::Open => None,
            State::Merged => Some(Status::Merged),
            State::Closed => Some(Status::Closed),
        });
    }
    let head = remote.fetch(&pushed.base_branch).await?;
    let is_merged =
        remote.mirror.merge_base(&head, &pushed.commit).await.map_err(unreadable)?.as_ref() == Some(&pushed.commit);
    Ok(if is_merged {
        Some(Status::Merged)
    } else {
        remote.head_of(&pushed.branch).is_none().then_some(Status::Closed)
    })
}

async fn watch(ctx: &Ctx, infra: &Infra, workspace: &Workspace, seen: &Proposal, pushed: &Pushed) -> Result<()> {
    let look = async {
        let remote = Remote::open(infra, workspace).await?;
        Ok::<_, Error>((fate(&remote, pushed).await?, remote.head_of(&pushed.branch) != Some(&pushed.commit)))
    };
    let (fate, has_moved) = look.await.unwrap_or_default();
    let mut tx = Ctx::system(ctx.kernel(), None).begin().await?;
    let mut proposal = store::get(ctx, &mut tx, &seen.id).await?;
    match fate {
        _ if proposal.updated_at != seen.updated_at => return Ok(()),
        Some(Status::Merged) => ending::end(&mut tx, &mut proposal, Status::Merged, "").await?,
        Some(status) => ending::end(&mut tx, &mut proposal, status, "It was closed in the repository.").await?,
        None if has_moved && proposal.is_current => {
            (proposal.is_current, proposal.note) =
                (false, "Somebody has pushed to its branch since it was proved.".to_owned());
            store::save(&mut tx, &mut proposal).await?;
            look_later(&mut tx, &proposal).await?;
        }
        None => look_later(&mut tx, &proposal).await?,
    }
    tx.commit_bookkeeping().await
}

async fn tidy(ctx: &Ctx, infra: &Infra, workspace: &Workspace, seen: &Proposal, pushed: &Pushed) -> Result<()> {
    let remote = Remote::open(infra, workspace).await?;
    // The drift may have gone because somebody merged this.
    if seen.status == Status::Closed && fate(&remote, pushed).await? == Some(Status::Merged) {
        let mut tx = ctx.begin().await?;
        let mut proposal = store::get(ctx, &mut tx, &seen.id).await?;
        let note = upgrade::merged(&mut tx, &proposal).await?;
        (proposal.status, proposal.note) = (Status::Merged, note.unwrap_or_default().to_owned());
        store::save(&mut tx, &mut proposal).await?;
        tx.commit(proposal.entry("proposal.merged").with("commit", &pushed.commit)).await?;
    }
    remove(&remote, pushed).await
}

/// A branch with somebody else's commits on it stays, and so does its pull request.
async fn remove(remote: &Remote, pushed: &Pushed) -> Result<()> {
    if remote.head_of(&pushed.branch) != Some(&pushed.commit) {
        return Ok(());
    }
    if let Some((number, _)) = &pushed.pull {
        remote.close_pull(*number).await?;
    }
    remote.mirror.push(&pushed.branch, Some(&pushed.commit), None).await.map_err(unreadable)
}
