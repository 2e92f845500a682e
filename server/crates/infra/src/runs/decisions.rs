//! What people decide about a run: confirm, discard, cancel.

use lockhouse_domain::{
    Error, Result, RunId, random_word, same_bytes,
    text::{self, counted},
};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{Ctx, Permission, Tx, catalogue, db::Conn, identity};

use super::{Cause, Decision, Run, Status, interrupted, reading, status::Event, store};
use crate::{contracts, fabrics, policies, sandboxes, state, vcs, workspaces};

const LONGEST_COMMENT: usize = 1_000;

/// For each action, `None` if the run's status rules it out, or else whether this caller can take it now.
pub struct Actions {
    pub confirm: Option<Result<()>>,
    pub discard: Option<Result<()>>,
    pub cancel: Option<Result<()>>,
    pub resolve: Option<Result<()>>,
}

pub async fn actions(ctx: &Ctx, run: &Run) -> Result<Actions> {
    let waiting = run.status == Status::NeedsConfirmation;
    let may_apply = || ctx.check(Permission::Apply, &run.service);
    let confirm = match may_apply() {
        _ if !waiting => None,
        Ok(()) => Some(obstacle(ctx, ctx.db().into(), run).await?.map_or(Ok(()), Err)),
        refused => Some(refused),
    };
    Ok(Actions {
        confirm,
        discard: waiting.then(may_apply),
        cancel: run.status.is_moving().then(|| ctx.check(stop_permission(ctx, run), &run.service)),
        resolve: run.holds_workspace().then(may_apply),
    })
}

pub async fn confirm(ctx: &Ctx, id: &RunId, code: Option<&str>, comment: &str) -> Result<Run> {
    let mut tx = ctx.begin().await?;
    let mut run = store::get(&mut tx, id).await?;
    ctx.authorize(Permission::Apply, &run.service)?;
    let comment = clean_comment(comment)?;
    run.status.on(Event::Confirm).map_err(|error| with_ending(error, &run))?;
    let refusal = match obstacle(ctx, (&mut tx).into(), &run).await? {
        Some(obstacle) => Some(obstacle),
        None => needed_code(&mut tx, &run).await?.and_then(|needed| wrong_code(&run, &needed, code)),
    };
    if let Some(error) = refusal {
        return Err(ctx.refuse(error, run.entry("run.confirmed")));
    }
    record_confirmation(&mut tx, &mut run, ctx, comment)?;
    store::save(&mut tx, &mut run).await?;
    tx.commit_bookkeeping().await?;
    reading::shown(ctx, run).await
}

/// Confirms for an author who asked for that in advance, if they could now confirm with no code.
pub(super) async fn confirm_in_advance(tx: &mut Tx, run: &mut Run, author: &Ctx) -> Result<()> {
    // A fabric confirms a destroy in advance only once its own destroy code has been typed.
    let is_covered = run.cause == Cause::CleanUp || run.cause == Cause::Fabric && run.options.mode == PlanMode::Destroy;
    let allowed = author.can(Permission::Apply, &run.service)
        && obstacle(author, (&mut *tx).into(), run).await?.is_none()
        && state::store::unused_recovery(&mut *tx, &run.workspace_id).await?.is_none()
        && (is_covered || needed_code(tx, run).await?.is_none());
    if allowed { record_confirmation(tx, run, author, "confirmed in advance".to_owned()) } else { Ok(()) }
}

fn record_confirmation(tx: &mut Tx, run: &mut Run, by: &Ctx, comment: String) -> Result<()> {
    let entry = run.entry("run.confirmed").with("by", by.actor_name()).with("comment", &comment);
    tx.audit(entry.with("plan_digest", &run.plan_digest).with("changes", run.counts.as_deref()));
    (run.confirmation, run.apply_log_start) = (Some(Decision::now(by, comment)), Some(run.log_size));
    run.advance(Event::Confirm, tx.now())
}

/// Why this person cannot confirm the plan, leaving permission and the code aside.
async fn obstacle(ctx: &Ctx, mut conn: Conn<'_>, run: &Run) -> Result<Option<Error>> {
    if let Some(stale) = staleness(conn.lend(), run).await? {
        return Ok(Some(stale));
    }
    let workspace = workspaces::store::by_id(conn.lend(), &run.workspace_id).await?;
    if let Some(lock) = state::held_by_person(conn.lend(), &workspace.id).await? {
        return Ok(Some(lock.refusal(&workspace.name)));
    }
    let of_sandbox = sandboxes::check_run(ctx, &workspace, run.options.mode == PlanMode::Destroy).err();
    if let Some(error) = of_sandbox.or(policies::obstacle(run)).or(vcs::obstacle(conn.lend(), run).await?) {
        return Ok(Some(error));
    }
    if let Some(error) = fabrics::obstacle(ctx, conn.lend(), &workspace, run.options.mode).await? {
        return Ok(Some(error));
    }
    let needs_another =
        run.cause != Cause::CleanUp && (run.require_other_confirmer || workspace.require_other_confirmer);
    if needs_another && run.author_id.is_none() {
        let name = &run.workspace;
        let why = if run.cause == Cause::Contract {
            "nobody started this run"
        } else {
            "Lockhouse cannot tell who pushed this commit"
        };
        let error = Error::forbidden(format!("{name} needs two people, and {why}"));
        return Ok(Some(error.hint(format!("start a run for someone else to confirm: {}", run.command()))));
    }
    let is_another = match (ctx.person(), &run.author_id) {
        (Some(user), Some(author)) if needs_another => !identity::user_by_id(conn, author).await?.is_same_person(user),
        (person, _) => person.is_some(),
    };
    if needs_another && !is_another {
        return Ok(Some(
            Error::forbidden(format!("{} needs someone other than the run's author to confirm", run.workspace))
                .hint(format!("ask another owner of {} to confirm {}", run.service, run.id)),
        ));
    }
    Ok(None)
}

/// Names what has moved since the plan was made, if anything has.
pub(super) async fn staleness(mut conn: Conn<'_>, run: &Run) -> Result<Option<Error>> {
    let basis = run.basis.as_ref().ok_or_else(|| Error::internal("a planned run has no basis"))?;
    let workspace = workspaces::store::by_id(conn.lend(), &run.workspace_id).await?;
    let state = state::store::current(conn.lend(), &run.workspace_id).await?;
    let moved = match state {
        Some(state) if Some(state.number) != basis.state_version => {
            format!("the state has changed (it is now version {}, serial {})", state.number, state.serial)
        }
        _ if workspace.variables_version != basis.variables_version => "a variable has changed".to_owned(),
        _ if workspace.settings_version != basis.settings_version => {
            "the repository, branch, folder, environment, pool or engine has changed".to_owned()
        }
        _ if workspace.policies_version != basis.policies_version => "a policy set was added or changed".to_owned(),
        _ => return contracts::obstacle(conn, run).await,
    };
    let stale = Error::conflict(format!("the plan is stale: {moved} since it was made"));
    Ok(Some(stale.hint(format!("plan again: {}", run.command()))))
}

/// A code is made with one plan, is stored beside it, and is erased when the run moves on.
pub(crate) fn new_code() -> String {
    // A zero or a one could be read as a letter.
    random_word(64).to_uppercase().chars().filter(|c| !"01".contains(*c)).take(6).collect()
}

pub(super) async fn needed_code(tx: &mut Tx, run: &Run) -> Result<Option<String>> {
    let required = run.code.is_some() && catalogue::spec(tx, &run.service).await?.runs.destroy_code;
    Ok(run.code.clone().filter(|_| required))
}

fn wrong_code(run: &Run, needed: &str, typed: Option<&str>) -> Option<Error> {
    let typed = typed.unwrap_or_default().trim().to_uppercase();
    let destroyed = counted(run.counts.as_ref().map_or(0, |counts| counts.destroy as usize), "resource");
    let message = match typed.as_str() {
        typed if same_bytes(typed.as_bytes(), needed.as_bytes()) => return None,
        "" => format!("this plan destroys {destroyed}, so it needs its one-time destroy code"),
        _ => "that is not this plan's destroy code".to_owned(),
    };
    Some(Error::invalid("code", message).hint(format!("type the code that is shown with the plan of {}", run.id)))
}

/// Drops a plan that waits. On an interrupted run, frees the workspace and keeps what the apply did.
pub async fn discard(ctx: &Ctx, id: &RunId, comment: &str) -> Result<Run> {
    let found = store::get(ctx.db(), id).await?;
    if found.holds_workspace() {
        ctx.authorize(Permission::Apply, &found.service)?;
        clean_comment(comment)?;
        interrupted::keep_its_work(ctx, &found).await?;
    }
    let mut tx = ctx.begin().await?;
    let mut run = store::get(&mut tx, id).await?;
    if run.holds_workspace() {
        ctx.authorize(Permission::Apply, &run.service)?;
        interrupted::release(&mut tx, &mut run, clean_comment(comment)?).await?;
    } else {
        ctx.authorize(stop_permission(ctx, &run), &run.service)?;
        let comment = clean_comment(comment)?;
        run.advance(Event::Discard, ctx.now()).map_err(|error| with_ending(error, &run))?;
        tx.audit(run.entry("run.discarded").with("comment", &comment));
        run.stop = Some(Decision::now(ctx, comment));
        store::save(&mut tx, &mut run).await?;
    }
    tx.commit_bookkeeping().await?;
    reading::shown(ctx, run).await
}

/// A run that a worker has keeps its status until the engine has stopped and saved its state.
pub async fn cancel(ctx: &Ctx, id: &RunId, comment: &str) -> Result<Run> {
    let mut tx = ctx.begin().await?;
    let mut run = store::get(&mut tx, id).await?;
    ctx.authorize(stop_permission(ctx, &run), &run.service)?;
    let comment = clean_comment(comment)?;
    run.status.on(Event::Cancel)?;
    if run.holder.is_none() {
        run.advance(Event::Cancel, ctx.now())?;
    }
    let entry =
        run.entry(if run.holder.is_none() { "run.canceled" } else { "run.cancel_requested" }).with("comment", &comment);
    run.stop.get_or_insert_with(|| Decision::now(ctx, comment));
    store::save(&mut tx, &mut run).await?;
    tx.commit(entry).await?;
    reading::shown(ctx, run).await
}

/// Authors may always stop their own run, unless someone has confirmed it.
fn stop_permission(ctx: &Ctx, run: &Run) -> Permission {
    let own = ctx.person().is_some_and(|user| Some(&user.id) == run.author_id.as_ref());
    match run.plan_only {
        _ if own && run.confirmation.is_none() => Permission::Read,
        true => Permission::Plan,
        false => Permission::Apply,
    }
}

pub(super) fn clean_comment(comment: &str) -> Result<String> {
    text::prose("comment", comment, LONGEST_COMMENT)
}

fn with_ending(mut error: Error, run: &Run) -> Error {
    if let Some(stop) = run.stop.as_ref().filter(|stop| !stop.comment.is_empty()) {
        error.message = format!("{} ({})", error.message, stop.comment);
    }
    match run.status.is_moving() {
        true => error.hint(format!(
            "follow it with `lockhouse run logs {0}`, or stop it with `lockhouse run cancel {0}`",
            run.id
        )),
        false => error.hint(format!("start a new run: {}", run.command())),
    }
}
