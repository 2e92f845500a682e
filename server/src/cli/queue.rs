//! `queue`.

use clap::{Args, Subcommand};
use lockhouse_api::pools::{Queue, RunLimit};
use lockhouse_domain::text::counted;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{cell, table},
};

#[derive(Args)]
pub struct Command {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Set how many plans and applies a service may have at once (admins)
    Limit {
        /// The service's id
        service: String,
        /// The most at once
        #[arg(required_unless_present = "remove")]
        runs: Option<i64>,
        /// Go back to the server's execution.runs_per_service
        #[arg(long, conflicts_with = "runs")]
        remove: bool,
    },
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        let Some(Action::Limit { service, runs, .. }) = self.action else {
            let queue = client.queue().await?;
            return console.print(&queue, || describe(&queue));
        };
        let limit = client.limit_runs(&service, &RunLimit { most_runs: runs }).await?;
        console.print(&limit, || match runs {
            Some(most) => format!("{service} may have {} at work.", counted(most as usize, "run")),
            None => format!("{service} has no limit of its own."),
        })
    }
}

fn describe(queue: &Queue) -> String {
    let waiting =
        queue.waiting.iter().map(|it| [&it.id, &it.workspace, &it.pool, &it.waiting.message].map(String::clone));
    let running = queue.running.iter().map(|it| {
        [
            it.id.clone(),
            it.workspace.clone(),
            it.pool.clone(),
            it.status.clone(),
            cell(it.worker.as_ref()),
            it.since.to_string(),
        ]
    });
    let limits = queue.limits.iter().map(|it| [it.service.clone(), cell(it.most_runs)]);
    [
        table(["WAITING", "WORKSPACE", "POOL", "WHY"], waiting, "No run that you may read is waiting.\n"),
        table(
            ["AT WORK", "WORKSPACE", "POOL", "STATUS", "WORKER", "SINCE"],
            running,
            "No run that you may read is at work.\n",
        ),
        table(["SERVICE", "MOST RUNS AT ONCE"], limits, ""),
    ]
    .join("\n")
}
