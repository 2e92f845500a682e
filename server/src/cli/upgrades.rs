//! `upgrade`, `fleet` and `campaign`.

use clap::{ArgGroup, Args, Subcommand};
use lockhouse_api::{
    Client,
    upgrades::{Campaign, CampaignChoice, CampaignQuery, NewCampaign, NewUpgrade, UpgradeRollback},
};

use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    proposals,
    runs::{Follower, Wait},
    table::{cell, facts, table, yes_or_no},
};

#[derive(Args)]
#[command(group(ArgGroup::new("deed").required(true).args(["to", "rollback", "history"])))]
pub struct Upgrade {
    /// The workspace's name
    workspace: String,
    /// Such as 1.11.5, or 1.11 for the newest of those that are installed
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
    /// By default, the one that has this version installed
    #[arg(long, value_parser = ["tofu", "terraform"], conflicts_with_all = ["rollback", "history"])]
    engine: Option<String>,
    /// Return to the engine and the state from before the last upgrade
    #[arg(long)]
    rollback: bool,
    /// Roll back even though the state has changed since
    #[arg(long, conflicts_with_all = ["to", "history"])]
    force: bool,
    /// Only list the upgrades that were merged
    #[arg(long)]
    history: bool,
    #[command(flatten)]
    wait: Wait,
}

impl Upgrade {
    pub async fn run(self, console: Console) -> Outcome {
        let (client, name) = (connect()?, &self.workspace);
        if let Some(to) = self.to {
            let proposal = client.upgrade(name, &NewUpgrade { to, engine: self.engine }).await?;
            return proposals::follow(Follower { client: &client, console }, proposal, self.wait).await;
        }
        if self.rollback {
            let undone = client.roll_back_upgrade(name, &UpgradeRollback { force: self.force }).await?;
            return console.print(&undone, || {
                let before = undone.engine_before.as_ref().unwrap_or(&undone.from);
                let state = undone.state_before.map(|number| format!(", with the state of version {number}"));
                format!("{name} is back on {before}{}.\nIts code is as it was merged. To undo that too, revert the commit of {}.", cell(state), undone.proposal)
            });
        }
        let all = client.upgrades(name).await?;
        let rows = all.iter().map(|it| {
            let [from, to] = [&it.from, &it.to].map(ToString::to_string);
            [it.merged_at.to_string(), from, to, it.status.clone(), cell(it.state_before), it.proposal.clone()]
        });
        console.print(&all, || {
            table(["MERGED", "FROM", "TO", "STATUS", "OLD STATE", "PROPOSAL"], rows, "It has had no upgrade.")
        })
    }
}

#[derive(Args)]
pub struct Fleet {
    /// List each workspace too
    #[arg(long)]
    workspaces: bool,
}

impl Fleet {
    pub async fn run(self, console: Console) -> Outcome {
        let fleet = connect()?.fleet().await?;
        console.print(&fleet, || {
            let versions = fleet.versions.iter().map(|it| {
                [it.release.to_string(), it.test.to_string(), it.production.to_string(), yes_or_no(it.can_run)]
            });
            let summary =
                table(["ENGINE", "TEST", "PRODUCTION", "CAN RUN"], versions, "No workspace has an engine yet.");
            if !self.workspaces || fleet.workspaces.is_empty() {
                return summary;
            }
            let rows = fleet.workspaces.iter().map(|it| {
                let (engine, state) = (cell(it.engine.as_ref()), cell(it.state_written_by.as_ref()));
                [it.name.clone(), it.service.clone(), it.environment.clone(), engine, state, cell(it.proposal.as_ref())]
            });
            let header = ["WORKSPACE", "SERVICE", "ENVIRONMENT", "ENGINE", "STATE WRITTEN BY", "OPEN UPGRADE"];
            format!("{}\n\n{}", summary.trim_end(), table(header, rows, ""))
        })
    }
}

#[derive(Subcommand)]
pub enum CampaignCommand {
    /// Start one, and follow it until it is done or waits for a person
    Start {
        /// By default, all that you manage and that are behind
        workspaces: Vec<String>,
        /// Such as 1.11.5, or 1.11 for the newest of those that are installed
        #[arg(long, value_name = "VERSION")]
        to: String,
        /// By default, the one that has this version installed
        #[arg(long, value_parser = ["tofu", "terraform"])]
        engine: Option<String>,
        /// Only workspaces of this service
        #[arg(long, value_name = "ID")]
        service: Option<String>,
        /// Only workspaces in this environment
        #[arg(long, value_name = "E")]
        environment: Option<String>,
        /// Only workspaces on this version, such as 0.12 or 1.5.7
        #[arg(long, value_name = "VERSION")]
        from: Option<String>,
        /// How many workspaces at a time [default: 5]
        #[arg(long, value_name = "N")]
        batch: Option<usize>,
        /// Merge each verified proposal, and do not wait for its owners
        #[arg(long)]
        merge: bool,
        #[command(flatten)]
        wait: Wait,
    },
    /// List campaigns, those under way first
    List,
    /// Show how each workspace of a campaign stands
    Show {
        /// The campaign's id
        id: String,
    },
    /// Queue a workspace again, and follow the campaign
    Retry {
        /// The campaign's id
        id: String,
        /// The workspace's name
        workspace: String,
        #[command(flatten)]
        wait: Wait,
    },
    /// Go on without a workspace, and follow the campaign
    Skip {
        /// The campaign's id
        id: String,
        /// The workspace's name
        workspace: String,
        #[command(flatten)]
        wait: Wait,
    },
    /// Stop a campaign; its open proposals stay open
    Cancel {
        /// The campaign's id
        id: String,
    },
}

impl CampaignCommand {
    pub async fn run(self, console: Console) -> Outcome {
        let (client, show) = (connect()?, |it: Campaign| console.print(&it, || describe(&it)));
        let (campaign, wait) = match self {
            Self::Start { workspaces, to, engine, service, environment, from, batch, merge, wait } => {
                let new = NewCampaign { to, engine, workspaces, service, environment, from, batch, merge };
                (client.start_campaign(&new).await?, wait)
            }
            Self::Retry { id, workspace, wait } => {
                (client.retry_in_campaign(&id, &CampaignChoice { workspace }).await?, wait)
            }
            Self::Skip { id, workspace, wait } => {
                (client.skip_in_campaign(&id, &CampaignChoice { workspace }).await?, wait)
            }
            Self::Show { id } => return show(client.campaign(&id, &CampaignQuery::default()).await?),
            Self::Cancel { id } => return show(client.cancel_campaign(&id).await?),
            Self::List => {
                let all = client.campaigns().await?;
                let rows = all.iter().map(|it| {
                    let [upgraded, left] = ["upgraded", "needs_person"].map(|status| count(it, status));
                    let upgraded = format!("{upgraded} of {}", it.members.len());
                    [it.id.clone(), it.to.to_string(), it.status.clone(), upgraded, left.to_string(), it.author.clone()]
                });
                let empty = "There are no campaigns. Start one: lockhouse campaign start --to VERSION";
                return console
                    .print(&all, || table(["ID", "TO", "STATUS", "UPGRADED", "NEED A PERSON", "AUTHOR"], rows, empty));
            }
        };
        if wait.no_wait { show(campaign) } else { follow(&client, console, campaign).await }
    }
}

async fn follow(client: &Client, console: Console, mut campaign: Campaign) -> Outcome {
    console.note(&format!("Following {0}: {1}/campaigns/{0}", campaign.id, client.url()));
    while campaign.status == "running" {
        let newer = client.campaign(&campaign.id, &CampaignQuery { wait: Some("25s".to_owned()) }).await?;
        for it in newer.members.iter().filter(|it| !campaign.members.contains(it)) {
            console.note(format!("Batch {}, {}: {}. {}", it.batch, it.workspace, it.status, it.note).trim_end());
        }
        campaign = newer;
    }
    console.print(&campaign, || format!("\n{}", describe(&campaign)))?;
    Ok(match campaign.status.as_str() {
        "done" => Exit::Done,
        "waiting" => Exit::Waiting,
        _ => Exit::Failed,
    })
}

fn count(campaign: &Campaign, status: &str) -> usize {
    campaign.members.iter().filter(|it| it.status == status).count()
}

fn describe(it: &Campaign) -> String {
    let rows = it.members.iter().map(|it| {
        [
            it.batch.to_string(),
            it.workspace.clone(),
            it.environment.clone(),
            it.status.clone(),
            cell(it.proposal.as_ref()),
            it.note.clone(),
        ]
    });
    let next = match it.status.as_str() {
        "waiting" if count(it, "proposed") > 0 => "lockhouse proposal merge PROPOSAL".to_owned(),
        "waiting" => {
            format!("read the proposal and change the code, then: lockhouse campaign retry|skip {} WORKSPACE", it.id)
        }
        _ => String::new(),
    };
    let summary = facts([
        ("Campaign", format!("{} (to {})", it.id, it.to)),
        ("Status", it.status.clone()),
        ("Upgraded", format!("{} of {}", count(it, "upgraded"), it.members.len())),
        ("Next", next),
    ]);
    let members =
        table(["BATCH", "WORKSPACE", "ENVIRONMENT", "STATUS", "PROPOSAL", "NOTE"], rows, "Its workspaces are gone.");
    format!("{}\n\n{summary}", members.trim_end())
}
