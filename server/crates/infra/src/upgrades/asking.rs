//! From a version that somebody wants to the proposal for it.

use lockhouse_domain::{EngineKind, Error, Result, WorkspaceName, text};
use lockhouse_execution::Release;
use lockhouse_kernel::{Ctx, Permission, Tx};

use super::{Step, campaigns, engine_of, origin, store};
use crate::{
    Infra,
    proposals::{self, Proposal},
    state,
    workspaces::{self, Workspace},
};

/// A version as a person gives it.
pub struct Wish {
    pub to: String,
    pub engine: Option<EngineKind>,
}

impl Wish {
    /// Looking for engines runs programs, so this must not happen inside a transaction.
    pub(super) async fn release(&self, infra: &Infra, own: Option<EngineKind>) -> Result<Release> {
        let to = text::line("to", &self.to, 100)?;
        Release::choose(&infra.engines().installed().await, self.engine, own, &to)
    }
}

pub async fn propose(ctx: &Ctx, infra: &Infra, name: &WorkspaceName, wish: &Wish) -> Result<Proposal> {
    let workspace = workspaces::authorized(ctx, ctx.db(), name, Permission::Plan).await?;
    let to = wish.release(infra, workspace.engine).await?;
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::store::by_id(&mut tx, &workspace.id).await?;
    let step = step_to(&mut tx, &workspace, &to).await?;
    let proposal = proposals::upgrade::start(&mut tx, &workspace, step, false).await?;
    // Like a retry, this lets a campaign go on, and perhaps merge.
    if ctx.can(Permission::Manage, &workspace.service) {
        campaigns::adopt(&mut tx, &proposal, &to).await?;
    }
    tx.commit_bookkeeping().await?;
    Ok(proposal)
}

/// Refuses what is no upgrade for this workspace.
pub(super) async fn step_to(tx: &mut Tx, workspace: &Workspace, to: &Release) -> Result<Step> {
    if let Some(pending) = store::pending(&mut *tx, &workspace.id).await? {
        return Err(Error::conflict(format!("{} is about to switch to {}", workspace.name, pending.step.to))
            .hint("wait for its apply to end"));
    }
    let state = state::store::current(&mut *tx, &workspace.id).await?;
    let from = origin(engine_of(workspace), state.as_ref().map(|it| &*it.engine_version)).unwrap_or_else(|| to.clone());
    to.check_follows(&from)?;
    if state.is_none() && from == *to {
        let name = &workspace.name;
        return Err(Error::conflict(format!("{name} has no state to upgrade, and its engine is {to} already"))
            .hint(format!("bring its old state in first: lockhouse state push {name} FILE")));
    }
    Ok(Step { from, to: to.clone() })
}
