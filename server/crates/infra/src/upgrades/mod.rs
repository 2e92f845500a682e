//! Takes workspaces to a newer engine, code and state, one at a time or in a campaign.
//!
//! An upgrade is a [proposal](crate::proposals) until it is merged. The merge orders a [`Switch`].

mod asking;
pub mod campaigns;
mod fleet;
mod rollback;
mod store;
mod switching;

pub use asking::{Wish, propose};
pub use fleet::{InUse, Standing, fleet, fleet_page, history, in_use, standing};
use lockhouse_domain::{EngineKind, ProposalId, Result, Time, WorkspaceId, word_enum};
use lockhouse_execution::{Failure, Migration, Release};
use lockhouse_kernel::{Json, Kernel, Tx, jobs::Handlers};
pub use rollback::{may_roll_back, roll_back};
use serde::{Deserialize, Serialize};
pub(crate) use store::is_merged_during;
pub(crate) use switching::{order_switch, switch_now};

use crate::{
    Infra,
    runs::{Cause, Run},
    state,
    workspaces::Workspace,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub from: Release,
    pub to: Release,
}

word_enum! {
    pub enum Status {
        /// It waits for an apply to end.
        Pending = "pending",
        Done = "done",
        Failed = "failed",
        RolledBack = "rolled_back",
    }
}

/// The change of a workspace's engine and state, which happen in one transaction.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Switch {
    pub proposal_id: ProposalId,
    workspace_id: WorkspaceId,
    pub step: Json<Step>,
    migration: Json<Migration>,
    pub status: Status,
    pub engine_before: Option<Json<Release>>,
    pub state_before: Option<i64>,
    pub state_after: Option<i64>,
    pub merged_by: String,
    pub merged_at: Time,
}

pub(crate) fn engine_of(workspace: &Workspace) -> Option<Release> {
    Some(Release { kind: workspace.engine?, version: workspace.engine_version.clone()? })
}

/// What an upgrade starts from: the workspace's engine, unless it was given the state of an older one.
///
/// A state does not say which engine wrote it, but before 1.6 there was only one.
fn origin(engine: Option<Release>, written_by: Option<&str>) -> Option<Release> {
    let writer = written_by.map(|version| Release { kind: EngineKind::Terraform, version: version.to_owned() });
    let is_older = |writer: &Release| engine.as_ref().is_none_or(|own| writer.number() < own.number());
    writer.filter(|writer| writer.is_before_tofu() && is_older(writer)).or(engine)
}

pub(crate) async fn run_changed(tx: &mut Tx, run: &Run) -> Result<()> {
    if run.status.is_moving() {
        return Ok(());
    }
    if run.cause == Cause::Merge {
        campaigns::wake(tx, &run.workspace_id).await?;
    }
    if run.confirmation.is_some() { state_freed(tx, &run.workspace_id).await } else { Ok(()) }
}

/// A switch that found the state locked tries again.
pub(crate) async fn state_freed(tx: &mut Tx, workspace: &WorkspaceId) -> Result<()> {
    if store::pending(&mut *tx, workspace).await?.is_some() {
        tx.enqueue(&switching::Perform { workspace: workspace.clone() }).await?;
    }
    Ok(())
}

/// Code that fails beside a state from before Terraform 0.14 is most likely as old as that state.
pub(crate) async fn suggest(kernel: &Kernel, run: &Run, mut failure: Failure) -> Result<Failure> {
    let state = state::store::current(kernel.db(), &run.workspace_id).await?;
    let is_old = |version: &String| ["0.12.", "0.13."].iter().any(|old| version.starts_with(old));
    if let Some(version) = state.map(|it| it.engine_version).filter(is_old)
        && !run.cause.is_errand()
        && !failure.next_step.contains("lockhouse upgrade")
    {
        let name = &run.workspace;
        failure.next_step += &format!(
            " The state is from Terraform {version}: `lockhouse upgrade {name} --to VERSION` brings it and the code up to date."
        );
    }
    Ok(failure)
}

pub(crate) fn register(infra: &Infra, handlers: &mut Handlers) {
    let infra = infra.clone();
    handlers.on(switching::run);
    handlers.on(move |ctx, job| campaigns::advance(ctx, infra.clone(), job));
}
