//! Counts of runs. Checks for drift and the plans behind proposals are left out.

use std::{cmp::Reverse, collections::BTreeMap};

use lockhouse_domain::{Result, RunId};
use lockhouse_kernel::{Ctx, Days, db::Sql, sql};

use super::{reading::NO_ERRAND, store};

/// A failure's class is sealed with it, so each one has to be opened.
pub const MOST_CLASSIFIED: usize = 2_000;

/// The runs that were queued on one day.
#[derive(Debug, Clone, Default)]
pub struct DayOfRuns {
    pub runs: i64,
    pub failed: i64,
    /// From being queued to the start of the plan, in milliseconds. `None` if no plan has started.
    pub mean_wait: Option<i64>,
    pub longest_wait: Option<i64>,
}

fn queued_in(days: &Days, select: Sql) -> Sql {
    store::of_services(select, days.scope())
        .push_bind(" AND run.created_at >= ", days.start)
        .push(" AND ")
        .push(NO_ERRAND)
}

pub async fn by_day(ctx: &Ctx, days: &Days) -> Result<Vec<DayOfRuns>> {
    let select = days.push_number(sql("SELECT"), "run.created_at").push(
        ", COUNT(*), COUNT(CASE WHEN status = 'failed' THEN 1 END),
         CAST(AVG(plan_started_at - run.created_at) AS BIGINT), MAX(plan_started_at - run.created_at)",
    );
    let rows = queued_in(days, select).push(" GROUP BY 1").all(ctx.db()).await?;
    let day =
        |(number, runs, failed, mean_wait, longest_wait)| (number, DayOfRuns { runs, failed, mean_wait, longest_wait });
    Ok(days.spread(rows.into_iter().map(day)))
}

/// Of the newest [`MOST_CLASSIFIED`] failures, the commonest class first.
pub async fn failures_by_class(ctx: &Ctx, days: &Days) -> Result<Vec<(String, i64)>> {
    let query = queued_in(days, sql("SELECT run.id, sealed_failure"))
        .push(" AND status = 'failed' AND sealed_failure IS NOT NULL")
        .push_bind(" ORDER BY run.created_at DESC LIMIT ", MOST_CLASSIFIED as i64);
    let mut counts = BTreeMap::new();
    for (id, sealed) in query.all::<(RunId, Vec<u8>)>(ctx.db()).await? {
        *counts.entry(store::open_failure(ctx.kernel().vault(), &id, &sealed)?.class).or_default() += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|(_, count)| Reverse(*count));
    Ok(ranked)
}
