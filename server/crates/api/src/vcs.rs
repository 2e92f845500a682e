//! Repositories, their pull requests, and accounts on forges.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Client, Moment, Result,
    runs::Run,
    workspaces::{RepositoryCredential, WorkspaceSettings},
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Repository {
    pub id: String,
    pub address: String,
    /// `github`, `gitlab` or `gitea`; null for a plain remote, which is polled.
    pub forge: Option<String>,
    /// `description` or `comment`.
    pub report: String,
    pub workspaces: Vec<String>,
    pub synced_at: Option<Moment>,
    pub error: Option<String>,
    /// Why its webhook could not be registered.
    pub hook_error: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RepositorySettings {
    pub report: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSurvey {
    pub service: String,
    pub repo: String,
    pub branch: Option<String>,
    pub credential: Option<RepositoryCredential>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub name: String,
    /// As creating the workspace takes them, less the credential.
    pub settings: WorkspaceSettings,
    pub notes: Vec<String>,
    /// A workspace that already runs this folder.
    pub existing: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PullRequest {
    pub id: String,
    pub repository: String,
    pub number: i64,
    pub title: String,
    pub url: String,
    pub author: String,
    /// `open`, `merged` or `closed`.
    pub state: String,
    pub commit: String,
    pub is_fork: bool,
    pub workspaces: Vec<TouchedWorkspace>,
    /// Why the report has not reached the forge.
    pub report_error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TouchedWorkspace {
    pub name: String,
    pub run: Option<Run>,
    pub is_locked: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PullAct {
    /// The whole id of the commit that is meant. An apply needs it, and so does a fork's plan.
    pub commit: Option<String>,
    /// By default, all that it touches and that the caller may act on.
    pub workspaces: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Forges {
    pub forges: Vec<Forge>,
    pub links: Vec<AccountLink>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Forge {
    pub kind: String,
    pub url: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccountLink {
    /// With one forge, it can be left out.
    pub forge: Option<String>,
    pub login: String,
    pub user: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ForgeChoice {
    pub forge: Option<String>,
}

impl Client {
    pub async fn repositories(&self) -> Result<Vec<Repository>> {
        self.get(&["repositories"]).send().await
    }

    pub async fn update_repository(&self, id: &str, settings: &RepositorySettings) -> Result<()> {
        self.patch(&["repositories", id]).json(settings).done().await
    }

    pub async fn refresh_repository(&self, id: &str) -> Result<()> {
        self.post(&["repositories", id, "refresh"]).done().await
    }

    pub async fn survey(&self, new: &NewSurvey) -> Result<Vec<Candidate>> {
        self.post(&["surveys"]).json(new).send().await
    }

    pub async fn pull_requests(&self) -> Result<Vec<PullRequest>> {
        self.get(&["pull-requests"]).send().await
    }

    pub async fn pull_request(&self, id: &str) -> Result<PullRequest> {
        self.get(&["pull-requests", id]).send().await
    }

    /// `verb` is `plan`, `apply` or `unlock`.
    pub async fn act_on_pull_request(&self, id: &str, verb: &str, act: &PullAct) -> Result<PullRequest> {
        self.post(&["pull-requests", id, verb]).json(act).send().await
    }

    pub async fn forges(&self) -> Result<Forges> {
        self.get(&["forges"]).send().await
    }

    pub async fn link_account(&self, link: &AccountLink) -> Result<AccountLink> {
        self.post(&["forges", "links"]).json(link).send().await
    }

    pub async fn unlink_account(&self, login: &str, choice: &ForgeChoice) -> Result<()> {
        self.delete(&["forges", "links", login]).query(choice).done().await
    }
}
