//! The checks that start by themselves.

use lockhouse_domain::{ErrorKind, Period, Result, Time, WorkspaceId, sha256_hex};
use lockhouse_kernel::{Ctx, Tx, interventions::Ended, jobs::Job, sql};
use serde::{Deserialize, Serialize};

use super::{acts::check_unattended, store};
use crate::workspaces::{self, Workspace};

/// Does nothing unless the workspace is due, so a changed schedule leaves no second chain of jobs.
#[derive(Serialize, Deserialize)]
pub(super) struct Due {
    workspace: WorkspaceId,
}

impl Job for Due {
    const KIND: &'static str = "drift.due";

    fn lane(&self) -> Option<String> {
        Some("drift".to_owned())
    }
}

/// Each workspace keeps its own moment within the period, which spreads the checks evenly.
fn next_slot(workspace: &WorkspaceId, every: Period, after: Time) -> Time {
    let length = every.as_secs() * 1_000;
    let offset = i64::from_str_radix(&sha256_hex(workspace.as_str().as_bytes())[..15], 16).unwrap_or_default() % length;
    Time::from_millis(after.as_millis() + length - (after.as_millis() - offset).rem_euclid(length))
}

pub(crate) async fn reschedule(tx: &mut Tx, workspace: &Workspace) -> Result<()> {
    let (mut drift, automation) = (store::get(&mut *tx, &workspace.id).await?, &workspace.automation);
    let due_at = automation.check_drift.then(|| next_slot(&workspace.id, automation.drift_every, tx.now()));
    if std::mem::replace(&mut drift.due_at, due_at) == due_at {
        return Ok(());
    }
    if let Some(at) = due_at {
        tx.enqueue_at(&Due { workspace: workspace.id.clone() }, at).await?;
    }
    store::save(tx, &drift).await
}

pub(super) async fn check_when_due(ctx: Ctx, job: Due) -> Result<()> {
    let mut tx = Ctx::system(ctx.kernel(), None).begin().await?;
    let workspace = match workspaces::store::by_id(&mut tx, &job.workspace).await {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    if store::get(&mut tx, &workspace.id).await?.due_at.is_some_and(|at| at <= ctx.now()) {
        check_unattended(&mut tx, &workspace).await?;
        reschedule(&mut tx, &workspace).await?;
    }
    tx.commit_bookkeeping().await
}

pub(super) async fn check_service(ctx: Ctx, ended: Ended) -> Result<()> {
    let query = sql("SELECT * FROM workspaces WHERE service = $1 AND sandbox IS NULL").bind(&ended.service);
    for workspace in query.all::<Workspace>(ctx.db()).await? {
        let mut tx = ctx.begin().await?;
        check_unattended(&mut tx, &workspace).await?;
        tx.commit_bookkeeping().await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_are_a_period_apart_and_spread_over_it() {
        let (day, now, mut hours) = (Period::days(1), Time::from_millis(1_800_000_000_000), [0; 24]);
        for n in 0..2_400 {
            let id: WorkspaceId = format!("ws-{n:016}").parse().unwrap();
            let first = next_slot(&id, day, now);
            assert!(now < first && first <= now + day && next_slot(&id, day, first) == first + day);
            hours[(first.since(now).as_secs() / 3_600) as usize % 24] += 1;
        }
        assert!(hours.iter().all(|count| (60..140).contains(count)), "{hours:?}");
    }
}
