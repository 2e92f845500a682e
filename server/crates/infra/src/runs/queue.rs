//! Putting runs in a workspace's queue.

use lockhouse_domain::{
    Error, ErrorKind, Result, RunId, WorkspaceId, WorkspaceName,
    text::{self, quoted},
};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{Ctx, Json, Permission, Tx};

use super::{
    Cause, Decision, Extras, NewRun, Options, Order, Run, Status, code, interrupted, reading, status::Event, store,
    uploads,
};
use crate::{
    fabrics, sandboxes, state,
    workspaces::{self, Workspace},
};

const MOST_QUEUED: usize = 50;
const MOST_SAVED: usize = 10;
const MOST_ADDRESSES: usize = 200;
/// The class of the failure that [`take_over`] and [`start_empty`] answer.
pub(super) const FOREIGN_BACKEND: &str = "foreign_backend";

pub async fn create(ctx: &Ctx, name: &WorkspaceName, new: NewRun) -> Result<Run> {
    create_with(ctx, name, new, Extras::default()).await
}

pub async fn create_with(ctx: &Ctx, name: &WorkspaceName, new: NewRun, mut extras: Extras) -> Result<Run> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::store::by_name(&mut tx, name).await?;
    if let Some(key) = &mut extras.key {
        ctx.authorize(Permission::Plan, &workspace.service)?;
        *key = text::line("key", key, 200)?;
        if let Some(first) = store::by_key(&mut tx, &workspace.id, key).await? {
            drop(tx);
            return reading::shown(ctx, first).await;
        }
    }
    let run = enqueue_with(&mut tx, &workspace, new, Cause::Manual, extras).await?;
    tx.commit_bookkeeping().await?;
    Ok(run)
}

/// Repeats a run that found another backend in the code, this time copying that backend's state first.
pub async fn take_over(ctx: &Ctx, failed: &RunId) -> Result<Run> {
    let mut tx = ctx.begin().await?;
    let (workspace, mut again) = answering_foreign_backend(&mut tx, failed).await?;
    again.options.take_over = true;
    let run = enqueue(&mut tx, &workspace, again, Cause::Manual).await?;
    tx.commit_bookkeeping().await?;
    Ok(run)
}

/// Repeats such a run with an empty state, leaving the other backend's state where it is.
pub async fn start_empty(ctx: &Ctx, failed: &RunId) -> Result<Run> {
    let mut tx = ctx.begin().await?;
    let (mut workspace, again) = answering_foreign_backend(&mut tx, failed).await?;
    workspace.starts_empty = true;
    workspaces::store::save(&mut tx, &workspace).await?;
    let run = enqueue(&mut tx, &workspace, again, Cause::Manual).await?;
    tx.commit(state::entry("state.started_empty", &workspace)).await?;
    Ok(run)
}

async fn answering_foreign_backend(tx: &mut Tx, id: &RunId) -> Result<(Workspace, NewRun)> {
    let ctx = tx.ctx().clone();
    let failed = store::get(&mut *tx, id).await?;
    ctx.authorize(Permission::WriteState, &failed.service)?;
    let found_one =
        store::failure(ctx.kernel().vault(), &failed)?.is_some_and(|failure| failure.class == FOREIGN_BACKEND);
    if !(found_one || failed.options.take_over && failed.status == Status::Failed) {
        return Err(Error::conflict(format!("{id} did not stop at another backend")));
    }
    if state::store::current(&mut *tx, &failed.workspace_id).await?.is_some() {
        return Err(Error::conflict(format!("{} has a state now", failed.workspace))
            .hint(format!("plan again: lockhouse plan {}", failed.workspace)));
    }
    // It takes the branch, since an unmerged commit must not choose whose state is read.
    // The new plan is unlike what its author expected, so a person looks at it whatever the first run said.
    let options =
        Options { auto_confirm: false, take_over: false, pin: None, pushed: None, reviewed: None, ..failed.options.0 };
    Ok((workspaces::store::by_id(tx, &failed.workspace_id).await?, NewRun { plan_only: failed.plan_only, options }))
}

/// Queues a run for the transaction's caller, if they may.
pub(crate) async fn enqueue(tx: &mut Tx, workspace: &Workspace, new: NewRun, cause: Cause) -> Result<Run> {
    enqueue_with(tx, workspace, new, cause, Extras::default()).await
}

async fn enqueue_with(
    tx: &mut Tx,
    workspace: &Workspace,
    mut new: NewRun,
    cause: Cause,
    extras: Extras,
) -> Result<Run> {
    let ctx = tx.ctx().clone();
    let only_plans = new.plan_only || new.options.saved;
    ctx.authorize(if only_plans { Permission::Plan } else { Permission::Apply }, &workspace.service)?;
    new.options.auto_confirm &= !new.options.saved;
    ctx.authorize(Permission::Plan, &workspace.service)?;
    if new.options.take_over {
        ctx.authorize(Permission::WriteState, &workspace.service)?;
    }
    let code = match &new.options.upload {
        Some(upload) => Some(uploads::archive_for(tx, workspace, upload, &new).await?),
        None if code::is_there(tx, workspace).await? => None,
        None => return Err(code::missing(workspace)),
    };
    if !extras.variables.is_empty() && code.is_none() && !workspace.applies_uploads() {
        // Reviewed code with other values is not what was reviewed.
        ctx.authorize(Permission::Manage, &workspace.service)?;
    }
    code::check_variables(&extras.variables)?;
    // A destroy with new code runs that code.
    let only_destroys = new.options.mode == PlanMode::Destroy && (code.is_none() || ctx.is_admin());
    sandboxes::check_run(&ctx, workspace, only_destroys)
        .map_err(|error| ctx.refuse(error, state::entry("run.queued", workspace)))?;
    if let Some(error) = fabrics::obstacle(&ctx, (&mut *tx).into(), workspace, new.options.mode).await? {
        return Err(ctx.refuse(error, state::entry("run.queued", workspace)));
    }
    clean(&mut new.options)?;

    let unfinished = store::unfinished(&mut *tx, &workspace.id).await?;
    if let Some(holder) = unfinished.iter().find(|run| run.holds_workspace() && !new.plan_only) {
        return Err(interrupted::held(holder));
    }
    if unfinished.len() >= MOST_QUEUED {
        return Err(Error::new(
            ErrorKind::RateLimited,
            format!("{} already has {MOST_QUEUED} runs waiting", workspace.name),
        )
        .hint("wait for them, or cancel some"));
    }
    place(tx, workspace, Order { code, extras, ..Order::by(&ctx, new, cause) }).await
}

pub(crate) async fn place(tx: &mut Tx, workspace: &Workspace, mut order: Order) -> Result<Run> {
    if order.code.is_none() && workspace.sandbox.is_some() && order.new.options.mode == PlanMode::Destroy {
        order.code = store::last_applied(tx, &workspace.id).await?.and_then(|run| run.code_blob);
    }
    let run = store::insert(tx, workspace, &order).await?;
    let entry = run.entry("run.queued").with("plan_only", run.plan_only).with("options", &*run.options);
    let entry = entry.with("variables", order.extras.variables.keys().collect::<Vec<_>>());
    tx.audit(entry.with("cause", run.cause).with("author", &run.author));
    if !run.plan_only {
        supersede(tx, &workspace.id, &run).await?;
    }
    Ok(run)
}

/// Ends a run whose reason is gone, unless it is already applying.
pub(crate) async fn withdraw(tx: &mut Tx, mut run: Run, why: &str) -> Result<()> {
    match run.status {
        Status::Queued | Status::NeedsConfirmation => run.advance(Event::Discard, tx.now())?,
        Status::Applying if run.apply_started_at.is_none() => run.advance(Event::Cancel, tx.now())?,
        Status::Planning if run.stop.is_none() => {}
        _ => return Ok(()),
    }
    run.stop = Some(Decision::now(tx.ctx(), why.to_owned()));
    tx.audit(run.entry("run.withdrawn").with("why", why));
    store::save(tx, &mut run).await
}

/// Discards the plans that still wait for confirmation, in favour of `newer`. A saved plan pushes out only the oldest of
/// its own kind.
pub(super) async fn supersede(tx: &mut Tx, workspace: &WorkspaceId, newer: &Run) -> Result<()> {
    let mut saved = 1;
    for mut run in store::unfinished(&mut *tx, workspace).await?.into_iter().rev() {
        let is_waiting = run.status == Status::NeedsConfirmation;
        saved += usize::from(is_waiting && run.options.saved);
        if is_waiting && (!newer.options.saved || run.options.saved && saved > MOST_SAVED) {
            run.advance(Event::Discard, tx.now())?;
            let comment = format!("superseded by {}", newer.id);
            run.stop = Some(Json(Decision { by: newer.author.clone(), at: tx.now(), comment }));
            run.superseded_by = Some(newer.id.clone());
            store::save(tx, &mut run).await?;
            tx.audit(run.entry("run.superseded").with("by", &newer.id));
        }
    }
    Ok(())
}

fn clean(options: &mut Options) -> Result<()> {
    options.message = text::prose("message", &options.message, 500)?;
    for (field, addresses) in [("targets", &mut options.targets), ("replace", &mut options.replace)] {
        if addresses.len() > MOST_ADDRESSES {
            return Err(Error::invalid(field, format!("a run takes at most {MOST_ADDRESSES} addresses in {field}")));
        }
        for address in addresses {
            *address = text::line(field, address, 1_000)?;
            if !address.starts_with(|c: char| c.is_alphabetic() || c == '_') || !address.contains('.') {
                return Err(Error::invalid(field, format!("{} is not a resource address", quoted(address)))
                    .hint("write it like aws_instance.web or module.network"));
            }
        }
    }
    if options.mode == PlanMode::RefreshOnly && options.skip_refresh {
        return Err(Error::invalid("refresh", "a refresh-only run cannot skip its refresh"));
    }
    if options.mode != PlanMode::Normal && !options.replace.is_empty() {
        return Err(Error::invalid("replace", format!("a {} run cannot replace resources", options.mode)));
    }
    Ok(())
}
