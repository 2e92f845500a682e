//! `switch-over`. `check` and `run` open the database themselves; the others ask the server.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use lockhouse_api::switch_over::{AccountIdentity, LocalAccount};
use lockhouse_domain::Error;
use lockhouse_infra::{Infra, InfraSettings, switch_over};
use lockhouse_kernel::{Config, relocation::Relocation};
use serde_json::json;

use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    input,
    status::check_table,
    storage::kernel_settings,
    table::{cell, table},
};
use crate::MIGRATIONS;

#[derive(Subcommand)]
pub enum Command {
    /// Show the mode, and the accounts that are still local (admins)
    Status,
    /// Print a plan to fill in, with every local account and repository (admins)
    Draft,
    /// Try the plan and the new configuration, and change nothing; the server may be running
    Check(Switch),
    /// Check, and if all is well switch to managed mode; stop the server first
    Run(Switch),
    /// In managed mode, give a local account to whoever signs in under a name (admins)
    Link {
        /// The local account
        name: String,
        /// What the identity provider calls its person
        identity: String,
    },
}

#[derive(Args)]
pub struct Switch {
    /// What becomes of each account and repository
    plan: PathBuf,
    /// The configuration that the server will have afterwards
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The server's data folder; LOCKHOUSE_MASTER_KEY takes the place of its key file
    #[arg(long, value_name = "DIR", default_value = "lockhouse-data")]
    data_dir: PathBuf,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        match self {
            Self::Status => {
                let found = connect()?.switch_over().await?;
                console.print(&found, || {
                    format!("Lockhouse is in {} mode.\n\n{}", found.mode, account_table(&found.local_accounts))
                })
            }
            Self::Draft => {
                let draft = connect()?.switch_over().await?.draft;
                let draft = draft.ok_or_else(|| Error::conflict("Lockhouse is in managed mode already"))?;
                console.print(&json!({ "draft": draft }), || &draft)
            }
            Self::Check(switch) => switch.run(console, false).await,
            Self::Run(switch) => switch.run(console, true).await,
            Self::Link { name, identity } => {
                let account = connect()?.link_identity(&name, &AccountIdentity { identity }).await?;
                console.print(&account, || account_table(std::slice::from_ref(&account)))
            }
        }
    }
}

fn account_table(accounts: &[LocalAccount]) -> String {
    let rows = accounts.iter().map(|it| [it.name.clone(), it.standing.clone(), cell(it.identity.as_ref())]);
    table(["LOCAL ACCOUNT", "STANDING", "WAITS FOR"], rows, "")
}

impl Switch {
    async fn run(self, console: Console, is_for_real: bool) -> Outcome {
        let (plan, mut config) =
            (input::read_text_up_to(&self.plan, switch_over::LARGEST_PLAN)?, Config::load(&self.config)?);
        // For the copies of the repositories, so that none is left behind.
        let scratch = tempfile::tempdir().map_err(Error::from)?;
        config.execution.work_dir = Some(scratch.path().to_owned());
        let public_url = config.public_url.clone().unwrap_or_default();
        let mut relocation = Relocation::survey(kernel_settings(self.data_dir, config), &MIGRATIONS).await?;
        if is_for_real {
            relocation.claim()?;
        }
        let settings = InfraSettings { backend_url: String::new(), public_url, program: "/proc/self/exe".into() };
        let infra = Infra::new(&relocation.present, settings)?;
        let examined = switch_over::examine(&relocation, &infra, &input::name_of(&self.plan), &plan).await?;
        let switched = match is_for_real && examined.has_passed() {
            true => Some(examined.perform(&relocation).await?),
            false => None,
        };
        relocation.present.close().await;

        let checkup = lockhouse_web::checkup(&examined.checks);
        let verdict = match &switched {
            Some(_) => format!(
                "Lockhouse is in managed mode. Start the server with --config {}, sign in, and run: lockhouse doctor",
                self.config.display()
            ),
            None if checkup.ok => "Nothing was changed. To switch, stop the server and use `run` for `check`.".into(),
            None => "A check failed. Nothing was changed.".into(),
        };
        let printed = json!({ "ok": checkup.ok, "checks": checkup.checks, "switched": switched });
        console.print(&printed, || format!("{}\n{verdict}", check_table(&checkup)))?;
        Ok(if checkup.ok { Exit::Done } else { Exit::Failed })
    }
}
