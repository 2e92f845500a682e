//! `sandbox`.

use clap::Subcommand;
use lockhouse_api::sandboxes::NewSandbox;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{cell, table},
    workspaces::describe,
};

#[derive(Subcommand)]
pub enum Command {
    /// Make your own copy of a workspace, with an empty state, that destroys itself
    Create {
        /// The workspace's name
        workspace: String,
        /// By default, the workspace's own
        #[arg(long, value_name = "B")]
        branch: Option<String>,
        /// An environment of the class test [default: test]
        #[arg(long, value_name = "E")]
        environment: Option<String>,
        /// After this long, it takes only a destroy [default: 3d]
        #[arg(long, value_name = "D")]
        ttl: Option<String>,
        /// After this much more, it destroys itself [default: 1d]
        #[arg(long, value_name = "D")]
        grace: Option<String>,
        /// By default, the workspace's with a random ending
        #[arg(long)]
        name: Option<String>,
    },
    /// List the sandboxes that you may read
    List,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Create { workspace, branch, environment, ttl, grace, name } => {
                let made =
                    client.create_sandbox(&workspace, &NewSandbox { name, branch, environment, ttl, grace }).await?;
                let next = format!(
                    "Next: lockhouse apply {0}\n  or, from the top of your working copy: lockhouse apply {0} --upload .",
                    made.name
                );
                console.print(&made, || format!("{}\n{next}", describe(&made)))
            }
            Self::List => {
                let found = client.sandboxes().await?;
                let rows = found.iter().filter_map(|it| {
                    let sandbox = it.sandbox.clone()?;
                    let times = [sandbox.expires_at, sandbox.destroy_at].map(|at| at.to_string());
                    let [expires, ends] = times;
                    Some([
                        it.name.clone(),
                        sandbox.source,
                        sandbox.owner,
                        sandbox.phase,
                        expires,
                        ends,
                        cell(sandbox.problem),
                    ])
                });
                let empty = "There are no sandboxes. Make one: lockhouse sandbox create WORKSPACE --branch BRANCH";
                console.print(&found, || {
                    table(["NAME", "COPY OF", "OWNER", "PHASE", "EXPIRES", "DESTROYS ITSELF", "PROBLEM"], rows, empty)
                })
            }
        }
    }
}
