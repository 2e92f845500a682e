//! `target` and `channel`.

use clap::Subcommand;
use lockhouse_api::connections::ConnectionTest;

use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    table::{cell, table},
};

#[derive(Subcommand)]
pub enum TargetCommand {
    /// List the targets, and how each is doing
    List,
    /// Try a target's credentials, without changing anything on it
    Test {
        /// Its name in the configuration
        name: String,
    },
}

impl TargetCommand {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Test { name } => verdict(&client.test_target(&name).await?, console),
            Self::List => {
                let targets = client.targets().await?;
                let rows = targets.iter().map(|it| {
                    [
                        it.name.clone(),
                        it.kind.clone(),
                        it.grants_in_force.to_string(),
                        it.grants_failing.to_string(),
                        cell(it.checked_at),
                        cell(it.error.as_ref()),
                    ]
                });
                console
                    .print(&targets, || table(["NAME", "KIND", "IN FORCE", "FAILING", "CHECKED", "PROBLEM"], rows, ""))
            }
        }
    }
}

#[derive(Subcommand)]
pub enum ChannelCommand {
    /// List the channels, and how each is doing
    List,
    /// Send a test message
    Test {
        /// Its name in the configuration
        name: String,
    },
}

impl ChannelCommand {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Test { name } => verdict(&client.test_channel(&name).await?, console),
            Self::List => {
                let channels = client.channels().await?;
                let rows = channels.iter().map(|it| {
                    let events = if it.events.is_empty() { "all".to_owned() } else { it.events.join(", ") };
                    [
                        it.name.clone(),
                        it.kind.clone(),
                        events,
                        it.waiting.to_string(),
                        cell(it.delivered_at),
                        cell(it.error.as_ref()),
                    ]
                });
                let empty = "There are no channels. Add a [[channels]] table to the server's configuration.";
                console.print(&channels, || {
                    table(["NAME", "KIND", "EVENTS", "WAITING", "LAST DELIVERY", "PROBLEM"], rows, empty)
                })
            }
        }
    }
}

fn verdict(test: &ConnectionTest, console: Console) -> Outcome {
    let rows = test.checks.iter().map(|it| {
        [if it.problem.is_some() { "FAILED" } else { "ok" }.to_owned(), it.what.clone(), cell(it.problem.as_ref())]
    });
    console.print(test, || table(["RESULT", "CHECK", "PROBLEM"], rows, ""))?;
    Ok(if test.ok { Exit::Done } else { Exit::Failed })
}
