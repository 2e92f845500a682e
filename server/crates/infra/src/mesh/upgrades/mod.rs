//! Upgrades of Istio: planned from Git, confirmed by a person, applied once, and then judged by the probes.

mod acts;
mod checking;
mod model;
mod store;
mod worker;

pub use acts::{confirm, discard, roll_back, start};
pub(crate) use acts::{notice_push, seen_commit, stop_restored};
pub(super) use checking::check;
use lockhouse_domain::{MeshUpgradeId, Result, Time};
use lockhouse_kernel::{Ctx, Permission, config::Mesh, db::Conn};
use lockhouse_mesh_rules::diff::ObjectChange;
pub use model::{Cause, Plan, Revision, Status, Upgrade};
pub(super) use worker::work;

use super::named;

pub struct Detail {
    pub upgrade: Upgrade,
    pub log: String,
    /// What a rollback would install, if this upgrade can be rolled back now.
    pub rollback_to: Option<Revision>,
    /// When the probes will be compared.
    pub check_at: Option<Time>,
}

/// The newest 100, newest first.
pub async fn list(ctx: &Ctx, name: &str) -> Result<Vec<Upgrade>> {
    ctx.authorize(Permission::Read, &named(ctx, name)?.service)?;
    let all: Vec<Upgrade> = store::of_mesh(name).push(" ORDER BY seq DESC LIMIT 100").all(ctx.db()).await?;
    Ok(all.into_iter().map(|it| it.shown_to(ctx)).collect())
}

pub async fn get(ctx: &Ctx, id: &MeshUpgradeId) -> Result<Detail> {
    let upgrade = store::get(ctx.db(), id).await?.shown_to(ctx);
    ctx.authorize(Permission::Read, &upgrade.service)?;
    let window =
        named(ctx, &upgrade.mesh).ok().map(|mesh| mesh.probe_window).filter(|_| upgrade.status == Status::Checking);
    Ok(Detail {
        log: store::log(ctx.kernel(), id).await?,
        rollback_to: rollback_of(ctx.db().into(), &upgrade).await?,
        check_at: upgrade.apply_ended_at.zip(window).map(|(ended, window)| ended + window),
        upgrade,
    })
}

pub async fn changes(ctx: &Ctx, id: &MeshUpgradeId) -> Result<Vec<ObjectChange>> {
    ctx.authorize(Permission::Read, &store::get(ctx.db(), id).await?.service)?;
    store::changes(ctx.kernel(), id).await
}

/// For the inbox: those that wait for the caller's confirmation, and the last of a mesh if it went wrong.
pub async fn needing(ctx: &Ctx) -> Result<Vec<Upgrade>> {
    let mut found = Vec::new();
    for mesh in
        ctx.kernel().config().meshes.iter().filter(|it| it.install.is_some() && ctx.can(Permission::Apply, &it.service))
    {
        let went_wrong = |it: &Upgrade| matches!(it.status, Status::Regressed | Status::Failed | Status::Interrupted);
        found.extend(store::last_started(ctx.db(), &mesh.name).await?.filter(went_wrong));
        found.extend(store::with_status(ctx.db(), &mesh.name, &[Status::NeedsConfirmation]).await?);
    }
    Ok(found)
}

pub(super) async fn applied_since(ctx: &Ctx, mesh: &Mesh, start: Time) -> Result<Vec<Upgrade>> {
    store::of_mesh(&mesh.name)
        .push_bind(" AND apply_started_at >= ", start)
        .push(" ORDER BY seq LIMIT 100")
        .all(ctx.db())
        .await
}

/// Only the last to touch the cluster can be rolled back. A rollback that did not finish is tried again.
async fn rollback_of(conn: Conn<'_>, upgrade: &Upgrade) -> Result<Option<Revision>> {
    let started = store::of_mesh(&upgrade.mesh).push(" AND apply_started_at IS NOT NULL ORDER BY seq DESC LIMIT 100");
    let started: Vec<Upgrade> = started.all(conn).await?;
    let is_last = started.first().is_some_and(|last| last.id == upgrade.id);
    Ok(match upgrade.cause {
        _ if !is_last || upgrade.status == Status::Applying => None,
        Cause::Rollback => upgrade.revision().filter(|_| !upgrade.status.is_installed()),
        Cause::Push | Cause::Manual => {
            // With a scenario that has never worked, none is sound.
            let mut others = started.iter().filter(|it| it.git_commit != upgrade.git_commit);
            others
                .clone()
                .find(|it| it.is_sound())
                .or_else(|| others.find(|it| it.status == Status::Unverified))
                .and_then(Upgrade::revision)
        }
    })
}
