//! Deletes the logs and plans of old runs, and readies the other logs for the bucket. The runs themselves stay, and no
//! state or audit event is ever touched.

use lockhouse_domain::{Period, Result};
use lockhouse_kernel::{
    Audit, Ctx, Kernel, Tx, blobs,
    db::Sql,
    jobs::{self, Job},
    sql,
};
use serde::{Deserialize, Serialize};

use super::{Run, logs, store};

const INTERVAL: Period = Period::hours(1);
const BATCH: usize = 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Tidy;

impl Job for Tidy {
    const KIND: &'static str = "runs.tidy";

    fn lane(&self) -> Option<String> {
        Some(Self::KIND.to_owned())
    }
}

pub(crate) async fn start(kernel: &Kernel) -> Result<()> {
    if is_wanted(kernel) { jobs::repeat_at(kernel, &Tidy, kernel.now()).await } else { Ok(()) }
}

fn is_wanted(kernel: &Kernel) -> bool {
    let config = kernel.config();
    config.storage.is_some() || config.retention.logs.or(config.retention.plans).is_some()
}

pub(crate) async fn tidy(ctx: Ctx, job: Tidy) -> Result<()> {
    let (kernel, mut done) = (ctx.kernel(), 0);
    if let Some(period) = kernel.config().retention.logs {
        done += expire_logs(&ctx, period).await?;
    }
    if let Some(period) = kernel.config().retention.plans {
        done += expire_plans(&ctx, period).await?;
    }
    if kernel.config().storage.is_some() {
        // The worker of an interrupted run may yet add to its log, and a check for drift is soon deleted.
        let whole = store::select_where().push(
            " run.ended_at IS NOT NULL AND run.log_blob IS NULL AND run.log_size > 0 AND NOT run.log_expired
              AND run.status <> 'interrupted' AND run.cause <> 'drift_check'",
        );
        for run in whole.push_bind(" LIMIT ", BATCH as i64).all::<Run>(ctx.db()).await? {
            logs::pack(&ctx, &run).await?;
            done += 1;
        }
    }
    let next = if done < BATCH { ctx.now() + INTERVAL } else { ctx.now() };
    if is_wanted(kernel) { jobs::repeat_at(kernel, &job, next).await } else { Ok(()) }
}

/// Leaves out what a person has yet to decide on: an interrupted apply, an open pull request, an open proposal.
fn older_than(tx: &Tx, period: Period, and: &'static str) -> Sql {
    let settled = " (run.status <> 'interrupted' OR run.resolution IS NOT NULL)
        AND NOT EXISTS (SELECT 1 FROM pull_requests WHERE id = run.pull_id AND is_open)
        AND run.id NOT IN (SELECT run_id FROM proposals WHERE status IN ('preparing', 'open'))";
    let old = store::select_where().push(settled).push_bind(" AND run.ended_at <= ", tx.now() - period);
    old.push(and).push_bind(" LIMIT ", BATCH as i64)
}

async fn expire_logs(ctx: &Ctx, period: Period) -> Result<usize> {
    let mut tx = ctx.begin().await?;
    let mut old: Vec<Run> =
        older_than(&tx, period, " AND run.log_size > 0 AND NOT run.log_expired").all(&mut tx).await?;
    let notice = format!("Lockhouse: this log was deleted, as logs are kept for {period}.\n");
    for run in &mut old {
        logs::expire(&mut tx, run, &notice).await?;
    }
    record(tx, "retention.logs_deleted", &old).await
}

async fn expire_plans(ctx: &Ctx, period: Period) -> Result<usize> {
    let mut tx = ctx.begin().await?;
    let old: Vec<Run> = older_than(&tx, period, " AND run.summary_blob IS NOT NULL").all(&mut tx).await?;
    for run in &old {
        let update = sql("UPDATE runs SET plan_expired = TRUE, summary_blob = NULL, json_blob = NULL WHERE id = $1");
        update.bind(&run.id).execute(&mut tx).await?;
        for blob in run.summary_blob.iter().chain(&run.json_blob) {
            blobs::delete(&mut tx, blob).await?;
        }
    }
    record(tx, "retention.plans_deleted", &old).await
}

async fn record(tx: Tx, action: &'static str, runs: &[Run]) -> Result<usize> {
    if !runs.is_empty() {
        tx.commit(Audit::new(action, "retention").with("runs", runs.iter().map(|run| &run.id).collect::<Vec<_>>()))
            .await?;
    }
    Ok(runs.len())
}
