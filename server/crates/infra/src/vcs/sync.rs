//! One look at a repository: its webhook, its pull requests, its branches and the commands in comments.

use std::{
    collections::{HashMap, hash_map::Entry},
    time::Duration,
};

use lockhouse_domain::{Error, Period, RepositoryId, Result};
use lockhouse_execution::{Failure, Heads, Mirror, ModuleGraph, is_code_file};
use lockhouse_kernel::{Ctx, jobs::Job, sql};
use serde::{Deserialize, Serialize};

use super::{
    accounts, commands,
    forges::Repo,
    meshes,
    pulls::{self, Pull},
    repositories::{self, Follower, Repository},
    webhook,
};
use crate::{
    Infra, proposals,
    runs::{self, Cause, NewRun, Options, Order, Run},
    workspaces::{self, OnPush, Workspace},
};

const AFTER_A_FAILURE: Period = Period::seconds(20);
/// Less than a job may take. What is done by then stays done, and the next look goes on from there.
const LONGEST_LOOK: Duration = Duration::from_secs(40);

/// Does nothing unless the repository is due, so neither webhooks nor restarts multiply the polls.
#[derive(Serialize, Deserialize)]
pub(super) struct Sync {
    pub repository: RepositoryId,
}

impl Job for Sync {
    const KIND: &'static str = "repository.sync";

    fn lane(&self) -> Option<String> {
        super::lane("repositories", self.repository.as_str())
    }
}

pub(crate) fn unreadable(failure: Failure) -> Error {
    Error::unavailable(failure.message).hint(failure.next_step)
}

pub(super) async fn run(ctx: Ctx, infra: Infra, job: Sync) -> Result<()> {
    let (ctx, id) = (Ctx::system(ctx.kernel(), None), &job.repository);
    let mut tx = ctx.begin().await?;
    let Some(repository) = repositories::find(&mut tx, id).await?.filter(|it| it.due_at <= ctx.now()) else {
        return Ok(());
    };
    let (followers, repo) = (repositories::followers(&mut tx, id).await?, infra.forges.find(&repository.address));
    if followers.is_empty() && !meshes::addresses(&infra).contains(&repository.address) {
        sql("DELETE FROM repositories WHERE id = $1").bind(id).execute(&mut tx).await?;
        tx.commit_bookkeeping().await?;
        if let Some(repo) = &repo
            && let Err(error) = webhook::remove_others(&repository, &*repo.host(), "").await
        {
            tracing::warn!(repository = repository.address, %error, "cannot remove a webhook that is no longer needed");
        }
        return Ok(());
    }
    // The next look is set first, so that a webhook that arrives during this one brings it forward.
    let (interval, now) = (ctx.kernel().config().git.poll_interval, ctx.now());
    let next = now + Period::seconds(interval.as_secs() * 5);
    sql("UPDATE repositories SET due_at = $1 WHERE id = $2").bind(next).bind(id).execute(&mut tx).await?;
    tx.enqueue_at(&job, next).await?;
    tx.commit_bookkeeping().await?;

    let has_hook = match &repo {
        Some(repo) => webhook::keep_registered(&infra, &repository, &*repo.host()).await?,
        None => false,
    };
    let looked = tokio::time::timeout(LONGEST_LOOK, look(&ctx, &infra, &repository, repo.as_ref(), &followers)).await;
    if looked.is_err() {
        let unread = sql("UPDATE pull_requests SET comments_as_of = NULL WHERE repository_id = $1 AND is_open");
        unread.bind(id).execute(ctx.db()).await?;
    }
    let error = looked.map_or(Some("the host is slow to answer".to_owned()), |it| it.err().map(|error| error.message));
    if error.is_some() && error != repository.error {
        tracing::warn!(repository = repository.address, error, "cannot follow a repository; this will be retried");
    }
    let mut tx = ctx.begin().await?;
    let is_new_failure = error.is_some() && repository.error.is_none();
    match repo.as_ref().and_then(|repo| repo.forge.paused_until()) {
        Some(until) => repositories::look_by(&mut tx, id, until).await?,
        None if is_new_failure => repositories::look_by(&mut tx, id, ctx.now() + AFTER_A_FAILURE.min(interval)).await?,
        None if error.is_some() || !has_hook => repositories::look_by(&mut tx, id, ctx.now() + interval).await?,
        None => {}
    }
    sql("UPDATE repositories SET synced_at = $1, error = $2 WHERE id = $3")
        .bind(ctx.now())
        .bind(error)
        .bind(id)
        .execute(&mut tx)
        .await?;
    tx.commit_bookkeeping().await
}

/// One part that fails holds up none of the others.
async fn look(
    ctx: &Ctx,
    infra: &Infra,
    repository: &Repository,
    repo: Option<&Repo>,
    followers: &[Follower],
) -> Result<()> {
    let (open, mut outcome) = match repo {
        Some(repo) => pulls::tracking::refresh(ctx, repository, repo)
            .await
            .map_or_else(|error| (Vec::new(), Err(error)), |open| (open, Ok(()))),
        None => (Vec::new(), Ok(())),
    };
    let mut view = match followers {
        [] => View::of(meshes::open_for_mesh(infra, &repository.address).await?).await?,
        _ => View::open(infra, repo, followers).await?,
    };
    outcome = outcome.and(meshes::follow(ctx, infra, repository, &view, &open).await);
    for follower in followers {
        outcome = outcome.and(follow_branch(ctx, repository, repo, &mut view, follower).await);
    }
    let Some(repo) = repo else { return outcome };
    let mut followed = Vec::new();
    for pull in open {
        let has_moved = !pull.is_current();
        if let Err(error) = pulls::tracking::take_head(ctx, repository, repo, &mut view, followers, &pull).await {
            outcome = outcome.and(Err(error));
        } else {
            followed.push((pull, has_moved));
        }
    }
    // A command opens the copy itself.
    drop(view);
    for (pull, has_moved) in followed {
        outcome = outcome.and(commands::read(ctx, infra, repository, repo, &pull, has_moved).await);
    }
    outcome
}

/// Returns the branch's newest commit.
pub(super) async fn fetch_branch(mirror: &Mirror, heads: &Heads, branch: &str) -> Result<String> {
    let (_, commit) =
        heads.of(Some(branch)).ok_or_else(|| Error::conflict(format!("the repository has no branch {branch}")))?;
    mirror.fetch(&format!("refs/heads/{branch}"), commit).await.map_err(unreadable)?;
    Ok(commit.to_owned())
}

pub(super) async fn graph_at(mirror: &Mirror, commit: &str) -> Result<ModuleGraph> {
    let snapshot = mirror.snapshot(commit, is_code_file).await.map_err(unreadable)?;
    tokio::task::spawn_blocking(move || ModuleGraph::new(&snapshot)).await.map_err(Error::internal)
}

/// A repository's branches as they are now.
pub(super) struct View {
    pub mirror: Mirror,
    pub heads: Heads,
    graphs: HashMap<String, ModuleGraph>,
    changes: HashMap<(String, String), Option<Vec<String>>>,
}

impl View {
    /// A plain remote is read with the first of its workspaces' credentials that works.
    pub async fn open(infra: &Infra, repo: Option<&Repo>, followers: &[Follower]) -> Result<Self> {
        let mut sources = Vec::new();
        match repo {
            Some(repo) => sources.push(repo.source().await.map_err(unreadable)?),
            None => {
                let with_credential =
                    followers.iter().map(|it| &it.workspace).filter(|it| it.credential_kind.is_some());
                for workspace in with_credential
                    .take(3)
                    .chain(followers.iter().map(|it| &it.workspace).find(|it| it.credential_kind.is_none()))
                {
                    let credential = workspaces::credential::of(infra.kernel.vault(), workspace)?;
                    sources.push(infra.forges.source(&workspace.repo, None, credential).await.map_err(unreadable)?);
                }
            }
        }
        let mut refusal = Error::internal("a repository has no workspace");
        for source in sources {
            match Self::of(infra.executor.mirror(source).await.map_err(unreadable)?).await {
                Ok(view) => return Ok(view),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    pub async fn of(mirror: Mirror) -> Result<Self> {
        let heads = mirror.heads().await.map_err(unreadable)?;
        Ok(Self { mirror, heads, graphs: HashMap::new(), changes: HashMap::new() })
    }

    /// Fetches a branch, and returns its newest commit.
    pub async fn fetch_branch(&self, branch: &str) -> Result<String> {
        fetch_branch(&self.mirror, &self.heads, branch).await
    }

    pub fn is_on(&self, workspace: &Workspace, branch: &str) -> bool {
        self.heads.of(workspace.branch.as_deref()).is_some_and(|(name, _)| name == branch)
    }

    /// Where the changes cannot be listed, it does.
    pub async fn touches(&mut self, workspace: &Workspace, from: Option<&str>, to: &str) -> Result<bool> {
        let Some(from) = from else { return Ok(true) };
        let changed = match self.changes.entry((from.to_owned(), to.to_owned())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(self.mirror.changed(from, to).await.map_err(unreadable)?),
        };
        let Some(changed) = changed else { return Ok(true) };
        if !self.graphs.contains_key(to) {
            self.graphs = HashMap::from([(to.to_owned(), graph_at(&self.mirror, to).await?)]);
        }
        let watched = workspace.automation.watched()?;
        Ok(self.graphs[to].touches(&workspace.dir, changed) || changed.iter().any(|path| watched.is_match(path)))
    }
}

/// The first commit that a workspace sees starts nothing.
async fn follow_branch(
    ctx: &Ctx,
    repository: &Repository,
    repo: Option<&Repo>,
    view: &mut View,
    Follower { workspace, head }: &Follower,
) -> Result<()> {
    let Some((branch, commit)) =
        view.heads.of(workspace.branch.as_deref()).filter(|(_, commit)| Some(*commit) != head.as_deref())
    else {
        return Ok(());
    };
    let (branch, commit) = (branch.to_owned(), commit.to_owned());
    view.fetch_branch(&branch).await?;
    proposals::notice_merges(ctx, &view.mirror, &workspace.id, &commit).await?;
    let is_touched = head.is_some()
        && workspace.automation.on_push != OnPush::Nothing
        && view.touches(workspace, head.as_deref(), &commit).await?;

    let mut tx = ctx.begin().await?;
    let advance = sql("UPDATE followers SET head = $1 WHERE workspace_id = $2 AND COALESCE(head, '') = $3");
    let has_advanced =
        advance.bind(&commit).bind(&workspace.id).bind(head.as_deref().unwrap_or_default()).execute(&mut tx).await?
            == 1;
    let earlier = runs::store::select_where().push_bind(" run.workspace_id = ", &workspace.id);
    let earlier: Option<Run> =
        earlier.push(" AND NOT run.plan_only ORDER BY run.seq DESC LIMIT 1").optional(&mut tx).await?;
    if has_advanced && is_touched && !earlier.is_some_and(|run| covers(&run, &commit)) {
        let workspace = workspaces::store::by_id(&mut tx, &workspace.id).await?;
        let merged = pulls::store::merged_as(&mut tx, &repository.id, &commit).await?;
        let options = Options {
            auto_confirm: workspace.automation.on_push == OnPush::Apply,
            pushed: Some(commit),
            ..Options::default()
        };
        let mut order = Order::by(ctx, NewRun { plan_only: false, options }, Cause::Push);
        if let Some((Pull { id, facts, .. }, repo)) = merged.zip(repo) {
            (order.author_id, order.author) = accounts::author((&mut tx).into(), &repo.forge, &facts.author).await?;
            order.pull = Some(id);
        }
        runs::place(&mut tx, &workspace, order).await?;
    }
    tx.commit_bookkeeping().await
}

/// Whether a run is, or will be, a whole apply of that commit or a later one.
fn covers(run: &Run, commit: &str) -> bool {
    let has_it = run.commit.as_ref().map(|own| &own.sha).into_iter().chain(&run.options.pushed).any(|it| it == commit);
    // A run has one author, so where that matters, each push gets its own.
    run.is_whole() && (has_it || run.status == runs::Status::Queued && !run.require_other_confirmer)
}
