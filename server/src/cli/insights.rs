//! `insights`.

use clap::Args;
use lockhouse_api::insights::{Insights, InsightsQuery};

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{cell, table},
};

#[derive(Args)]
pub struct Command {
    /// Only this service
    #[arg(long, value_name = "ID")]
    service: Option<String>,
    /// How many days, counting today, in UTC [default: 30]
    #[arg(long, value_name = "NUMBER")]
    days: Option<u32>,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let found = connect()?.insights(&InsightsQuery { service: self.service, days: self.days }).await?;
        console.print(&found, || describe(&found))
    }
}

fn describe(found: &Insights) -> String {
    let wait = |seconds: Option<f64>| cell(seconds.map(|seconds| format!("{seconds:.1}s")));
    let days = found.days.iter().filter(|day| day.runs + day.requests > 0).map(|day| {
        let [runs, failed, requests, granted, glass] =
            [day.runs, day.failed_runs, day.requests, day.granted, day.break_glass].map(|count| count.to_string());
        let (mean, longest) = (wait(day.mean_wait_seconds), wait(day.longest_wait_seconds));
        [day.date.clone(), runs, failed, mean, longest, requests, granted, glass]
    });
    let header = ["DAY", "RUNS", "FAILED", "MEAN WAIT", "LONGEST WAIT", "REQUESTS", "GRANTED", "BREAK-GLASS"];
    let failures = found.failures.iter().map(|it| [it.class.clone(), it.runs.to_string()]);
    let counted = if found.failures_cut_short { "NEWEST RUNS" } else { "RUNS" };
    let drift =
        found.open_drift.iter().filter(|it| it.workspaces > 0).map(|it| [it.in_words(), it.workspaces.to_string()]);
    [
        table(header, days, "There was no run and no request that you may read.\n"),
        table(["FAILURE", counted], failures, "No run failed.\n"),
        table(["AGE OF OPEN DRIFT", "WORKSPACES"], drift, "No drift is open.\n"),
    ]
    .join("\n")
}
