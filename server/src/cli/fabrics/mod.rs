//! `fabric`.

mod describe;
mod follow;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use lockhouse_api::{
    Client, Result, SecretText,
    fabrics::{DestroyOrder, DestroyReach, FabricFile, FabricGo},
};
use lockhouse_infra::fabrics::LARGEST_FILE;

use self::follow::follow;
use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    input,
};

#[derive(Args)]
pub struct Named {
    /// The fabric's file, or - for stdin
    file: PathBuf,
    /// Each member becomes the workspace NAME-MEMBER
    #[arg(long)]
    name: String,
}

#[derive(Args, Clone, Copy)]
pub struct Wait {
    /// Print it at once, and do not follow the fabric
    #[arg(long)]
    no_wait: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Go {
    /// Apply without asking, wherever you could confirm. A plan that destroys anything still stops for its code
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    wait: Wait,
}

#[derive(Args)]
pub struct Destroy {
    /// The fabric's name
    name: String,
    /// The one-time code that this command shows when it is given none
    #[arg(long)]
    code: Option<String>,
    #[command(flatten)]
    wait: Wait,
}

#[derive(Subcommand)]
pub enum Command {
    /// Build a fabric from its file. With the name of one that exists, update it and go on
    Build {
        #[command(flatten)]
        named: Named,
        /// Plan every member, even one that is built and has not changed
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        go: Go,
    },
    /// Check a file, and show its order and what it would change
    Check(Named),
    /// List the fabrics that you may read
    List,
    /// Show a fabric's members and what blocks each, or what the file says about one member
    Show {
        /// The fabric's name
        name: String,
        /// Only this member
        member: Option<String>,
    },
    /// Follow a fabric until it comes to rest
    Watch {
        /// The fabric's name
        name: String,
    },
    /// Go on after a stop, and try the failed members again
    Resume {
        /// The fabric's name
        name: String,
        #[command(flatten)]
        go: Go,
    },
    /// Accept the members that are in your services, and let them run
    Approve {
        /// The fabric's name
        name: String,
        /// Only if the fabric's file is still at this revision
        #[arg(long, value_name = "N")]
        revision: Option<i64>,
        #[command(flatten)]
        go: Go,
    },
    /// Start no more members. Applies under way finish
    Stop {
        /// The fabric's name
        name: String,
    },
    /// Destroy the members that the file no longer has, under one destroy code
    Prune(Destroy),
    /// Destroy every member, dependents first, under one destroy code
    Teardown(Destroy),
    /// Delete a destroyed fabric, with its members' workspaces and their history
    Delete {
        /// The fabric's name
        name: String,
    },
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = &connect()?;
        match self {
            Self::Build { named, all, go } => {
                let built = client.build_fabric(&FabricFile { auto_confirm: go.yes, all, ..named.read()? }).await?;
                console.note(&describe::changes(&built.outline));
                follow(client, console, built.fabric, go.wait).await
            }
            Self::Check(named) => {
                let outline = client.check_fabric(&named.read()?).await?;
                console.print(&outline, || describe::outline(&outline))
            }
            Self::List => {
                let found = client.fabrics().await?;
                console.print(&found, || describe::list(&found))
            }
            Self::Show { name, member: Some(member) } => {
                let definition = client.fabric_member(&name, &member).await?;
                console.print(&definition, || describe::definition(&definition))
            }
            Self::Show { name, member: None } => {
                let detail = client.fabric(&name).await?;
                console.print(&detail, || describe::whole(&detail))
            }
            Self::Watch { name } => {
                follow(client, console, client.fabric(&name).await?.fabric, Wait { no_wait: false }).await
            }
            Self::Resume { name, go } => {
                let fabric = client.resume_fabric(&name, &FabricGo { auto_confirm: go.yes, revision: None }).await?;
                follow(client, console, fabric, go.wait).await
            }
            Self::Approve { name, revision, go } => {
                let fabric = client.approve_fabric(&name, &FabricGo { auto_confirm: go.yes, revision }).await?;
                follow(client, console, fabric, go.wait).await
            }
            Self::Stop { name } => {
                let fabric = client.stop_fabric(&name).await?;
                console.print(&fabric, || {
                    format!("{name} starts no more members. To go on: lockhouse fabric resume {name}")
                })
            }
            Self::Prune(destroy) => destroy.run(client, console, true).await,
            Self::Teardown(destroy) => destroy.run(client, console, false).await,
            Self::Delete { name } => {
                client.delete_fabric(&name).await?;
                console.deleted(&name)
            }
        }
    }
}

impl Named {
    fn read(self) -> Result<FabricFile> {
        let toml = SecretText::new(input::read_text_up_to(&self.file, LARGEST_FILE)?);
        let file_name = Some(input::name_of(&self.file));
        Ok(FabricFile { name: self.name, toml, file_name, auto_confirm: false, all: false })
    }
}

impl Destroy {
    async fn run(self, client: &Client, console: Console, only_removed: bool) -> Outcome {
        let (name, mut code) = (&self.name, self.code);
        if code.is_none() {
            let review = client.review_fabric_destroy(name, &DestroyReach { only_removed }).await?;
            console.note(&describe::doomed(&review));
            console.alarm(&describe::loss(&review));
            if input::is_attended() {
                let question = format!("Type {} to destroy them, or nothing to leave them: ", review.destroy_code);
                code = input::ask(console, &question).await.filter(|answer| !answer.is_empty());
            }
            if code.is_none() {
                let command = if only_removed { "prune" } else { "teardown" };
                let next = format!("To go ahead: lockhouse fabric {command} {name} --code {}", review.destroy_code);
                return console.print(&review, || next).map(|_| Exit::Waiting);
            }
        }
        let order = DestroyOrder { code: code.unwrap_or_default(), only_removed };
        follow(client, console, client.destroy_fabric(name, &order).await?, self.wait).await
    }
}
