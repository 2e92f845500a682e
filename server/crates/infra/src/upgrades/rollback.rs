//! Undoes a workspace's last upgrade: its engine and its state, together. The code is Git's to revert.

use lockhouse_domain::{Error, Result, ServiceId, WorkspaceName};
use lockhouse_kernel::{Ctx, Permission, db::Conn};

use super::{
    Status, Switch, engine_of, store,
    switching::{entry, set_engine},
};
use crate::{
    runs,
    state::{self, Successor},
    workspaces::{self, Workspace},
};

const TAKES: [Permission; 2] = [Permission::Manage, Permission::WriteState];

/// Says why not, without an entry in the audit trail.
pub fn may_roll_back(ctx: &Ctx, service: &ServiceId) -> Result<()> {
    TAKES.into_iter().try_for_each(|permission| ctx.check(permission, service))
}

/// `force` does so even though the state has changed since, and the old one knows nothing of that.
pub async fn roll_back(ctx: &Ctx, name: &WorkspaceName, force: bool) -> Result<Switch> {
    let workspace = workspaces::store::by_name(ctx.db(), name).await?;
    TAKES.into_iter().try_for_each(|permission| ctx.authorize(permission, &workspace.service))?;
    let seen = last(ctx.db().into(), &workspace).await?;
    let current = state::store::current(ctx.db(), &workspace.id).await?;
    let number = current.as_ref().map(|it| it.number);
    if number != seen.state_after && !force {
        let error = Error::conflict(format!("the state of {name} has changed since the upgrade"))
            .field("force")
            .hint("the old state knows nothing of those changes; to go back to it anyway, force the rollback");
        return Err(ctx.refuse(error, entry("upgrade.rolled_back", &workspace, &seen)));
    }
    let mut successor = None;
    if let Some(old) = seen.state_before.filter(|old| Some(*old) != number) {
        let old = state::store::numbered(ctx.db(), &workspace, old).await?;
        successor = Some(Successor::restoring(ctx.kernel(), &old, current.as_ref()).await?);
    }

    let mut tx = state::unchanged_since(ctx, name, current.as_ref()).await?;
    runs::check_not_held((&mut tx).into(), &workspace.id).await?;
    let mut workspace = workspaces::store::by_id(&mut tx, &workspace.id).await?;
    if last((&mut tx).into(), &workspace).await?.proposal_id != seen.proposal_id {
        return Err(
            Error::conflict(format!("the engine of {name} changed meanwhile")).hint("look at it, then try again")
        );
    }
    let version = match successor {
        Some(successor) => Some(successor.add(&mut tx, &workspace).await?.number),
        None => number,
    };
    let switch = Switch { status: Status::RolledBack, ..seen };
    set_engine(&mut tx, &mut workspace, switch.engine_before.as_deref().cloned()).await?;
    store::save(&mut tx, &switch).await?;
    tx.commit(entry("upgrade.rolled_back", &workspace, &switch).with("version", version).with("force", force)).await?;
    Ok(switch)
}

async fn last(conn: Conn<'_>, workspace: &Workspace) -> Result<Switch> {
    let (all, name) = (store::newest_first(conn, &workspace.id).await?, &workspace.name);
    match all.into_iter().find(|it| matches!(it.status, Status::Pending | Status::Done)) {
        None => Err(Error::conflict(format!("{name} has no upgrade to roll back"))),
        Some(it) if it.status == Status::Pending => {
            Err(Error::conflict(format!("{name} has yet to switch to {}", it.step.to))
                .hint("wait for its apply to end"))
        }
        Some(it) if engine_of(workspace).as_ref() != Some(&it.step.to) => {
            Err(Error::conflict(format!("{name} was given another engine after its upgrade to {}", it.step.to))
                .hint(format!("choose a state yourself: lockhouse state versions {name}")))
        }
        Some(it) => Ok(it),
    }
}
