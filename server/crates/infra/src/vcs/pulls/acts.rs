//! What people ask of a pull request, by comment or by any other door. With no workspace named, an act is for all that
//! the pull request touches and that the caller may act on.

use lockhouse_domain::{Error, ErrorKind, PullId, Result, WorkspaceName};
use lockhouse_kernel::{Audit, Ctx, Permission, Tx, db::Conn, sql};

use super::{Head, Pull, State, Touched, reading, store, tracking::order};
use crate::{
    Infra,
    runs::{self, Cause, Run, Status},
    vcs::{
        report,
        sync::{View, unreadable},
    },
};

struct Act {
    tx: Tx,
    pull: Pull,
    chosen: Vec<Touched>,
}

impl Act {
    async fn begin(ctx: &Ctx, id: &PullId, names: &[WorkspaceName], permission: Permission) -> Result<Self> {
        reading::summary(ctx, id).await?;
        let mut tx = ctx.begin().await?;
        let pull = store::get(&mut tx, id).await?;
        let mut chosen = reading::touched((&mut tx).into(), &pull).await?;
        if let Some(other) = names.iter().find(|name| chosen.iter().all(|it| it.workspace.name != **name)) {
            let readable = chosen.iter().filter(|it| ctx.can(Permission::Read, &it.workspace.service));
            let names: Vec<_> = readable.map(|it| it.workspace.name.as_str()).collect();
            let error = Error::invalid(
                "workspaces",
                format!("{} does not touch {other}, or that plans no pull requests", pull.label()),
            );
            return Err(if names.is_empty() {
                error
            } else {
                error.hint(format!("choose from: {}", names.join(", ")))
            });
        }
        chosen.retain(|it| names.is_empty() || names.contains(&it.workspace.name));
        if names.is_empty() && chosen.iter().any(|it| ctx.can(permission, &it.workspace.service)) {
            chosen.retain(|it| ctx.can(permission, &it.workspace.service));
        }
        chosen.iter().try_for_each(|it| ctx.authorize(permission, &it.workspace.service))?;
        match pull.facts.state {
            State::Open if chosen.is_empty() => Err(Error::conflict(format!("{} touches no workspace", pull.label()))),
            State::Open => Ok(Self { tx, pull, chosen }),
            state => Err(Error::conflict(format!("{} is {state}", pull.label()))),
        }
    }

    /// The head, if it is the commit that the caller meant.
    fn head(&self, commit: Option<&str>) -> Result<Head> {
        let (label, newest) = (self.pull.label(), &self.pull.facts.commit);
        let head = self.pull.head.as_deref().filter(|_| self.pull.is_current()).cloned();
        match commit {
            Some(commit) if !commit.eq_ignore_ascii_case(newest) => {
                Err(Error::conflict(format!("the newest commit of {label} is {newest}"))
                    .hint("look at that one, then ask again"))
            }
            _ => head.ok_or_else(|| {
                Error::conflict(format!("Lockhouse has yet to look at the newest commit of {label}"))
                    .hint("try again in a moment")
            }),
        }
    }

    fn note(&mut self, action: &'static str, index: usize) {
        let workspace = &self.chosen[index].workspace;
        let entry = Audit::new(action, &self.pull.id).service(&workspace.service).with("workspace", &workspace.name);
        self.tx.audit(entry.with("pull_request", &self.pull.facts.url).with("commit", &self.pull.facts.commit));
    }

    async fn finish<T>(mut self, result: T) -> Result<T> {
        report(&mut self.tx, &self.pull.id).await?;
        self.tx.commit_bookkeeping().await.map(|()| result)
    }
}

/// Plans again. On a fork's pull request this is the approval, so there it needs the whole id of the commit.
pub async fn plan(ctx: &Ctx, id: &PullId, commit: Option<&str>, names: &[WorkspaceName]) -> Result<Vec<Run>> {
    let mut act = Act::begin(ctx, id, names, Permission::Plan).await?;
    let (head, mut queued) = (act.head(commit)?, Vec::new());
    if act.pull.facts.is_fork && commit.is_none() {
        let error = Error::invalid(
            "commit",
            "a plan runs the fork's code with the workspace's credentials, so name the commit that you have read",
        );
        return Err(error.hint(format!("its newest is {}", head.commit)));
    }
    for index in 0..act.chosen.len() {
        if let Some(run) = act.chosen[index].run.clone().filter(|run| run.plan_only && run.status.is_moving()) {
            queued.push(run);
            continue;
        }
        act.note(if act.pull.facts.is_fork { "pull_request.approved" } else { "pull_request.planned" }, index);
        queued.push(runs::place(&mut act.tx, &act.chosen[index].workspace, order(ctx, &act.pull, &head, None)).await?);
    }
    act.finish(queued).await
}

/// Applies before the merge, and locks each workspace to this pull request.
pub async fn apply(ctx: &Ctx, infra: &Infra, id: &PullId, commit: &str, names: &[WorkspaceName]) -> Result<Vec<Run>> {
    // The forge cannot be asked inside a transaction, so all else is checked before that and again after.
    let (pull, head) = {
        let (act, head) = ready_to_apply(ctx, id, commit, names).await?;
        (act.pull, head)
    };
    check_with_forge(infra, &pull, &head).await?;
    let ((mut act, head), mut queued) = (ready_to_apply(ctx, id, commit, names).await?, Vec::new());
    for index in 0..act.chosen.len() {
        act.note("pull_request.locked", index);
        let Touched { workspace, run, .. } = &act.chosen[index];
        sql("INSERT INTO pull_locks (workspace_id, pull_id) VALUES ($1, $2) ON CONFLICT DO NOTHING")
            .bind(&workspace.id)
            .bind(id)
            .execute(&mut act.tx)
            .await?;
        queued.push(runs::place(&mut act.tx, workspace, order(ctx, &act.pull, &head, run.as_ref())).await?);
    }
    act.finish(queued).await
}

async fn ready_to_apply(ctx: &Ctx, id: &PullId, commit: &str, names: &[WorkspaceName]) -> Result<(Act, Head)> {
    let mut act = Act::begin(ctx, id, names, Permission::Apply).await?;
    let head = act.head(Some(commit))?;
    if names.is_empty() && act.chosen.iter().any(|it| it.workspace.automation.apply_before_merge) {
        act.chosen.retain(|it| it.workspace.automation.apply_before_merge);
    }
    for Touched { workspace, run, .. } in &act.chosen {
        let name = &workspace.name;
        if !workspace.automation.apply_before_merge {
            return Err(Error::conflict(format!("{name} is applied only after a merge"))
                .hint("merge the pull request, or have an owner turn on apply before merge"));
        }
        if let Some(holder) = store::holder(&mut act.tx, &workspace.id).await?.filter(|holder| holder.id != *id) {
            return Err(locked(name, &holder));
        }
        if run.as_ref().is_none_or(|run| run.status != Status::Planned) {
            let latest = run
                .as_ref()
                .map_or("there is none".to_owned(), |run| format!("its latest run is {}", run.status.in_words()));
            return Err(Error::conflict(format!("{name} needs a fresh plan of this commit, and {latest}"))
                .hint("wait for that run, or plan again"));
        }
    }
    Ok((act, head))
}

async fn check_with_forge(infra: &Infra, pull: &Pull, head: &Head) -> Result<()> {
    let (label, repo) = (
        pull.label(),
        infra
            .forges
            .find(&pull.address)
            .ok_or_else(|| Error::conflict("its forge is no longer in the server's configuration"))?,
    );
    let facts = repo.host().pull(pull.facts.number).await?;
    let refuse = |why: &str, hint: &str| Err(Error::conflict(format!("{label} {why}")).hint(hint));
    if (facts.state, &facts.commit, &facts.base_branch) != (State::Open, &head.commit, &head.base_branch) {
        return refuse("has just changed", "wait for its new plan");
    }
    if !repo.host().is_approved(&facts).await? {
        return refuse(
            "is not approved",
            "someone other than its author must approve its newest commit, and no request for changes may stand",
        );
    }
    let view = View::open(infra, Some(&repo), &[]).await?;
    let base = view.fetch_branch(&head.base_branch).await?;
    view.mirror.fetch(&head.reference, &head.commit).await.map_err(unreadable)?;
    if view.mirror.merge_base(&base, &head.commit).await.map_err(unreadable)? != Some(base) {
        return refuse(
            "is behind its base branch, so applying it could undo what was merged since",
            "update its branch",
        );
    }
    // Last, because a forge also says this while it takes in a new base.
    if !facts.is_mergeable {
        return refuse(
            "is not mergeable",
            "resolve its conflicts, mark it as ready and pass the branch's checks; just after a push, the forge may still be checking",
        );
    }
    Ok(())
}

/// Returns the workspaces that were freed.
pub async fn unlock(ctx: &Ctx, id: &PullId, names: &[WorkspaceName]) -> Result<Vec<WorkspaceName>> {
    let (mut act, mut freed) = (Act::begin(ctx, id, names, Permission::Apply).await?, Vec::new());
    for index in (0..act.chosen.len()).filter(|index| act.chosen[*index].is_locked).collect::<Vec<_>>() {
        act.note("pull_request.unlocked", index);
        let Touched { workspace, run, .. } = &act.chosen[index];
        sql("DELETE FROM pull_locks WHERE workspace_id = $1").bind(&workspace.id).execute(&mut act.tx).await?;
        if let Some(run) = run.clone().filter(|run| !run.plan_only) {
            runs::withdraw(&mut act.tx, run, "the pull request's lock was released").await?;
        }
        freed.push(workspace.name.clone());
    }
    act.finish(freed).await
}

fn locked(workspace: &WorkspaceName, holder: &Pull) -> Error {
    Error::new(
        ErrorKind::Locked,
        format!("{workspace} is locked by {}, which was applied before its merge", holder.label()),
    )
    .hint(format!("merge or close that pull request, or free the workspace: lockhouse pr unlock {}", holder.id))
}

/// While a pull request holds a workspace, only its own runs are applied there; and its runs are applied only then.
pub(crate) async fn obstacle(conn: Conn<'_>, run: &Run) -> Result<Option<Error>> {
    let own = run.pull_id.as_ref().filter(|_| run.cause == Cause::ApplyBeforeMerge);
    Ok(match store::holder(conn, &run.workspace_id).await? {
        Some(holder) if own != Some(&holder.id) => Some(locked(&run.workspace, &holder)),
        None if own.is_some() => {
            Some(Error::conflict("the pull request no longer holds this workspace").hint("ask for its apply again"))
        }
        _ => None,
    })
}
