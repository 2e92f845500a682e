//! Upgrades of one workspace, the versions in use, and campaigns.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Moment, Result, proposals::Proposal};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Release {
    /// `tofu` or `terraform`.
    pub engine: String,
    pub version: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub from: Release,
    pub to: Release,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUpgrade {
    /// Two numbers, such as `1.11`, stand for the newest such release that is installed.
    pub to: String,
    /// By default, the one that has this version installed.
    pub engine: Option<String>,
}

/// An upgrade that has been merged.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Upgrade {
    pub proposal: String,
    pub from: Release,
    pub to: Release,
    /// `pending`, `done`, `failed` or `rolled_back`.
    pub status: String,
    /// The workspace's engine and the number of its state version before the switch. A rollback returns to them.
    pub engine_before: Option<Release>,
    pub state_before: Option<i64>,
    pub state_after: Option<i64>,
    pub merged_by: String,
    pub merged_at: Moment,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UpgradeRollback {
    /// Even though the state has changed since the upgrade.
    pub force: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Fleet {
    /// Oldest first.
    pub versions: Vec<VersionInUse>,
    pub workspaces: Vec<FleetWorkspace>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct VersionInUse {
    #[serde(flatten)]
    pub release: Release,
    /// Lockhouse can plan and apply with it.
    pub can_run: bool,
    /// Numbers of workspaces, by the class of their environment.
    pub test: usize,
    pub production: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FleetWorkspace {
    pub name: String,
    pub service: String,
    pub environment: String,
    pub engine: Option<Release>,
    /// The version of the engine that wrote its state.
    pub state_written_by: Option<String>,
    /// Its open upgrade.
    pub proposal: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCampaign {
    pub to: String,
    pub engine: Option<String>,
    /// With none, it takes all that the caller manages, that match the filters and that are behind.
    #[serde(default)]
    pub workspaces: Vec<String>,
    pub service: Option<String>,
    pub environment: Option<String>,
    /// A version or its first numbers, such as `0.12`.
    pub from: Option<String>,
    /// How many workspaces are upgraded at a time: 5 unless given.
    pub batch: Option<usize>,
    /// Lockhouse merges each verified proposal.
    #[serde(default)]
    pub merge: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Campaign {
    pub id: String,
    pub to: Release,
    /// `running`, `waiting` (for a person), `done` or `canceled`.
    pub status: String,
    pub merge: bool,
    pub author: String,
    pub created_at: Moment,
    /// Those that the caller may read, by batch.
    pub members: Vec<CampaignMember>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CampaignMember {
    pub workspace: String,
    pub service: String,
    pub environment: String,
    pub batch: i64,
    /// `queued`, `held`, `proving`, `proposed`, `checking`, `upgraded`, `needs_person` or `skipped`.
    pub status: String,
    pub note: String,
    pub proposal: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CampaignChoice {
    pub workspace: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CampaignQuery {
    /// How long to wait for a change while it is running, such as `25s`.
    pub wait: Option<String>,
}

impl std::fmt::Display for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.engine, self.version)
    }
}

impl Client {
    pub async fn upgrade(&self, workspace: &str, new: &NewUpgrade) -> Result<Proposal> {
        self.post(&["workspaces", workspace, "upgrades"]).json(new).send().await
    }

    pub async fn upgrades(&self, workspace: &str) -> Result<Vec<Upgrade>> {
        self.get(&["workspaces", workspace, "upgrades"]).send().await
    }

    pub async fn roll_back_upgrade(&self, workspace: &str, how: &UpgradeRollback) -> Result<Upgrade> {
        self.post(&["workspaces", workspace, "upgrades", "rollback"]).json(how).send().await
    }

    pub async fn fleet(&self) -> Result<Fleet> {
        self.get(&["fleet"]).send().await
    }

    pub async fn campaigns(&self) -> Result<Vec<Campaign>> {
        self.get(&["campaigns"]).send().await
    }

    pub async fn campaign(&self, id: &str, query: &CampaignQuery) -> Result<Campaign> {
        self.get(&["campaigns", id]).query(query).send().await
    }

    pub async fn start_campaign(&self, new: &NewCampaign) -> Result<Campaign> {
        self.post(&["campaigns"]).json(new).send().await
    }

    pub async fn retry_in_campaign(&self, id: &str, choice: &CampaignChoice) -> Result<Campaign> {
        self.post(&["campaigns", id, "retry"]).json(choice).send().await
    }

    pub async fn skip_in_campaign(&self, id: &str, choice: &CampaignChoice) -> Result<Campaign> {
        self.post(&["campaigns", id, "skip"]).json(choice).send().await
    }

    pub async fn cancel_campaign(&self, id: &str) -> Result<Campaign> {
        self.post(&["campaigns", id, "cancel"]).send().await
    }
}
