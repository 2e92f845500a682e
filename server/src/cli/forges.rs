//! `forge`.

use clap::Subcommand;
use lockhouse_api::vcs::{AccountLink, ForgeChoice};
use serde_json::json;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{cell, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the forges, and the accounts that are linked
    List,
    /// Let a forge account's comments act with a Lockhouse account's permissions
    Link {
        /// The account's name on the forge
        login: String,
        /// The Lockhouse account
        user: String,
        /// Which forge, if there are several
        #[arg(long, value_name = "URL")]
        forge: Option<String>,
    },
    /// Remove such a link
    Unlink {
        /// The account's name on the forge
        login: String,
        /// Which forge, if there are several
        #[arg(long, value_name = "URL")]
        forge: Option<String>,
    },
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::List => {
                let found = client.forges().await?;
                let forges = found.forges.iter().map(|it| [it.url.clone(), it.kind.clone()]);
                let forges = table(
                    ["FORGE", "KIND"],
                    forges,
                    "There are no forges. Add a [[forges]] table to the server's configuration.",
                );
                let links = found.links.iter().map(|it| [it.login.clone(), it.user.clone(), cell(it.forge.as_ref())]);
                let links = table(
                    ["LOGIN", "ACTS AS", "FORGE"],
                    links,
                    "No account is linked. Link one: lockhouse forge link LOGIN USER",
                );
                console.print(&found, || format!("{forges}\n{links}"))
            }
            Self::Link { login, user, forge } => {
                let link = client.link_account(&AccountLink { forge, login, user }).await?;
                console.print(&link, || format!("Comments by {} now act as {}.", link.login, link.user))
            }
            Self::Unlink { login, forge } => {
                client.unlink_account(&login, &ForgeChoice { forge }).await?;
                console.print(&json!({ "login": login, "deleted": true }), || format!("Unlinked {login}."))
            }
        }
    }
}
