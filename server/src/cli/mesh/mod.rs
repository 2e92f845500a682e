//! `mesh`. Its first five commands need no server.

mod lint;
mod reading;
mod roles;
mod upgrades;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use lockhouse_api::{Client, Result};
use lockhouse_domain::{Error, Period, text::counted};
use lockhouse_mesh::Rulebook;
use lockhouse_mesh_rules::{Source, Unreadable, values};
use lockhouse_policy::Evaluator;

use super::console::{Console, Outcome, wrong_usage};

#[derive(Subcommand)]
pub enum Command {
    /// Check VirtualServices and DestinationRules in files, folders or stdin
    Lint(lint::Lint),
    /// Refuse changes that break the rules, as a validating admission webhook
    Webhook(roles::Webhook),
    /// Send light, continuous traffic, and serve its results on /metrics
    Probe(roles::Probe),
    /// Answer the probes, in HTTP and gRPC on one port
    Echo(roles::Echo),
    /// Convert the values of Istio's Helm chart to an IstioOperator file
    Migrate {
        /// The values, or - for stdin
        #[arg(value_name = "FILE")]
        file: PathBuf,
    },
    #[command(flatten)]
    Reading(reading::Command),
    /// Plan, confirm and roll back upgrades of Istio
    #[command(subcommand)]
    Upgrade(upgrades::Command),
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        match self {
            Self::Lint(command) => command.run(console).await,
            Self::Webhook(command) => command.run(console).await,
            Self::Probe(command) => command.run(console).await,
            Self::Echo(command) => command.run(console).await,
            Self::Migrate { file } => migrate(&file, console),
            Self::Reading(command) => command.run(console).await,
            Self::Upgrade(command) => command.run(console).await,
        }
    }
}

#[derive(Args)]
pub struct WhichMesh {
    /// Needed only if the server has several
    #[arg(long, value_name = "NAME")]
    mesh: Option<String>,
}

impl WhichMesh {
    async fn name(self, client: &Client) -> Result<String> {
        if let Some(name) = self.mesh {
            return Ok(name);
        }
        let mut names: Vec<_> = client.meshes().await?.into_iter().map(|it| it.name).collect();
        match names.len() {
            0 => Err(Error::conflict("the server has no mesh")
                .hint("an admin can add [[meshes]] to its configuration")
                .into()),
            1 => Ok(names.remove(0)),
            _ => Err(wrong_usage(format!("give --mesh one of: {}", names.join(", ")))),
        }
    }
}

fn rulebook(policy: Option<&Path>, time_limit: Period) -> Result<Rulebook> {
    let program =
        std::env::current_exe().map_err(|cause| Error::unavailable(format!("cannot find this program: {cause}")))?;
    Ok(Rulebook::load(policy, Evaluator::new(program, time_limit))?)
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn stdin() -> Result<Source, Unreadable> {
    Source::read("stdin".to_owned(), std::io::stdin().lock(), 0)
}

fn migrate(file: &Path, console: Console) -> Outcome {
    let source = if is_stdin(file) { stdin() } else { Source::open(file) };
    let converted = source.and_then(|it| values::convert(&it)).map_err(|it| Error::invalid("file", it.to_string()))?;
    let outcome = console.print(&converted, || converted.yaml());
    match converted.left.len() {
        0 => console.note("Every key was carried over."),
        count => console.note(&format!("{} could not be carried over:", counted(count, "key"))),
    }
    converted.left.iter().for_each(|it| console.note(&format!("  {}: {}", it.key, it.reason)));
    outcome
}
