//! Keeps the stored pull requests in step with the forge.

use lockhouse_domain::{ErrorKind, Period, Result, Time, WorkspaceId, sha256_hex};
use lockhouse_execution::Pin;
use lockhouse_kernel::{Audit, Ctx, Json, Tx, sql};

use super::{Facts, Head, Pull, State, store};
use crate::{
    runs::{self, Cause, NewRun, Options, Order},
    vcs::{
        accounts,
        forges::Repo,
        report,
        repositories::{Follower, Repository},
        sync::{View, unreadable},
    },
    workspaces::{self, OnPush},
};

/// Connecting a repository must not plan all that was left open over the years.
const DORMANT_AFTER: Period = Period::days(1);

/// Returns those that are open.
pub(in crate::vcs) async fn refresh(ctx: &Ctx, repository: &Repository, repo: &Repo) -> Result<Vec<Pull>> {
    let (host, stored) = (repo.host(), store::open_in(ctx.db(), &repository.id).await?);
    let mut said = host.open_pulls().await?;
    for pull in
        stored.iter().filter(|pull| said.iter().all(|facts| facts.number != pull.facts.number)).collect::<Vec<_>>()
    {
        said.push(match host.pull(pull.facts.number).await {
            Err(error) if error.kind == ErrorKind::NotFound => Facts { state: State::Closed, ..pull.facts.0.clone() },
            found => found?,
        });
    }
    for facts in said {
        let (facts, known) = (Facts { description: String::new(), is_mergeable: false, ..facts }, stored.iter());
        let known = known.into_iter().find(|pull| pull.facts.number == facts.number);
        if known.is_some_and(|pull| *pull.facts == facts) {
            continue;
        }
        let mut tx = ctx.begin().await?;
        let pull = store::save_facts(&mut tx, &repository.id, &facts).await?;
        if facts.state != State::Open {
            close(&mut tx, repo, &pull).await?;
        } else if known.is_none() {
            // It may have been reopened, and its plans went when it closed.
            sql("UPDATE pull_requests SET head = NULL WHERE id = $1").bind(&pull.id).execute(&mut tx).await?;
        } else if !pull.is_current() {
            void(&mut tx, &pull, "the pull request has a newer commit").await?;
        }
        // Its author may have replaced the description, report and all.
        report(&mut tx, &pull.id).await?;
        tx.commit_bookkeeping().await?;
    }
    store::open_in(ctx.db(), &repository.id).await
}

/// Returns the newest run's place in the order.
async fn void(tx: &mut Tx, pull: &Pull, why: &str) -> Result<i64> {
    let all = store::runs_of(&mut *tx, &pull.id, 0).await?;
    let newest = all.first().map_or(0, |run| run.seq);
    for run in all.into_iter().filter(|run| run.cause != Cause::Push) {
        runs::withdraw(tx, run, why).await?;
    }
    Ok(newest)
}

async fn close(tx: &mut Tx, repo: &Repo, pull: &Pull) -> Result<()> {
    crate::proposals::ended_on_forge(tx, &pull.facts.url, pull.facts.state == State::Merged).await?;
    let after_run = void(tx, pull, &format!("the pull request was {}", pull.facts.state)).await?;
    if !pull.is_current() {
        // Only a head that is current is reported on.
        save_head(tx, pull, &new_head(repo, pull, after_run, tx.now())).await?;
    }
    let (author_id, author) = accounts::author((&mut *tx).into(), &repo.forge, &pull.facts.author).await?;
    // The push of a merge can be seen a moment before the merge itself.
    let unclaimed =
        runs::store::select_where().push(" run.cause = 'push' AND run.pull_id IS NULL AND run.workspace_id IN");
    let unclaimed = unclaimed
        .push_bind(" (SELECT workspace_id FROM pull_workspaces WHERE pull_id = ", &pull.id)
        .push(") ORDER BY run.seq DESC LIMIT 200");
    let (mut of_merge, merge) = (unclaimed.all::<runs::Run>(&mut *tx).await?, &pull.facts.merge_commit);
    of_merge.retain(|run| merge.is_some() && run.options.pushed == *merge);
    for run in &of_merge {
        let claim = sql("UPDATE runs SET pull_id = $1, author_id = $2, author = $3 WHERE id = $4");
        claim.bind(&pull.id).bind(&author_id).bind(&author).bind(&run.id).execute(&mut *tx).await?;
    }

    let unlock = sql("DELETE FROM pull_locks WHERE pull_id = $1 RETURNING workspace_id").bind(&pull.id);
    for id in unlock.column::<WorkspaceId>(&mut *tx).await? {
        let workspace = workspaces::store::by_id(&mut *tx, &id).await?;
        let entry = Audit::new("pull_request.unlocked", &pull.id).service(&workspace.service);
        tx.audit(entry.with("workspace", &workspace.name));
        if of_merge.iter().any(|run| run.workspace_id == id) {
            continue;
        }
        // What was applied may not be what was merged, even if the merge touches nothing.
        let options = match merge {
            Some(_) => Options {
                auto_confirm: workspace.automation.on_push == OnPush::Apply,
                pushed: merge.clone(),
                ..Options::default()
            },
            None => Options {
                message: format!("Undo {}, which was applied and then closed", pull.label()),
                ..Options::default()
            },
        };
        let order = Order::by(tx.ctx(), NewRun { plan_only: false, options }, Cause::Push);
        let (author_id, author, pull) = (author_id.clone(), author.clone(), merge.as_ref().map(|_| pull.id.clone()));
        runs::place(tx, &workspace, Order { author_id, author, pull, ..order }).await?;
    }
    Ok(())
}

fn new_head(repo: &Repo, pull: &Pull, after_run: i64, now: Time) -> Head {
    Head {
        commit: pull.facts.commit.clone(),
        base_branch: pull.facts.base_branch.clone(),
        reference: repo.host().reference(pull.facts.number),
        is_behind: false,
        after_run,
        seen_at: now,
        compared_with: String::new(),
    }
}

async fn save_head(tx: &mut Tx, pull: &Pull, head: &Head) -> Result<()> {
    sql("UPDATE pull_requests SET head = $1 WHERE id = $2").bind(Json(head)).bind(&pull.id).execute(tx).await.map(drop)
}

/// Finds what the newest commit touches, and plans that unless the commit needs approval first. A commit that it has
/// seen is looked into again only for workspaces that are new or changed.
pub(in crate::vcs) async fn take_head(
    ctx: &Ctx,
    repository: &Repository,
    repo: &Repo,
    view: &mut View,
    followers: &[Follower],
    pull: &Pull,
) -> Result<()> {
    let (facts, known) = (&pull.facts, pull.head.as_deref().filter(|_| pull.is_current()));
    let mut candidates: Vec<_> = followers.iter().map(|it| &it.workspace).collect();
    candidates.retain(|it| {
        view.is_on(it, &facts.base_branch) && (it.automation.plan_pull_requests || it.automation.apply_before_merge)
    });
    let watching: Vec<_> = candidates.iter().map(|it| (&it.id, &it.dir, &it.automation.also_watch)).collect();
    let compared_with = sha256_hex(format!("{watching:?}").as_bytes());
    if known.is_some_and(|head| head.compared_with == compared_with) {
        return Ok(());
    }
    let mut head = Head { compared_with, ..known.cloned().unwrap_or_else(|| new_head(repo, pull, 0, ctx.now())) };
    let mut touched = Vec::new();
    if !candidates.is_empty() {
        let base = view.fetch_branch(&facts.base_branch).await?;
        view.mirror.fetch(&head.reference, &facts.commit).await.map_err(unreadable)?;
        let fork_point = view.mirror.merge_base(&base, &facts.commit).await.map_err(unreadable)?;
        head.is_behind = fork_point.as_ref() != Some(&base);
        for workspace in candidates {
            if view.touches(workspace, fork_point.as_deref(), &facts.commit).await? {
                touched.push(workspace);
            }
        }
    }

    let mut tx = ctx.begin().await?;
    if known.is_some() {
        let listed = sql("SELECT workspace_id FROM pull_workspaces WHERE pull_id = $1").bind(&pull.id);
        let listed: Vec<WorkspaceId> = listed.column(&mut tx).await?;
        touched.retain(|workspace| !listed.contains(&workspace.id));
    } else {
        head.after_run = void(&mut tx, pull, "the pull request has a newer commit").await?;
        // One that it has locked stays listed, so that the change can be taken back.
        let forget = sql(
            "DELETE FROM pull_workspaces WHERE pull_id = $1 AND workspace_id NOT IN (SELECT workspace_id FROM pull_locks WHERE pull_id = $1)",
        );
        forget.bind(&pull.id).execute(&mut tx).await?;
    }
    save_head(&mut tx, pull, &head).await?;
    let is_dormant = facts.changed_at.parse().is_ok_and(|at: Time| at + DORMANT_AFTER < repository.created_at);
    let (author_id, author) = accounts::author((&mut tx).into(), &repo.forge, &facts.author).await?;
    for workspace in touched {
        store::touch(&mut tx, &pull.id, &workspace.id).await?;
        if workspace.automation.plan_pull_requests && !facts.is_fork && !is_dormant {
            let order = Order { author_id: author_id.clone(), author: author.clone(), ..order(ctx, pull, &head, None) };
            runs::place(&mut tx, workspace, order).await?;
        }
    }
    report(&mut tx, &pull.id).await?;
    tx.commit_bookkeeping().await
}

/// A plan of the head, or with `reviewed` an apply that goes ahead if it comes to that run's plan.
pub(super) fn order(ctx: &Ctx, pull: &Pull, head: &Head, reviewed: Option<&runs::Run>) -> Order {
    let options = Options {
        message: lockhouse_domain::text::shortened(
            &format!("{}: {}", pull.label(), pull.facts.title.replace(char::is_control, " ")),
            400,
        ),
        pin: Some(Pin { reference: head.reference.clone(), commit: head.commit.clone() }),
        auto_confirm: reviewed.is_some(),
        reviewed: reviewed.map(|run| run.id.clone()),
        ..Options::default()
    };
    let cause = if reviewed.is_some() { Cause::ApplyBeforeMerge } else { Cause::PullRequest };
    Order { pull: Some(pull.id.clone()), ..Order::by(ctx, NewRun { plan_only: reviewed.is_none(), options }, cause) }
}
