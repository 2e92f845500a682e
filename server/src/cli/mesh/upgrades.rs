//! `mesh upgrade`.

use std::time::Duration;

use clap::Subcommand;
use lockhouse_api::{
    Client, Result,
    changes::Differences,
    mesh::{MeshConfirmation, MeshUpgrade, MeshUpgradeDetail},
};

use super::{WhichMesh, reading::describe_measure};
use crate::cli::{
    changes,
    connection::connect,
    console::{Console, Exit, Outcome},
    runs::{Follower, Wait},
    table::{cell, facts, table},
};

const POLL: Duration = Duration::from_millis(400);

#[derive(Subcommand)]
pub enum Command {
    /// Plan the newest commit of the installation's branch; a merge does this by itself
    Start {
        #[command(flatten)]
        which: WhichMesh,
        #[command(flatten)]
        wait: Wait,
    },
    /// List the newest upgrades
    List(WhichMesh),
    /// Show an upgrade, with its log, its changes and its probes
    Show {
        /// The upgrade's id
        id: String,
    },
    /// Apply an upgrade, and wait for the probes' verdict
    Confirm {
        /// The upgrade's id
        id: String,
        /// The one-time code of an upgrade that removes objects
        #[arg(long)]
        code: Option<String>,
        #[command(flatten)]
        wait: Wait,
    },
    /// Drop an upgrade that is not being applied yet
    Discard {
        /// The upgrade's id
        id: String,
    },
    /// Plan the way back to what was applied before it
    Rollback {
        /// The upgrade's id
        id: String,
        #[command(flatten)]
        wait: Wait,
    },
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = &connect()?;
        let (detail, wait) = match self {
            Self::Start { which, wait } => (client.start_mesh_upgrade(&which.name(client).await?).await?, wait),
            Self::Confirm { id, code, wait } => {
                (client.confirm_mesh_upgrade(&id, &MeshConfirmation { code }).await?, wait)
            }
            Self::Rollback { id, wait } => (client.roll_back_mesh_upgrade(&id).await?, wait),
            Self::Discard { id } => return show(&client.discard_mesh_upgrade(&id).await?, console),
            Self::Show { id } => {
                let detail = client.mesh_upgrade(&id).await?;
                console.log(&detail.log);
                log_changes(client, &id, console).await?;
                return show(&detail, console);
            }
            Self::List(which) => {
                let all = client.mesh_upgrades(&which.name(client).await?).await?;
                let rows = all.iter().map(|it| {
                    [it.id.clone(), it.title.clone(), it.status.clone(), counts(it), it.created_at.to_string()]
                });
                return console.print(&all, || {
                    table(["ID", "UPGRADE", "STATUS", "OBJECTS", "STARTED"], rows, "No upgrades yet.")
                });
            }
        };
        if wait.no_wait { show(&detail, console) } else { follow(client, detail, console).await }
    }
}

async fn follow(client: &Client, mut detail: MeshUpgradeDetail, console: Console) -> Outcome {
    let (id, follower) = (detail.upgrade.id.clone(), Follower { client, console });
    console.note(&format!("Following {id}: {}/mesh-upgrades/{id}", client.url()));
    while detail.upgrade.is_moving() {
        tokio::time::sleep(POLL).await;
        let next = follower.patiently(async || client.mesh_upgrade(&id).await).await?;
        console.log(next.log.get(detail.log.len()..).unwrap_or_default());
        if let (None, Some(at)) = (&detail.check_at, &next.check_at) {
            console.note(&format!("Applied. The probes will be compared at {at}."));
        }
        detail = next;
    }
    let exit = match detail.upgrade.status.as_str() {
        "applied" | "no_changes" => Exit::Done,
        "needs_confirmation" => log_changes(client, &id, console).await.map(|()| Exit::Waiting)?,
        _ => Exit::Failed,
    };
    show(&detail, console).map(|_| exit)
}

async fn log_changes(client: &Client, id: &str, console: Console) -> Result<()> {
    let resources = client.mesh_upgrade_changes(id).await?;
    console.log(&format!("\n{}", changes::describe(&Differences { resources, outputs: Vec::new() })));
    Ok(())
}

fn counts(upgrade: &MeshUpgrade) -> String {
    cell(
        upgrade
            .changes
            .as_ref()
            .map(|it| format!("{} to remove, {} to change, {} to add", it.remove, it.change, it.add)),
    )
}

fn show(detail: &MeshUpgradeDetail, console: Console) -> Outcome {
    let it = &detail.upgrade;
    let next = match (it.status.as_str(), &detail.rollback_to) {
        ("needs_confirmation", _) => {
            format!(
                "lockhouse mesh upgrade confirm {}{}",
                it.id,
                cell(it.destroy_code.as_ref().map(|code| format!(" --code {code}")))
            )
        }
        ("regressed" | "failed" | "interrupted", Some(version)) => {
            format!("to go back to {version}: lockhouse mesh upgrade rollback {}", it.id)
        }
        _ => String::new(),
    };
    let probes = it.probes.iter().map(|it| {
        [
            it.scenario.clone(),
            it.status.clone(),
            describe_measure(it.before.as_ref()),
            describe_measure(it.after.as_ref()),
        ]
    });
    let about = [
        ("Upgrade", format!("{} ({})", it.title, it.id)),
        ("Status", it.status.clone()),
        ("Reason", cell(it.reason.as_ref())),
        ("Objects", counts(it)),
        ("Next", next),
    ];
    console.print(detail, || facts(about) + "\n" + &table(["SCENARIO", "VERDICT", "BEFORE", "AFTER"], probes, ""))
}
