//! `key`. Like `backup`, it opens the database itself, so no key crosses the API.

use std::path::PathBuf;

use clap::Subcommand;
use lockhouse_kernel::{
    Config,
    master_key::{
        self,
        rotation::{self, Rotated},
    },
};
use serde_json::json;

use super::{
    console::{Console, Outcome},
    storage::Installation,
};

const KEEP_THE_OLD: &str = "Earlier backups open only with the old key. Make a new one now: lockhouse backup FILE";

#[derive(Subcommand)]
pub enum Command {
    /// Print a new master key
    Generate {
        /// A configuration file; with [kms] in it, the key is printed wrapped
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Let a new key open the database, beside the old; servers may be running
    Rotate {
        /// Needed unless the key is the file in the data folder
        #[arg(long, value_name = "FILE")]
        new_key_file: Option<PathBuf>,
        #[command(flatten)]
        installation: Installation,
    },
    /// Retire the old key; run it with the new one, once every server has that
    Finish(Installation),
    /// Retire the new key instead; run it with the old one
    Cancel(Installation),
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        match self {
            Self::Generate { config } => {
                let config = config.as_deref().map(Config::load_database).transpose()?.unwrap_or_default();
                let key = master_key::generate(config.kms.as_ref()).await?;
                console.print(&json!({ "key": key.expose() }), || key.expose())
            }
            Self::Rotate { new_key_file, installation } => {
                let rotated =
                    installation.visit(async |ctx| rotation::start(ctx, new_key_file.as_deref()).await).await?;
                console.print(&rotated, || describe(&rotated))
            }
            Self::Finish(installation) => {
                installation.visit(rotation::finish).await?;
                console.print(&json!({ "finished": true }), || {
                    format!("Only the new key opens the database now.\n{KEEP_THE_OLD}")
                })
            }
            Self::Cancel(installation) => {
                installation.visit(rotation::cancel).await?;
                console.print(&json!({ "canceled": true }), || "Only the old key opens the database now. Restart with it each server that had the new one.\nKeep the new key too: backups made since the rotation began may need it.")
            }
        }
    }
}

fn describe(rotated: &Rotated) -> String {
    let new = rotated
        .key_file
        .iter()
        .map(|file| format!("The new key is in {}. Keep a copy somewhere else.\n", file.display()));
    let old = rotated
        .old_key_file
        .iter()
        .map(|file| format!("The old key is in {}. Move it away from the database.\n", file.display()));
    let next = match rotated.finished {
        true => KEEP_THE_OLD,
        false => {
            "Both keys open the database. Restart each server with the new key, then run with it: lockhouse key finish"
        }
    };
    new.chain(old).collect::<String>() + next
}
