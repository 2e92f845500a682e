//! `failure`.

use std::path::PathBuf;

use clap::Subcommand;
use lockhouse_api::{failures::RuleDraft, services::ServiceFile};
use lockhouse_domain::text::{counted, shortened};

use super::{
    connection::connect,
    console::{Console, Outcome},
    input,
    table::{cell, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Rank the recent failures that no rule explains
    Unclassified,
    /// List the rules that people have added
    Rules,
    /// Show which past failures a pattern matches, and save nothing
    Try {
        /// A regular expression, found anywhere in the error and in any case
        #[arg(allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
        pattern: String,
        /// Only this provider's errors
        #[arg(long, value_name = "NAME")]
        provider: Option<String>,
    },
    /// Add or replace the [[rules]] of a file
    Apply {
        /// A TOML file, or - for stdin
        file: PathBuf,
    },
    /// Delete a rule
    Delete {
        /// The rule's name
        name: String,
    },
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Unclassified => {
                let groups = client.unclassified_failures().await?;
                let rows = groups.iter().map(|it| {
                    [
                        it.count.to_string(),
                        it.workspaces.to_string(),
                        cell(it.provider.as_ref()),
                        it.latest.id.clone(),
                        it.shape.clone(),
                    ]
                });
                let empty = "Every recent failure that you may read has a class.";
                console.print(&groups, || table(["RUNS", "WORKSPACES", "PROVIDER", "LATEST", "ERROR"], rows, empty))
            }
            Self::Rules => {
                let rules = client.failure_rules().await?;
                let rows = rules.iter().map(|it| {
                    [it.name.clone(), cell(it.provider.as_ref()), it.pattern.clone(), shortened(&it.message, 80)]
                });
                let empty = "There are only the built-in rules. Add more: lockhouse failure apply FILE";
                console.print(&rules, || table(["NAME", "PROVIDER", "PATTERN", "NEXT STEP"], rows, empty))
            }
            Self::Try { pattern, provider } => {
                let found = client.try_failure_rule(&RuleDraft { pattern, provider }).await?;
                let rows = found.newest.iter().map(|run| {
                    [
                        run.id.clone(),
                        run.workspace.clone(),
                        cell(run.failure.as_ref().map(|it| shortened(&it.message, 100))),
                    ]
                });
                let listed = table(["RUN", "WORKSPACE", "ERROR"], rows, "");
                console.print(&found, || {
                    format!("It matches {} of {}.\n{listed}", found.count, counted(found.looked_at, "past failure"))
                })
            }
            Self::Apply { file } => {
                let file = ServiceFile { toml: input::read_text(&file)?, file_name: Some(input::name_of(&file)) };
                let rules = client.apply_failure_rules(&file).await?;
                console.print(&rules, || format!("Saved {}.", counted(rules.len(), "rule")))
            }
            Self::Delete { name } => {
                client.delete_failure_rule(&name).await?;
                console.deleted(&name)
            }
        }
    }
}
