//! Gives a workspace the engine and the state that its merged upgrade was proved with.
//!
//! A merge on a forge can come at any time, so it only orders the switch. No run starts until that is done.

use lockhouse_domain::{Error, ErrorKind, Result, WorkspaceId};
use lockhouse_execution::{Migration, Release};
use lockhouse_kernel::{Ctx, Json, Kernel, Tx, jobs::Job};
use serde::{Deserialize, Serialize};

use super::{Status, Step, Switch, engine_of, origin, store};
use crate::{
    proposals::{self, Proposal},
    runs,
    state::{self, Successor},
    workspaces::{self, Workspace},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Perform {
    pub workspace: WorkspaceId,
}

impl Job for Perform {
    const KIND: &'static str = "upgrade.switch";

    fn lane(&self) -> Option<String> {
        Some(format!("upgrade:{}", self.workspace))
    }
}

pub(crate) async fn order_switch(tx: &mut Tx, proposal: &Proposal, step: &Step, migration: &Migration) -> Result<()> {
    if store::of_proposal(&mut *tx, &proposal.id).await?.is_some() {
        return Ok(());
    }
    let switch = Switch {
        proposal_id: proposal.id.clone(),
        workspace_id: proposal.workspace_id.clone(),
        step: Json(step.clone()),
        migration: Json(migration.clone()),
        status: Status::Pending,
        engine_before: None,
        state_before: None,
        state_after: None,
        merged_by: tx.ctx().actor_name().to_owned(),
        merged_at: tx.now(),
    };
    store::save(tx, &switch).await?;
    tx.enqueue(&Perform { workspace: switch.workspace_id }).await
}

/// For a caller that should see the outcome. The job does whatever this cannot.
pub(crate) async fn switch_now(kernel: &Kernel, workspace: &WorkspaceId) {
    if let Err(error) = run(Ctx::system(kernel, None), Perform { workspace: workspace.clone() }).await {
        tracing::warn!(%workspace, %error, "cannot switch a workspace's engine yet");
    }
}

pub(super) async fn run(ctx: Ctx, job: Perform) -> Result<()> {
    while let Some(switch) = store::pending(ctx.db(), &job.workspace).await? {
        let ctx = Ctx::system(ctx.kernel(), Some(switch.merged_by.clone()));
        match perform(&ctx, switch.clone()).await {
            // Whatever frees the lock brings the job back.
            Err(error) if error.kind == ErrorKind::Locked => break,
            // The state has changed while its successor was made.
            Err(error) if error.kind == ErrorKind::Conflict => {}
            Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::TooLarge) => {
                give_up(&ctx, switch, &error).await?
            }
            outcome => outcome?,
        }
    }
    Ok(())
}

async fn perform(ctx: &Ctx, mut switch: Switch) -> Result<()> {
    let name = workspaces::store::by_id(ctx.db(), &switch.workspace_id).await?.name;
    let current = state::store::current(ctx.db(), &switch.workspace_id).await?;
    let successor = match current.as_ref().filter(|it| !it.opaque) {
        Some(current) => Some(Successor::migrating(ctx.kernel(), current, &switch.migration).await?),
        None => None,
    };
    let mut tx = state::unchanged_since(ctx, &name, current.as_ref()).await?;
    if !is_pending(&mut tx, &switch).await? {
        return Ok(());
    }
    runs::check_not_held((&mut tx).into(), &switch.workspace_id).await?;
    let mut workspace = workspaces::store::by_id(&mut tx, &switch.workspace_id).await?;
    if let Some(from) = origin(engine_of(&workspace), current.as_ref().map(|it| &*it.engine_version)) {
        switch.step.to.check_follows(&from)?;
    }
    (switch.status, switch.engine_before) = (Status::Done, engine_of(&workspace).map(Json));
    switch.state_before = current.map(|it| it.number);
    switch.state_after = match successor {
        Some(successor) => Some(successor.add(&mut tx, &workspace).await?.number),
        None => switch.state_before,
    };
    set_engine(&mut tx, &mut workspace, Some(switch.step.to.clone())).await?;
    store::save(&mut tx, &switch).await?;
    tx.commit(entry("upgrade.switched", &workspace, &switch).with("version", switch.state_after)).await
}

async fn is_pending(tx: &mut Tx, switch: &Switch) -> Result<bool> {
    Ok(store::of_proposal(tx, &switch.proposal_id).await?.is_some_and(|it| it.status == Status::Pending))
}

async fn give_up(ctx: &Ctx, switch: Switch, error: &Error) -> Result<()> {
    let mut tx = ctx.begin().await?;
    if !is_pending(&mut tx, &switch).await? {
        return Ok(());
    }
    let workspace = workspaces::store::by_id(&mut tx, &switch.workspace_id).await?;
    let mut proposal = proposals::store::get(ctx, &mut tx, &switch.proposal_id).await?;
    proposal.note = format!("The engine and the state stay as they were: {}.", error.message);
    proposals::store::save(&mut tx, &mut proposal).await?;
    let switch = Switch { status: Status::Failed, ..switch };
    store::save(&mut tx, &switch).await?;
    tx.commit(entry("upgrade.failed", &workspace, &switch).with("cause", &error.message)).await
}

/// Every plan that waits becomes stale.
pub(super) async fn set_engine(tx: &mut Tx, workspace: &mut Workspace, engine: Option<Release>) -> Result<()> {
    (workspace.engine, workspace.engine_version) = engine.map(|it| (it.kind, it.version)).unzip();
    workspace.settings_version += 1;
    workspaces::store::save(tx, workspace).await
}

pub(super) fn entry(action: &'static str, workspace: &Workspace, switch: &Switch) -> lockhouse_kernel::Audit {
    let entry = state::entry(action, workspace).with("proposal", &switch.proposal_id);
    entry.with("from", switch.step.from.to_string()).with("to", switch.step.to.to_string())
}
