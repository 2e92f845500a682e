//! `var`.

use std::path::PathBuf;

use clap::Subcommand;
use lockhouse_api::{
    SecretText,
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
        workspace: String,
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
    },
    /// List a workspace's variables
    List { workspace: String },
    /// Delete a variable
    Delete {
        workspace: String,
        key: String,
        /// An environment variable, not a Terraform one
        #[arg(long)]
        env: bool,
    },
}

fn kind(is_env: bool) -> &'static str {
    if is_env { "env" } else { "terraform" }
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Set { workspace, key, value, value_file, env, sensitive, hcl } => {
                if key.contains('=') {
                    return Err(wrong_usage("the key and the value are two arguments")
                        .hint(format!("lockhouse var set {workspace} KEY VALUE")));
                }
                let value = match value_file {
                    Some(file) => Some(input::read_value(&file)?),
                    None if value.is_none() && input::is_attended() => {
                        Some(input::ask_secret(console, "Value: ").await?)
                    }
                    None => value,
                };
                let missing =
                    || wrong_usage("the value is missing").hint("give it after the key, or use --value-file FILE");
                let value = SecretText::new(value.ok_or_else(missing)?);
                let new = NewVariable { key, value, kind: Some(kind(env).to_owned()), hcl, sensitive };
                let set = client.set_variable(&workspace, &new).await?;
                let secrecy = if set.sensitive { "sensitive " } else { "" };
                console.print(&set, || {
                    format!(
                        "Set the {secrecy}{}variable {} of {workspace}.",
                        if env { "environment " } else { "" },
                        set.key
                    )
                })
            }
            Self::List { workspace } => {
                let found = client.variables(&workspace).await?;
                let empty = format!("There are no variables. Set one: lockhouse var set {workspace} KEY VALUE");
                console.print(&found, || table(["KEY", "KIND", "VALUE"], found.iter().map(row), &empty))
            }
            Self::Delete { workspace, key, env } => {
                client.delete_variable(&workspace, kind(env), &key).await?;
                console.print(&json!({ "key": key, "deleted": true }), || format!("Deleted {key} from {workspace}."))
            }
        }
    }
}

fn row(variable: &Variable) -> [String; 3] {
    let kind = format!("{}{}", variable.kind, if variable.hcl { " (HCL)" } else { "" });
    [
        variable.key.clone(),
        kind,
        variable.value.as_deref().map_or("(sensitive)".to_owned(), |value| shortened(value, 80)),
    ]
}
