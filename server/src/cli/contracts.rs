//! `contract`.

use clap::{Args, Subcommand};
use lockhouse_api::contracts::{Contract, ContractDetail, ContractFilter, ContractQuery, NewContractOverride};
use serde_json::Value;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{cell, facts, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the contracts that your services publish or may read
    List(Place),
    /// Show a contract's value, schema, readers and history
    Show {
        /// The contract's name
        name: String,
        #[command(flatten)]
        place: Place,
        /// By default, the newest
        #[arg(long, value_name = "N")]
        version: Option<i64>,
    },
    /// As an admin: let the producer break the present readers, once and within a day
    Override {
        /// The contract's name
        name: String,
        #[command(flatten)]
        place: Place,
        /// The readers' owners are told
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
}

#[derive(Args)]
pub struct Place {
    /// Only in this environment
    #[arg(long, value_name = "E")]
    environment: Option<String>,
    /// Only in this fabric
    #[arg(long, value_name = "NAME")]
    fabric: Option<String>,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::List(Place { environment, fabric }) => {
                let found = client.contracts(&ContractFilter { environment, fabric }).await?;
                let rows = found.iter().map(|it| {
                    let (version, locks) = (it.version.to_string(), cell(locks(it)));
                    [it.name.clone(), place(it), it.producer.clone(), version, locks, cell(it.deprecated.as_ref())]
                });
                let empty = "There are no contracts. Add [[publish]] to a root module's lockhouse.toml, and apply it.";
                console.print(&found, || {
                    table(["NAME", "IN", "PRODUCER", "VERSION", "LOCKED BY", "DEPRECATED"], rows, empty)
                })
            }
            Self::Show { name, place: Place { environment, fabric }, version } => {
                let found = client.contract(&name, &ContractQuery { environment, fabric, version }).await?;
                console.print(&found, || describe(&found))
            }
            Self::Override { name, place: Place { environment, fabric }, reason } => {
                let done =
                    client.override_contract(&name, &NewContractOverride { reason, environment, fabric }).await?;
                console.print(&done, || format!("{}\nNext: lockhouse apply {}", summary(&done), done.contract.producer))
            }
        }
    }
}

fn place(it: &Contract) -> String {
    it.fabric.as_ref().map_or_else(|| it.environment.clone(), |fabric| format!("fabric {fabric}"))
}

fn locks(it: &Contract) -> Option<String> {
    let outside = it.outside_locks.iter().map(|name| format!("{name} (outside)"));
    Some(it.locks.iter().cloned().chain(outside).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
}

fn summary(ContractDetail { contract: it, mirror_problem, .. }: &ContractDetail) -> String {
    let waiver = it.waiver.as_ref().map(|it| format!("by {} until {}: {}", it.by, it.expires_at, it.reason));
    let lines = [
        ("Contract", Some(format!("{} in {}, version {}", it.name, place(it), it.version))),
        ("Producer", Some(format!("{} ({})", it.producer, it.service))),
        ("May be read by", Some(it.readers.as_ref().map_or("every service".to_owned(), |readers| readers.join(", ")))),
        ("Locked by", Some(locks(it).unwrap_or_else(|| "nobody".to_owned()))),
        ("Deprecated", it.deprecated.clone()),
        ("Overridden", waiver),
        ("Warning", mirror_problem.clone()),
    ];
    facts(lines.into_iter().filter_map(|(label, text)| Some((label, text?))))
}

fn describe(found: &ContractDetail) -> String {
    let json =
        |value: &Option<Value>, otherwise: &str| value.as_ref().map_or(otherwise.to_owned(), |it| format!("{it:#}"));
    let history =
        found.history.iter().take(10).map(|it| {
            [it.version.to_string(), it.changes.join(", "), it.by.clone(), it.at.to_string(), it.run.clone()]
        });
    format!(
        "{}\n\nValue of version {}:\n{}\n\nSchema:\n{}\n\n{}",
        summary(found),
        found.shown_version,
        json(&found.value, if found.contract.sensitive { "(sensitive)" } else { "(hidden)" }),
        json(&found.schema, "(none)"),
        table(["VERSION", "CHANGED", "BY", "AT", "RUN"], history, "")
    )
}
