use lockhouse_domain::{Error, MeshUpgradeId, Result, text::shortened};
use lockhouse_kernel::{
    Audit, Kernel, Permission, Tx, catalogue,
    db::{Conn, Sql},
    notices::{Audience, Notice, Occasion},
    sql,
};
use lockhouse_mesh_rules::diff::ObjectChange;

use super::{Status, Upgrade};

/// Signalled when any upgrade changes its status.
pub(super) const QUEUE_TOPIC: &str = "mesh upgrades";

pub(super) fn select_where() -> Sql {
    sql("SELECT id, mesh, seq, service, cause, status, git_commit, author, confirmed_by, plan, comparison, error, created_at,
         apply_started_at, apply_ended_at, holder, leased_until FROM mesh_upgrades WHERE")
}

pub(super) fn of_mesh(mesh: &str) -> Sql {
    select_where().push_bind(" mesh = ", mesh)
}

pub(super) async fn get<'a>(conn: impl Into<Conn<'a>>, id: &MeshUpgradeId) -> Result<Upgrade> {
    let found = select_where().push_bind(" id = ", id).optional(conn).await?;
    found.ok_or_else(|| Error::not_found(format_args!("upgrade {id}")).hint("see them: lockhouse mesh upgrade list"))
}

/// Oldest first.
pub(super) async fn with_status<'a>(
    conn: impl Into<Conn<'a>>,
    mesh: &str,
    statuses: &[Status],
) -> Result<Vec<Upgrade>> {
    of_mesh(mesh).push_in(" AND status", statuses).push(" ORDER BY seq").all(conn).await
}

/// The one that last touched the cluster.
pub(super) async fn last_started<'a>(conn: impl Into<Conn<'a>>, mesh: &str) -> Result<Option<Upgrade>> {
    of_mesh(mesh).push(" AND apply_started_at IS NOT NULL ORDER BY seq DESC LIMIT 1").optional(conn).await
}

pub(super) fn entry(action: &'static str, upgrade: &Upgrade) -> Audit {
    Audit::new(action, &upgrade.id)
        .service(&upgrade.service)
        .with("mesh", &upgrade.mesh)
        .with("commit", &upgrade.git_commit)
}

/// Saves the upgrade in its next status, with the audit entry and the notice that belong to that.
pub(super) async fn advance(tx: &mut Tx, upgrade: &mut Upgrade, next: Status, why: Option<&str>) -> Result<()> {
    if !upgrade.status.may_become(next) {
        return Err(Error::conflict(format!("{} is {}, so it cannot become {next}", upgrade.id, upgrade.status)));
    }
    (upgrade.status, upgrade.error) = (next, why.map(|why| shortened(&why.replace('\0', " "), 4_000)));
    let (kernel, is_held) = (tx.ctx().kernel(), matches!(next, Status::Planning | Status::Applying));
    upgrade.holder = is_held.then(|| kernel.instance().to_owned());
    upgrade.leased_until = is_held.then(|| kernel.now() + kernel.config().execution.lease);
    sql("UPDATE mesh_upgrades SET status = $2, confirmed_by = $3, plan = $4, comparison = $5, error = $6, apply_started_at = $7,
         apply_ended_at = $8, holder = $9, leased_until = $10 WHERE id = $1")
    .bind(&upgrade.id)
    .bind(next)
    .bind(&upgrade.confirmed_by)
    .bind(&upgrade.plan)
    .bind(&upgrade.comparison)
    .bind(&upgrade.error)
    .bind(upgrade.apply_started_at)
    .bind(upgrade.apply_ended_at)
    .bind(&upgrade.holder)
    .bind(upgrade.leased_until)
    .execute(&mut *tx)
    .await?;
    tx.signal(QUEUE_TOPIC);
    tx.signal(upgrade.id.to_string());
    announce(tx, upgrade).await
}

async fn announce(tx: &mut Tx, upgrade: &Upgrade) -> Result<()> {
    let (action, told) = match upgrade.status {
        Status::Queued | Status::Planning => return Ok(()),
        Status::NeedsConfirmation => {
            ("mesh_upgrade.planned", Some((Occasion::MeshNeedsConfirmation, "waits for confirmation")))
        }
        Status::NoChanges => ("mesh_upgrade.planned", None),
        Status::Confirmed => ("mesh_upgrade.confirmed", None),
        Status::Applying => ("mesh_upgrade.apply_started", None),
        Status::Checking => ("mesh_upgrade.applied", None),
        Status::Applied => ("mesh_upgrade.verified", None),
        Status::Regressed => ("mesh_upgrade.regressed", Some((Occasion::MeshRegressed, "made traffic worse"))),
        Status::Unverified => {
            ("mesh_upgrade.unverified", Some((Occasion::MeshUnverified, "is applied, but not verified")))
        }
        Status::Failed => ("mesh_upgrade.failed", Some((Occasion::MeshFailed, "failed"))),
        Status::Interrupted => ("mesh_upgrade.interrupted", Some((Occasion::MeshFailed, "was interrupted"))),
        Status::Discarded => ("mesh_upgrade.discarded", None),
    };
    tx.audit(entry(action, upgrade).with("version", upgrade.plan.as_ref().map(|it| &it.version)));
    let Some((occasion, what)) = told else { return Ok(()) };
    let title = format!("{} on the mesh {} {what}", upgrade.title(), upgrade.mesh);
    let notice = Notice::new(occasion, &upgrade.id, title, format!("/mesh-upgrades/{}", upgrade.id));
    // The configuration can name a service that nobody has added yet.
    let notice = match catalogue::spec(&mut *tx, &upgrade.service).await {
        Ok(_) => notice.service(&upgrade.service).to(Audience::Holders(Permission::Manage)),
        Err(_) => notice.to(Audience::Admins),
    };
    tx.notify(notice).await
}

pub(super) async fn save_changes(tx: &mut Tx, id: &MeshUpgradeId, changes: &[ObjectChange]) -> Result<()> {
    let sealed = tx.ctx().kernel().vault().seal_json(&format!("{id} changes"), &changes)?;
    sql("UPDATE mesh_upgrades SET sealed_changes = $1 WHERE id = $2").bind(sealed).bind(id).execute(tx).await.map(drop)
}

pub(super) async fn changes(kernel: &Kernel, id: &MeshUpgradeId) -> Result<Vec<ObjectChange>> {
    let sealed: Option<Vec<u8>> =
        sql("SELECT sealed_changes FROM mesh_upgrades WHERE id = $1").bind(id).scalar(kernel.db()).await?;
    sealed.map_or(Ok(Vec::new()), |sealed| kernel.vault().open_json(&format!("{id} changes"), &sealed))
}

pub(super) async fn save_log(tx: &mut Tx, id: &MeshUpgradeId, log: &str) -> Result<()> {
    let sealed = tx.ctx().kernel().vault().seal_json(&format!("{id} log"), &log)?;
    tx.signal(id.to_string());
    sql("UPDATE mesh_upgrades SET sealed_log = $1 WHERE id = $2").bind(sealed).bind(id).execute(tx).await.map(drop)
}

pub(super) async fn log(kernel: &Kernel, id: &MeshUpgradeId) -> Result<String> {
    let sealed: Option<Vec<u8>> =
        sql("SELECT sealed_log FROM mesh_upgrades WHERE id = $1").bind(id).scalar(kernel.db()).await?;
    sealed.map_or(Ok(String::new()), |sealed| kernel.vault().open_json(&format!("{id} log"), &sealed))
}
