//! Compares the probes of the window before an upgrade with those of the window after it.

use lockhouse_domain::{MeshUpgradeId, Result};
use lockhouse_kernel::{Ctx, Json, Tx, config::Mesh, jobs::Job};
use serde::{Deserialize, Serialize};

use super::{Status, Upgrade, store};
use crate::mesh::{
    health::{Verdict, probes},
    named,
};

#[derive(Serialize, Deserialize)]
pub(in crate::mesh) struct Check {
    upgrade: MeshUpgradeId,
}

impl Job for Check {
    const KIND: &'static str = "mesh.check";
}

/// For one whose apply has just ended.
pub(super) async fn begin(tx: &mut Tx, mesh: &Mesh, upgrade: &mut Upgrade) -> Result<()> {
    store::advance(tx, upgrade, Status::Checking, None).await?;
    if mesh.prometheus_url.is_none() {
        return store::advance(
            tx,
            upgrade,
            Status::Unverified,
            Some("the mesh has no prometheus_url, so no probes were compared"),
        )
        .await;
    }
    tx.enqueue_at(&Check { upgrade: upgrade.id.clone() }, tx.now() + mesh.probe_window).await
}

pub(in crate::mesh) async fn check(ctx: Ctx, job: Check) -> Result<()> {
    let upgrade = store::get(ctx.db(), &job.upgrade).await?;
    let Some((started, ended)) = upgrade.apply_started_at.zip(upgrade.apply_ended_at) else { return Ok(()) };
    let compared = match named(&ctx, &upgrade.mesh) {
        Ok(mesh) => {
            let end = (ended + mesh.probe_window).min(ctx.now());
            match tokio::try_join!(probes::measure(mesh, started), probes::measure(mesh, end)) {
                // The job is tried again for one more window.
                Err(error) if ctx.now() < ended + mesh.probe_window + mesh.probe_window => return Err(error),
                measured => measured.map(|(before, after)| probes::compare(&before, &after)),
            }
        }
        Err(error) => Err(error),
    };
    let mut tx = ctx.begin().await?;
    let mut upgrade = store::get(&mut tx, &job.upgrade).await?;
    if upgrade.status != Status::Checking {
        return Ok(());
    }
    let (status, why) = match compared.as_deref() {
        Err(error) => (Status::Unverified, Some(error.message.clone())),
        Ok([]) => (Status::Unverified, Some("Prometheus has no results of any probe".to_owned())),
        Ok([worst, ..]) => match worst.verdict {
            Verdict::Healthy => (Status::Applied, None),
            Verdict::Unknown => (Status::Unverified, Some(format!("{}: {}", worst.scenario, worst.reason))),
            Verdict::Failing => (Status::Regressed, Some(format!("{}: {}", worst.scenario, worst.reason))),
        },
    };
    upgrade.comparison = compared.ok().map(Json);
    store::advance(&mut tx, &mut upgrade, status, why.as_deref()).await?;
    tx.commit_bookkeeping().await
}
