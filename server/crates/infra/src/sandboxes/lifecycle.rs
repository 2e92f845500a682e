//! What happens to a sandbox by itself. Each visit does all that is due, so it may come late or twice.

use lockhouse_domain::{ErrorKind, Period, Result, Time, WorkspaceId};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{
    Audit, Ctx, Json, Permission, Tx,
    jobs::Job,
    notices::{Audience, Notice, Occasion},
};
use serde::{Deserialize, Serialize};

use super::Sandbox;
use crate::{
    contracts,
    runs::{self, Cause, NewRun, Options, Order, Status},
    state,
    workspaces::{self, Workspace},
};

const EARLIEST_WARNING: Period = Period::days(1);
const KEPT_AFTER_ITS_END: Period = Period::days(7);
const ATTEMPTS_BETWEEN_ALERTS: i64 = 24;

#[derive(Serialize, Deserialize)]
pub(crate) struct Tend {
    pub workspace: WorkspaceId,
}

impl Job for Tend {
    const KIND: &'static str = "sandbox.tend";

    fn lane(&self) -> Option<String> {
        Some(format!("sandbox:{}", self.workspace))
    }
}

pub(crate) async fn tend(ctx: Ctx, job: Tend) -> Result<()> {
    let mut tx = Ctx::system(ctx.kernel(), None).begin().await?;
    let mut workspace = match workspaces::store::by_id(&mut tx, &job.workspace).await {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    let Some(Json(mut sandbox)) = workspace.sandbox.clone() else { return Ok(()) };
    if sandbox.destroyed_at.is_some_and(|at| at + KEPT_AFTER_ITS_END <= tx.now()) {
        contracts::forget(&mut tx, &workspace).await?;
        workspaces::store::delete(&mut tx, &workspace.id).await?;
        return tx.commit(entry("workspace.deleted", &workspace)).await;
    }
    let next = match announce(&mut tx, &workspace, &mut sandbox).await? {
        Some(next) => Some(next),
        None => clean_up(&mut tx, &workspace, &mut sandbox).await?,
    };
    if let Some(at) = next {
        tx.enqueue_at(&job, at).await?;
    }
    workspace.sandbox = Some(Json(sandbox));
    workspaces::store::save(&mut tx, &workspace).await?;
    tx.commit_bookkeeping().await
}

fn entry(action: &'static str, workspace: &Workspace) -> Audit {
    Audit::new(action, &workspace.name).service(&workspace.service)
}

fn notice(occasion: Occasion, workspace: &Workspace, sandbox: &Sandbox, news: &str) -> Notice {
    let name = &workspace.name;
    Notice::new(occasion, name, format!("The sandbox {name} {news}"), format!("/workspaces/{name}"))
        .service(&workspace.service)
        .fact("Owner", Some(&sandbox.owner))
        .to(Audience::Person(sandbox.owner_id.clone()))
}

/// Returns when the next step is due, or `None` once it is time to destroy.
async fn announce(tx: &mut Tx, workspace: &Workspace, sandbox: &mut Sandbox) -> Result<Option<Time>> {
    let ahead_of =
        |from: Time, end: Time| end - Period::seconds(end.since(from).as_secs() as i64 / 2).min(EARLIEST_WARNING);
    let Sandbox { expires_at, destroy_at, .. } = *sandbox;
    let steps = [
        (ahead_of(workspace.created_at, expires_at), Occasion::SandboxExpiring, "is about to expire"),
        (expires_at, Occasion::SandboxExpired, "has expired, and takes only a destroy"),
        (ahead_of(expires_at, destroy_at), Occasion::SandboxEnding, "is about to destroy itself"),
    ];
    for (at, occasion, news) in steps.into_iter().skip(sandbox.notices) {
        if tx.now() < at {
            return Ok(Some(at));
        }
        sandbox.notices += 1;
        if occasion == Occasion::SandboxExpired {
            tx.audit(entry("sandbox.expired", workspace));
            for run in runs::store::unfinished(&mut *tx, &workspace.id)
                .await?
                .into_iter()
                .filter(|run| run.options.mode != PlanMode::Destroy)
            {
                runs::withdraw(tx, run, "the sandbox has expired").await?;
            }
        }
        if occasion != Occasion::SandboxExpiring || tx.now() < expires_at {
            let clock = |at: Time| Some(at.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC").to_string());
            tx.notify(
                notice(occasion, workspace, sandbox, news)
                    .fact("Time limit", clock(expires_at))
                    .fact("Destroys itself", clock(destroy_at)),
            )
            .await?;
        }
    }
    Ok(Some(destroy_at).filter(|at| tx.now() < *at))
}

/// Returns when to come back, or `None` if the run that destroys it will say.
async fn clean_up(tx: &mut Tx, workspace: &Workspace, sandbox: &mut Sandbox) -> Result<Option<Time>> {
    if let Some(at) = sandbox.destroyed_at {
        return Ok(Some(at + KEPT_AFTER_ITS_END));
    }
    // Its holder can no longer write this state.
    state::free_lock(tx, workspace).await?;
    let mut has_succeeded = false;
    if let Some(id) = sandbox.clean_up.clone().filter(|_| sandbox.awaits_outcome) {
        let run = runs::store::get(&mut *tx, &id).await?;
        if run.status.is_moving() {
            return Ok(None);
        }
        (sandbox.awaits_outcome, has_succeeded) = (false, matches!(run.status, Status::Applied | Status::NoChanges));
        if !has_succeeded {
            return fail(tx, workspace, sandbox, format!("{id} is {}", run.status.in_words())).await;
        }
    }
    let unfinished = runs::store::unfinished(&mut *tx, &workspace.id).await?;
    let holder = unfinished.iter().find(|run| run.holds_workspace());
    if holder.is_none() && unfinished.iter().any(|run| run.status.is_moving()) {
        return Ok(Some(tx.now() + Period::seconds(2)));
    }
    let recovery = state::store::unused_recovery(&mut *tx, &workspace.id).await?.filter(|copy| copy.resource_count > 0);
    let is_empty = state::store::current(&mut *tx, &workspace.id)
        .await?
        .is_none_or(|state| state.resource_count == 0 && (!state.opaque || has_succeeded));
    if is_empty && holder.is_none() && recovery.is_none() {
        for run in unfinished {
            runs::withdraw(tx, run, "the sandbox is destroyed").await?;
        }
        (sandbox.destroyed_at, sandbox.problem, sandbox.retry_at) = (Some(tx.now()), None, None);
        contracts::stop_reading(tx, workspace).await?;
        tx.audit(entry("sandbox.destroyed", workspace));
        tx.notify(notice(Occasion::SandboxDestroyed, workspace, sandbox, "is destroyed")).await?;
        return Ok(Some(tx.now() + KEPT_AFTER_ITS_END));
    }
    let problem = match (holder, recovery) {
        _ if sandbox.retry_at > Some(tx.now()) => return Ok(sandbox.retry_at),
        (Some(run), _) => format!("{} was interrupted, and a person must resolve it", run.id),
        (_, Some(copy)) => format!("state version {} is a recovery copy that a person must decide on", copy.number),
        _ if has_succeeded => "the state still lists resources".to_owned(),
        _ => {
            let options = Options {
                mode: PlanMode::Destroy,
                auto_confirm: true,
                message: "Destroy the expired sandbox".to_owned(),
                ..Options::default()
            };
            let order = Order::by(tx.ctx(), NewRun { plan_only: false, options }, Cause::CleanUp);
            (sandbox.clean_up, sandbox.awaits_outcome) = (Some(runs::place(tx, workspace, order).await?.id), true);
            return Ok(None);
        }
    };
    fail(tx, workspace, sandbox, problem).await
}

async fn fail(tx: &mut Tx, workspace: &Workspace, sandbox: &mut Sandbox, problem: String) -> Result<Option<Time>> {
    if sandbox.attempts % ATTEMPTS_BETWEEN_ALERTS == 0 {
        let alert = notice(Occasion::SandboxStuck, workspace, sandbox, "could not destroy itself").quote(&problem);
        tx.notify(alert.to(Audience::Holders(Permission::Manage)).to(Audience::Admins)).await?;
    }
    tx.audit(entry("sandbox.clean_up_failed", workspace).with("cause", &problem));
    sandbox.retry_at = Some(tx.now() + Period::seconds(15 << sandbox.attempts.min(8)).min(Period::hours(1)));
    (sandbox.attempts, sandbox.problem) = (sandbox.attempts + 1, Some(problem));
    Ok(sandbox.retry_at)
}
