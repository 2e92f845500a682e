//! The lock on a workspace's state. Its holder is the run that applies, or that was interrupted while it did.

use lockhouse_domain::{Error, ErrorKind, Result, RunId, Time, WorkspaceName};
use lockhouse_kernel::{Ctx, Permission};

use super::{StateVersion, entry, store};
use crate::{
    runs::{self, Run},
    workspaces,
};

#[derive(Debug, Clone)]
pub struct Lock {
    pub run: RunId,
    /// Who confirmed that run.
    pub who: String,
    pub since: Time,
    /// The run has stopped, and the lock waits for a person.
    pub interrupted: bool,
}

impl From<&Run> for Lock {
    fn from(run: &Run) -> Self {
        let since = run.confirmation.as_ref().map_or(run.created_at, |confirmation| confirmation.at);
        Self { run: run.id.clone(), who: run.responsible().to_owned(), since, interrupted: run.holds_workspace() }
    }
}

impl Lock {
    pub(super) fn refusal(&self, workspace: &WorkspaceName) -> Error {
        let Self { run, who, since, .. } = self;
        Error::new(
            ErrorKind::Locked,
            format!("{workspace} is locked by {run}, which {who} has been applying since {since}"),
        )
        .hint(format!("wait for it, or stop it safely: lockhouse run cancel {run}"))
    }
}

pub struct Unlocked {
    /// `None` if nothing held the lock.
    pub was: Option<Lock>,
    /// The version that its recovery copy became.
    pub recovered: Option<StateVersion>,
    /// State that the holder saved too late. It is not current until someone rolls back to it.
    pub recovery: Option<StateVersion>,
}

pub async fn lock(ctx: &Ctx, name: &WorkspaceName) -> Result<Option<Lock>> {
    let workspace = workspaces::get(ctx, name).await?;
    Ok(runs::store::writer(ctx.db(), &workspace.id).await?.as_ref().map(Lock::from))
}

/// Frees the lock. Only an admin may take it from a run that is still applying.
pub async fn unlock(ctx: &Ctx, name: &WorkspaceName) -> Result<Unlocked> {
    let workspace = workspaces::authorized(ctx, ctx.db(), name, Permission::WriteState).await?;
    let recovered = match runs::store::writer(ctx.db(), &workspace.id).await? {
        Some(run) if run.holds_workspace() => runs::keep_its_work(ctx, &run).await?,
        _ => None,
    };
    let mut tx = ctx.begin().await?;
    let Some(mut run) = runs::store::writer(&mut tx, &workspace.id).await? else {
        return Ok(Unlocked { was: None, recovered, recovery: None });
    };
    let (was, entry) = (Lock::from(&run), entry("state.unlocked", &workspace).with("run", &run.id));
    if !was.interrupted && !ctx.is_admin() {
        return Err(ctx.refuse(was.refusal(name), entry));
    }
    runs::release_hold(&mut tx, &mut run, "forced the lock open".to_owned()).await?;
    let recovery = store::undecided_recovery(&mut tx, &run).await?;
    tx.commit(entry.with("was_applying", !was.interrupted)).await?;
    Ok(Unlocked { was: Some(was), recovered, recovery })
}
