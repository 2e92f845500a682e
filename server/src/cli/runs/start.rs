//! The commands that start a run.

use std::path::PathBuf;

use base64::prelude::*;
use clap::Args;
use lockhouse_api::{SecretText, runs::NewRun, sandboxes::Upload};
use lockhouse_execution::pack_folder;

use super::{Wait, follow::Follower};
use crate::cli::{
    connection::connect,
    console::{Console, Outcome},
};

#[derive(Args)]
struct Start {
    /// The workspace's name
    workspace: String,
    /// Only this resource or module, and what it depends on; repeat for more
    #[arg(long = "target", value_name = "ADDRESS")]
    targets: Vec<String>,
    /// Why the run is made [default: the commit's subject]
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
    message: Option<String>,
    /// Run this folder, the top of your working copy. A workspace with a repository only plans it, unless it is a sandbox
    #[arg(long, value_name = "PATH")]
    upload: Option<PathBuf>,
    #[command(flatten)]
    wait: Wait,
}

#[derive(Args)]
struct Variation {
    /// Replace this resource even if it has not changed; repeat for more
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<String>,
    /// Only bring the state up to date with what exists
    #[arg(long, conflicts_with = "replace")]
    refresh_only: bool,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    start: Start,
    #[command(flatten)]
    variation: Variation,
    /// Plan to destroy everything
    #[arg(long, conflicts_with_all = ["replace", "refresh_only"])]
    destroy: bool,
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    start: Start,
    #[command(flatten)]
    variation: Variation,
    /// Apply without asking. A plan that destroys anything still stops for its code
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
pub struct Destroy {
    #[command(flatten)]
    start: Start,
    /// Do not ask. The run still stops for its destroy code, unless the service has turned that off
    #[arg(long, short)]
    yes: bool,
}

impl Plan {
    pub async fn run(self, console: Console) -> Outcome {
        let kind = if self.destroy { destruction() } else { self.variation.into() };
        self.start.run(NewRun { plan_only: true, ..kind }, console).await
    }
}

impl Apply {
    pub async fn run(self, console: Console) -> Outcome {
        self.start.run(NewRun { auto_confirm: self.yes, ..self.variation.into() }, console).await
    }
}

impl Destroy {
    pub async fn run(self, console: Console) -> Outcome {
        self.start.run(NewRun { auto_confirm: self.yes, ..destruction() }, console).await
    }
}

fn destruction() -> NewRun {
    NewRun { mode: Some("destroy".to_owned()), ..NewRun::default() }
}

impl From<Variation> for NewRun {
    fn from(Variation { replace, refresh_only }: Variation) -> Self {
        Self { mode: refresh_only.then(|| "refresh_only".to_owned()), replace, ..Self::default() }
    }
}

impl Start {
    async fn run(self, kind: NewRun, console: Console) -> Outcome {
        let client = connect()?;
        let new = NewRun { targets: self.targets, message: self.message.unwrap_or_default(), ..kind };
        let queued = match self.upload {
            Some(folder) => {
                let archive = SecretText::new(BASE64_STANDARD.encode(pack_folder(&folder)?));
                client.upload(&self.workspace, &Upload { run: new.clone(), archive }).await?
            }
            None => client.create_run(&self.workspace, &new).await?,
        };
        Follower { client: &client, console }.to_its_end(queued, self.wait, !new.auto_confirm).await
    }
}
