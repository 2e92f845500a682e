//! Joins the totals of runs, drift and access, for the page and for the API.

use lockhouse_access::requests;
use lockhouse_api::insights::{DriftAge, FailureCount, InsightDay, Insights};
use lockhouse_domain::{Period, Result, Time};
use lockhouse_infra::{drift, runs};
use lockhouse_kernel::{Ctx, Days};

/// Where each band of ages starts and ends, in days.
const AGES: [(i64, Option<i64>); 4] = [(0, Some(1)), (1, Some(7)), (7, Some(30)), (30, None)];

pub async fn gather(ctx: &Ctx, days: &Days) -> Result<Insights> {
    let (runs, requests) = (runs::by_day(ctx, days).await?, requests::by_day(ctx, days).await?);
    let failures_cut_short = runs.iter().map(|day| day.failed).sum::<i64>() > runs::MOST_CLASSIFIED as i64;
    // Servers' clocks differ a little.
    let seconds = |millis: Option<i64>| millis.map(|millis| millis.max(0) as f64 / 1_000.0);
    let each_day = runs.into_iter().zip(requests).enumerate().map(|(number, (runs, requests))| InsightDay {
        date: days.start_of(number).timestamp().strftime("%Y-%m-%d").to_string(),
        runs: runs.runs,
        failed_runs: runs.failed,
        mean_wait_seconds: seconds(runs.mean_wait),
        longest_wait_seconds: seconds(runs.longest_wait),
        requests: requests.requests,
        granted: requests.granted,
        break_glass: requests.break_glass,
    });
    let days_of_insight = each_day.collect();
    let failures = runs::failures_by_class(ctx, days).await?;
    Ok(Insights {
        days: days_of_insight,
        failures: failures.into_iter().map(|(class, runs)| FailureCount { class, runs }).collect(),
        failures_cut_short,
        open_drift: by_age(&drift::open_since(ctx, days).await?, ctx.now()),
    })
}

fn by_age(found: &[Time], now: Time) -> Vec<DriftAge> {
    let band = |(from_days, to_days): (i64, Option<i64>)| {
        let is_inside = |at: &&Time| {
            let age = now.since(**at);
            age >= Period::days(from_days).to_duration()
                && to_days.is_none_or(|to| age < Period::days(to).to_duration())
        };
        DriftAge { from_days, to_days, workspaces: found.iter().filter(is_inside).count() as i64 }
    };
    AGES.map(band).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_drift_is_in_one_band() {
        let now = Time::from_millis(1_800_000_000_000);
        let hours = [-1, 0, 23, 24, 7 * 24 - 1, 7 * 24, 30 * 24, 9_000];
        let bands = by_age(&hours.map(|hours| Time::from_millis(now.as_millis() - hours * 3_600_000)), now);
        assert_eq!(bands.iter().map(|band| band.workspaces).collect::<Vec<_>>(), [3, 2, 1, 2]);
    }
}
