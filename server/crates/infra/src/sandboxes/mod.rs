//! A sandbox is one person's copy of a workspace, in a test environment, that ends by itself.

mod lifecycle;
mod service;

pub(crate) use lifecycle::{Tend, tend};
use lockhouse_domain::{Error, Result, RunId, Time, UserId, word_enum};
use lockhouse_kernel::Ctx;
use serde::{Deserialize, Serialize};
pub use service::{NewSandbox, create, list};

use crate::workspaces::Workspace;

word_enum! {
    pub enum Phase {
        Active = "active",
        /// It takes only a destroy.
        Expired = "expired",
        Destroying = "destroying",
        /// Destroying it has failed, and is tried again.
        Stuck = "stuck",
        Destroyed = "destroyed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    pub source: String,
    pub owner: String,
    owner_id: UserId,
    pub expires_at: Time,
    pub destroy_at: Time,
    /// How many of its three notices are behind it.
    notices: usize,
    /// The newest run that was to destroy it, and whether its outcome has been noted.
    pub clean_up: Option<RunId>,
    awaits_outcome: bool,
    attempts: i64,
    pub problem: Option<String>,
    pub retry_at: Option<Time>,
    pub destroyed_at: Option<Time>,
}

impl Sandbox {
    /// Follows the clock, whether or not the job for a step has run.
    pub fn phase(&self, now: Time) -> Phase {
        match () {
            () if self.destroyed_at.is_some() => Phase::Destroyed,
            () if self.problem.is_some() => Phase::Stuck,
            () if now >= self.destroy_at => Phase::Destroying,
            () if now >= self.expires_at => Phase::Expired,
            () => Phase::Active,
        }
    }
}

/// Refuses a sandbox that has reached its time limit.
pub(crate) fn check_active(ctx: &Ctx, workspace: &Workspace) -> Result<()> {
    let (Some(sandbox), name) = (&workspace.sandbox, &workspace.name) else { return Ok(()) };
    let again = format!("make a new one: lockhouse sandbox create {} --branch BRANCH", sandbox.source);
    match sandbox.phase(ctx.now()) {
        Phase::Active => Ok(()),
        Phase::Destroyed => {
            Err(Error::conflict(format!("the sandbox {name} has expired and is destroyed")).hint(again))
        }
        _ => Err(Error::conflict(format!("the sandbox {name} has expired, and takes only a destroy"))
            .hint(format!("lockhouse destroy {name}; or {again}"))),
    }
}

/// The same for its state and outputs, which an admin needs when it cannot destroy itself.
pub(crate) fn check_state_open(ctx: &Ctx, workspace: &Workspace) -> Result<()> {
    let is_stuck = workspace.sandbox.as_ref().is_some_and(|sandbox| sandbox.phase(ctx.now()) == Phase::Stuck);
    if ctx.person().is_none() || is_stuck && ctx.is_admin() { Ok(()) } else { check_active(ctx, workspace) }
}

/// For starting or confirming a run. Whoever may apply in the service may destroy.
pub(crate) fn check_run(ctx: &Ctx, workspace: &Workspace, destroys: bool) -> Result<()> {
    let Some(sandbox) = workspace.sandbox.as_ref().filter(|_| !destroys) else { return Ok(()) };
    if !ctx.is_admin() && ctx.user()?.id != sandbox.owner_id {
        return Err(Error::forbidden(format!("{} is the sandbox of {}", workspace.name, sandbox.owner))
            .hint(format!("make your own: lockhouse sandbox create {} --branch BRANCH", sandbox.source)));
    }
    check_active(ctx, workspace)
}
