//! `issuer`.

use clap::Subcommand;
use lockhouse_api::issuer::Rotation;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{cell, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Show the issuer's address and the keys that it publishes
    Show,
    /// Sign with a new key from now on
    Rotate {
        /// Withdraw the older keys at once, which fails the runs that are under way
        #[arg(long)]
        revoke: bool,
    },
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        let found = match self {
            Self::Show => client.issuer().await?,
            Self::Rotate { revoke } => client.rotate_signing_key(&Rotation { revoke }).await?,
        };
        let rows = found.keys.iter().map(|key| [key.id.clone(), key.created_at.to_string(), cell(key.retired_at)]);
        console.print(&found, || format!("Issuer: {}\n\n{}", found.issuer, table(["KEY", "MADE", "RETIRED"], rows, "")))
    }
}
