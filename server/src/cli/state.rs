//! `state` and `output`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use lockhouse_api::{
    runs::Page,
    state::{DiffQuery, LARGEST_STATE, Lock, OutputQuery, StateResource, StateSummary, StateVersion, Unlocked},
};
use lockhouse_domain::{
    Error,
    text::{counted, quoted},
};
use serde_json::Value;

use super::{
    changes,
    connection::connect,
    console::{Console, Exit, Outcome},
    input,
    paging::Limit,
    table::{cell, facts, table},
};

#[derive(Args)]
#[command(
    after_help = "As with the engines, sensitive values are shown with --json or for one named output. That needs \
                        the read-state permission, and is audited."
)]
pub struct Output {
    /// The workspace's name
    workspace: String,
    /// Print only this output's value
    name: Option<String>,
}

impl Output {
    pub async fn run(self, console: Console) -> Outcome {
        let (client, workspace) = (connect()?, &self.workspace);
        let read = async |reveal| client.outputs(workspace, &OutputQuery { version: None, reveal: Some(reveal) }).await;
        let Some(name) = self.name else {
            let outputs = read(console.json).await?;
            let lines = outputs.iter().map(|(name, output)| match output.sensitive {
                true => format!("{name} = (sensitive)\n"),
                false => format!("{name} = {:#}\n", output.value),
            });
            return console.print(&outputs, || {
                if outputs.is_empty() { format!("{workspace} has no outputs.") } else { lines.collect() }
            });
        };
        let missing = || {
            Error::not_found(format_args!("the output {} of {workspace}", quoted(&name)))
                .hint(format!("see them: lockhouse output {workspace}"))
        };
        let mut output = read(false).await?.remove(&name).ok_or_else(missing)?;
        if output.sensitive {
            output = read(true).await?.remove(&name).ok_or_else(missing)?;
        }
        if output.sensitive && output.value.is_null() {
            let service = client.workspace(workspace).await?.service;
            let refusal = Error::forbidden(format!("{name} is sensitive, so it needs the read-state permission"));
            return Err(refusal
                .hint(format!("see the roles that you can request: lockhouse service show {service}"))
                .into());
        }
        console.print(&output, || match &output.value {
            Value::String(text) => text.clone(),
            value => format!("{value:#}"),
        })
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the current version, and who holds the lock
    Show {
        /// The workspace's name
        workspace: String,
    },
    /// List the resources
    List(Version),
    /// List the versions, newest first
    Versions {
        /// The workspace's name
        workspace: String,
        #[command(flatten)]
        limit: Limit,
    },
    /// Compare two versions
    Diff {
        /// The workspace's name
        workspace: String,
        /// The earlier version's number
        from: i64,
        /// The later version's number
        to: i64,
    },
    /// Print the state file, secrets included
    Pull(Version),
    /// Make a state file current
    Push {
        /// The workspace's name
        workspace: String,
        /// The state file, or - for stdin
        file: PathBuf,
        /// Accept another lineage, or a serial that is not newer
        #[arg(long)]
        force: bool,
    },
    /// Make a copy of an earlier version current; no infrastructure changes
    Rollback {
        /// The workspace's name
        workspace: String,
        /// The number of the version to go back to
        version: i64,
    },
    /// Free the lock of an interrupted apply or of a command that died. From an admin, this cuts off a live one too: prefer `run cancel`
    Unlock {
        /// The workspace's name
        workspace: String,
    },
}

#[derive(Args)]
pub struct Version {
    /// The workspace's name
    workspace: String,
    /// An earlier version
    #[arg(long, value_name = "N")]
    version: Option<i64>,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Show { workspace } => {
                let summary = client.state(&workspace).await?;
                console.print(&summary, || describe(&summary))
            }
            Self::List(Version { workspace, version }) => {
                let resources = client.state_resources(&workspace, version).await?;
                let row = |it: &StateResource| {
                    [format!("{}{}", it.address, if it.tainted { " (tainted)" } else { "" }), it.provider.clone()]
                };
                console.print(&resources, || {
                    table(["ADDRESS", "PROVIDER"], resources.iter().map(row), "The state lists no resources.")
                })
            }
            Self::Versions { workspace, limit } => {
                let page = async |last: Option<&StateVersion>, limit| {
                    client
                        .state_versions(&workspace, &Page { before: last.map(|it| it.version), limit: Some(limit) })
                        .await
                };
                limit.print_newest(console, page, version_table).await
            }
            Self::Diff { workspace, from, to } => {
                let diff = client.state_diff(&workspace, &DiffQuery { from, to }).await?;
                let text = Some(changes::describe(&diff)).filter(|text| !text.is_empty());
                console.print(&diff, || text.unwrap_or_else(|| "Their resources and outputs are the same.".to_owned()))
            }
            Self::Pull(Version { workspace, version }) => {
                console.document(&client.pull_state(&workspace, version).await?).map(|()| Exit::Done)
            }
            Self::Push { workspace, file, force } => {
                let state = input::read_text_up_to(&file, LARGEST_STATE)?;
                let pushed = client.push_state(&workspace, state.into_bytes(), force).await?;
                console.print(&pushed, || now_current(&workspace, &pushed))
            }
            Self::Rollback { workspace, version } => {
                let restored = client.roll_back_state(&workspace, version).await?;
                let next = format!("No infrastructure was changed. See what differs: lockhouse plan {workspace}");
                console.print(&restored, || format!("{}\n{next}", now_current(&workspace, &restored)))
            }
            Self::Unlock { workspace } => {
                let unlocked = client.unlock_state(&workspace).await?;
                console.print(&unlocked, || describe_unlocking(&workspace, &unlocked))
            }
        }
    }
}

fn now_current(workspace: &str, state: &StateVersion) -> String {
    let resources = counted(state.resources as usize, "resource");
    format!("The state of {workspace} is version {}, serial {}, with {resources}.", state.version, state.serial)
}

fn holder(Lock { run, who, since, interrupted }: &Lock) -> String {
    let Some(run) = run else { return format!("{who}, since {since}") };
    format!("{run}{}, confirmed by {who} at {since}", if *interrupted { " (interrupted)" } else { "" })
}

fn describe(StateSummary { current, lock, recovery_version }: &StateSummary) -> String {
    let current = current.as_ref();
    facts([
        ("Version", current.map_or("there is no state yet".to_owned(), |state| state.version.to_string())),
        ("Serial", cell(current.map(|state| state.serial))),
        ("Lineage", cell(current.map(|state| &state.lineage))),
        ("Resources", cell(current.map(|state| state.resources))),
        ("Saved", cell(current.map(|state| format!("by {} at {}", state.created_by, state.created_at)))),
        (
            "Warning",
            cell(
                recovery_version.map(|version| {
                    format!("version {version}, a recovery copy, is newer; use it with `state rollback`")
                }),
            ),
        ),
        ("Lock", lock.as_ref().map_or("free".to_owned(), holder)),
    ])
}

fn describe_unlocking(workspace: &str, unlocked: &Unlocked) -> String {
    let Some(was) = &unlocked.was else { return format!("{workspace} was not locked.") };
    let recovery = unlocked.recovery_version.map(|version| {
        format!("\nThat run left a recovery copy, which is not current. To use it: lockhouse state rollback {workspace} {version}")
    });
    let recovered =
        unlocked.recovered_as.map(|version| format!("\nThe state, version {version}, has what that run did."));
    let cut_off = (was.run.is_some() && !was.interrupted).then(|| {
        format!("\nThat apply is being interrupted. What it did will arrive as a recovery copy: lockhouse state show {workspace}")
    });
    format!("Unlocked {workspace}, which was held by {}.{}", holder(was), cell(recovery.or(recovered).or(cut_off)))
}

fn version_table(versions: &[StateVersion]) -> String {
    let rows = versions.iter().map(|it| {
        let [version, serial, resources] = [it.version, it.serial, it.resources].map(|number| number.to_string());
        [
            version,
            serial,
            resources,
            it.origin.clone(),
            it.created_by.clone(),
            it.created_at.to_string(),
            cell(it.run.as_ref()),
        ]
    });
    table(["VERSION", "SERIAL", "RESOURCES", "ORIGIN", "BY", "AT", "RUN"], rows, "There is no state yet.")
}
