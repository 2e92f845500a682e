//! `plan`, `apply`, `destroy` and `run`.

mod describe;
mod follow;
mod start;

use clap::{Args, Subcommand};
pub use describe::counts;
use lockhouse_api::{
    policies::Override,
    runs::{Confirmation, Page, Resolution, Run, RunComment},
};
use serde_json::json;
pub use start::{Apply, Destroy, Plan};

pub use self::follow::Follower;
use super::{
    changes,
    connection::connect,
    console::{Console, Outcome},
    paging::Limit,
    people::switched,
};

#[derive(Subcommand)]
pub enum Command {
    /// List a workspace's runs, newest first
    List {
        /// The workspace's name
        workspace: String,
        #[command(flatten)]
        limit: Limit,
    },
    /// Show a run and its plan
    Show {
        /// The run's id
        run: String,
    },
    /// Print a run in Markdown, with no attribute values, for a ticket or a review
    Summary {
        /// The run's id
        run: String,
    },
    /// Print a run's log, and follow it while the run is live
    Logs {
        /// The run's id
        run: String,
        /// Print what there is now
        #[arg(long)]
        no_wait: bool,
    },
    /// Apply the plan that a run waits with
    Confirm {
        #[command(flatten)]
        act: Act,
        /// The one-time code of a plan that destroys anything
        #[arg(long)]
        code: Option<String>,
        #[command(flatten)]
        wait: Wait,
    },
    /// Let a plan be confirmed although an overridable policy denies it
    Override {
        /// The run's id
        run: String,
        /// Shown on the run, and kept in the audit trail
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
        reason: String,
    },
    /// Drop a plan that waits
    Discard(Act),
    /// Stop a run; an apply first saves its state
    Cancel {
        #[command(flatten)]
        act: Act,
        #[command(flatten)]
        wait: Wait,
    },
    /// Free the workspace that an interrupted apply holds
    Resolve {
        #[command(flatten)]
        act: Act,
        /// Make the run's recovery copy the state
        #[arg(long)]
        use_recovery: bool,
        /// Keep the state from before that copy
        #[arg(long, conflicts_with = "use_recovery")]
        keep_current: bool,
    },
    /// Repeat a run that stopped at another backend, copying that backend's state first
    TakeOver {
        /// The run's id
        run: String,
        #[command(flatten)]
        wait: Wait,
    },
    /// Repeat a run that stopped at another backend, with an empty state
    StartEmpty {
        /// The run's id
        run: String,
        #[command(flatten)]
        wait: Wait,
    },
}

#[derive(Args)]
pub struct Act {
    /// The run's id
    run: String,
    /// Shown on the run, and kept in the audit trail
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
    comment: Option<String>,
}

#[derive(Args, Clone, Copy)]
pub struct Wait {
    /// Print it at once, and do not follow the run
    #[arg(long)]
    pub no_wait: bool,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        let follower = Follower { client: &client, console };
        match self {
            Self::List { workspace, limit } => {
                let page = async |last: Option<&Run>, limit| {
                    client.runs(&workspace, &Page { before: last.map(|run| run.seq), limit: Some(limit) }).await
                };
                limit.print_newest(console, page, |runs| describe::table(runs, &workspace)).await
            }
            Self::Show { run } => {
                let found = client.run(&run).await?;
                let has_plan = found.run.plan_ended_at.is_some() && !found.plan_expired && !console.json;
                let plan = if has_plan { changes::describe(&client.plan(&run).await?.planned) } else { String::new() };
                console.print(&found, || {
                    format!(
                        "{}\n{plan}{}{}{}",
                        describe::facts(&found.run, client.url()),
                        describe::contracts(&found),
                        describe::verdicts(&found),
                        describe::outcome(&found)
                    )
                })
            }
            Self::Summary { run } => {
                let summary = client.run_summary(&run).await?;
                console.print(&summary, || &summary.markdown)
            }
            Self::Logs { run, no_wait } => {
                // Following outlasts an outage, so a wrong address is found out first.
                client.run(&run).await?;
                let mut whole = String::new();
                let keep = |text: &str| whole.push_str(if console.json { text } else { "" });
                let status = follower.stream(&run, 0, !no_wait, keep).await?;
                console.note(&describe::outcome(&client.run(&run).await?));
                console.print(&json!({ "id": run, "status": status, "log": whole }), String::new)
            }
            Self::Confirm { act: Act { run, comment }, code, wait } => {
                if code.is_none() && !wait.no_wait && super::input::is_attended() {
                    let found = client.run(&run).await?;
                    if found.run.needs_destroy_code {
                        follower.present_plan(&found).await?;
                        return follower.to_its_end(found, wait, true).await;
                    }
                }
                follower.to_its_end(client.confirm_run(&run, &Confirmation { code, comment }).await?, wait, false).await
            }
            Self::Override { run, reason } => {
                follower.show(&client.override_policies(&run, &Override { reason }).await?)
            }
            Self::Discard(Act { run, comment }) => {
                follower.show(&client.discard_run(&run, &RunComment { comment }).await?)
            }
            Self::Cancel { act: Act { run, comment }, wait } => {
                let canceled = client.cancel_run(&run, &RunComment { comment }).await?;
                follower.show(&if wait.no_wait { canceled } else { follower.until_it_stops(canceled).await? })
            }
            Self::Resolve { act: Act { run, comment }, use_recovery, keep_current } => {
                let resolution = Resolution { use_recovery: switched(use_recovery, keep_current), comment };
                follower.show(&client.resolve_run(&run, &resolution).await?)
            }
            Self::TakeOver { run, wait } => follower.to_its_end(client.take_over_state(&run).await?, wait, true).await,
            Self::StartEmpty { run, wait } => follower.to_its_end(client.start_empty(&run).await?, wait, true).await,
        }
    }
}
