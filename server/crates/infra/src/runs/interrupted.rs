//! An apply that was cut off: what is known about it, and how a person frees its workspace.

use std::collections::BTreeMap;

use lockhouse_domain::{Error, ErrorKind, Result, RunId, WorkspaceId};
use lockhouse_execution::{
    ResourceEvent, ResourcePhase,
    rewrite::{Wanted, split_address},
};
use lockhouse_kernel::{Ctx, Kernel, Permission, Tx, db::Conn, sql};

use super::{Decision, Run, Status, decisions::clean_comment, reading, store, worker};
use crate::{
    state::{self, StateVersion},
    upgrades,
};

pub struct Interruption {
    pub resources: Vec<TouchedResource>,
    /// State that the run saved too late to count, unless a newer state has replaced it.
    pub recovery: Option<StateVersion>,
    /// The engine is still stopping, and may yet leave a recovery copy.
    pub stopping: bool,
}

pub struct TouchedResource {
    /// The last that the engine said about it.
    pub event: ResourceEvent,
    /// Whether the current state shows that this was done.
    pub recorded: bool,
}

impl Interruption {
    /// What was created, as far as the engine said, and is not in the state.
    pub fn to_import(&self) -> Vec<Wanted> {
        let is_stray = |it: &&TouchedResource| {
            !it.recorded && it.event.action == "create" && it.event.phase == ResourcePhase::Done
        };
        let strays = self.resources.iter().filter(is_stray).filter(|it| split_address(&it.event.address).is_some());
        strays.filter_map(|it| Some(Wanted { address: it.event.address.clone(), id: it.event.id.clone()? })).collect()
    }
}

fn context(run: &RunId) -> String {
    format!("{run} resource event")
}

pub(super) async fn note_resource(kernel: &Kernel, conn: Conn<'_>, run: &RunId, event: &ResourceEvent) -> Result<()> {
    let sealed = kernel.vault().seal_json(&context(run), event)?;
    sql("INSERT INTO run_resources (run_id, sealed) VALUES ($1, $2)")
        .bind(run)
        .bind(sealed)
        .execute(conn)
        .await
        .map(drop)
}

/// `None` unless the run was interrupted.
pub async fn interruption(ctx: &Ctx, id: &RunId) -> Result<Option<Interruption>> {
    let run = reading::readable(ctx, id).await?;
    if run.status != Status::Interrupted {
        return Ok(None);
    }
    let mut last = BTreeMap::new();
    for sealed in sql("SELECT sealed FROM run_resources WHERE run_id = $1 ORDER BY seq")
        .bind(id)
        .column::<Vec<u8>>(ctx.db())
        .await?
    {
        let event: ResourceEvent = ctx.kernel().vault().open_json(&context(id), &sealed)?;
        last.insert(event.address.clone(), event);
    }
    let changed =
        state::changed_since(ctx, &run.workspace, run.basis.as_ref().and_then(|basis| basis.state_version)).await?;
    let resources = last
        .into_values()
        .filter(|event| event.action != "read")
        .map(|event| TouchedResource { recorded: changed.contains(&event.address), event })
        .collect();
    Ok(Some(Interruption {
        resources,
        stopping: run.collector.is_some(),
        recovery: state::store::undecided_recovery(ctx.db(), &run).await?,
    }))
}

/// Frees the workspace. Where the run left a recovery copy, `use_recovery` must say whether it becomes the state.
pub async fn resolve(ctx: &Ctx, id: &RunId, use_recovery: Option<bool>, comment: &str) -> Result<Run> {
    let run = store::get(ctx.db(), id).await?;
    ctx.authorize(Permission::Apply, &run.service)?;
    let comment = clean_comment(comment)?;
    check_held(&run)?;
    worker::until_collected(ctx.kernel(), id).await?;
    match (state::store::undecided_recovery(ctx.db(), &run).await?, use_recovery) {
        (Some(copy), Some(true)) => drop(state::adopt(ctx, &run.workspace, copy.number).await?),
        // That makes the state forget what exists.
        (Some(_), Some(false)) => ctx.authorize(Permission::WriteState, &run.service)?,
        (Some(copy), None) => {
            return Err(Error::invalid("use_recovery", format!("the run left a recovery copy of its state, version {}", copy.number))
                .hint("say whether it becomes current (--use-recovery, usually right) or the older state stays (--keep-current)"));
        }
        (None, Some(true)) => return Err(Error::invalid("use_recovery", format!("{id} has no recovery copy to use"))),
        (None, _) => {}
    }
    let mut tx = ctx.begin().await?;
    let mut run = store::get(&mut tx, id).await?;
    check_held(&run)?;
    release(&mut tx, &mut run, comment).await?;
    tx.commit_bookkeeping().await?;
    reading::shown(ctx, run).await
}

/// For someone who frees the workspace without choosing: keeps what the apply did, where its recovery copy continues
/// the state. Returns the version that this made.
pub(crate) async fn keep_its_work(ctx: &Ctx, run: &Run) -> Result<Option<StateVersion>> {
    worker::until_collected(ctx.kernel(), &run.id).await?;
    let Some(copy) = state::store::undecided_recovery(ctx.db(), run).await? else { return Ok(None) };
    match state::store::current(ctx.db(), &run.workspace_id).await? {
        Some(current) if current.lineage != copy.lineage || current.serial > copy.serial => Ok(None),
        _ => state::adopt(ctx, &run.workspace, copy.number).await.map(Some),
    }
}

fn check_held(run: &Run) -> Result<()> {
    match &run.resolution {
        _ if run.holds_workspace() => Ok(()),
        Some(resolution) => Err(Error::conflict(format!("{} was already resolved by {}", run.id, resolution.by))),
        None => Err(Error::conflict(format!("cannot resolve a run that is {}", run.status.in_words()))),
    }
}

/// Takes the workspace from its writer. One that still applies is stopped, and its later state is a recovery copy.
pub(crate) async fn release(tx: &mut Tx, run: &mut Run, comment: String) -> Result<()> {
    if run.status == Status::Applying {
        let why = format!("{} forced the lock open", tx.ctx().actor_name());
        worker::abandon(tx, run, &why).await?;
    }
    // Whoever confirmed these in advance did not know that the apply before them would be cut off.
    store::withdraw_advance_confirmations(tx, &run.workspace_id).await?;
    tx.audit(run.entry("run.resolved").with("comment", &comment));
    run.resolution = Some(Decision::now(tx.ctx(), comment));
    store::save(tx, run).await?;
    upgrades::run_changed(tx, run).await
}

/// For what adds a state version by itself: that would hide the recovery copy of an interrupted apply.
pub(crate) async fn check_not_held(conn: Conn<'_>, workspace: &WorkspaceId) -> Result<()> {
    store::writer(conn, workspace).await?.filter(Run::holds_workspace).map_or(Ok(()), |run| Err(held(&run)))
}

pub(super) fn held(run: &Run) -> Error {
    Error::new(ErrorKind::Locked, format!("{} is held by {}, whose apply was interrupted", run.workspace, run.id))
        .hint(format!("see what it changed (lockhouse run show {0}), then free it: lockhouse run resolve {0}", run.id))
}
