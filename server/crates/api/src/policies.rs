//! Policy sets, their verdicts, and drafts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Client, Result,
    runs::{Decision, RunDetail},
    workspaces::RepositoryCredential,
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicySet {
    pub name: String,
    /// `warn`, `overridable` or `mandatory`.
    pub level: String,
    pub service: Option<String>,
    pub environment: Option<String>,
    pub repo: String,
    pub branch: Option<String>,
    pub dir: String,
    pub overriders: Vec<String>,
    /// Only an admin may change it.
    pub by_admin: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPolicySet {
    pub name: String,
    pub level: String,
    pub service: Option<String>,
    pub environment: Option<String>,
    pub repo: String,
    pub branch: Option<String>,
    pub dir: Option<String>,
    pub credential: Option<RepositoryCredential>,
    /// `user:NAME` and `group:NAME`, who may override besides admins.
    #[serde(default)]
    pub overriders: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicyOutcome {
    /// `passed`, `warned`, `held` or `blocked`.
    pub effect: String,
    pub overridden: Option<Decision>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub set: String,
    pub level: String,
    pub effect: String,
    /// Of the policies' repository.
    pub commit: Option<String>,
    pub denials: Vec<String>,
    pub warnings: Vec<String>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyDraft {
    pub policy: String,
    pub service: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TriedPlan {
    pub run: String,
    pub workspace: String,
    pub denials: Vec<String>,
    pub warnings: Vec<String>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Override {
    pub reason: String,
}

impl Client {
    pub async fn policy_sets(&self) -> Result<Vec<PolicySet>> {
        self.get(&["policy-sets"]).send().await
    }

    pub async fn save_policy_set(&self, new: &NewPolicySet) -> Result<PolicySet> {
        self.post(&["policy-sets"]).json(new).send().await
    }

    pub async fn delete_policy_set(&self, name: &str) -> Result<()> {
        self.delete(&["policy-sets", name]).done().await
    }

    pub async fn try_policy(&self, draft: &PolicyDraft) -> Result<Vec<TriedPlan>> {
        self.post(&["policy-trial"]).json(draft).send().await
    }

    pub async fn override_policies(&self, run: &str, body: &Override) -> Result<RunDetail> {
        self.post(&["runs", run, "override"]).json(body).send().await
    }
}
