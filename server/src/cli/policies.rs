//! `policy`.

use std::path::PathBuf;

use clap::Subcommand;
use lockhouse_api::policies::{NewPolicySet, PolicyDraft, TriedPlan};

use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    git, input,
    table::{cell, table},
    variable_sets::reach,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the policy sets that you may read
    List,
    /// Add a set of Rego policies from Git, or replace the one of this name
    Set {
        /// The policy set's name
        name: String,
        /// Anything that Git clones; only an admin may name a path on the server
        #[arg(long, value_name = "URL")]
        repo: String,
        /// What a denial does to a run
        #[arg(long, value_parser = ["warn", "overridable", "mandatory"])]
        level: String,
        /// By default, the repository's own
        #[arg(long, value_name = "B")]
        branch: Option<String>,
        /// The policies' folder in the repository
        #[arg(long, value_name = "PATH")]
        dir: Option<String>,
        /// Only this service's workspaces; left out, every service's (admins)
        #[arg(long, value_name = "ID")]
        service: Option<String>,
        /// Only workspaces in this environment
        #[arg(long, value_name = "E")]
        environment: Option<String>,
        /// user:NAME or group:NAME, who may override besides admins; repeat for more
        #[arg(long = "overrider", value_name = "WHO")]
        overriders: Vec<String>,
        #[command(flatten)]
        credential: Box<git::Credential>,
    },
    /// Try a draft on the newest plans; exits with 1 if it denies any
    Try {
        /// A .rego file, or - for stdin
        file: PathBuf,
        /// Only this service's plans
        #[arg(long, value_name = "ID")]
        service: Option<String>,
    },
    /// Delete a policy set
    Delete {
        /// The policy set's name
        name: String,
    },
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::List => {
                let sets = client.policy_sets().await?;
                let rows = sets.iter().map(|it| {
                    let reach = reach(it.service.as_deref(), it.environment.as_deref());
                    [
                        it.name.clone(),
                        it.level.clone(),
                        reach,
                        it.repo.clone(),
                        cell(it.branch.as_ref()),
                        it.dir.clone(),
                    ]
                });
                let empty = "There are no policy sets. Add one: lockhouse policy set NAME --repo URL --level warn";
                console
                    .print(&sets, || table(["NAME", "LEVEL", "REACHES", "REPOSITORY", "BRANCH", "FOLDER"], rows, empty))
            }
            Self::Set { name, repo, level, branch, dir, service, environment, overriders, credential } => {
                let (repo, credential) = (git::absolute_if_relative(repo), credential.read()?);
                let new = NewPolicySet { name, level, service, environment, repo, branch, dir, credential, overriders };
                let set = client.save_policy_set(&new).await?;
                let reach = reach(set.service.as_deref(), set.environment.as_deref());
                console
                    .print(&set, || format!("Saved {} ({}). It checks each new plan of {reach}.", set.name, set.level))
            }
            Self::Try { file, service } => {
                let tried = client.try_policy(&PolicyDraft { policy: input::read_text(&file)?, service }).await?;
                let empty = "The policy is sound, but there is no plan to try it on. That needs a plan in a service whose state you may read.";
                console.print(&tried, || {
                    table(["RUN", "WORKSPACE", "RESULT", "MESSAGE"], tried.iter().flat_map(rows), empty)
                })?;
                Ok(if tried.iter().all(|it| it.denials.is_empty() && it.error.is_none()) {
                    Exit::Done
                } else {
                    Exit::Failed
                })
            }
            Self::Delete { name } => {
                client.delete_policy_set(&name).await?;
                console.deleted(&name)
            }
        }
    }
}

fn rows(tried: &TriedPlan) -> Vec<[String; 4]> {
    let row = |result: &str, message: &str| [tried.run.as_str(), &tried.workspace, result, message].map(str::to_owned);
    let said = [("deny", tried.denials.as_slice()), ("warn", &tried.warnings), ("error", tried.error.as_slice())];
    let rows: Vec<_> =
        said.iter().flat_map(|(result, messages)| messages.iter().map(|message| row(result, message))).collect();
    if rows.is_empty() { vec![row("pass", "")] } else { rows }
}
