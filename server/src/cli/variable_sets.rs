//! `varset`.

use clap::Subcommand;
use lockhouse_api::variable_sets::NewVariableSet;
use serde_json::json;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{facts, table},
    variables::{self, Assignment},
};

#[derive(Subcommand)]
pub enum Command {
    /// Create a set of variables that several workspaces get
    Create {
        /// The variable set's name
        name: String,
        /// Only this service's workspaces; left out, every service's (admins)
        #[arg(long, value_name = "ID")]
        service: Option<String>,
        /// Only workspaces in this environment; left out, every environment but no sandbox
        #[arg(long, value_name = "E")]
        environment: Option<String>,
        /// What the set is for
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
    },
    /// List the sets that you may read
    List,
    /// Show a set and its variables
    Show {
        /// The variable set's name
        name: String,
    },
    /// Add or replace a variable of a set
    Set {
        /// The variable set's name
        name: String,
        #[command(flatten)]
        assignment: Assignment,
    },
    /// Delete a variable of a set
    Unset {
        /// The variable set's name
        name: String,
        /// The variable's name
        key: String,
        /// An environment variable, not a Terraform one
        #[arg(long)]
        env: bool,
    },
    /// Delete a set with its variables
    Delete {
        /// The variable set's name
        name: String,
    },
}

/// The workspaces that a set applies to, in words.
pub fn reach(service: Option<&str>, environment: Option<&str>) -> String {
    format!("{} in {}", service.unwrap_or("every service"), environment.unwrap_or("every environment"))
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Create { name, service, environment, description } => {
                let made =
                    client.create_variable_set(&NewVariableSet { name, description, service, environment }).await?;
                let (name, reach) = (&made.name, reach(made.service.as_deref(), made.environment.as_deref()));
                console.print(&made, || {
                    format!("Created {name}, for {reach}.\nNext: lockhouse varset set {name} KEY VALUE")
                })
            }
            Self::List => {
                let sets = client.variable_sets().await?;
                let rows = sets.iter().map(|it| {
                    [it.name.clone(), reach(it.service.as_deref(), it.environment.as_deref()), it.description.clone()]
                });
                let empty = "There are no variable sets. Make one: lockhouse varset create NAME --service ID";
                console.print(&sets, || table(["NAME", "REACHES", "DESCRIPTION"], rows, empty))
            }
            Self::Show { name } => {
                let found = client.variable_set(&name).await?;
                let reach = reach(found.set.service.as_deref(), found.set.environment.as_deref());
                let head = facts([
                    ("Set", found.set.name.clone()),
                    ("Description", found.set.description.clone()),
                    ("Reaches", reach),
                ]);
                let listed =
                    table(["KEY", "KIND", "VALUE"], found.variables.iter().map(variables::row), "It has no variables.");
                console.print(&found, || format!("{head}\n{listed}"))
            }
            Self::Set { name, assignment } => {
                let new = assignment.read(console, &format!("lockhouse varset set {name}")).await?;
                variables::print_set(console, &client.set_shared_variable(&name, &new).await?, &name)
            }
            Self::Unset { name, key, env } => {
                client.delete_shared_variable(&name, variables::kind(env), &key).await?;
                console.print(&json!({ "key": key, "deleted": true }), || format!("Deleted {key} from {name}."))
            }
            Self::Delete { name } => {
                client.delete_variable_set(&name).await?;
                console.deleted(&name)
            }
        }
    }
}
