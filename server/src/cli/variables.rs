//! `var`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use lockhouse_api::{
    Result, SecretText,
    workspaces::{NewVariable, Variable},
};
use lockhouse_domain::text::shortened;
use serde_json::json;

use super::{
    connection::connect,
    console::{Console, Outcome, wrong_usage},
    input,
    table::table,
};

#[derive(Subcommand)]
pub enum Command {
    /// Add or replace a variable
    Set {
        /// The workspace's name
        workspace: String,
        #[command(flatten)]
        assignment: Assignment,
    },
    /// List a workspace's own variables
    List {
        /// The workspace's name
        workspace: String,
    },
    /// Show every value on offer to a workspace's runs, which one wins, and why
    Explain {
        /// The workspace's name
        workspace: String,
    },
    /// Delete a variable
    Delete {
        /// The workspace's name
        workspace: String,
        /// The variable's name
        key: String,
        /// An environment variable, not a Terraform one
        #[arg(long)]
        env: bool,
    },
}

#[derive(Args)]
pub struct Assignment {
    /// The variable's name
    key: String,
    /// Left out, it is asked for without being shown
    #[arg(allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
    value: Option<String>,
    /// Read the value from a file, or - for stdin, and keep it out of the shell's history
    #[arg(long, value_name = "FILE", conflicts_with = "value")]
    value_file: Option<PathBuf>,
    /// An environment variable, not a Terraform one
    #[arg(long)]
    env: bool,
    /// Never show the value again, and mask it in logs and plans
    #[arg(long)]
    sensitive: bool,
    /// The value is an HCL expression, such as a list or a map
    #[arg(long, conflicts_with = "env")]
    hcl: bool,
}

impl Assignment {
    /// `command` is what comes before the key.
    pub async fn read(self, console: Console, command: &str) -> Result<NewVariable> {
        let Self { key, value, value_file, env, sensitive, hcl } = self;
        if key.contains('=') {
            return Err(wrong_usage("the key and the value are two arguments").hint(format!("{command} KEY VALUE")));
        }
        let value = match value_file {
            Some(file) => Some(input::read_value(&file)?),
            None if value.is_none() && input::is_attended() => Some(input::ask_secret(console, "Value: ").await?),
            None => value,
        };
        let missing = || wrong_usage("the value is missing").hint("give it after the key, or use --value-file FILE");
        Ok(NewVariable {
            key,
            value: SecretText::new(value.ok_or_else(missing)?),
            kind: Some(kind(env).to_owned()),
            hcl,
            sensitive,
        })
    }
}

pub fn kind(is_env: bool) -> &'static str {
    if is_env { "env" } else { "terraform" }
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Set { workspace, assignment } => {
                let new = assignment.read(console, &format!("lockhouse var set {workspace}")).await?;
                print_set(console, &client.set_variable(&workspace, &new).await?, &workspace)
            }
            Self::List { workspace } => {
                let found = client.variables(&workspace).await?;
                console.print(&found, || table(["KEY", "KIND", "VALUE"], found.iter().map(row), &none(&workspace)))
            }
            Self::Explain { workspace } => {
                let offers = client.offered_variables(&workspace).await?;
                let rows = offers.iter().map(|offer| {
                    let [key, kind, value] = row(&offer.variable);
                    let from = offer.set.as_ref().map_or("the workspace".to_owned(), |set| format!("the set {set}"));
                    [
                        key,
                        kind,
                        value,
                        from,
                        offer.loses_because.as_ref().map_or("used".to_owned(), |why| format!("overridden: {why}")),
                    ]
                });
                console.print(&offers, || table(["KEY", "KIND", "VALUE", "FROM", "OUTCOME"], rows, &none(&workspace)))
            }
            Self::Delete { workspace, key, env } => {
                client.delete_variable(&workspace, kind(env), &key).await?;
                console.print(&json!({ "key": key, "deleted": true }), || format!("Deleted {key} from {workspace}."))
            }
        }
    }
}

fn none(workspace: &str) -> String {
    format!("There are no variables. Set one: lockhouse var set {workspace} KEY VALUE")
}

pub fn print_set(console: Console, set: &Variable, holder: &str) -> Outcome {
    let secrecy = if set.sensitive { "sensitive " } else { "" };
    let sort = if set.kind == kind(true) { "environment " } else { "" };
    console.print(set, || format!("Set the {secrecy}{sort}variable {} of {holder}.", set.key))
}

pub fn row(variable: &Variable) -> [String; 3] {
    let kind = format!("{}{}", variable.kind, if variable.hcl { " (HCL)" } else { "" });
    [
        variable.key.clone(),
        kind,
        variable.value.as_deref().map_or("(sensitive)".to_owned(), |value| shortened(value, 80)),
    ]
}
