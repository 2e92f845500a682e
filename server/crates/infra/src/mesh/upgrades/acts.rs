//! Starting, confirming, discarding and rolling back.

use lockhouse_domain::{Error, MeshUpgradeId, Result};
use lockhouse_kernel::{
    Ctx, Permission, Tx,
    config::{Mesh, MeshInstall},
    sql,
};

use super::{Cause, Status, Upgrade, rollback_of, store};
use crate::{
    Infra,
    mesh::named,
    vcs::{open_for_mesh, unreadable},
};

fn installation(mesh: &Mesh) -> Result<&MeshInstall> {
    mesh.install.as_ref().ok_or_else(|| {
        Error::conflict(format!("Lockhouse does not install the mesh {}", mesh.name))
            .hint("an admin can add [meshes.install] to the server's configuration")
    })
}

/// It takes the place of any that has not been confirmed.
async fn place(tx: &mut Tx, mesh: &Mesh, cause: Cause, commit: &str) -> Result<Upgrade> {
    let id = MeshUpgradeId::random();
    for mut earlier in
        store::with_status(&mut *tx, &mesh.name, &[Status::Queued, Status::Planning, Status::NeedsConfirmation]).await?
    {
        store::advance(tx, &mut earlier, Status::Discarded, Some(&format!("{id} took its place"))).await?;
    }
    sql("INSERT INTO mesh_upgrades (id, mesh, seq, service, cause, status, git_commit, author, created_at)
         VALUES ($1, $2, (SELECT COALESCE(MAX(seq), 0) + 1 FROM mesh_upgrades WHERE mesh = $2), $3, $4, $5, $6, $7, $8)")
    .bind(&id)
    .bind(&mesh.name)
    .bind(&mesh.service)
    .bind(cause)
    .bind(Status::Queued)
    .bind(commit)
    .bind(tx.ctx().actor_name())
    .bind(tx.now())
    .execute(&mut *tx)
    .await?;
    let upgrade = store::get(&mut *tx, &id).await?;
    tx.audit(store::entry("mesh_upgrade.queued", &upgrade).with("cause", cause));
    tx.signal(store::QUEUE_TOPIC);
    Ok(upgrade)
}

pub(crate) async fn seen_commit(ctx: &Ctx, mesh: &Mesh) -> Result<Option<String>> {
    sql("SELECT seen_commit FROM meshes WHERE name = $1").bind(&mesh.name).scalar(ctx.db()).await
}

/// Of several servers that see one push, the first starts its upgrade.
pub(crate) async fn notice_push(
    ctx: &Ctx,
    mesh: &Mesh,
    seen: Option<&str>,
    commit: &str,
    is_touched: bool,
) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let advance = sql("UPDATE meshes SET seen_commit = $1 WHERE name = $2 AND COALESCE(seen_commit, '') = $3");
    if advance.bind(commit).bind(&mesh.name).bind(seen.unwrap_or_default()).execute(&mut tx).await? == 1 && is_touched {
        place(&mut tx, mesh, Cause::Push, commit).await?;
    }
    tx.commit_bookkeeping().await
}

/// Plans the branch's newest commit. It can take the place of a waiting upgrade, so it is not for those who only plan.
pub async fn start(ctx: &Ctx, infra: &Infra, name: &str) -> Result<Upgrade> {
    let mesh = named(ctx, name)?;
    ctx.authorize(Permission::Apply, &mesh.service)?;
    let install = installation(mesh)?;
    let heads = open_for_mesh(infra, &install.repo).await?.heads().await.map_err(unreadable)?;
    let (_, commit) = heads.of(install.branch.as_deref()).ok_or_else(|| {
        Error::conflict(format!("the repository has no branch {}", install.branch.as_deref().unwrap_or("by default")))
    })?;
    let mut tx = ctx.begin().await?;
    sql("UPDATE meshes SET seen_commit = $1 WHERE name = $2").bind(commit).bind(name).execute(&mut tx).await?;
    let upgrade = place(&mut tx, mesh, Cause::Manual, commit).await?;
    tx.commit_bookkeeping().await.map(|()| upgrade)
}

async fn begin(ctx: &Ctx, id: &MeshUpgradeId) -> Result<(Tx, Upgrade)> {
    let mut tx = ctx.begin().await?;
    let upgrade = store::get(&mut tx, id).await?;
    // The mesh may have passed to another service since.
    let mesh = named(ctx, &upgrade.mesh)?;
    ctx.authorize(Permission::Apply, &mesh.service)?;
    installation(mesh).map(|_| (tx, upgrade))
}

pub async fn confirm(ctx: &Ctx, id: &MeshUpgradeId, code: Option<&str>) -> Result<Upgrade> {
    let (mut tx, mut upgrade) = begin(ctx, id).await?;
    let needed = upgrade.plan.as_mut().and_then(|plan| plan.0.destroy_code.take());
    if let Some(needed) = needed.filter(|_| upgrade.status == Status::NeedsConfirmation)
        && !code.unwrap_or_default().trim().eq_ignore_ascii_case(&needed)
    {
        let error =
            Error::invalid("code", "this upgrade removes objects from the cluster, so it needs its one-time code")
                .hint(format!("type the code that is shown with the plan of {id}"));
        return Err(ctx.refuse(error, store::entry("mesh_upgrade.confirmed", &upgrade)));
    }
    upgrade.confirmed_by = Some(ctx.actor_name().to_owned());
    store::advance(&mut tx, &mut upgrade, Status::Confirmed, None).await?;
    tx.commit_bookkeeping().await.map(|()| upgrade)
}

pub async fn discard(ctx: &Ctx, id: &MeshUpgradeId) -> Result<Upgrade> {
    let (mut tx, mut upgrade) = begin(ctx, id).await?;
    store::advance(&mut tx, &mut upgrade, Status::Discarded, Some(&format!("{} discarded it", ctx.actor_name())))
        .await?;
    tx.commit_bookkeeping().await.map(|()| upgrade)
}

/// Returns the new upgrade, which is planned and confirmed like any other.
pub async fn roll_back(ctx: &Ctx, id: &MeshUpgradeId) -> Result<Upgrade> {
    let (mut tx, upgrade) = begin(ctx, id).await?;
    let revision = rollback_of((&mut tx).into(), &upgrade).await?.ok_or_else(|| {
        Error::conflict(format!("{id} cannot be rolled back"))
            .hint("only the last upgrade that was applied can be, and only to an earlier one that Lockhouse applied")
    })?;
    let rollback = place(&mut tx, named(ctx, &upgrade.mesh)?, Cause::Rollback, &revision.commit).await?;
    tx.commit_bookkeeping().await.map(|()| rollback)
}

/// The server that was backed up may have gone on to apply one that was confirmed.
pub(crate) async fn stop_restored(tx: &mut Tx) -> Result<Vec<String>> {
    let mut confirmed: Vec<Upgrade> =
        store::select_where().push_bind(" status = ", Status::Confirmed).all(&mut *tx).await?;
    for upgrade in &mut confirmed {
        upgrade.apply_started_at = Some(tx.now());
        store::advance(tx, upgrade, Status::Applying, None).await?;
        store::advance(tx, upgrade, Status::Interrupted, Some("the database was restored from a backup")).await?;
    }
    Ok(confirmed.iter().map(|it| it.id.to_string()).collect())
}
