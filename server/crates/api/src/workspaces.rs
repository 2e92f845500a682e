//! Workspaces and their variables.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Moment, Result, SecretText, sandboxes::Sandbox};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Workspace {
    pub id: String,
    pub name: String,
    pub service: String,
    pub environment: String,
    pub description: String,
    /// Empty if the code comes from uploads.
    pub repo: String,
    /// Null follows the repository's default branch.
    pub branch: Option<String>,
    pub dir: String,
    /// `token` or `ssh_key`. The credential itself is never given back.
    pub credential: Option<String>,
    /// `tofu` or `terraform`. Null only while the server has no engine.
    pub engine: Option<String>,
    pub engine_version: Option<String>,
    /// Whose workers perform its runs.
    #[serde(default)]
    pub pool: String,
    pub require_other_confirmer: bool,
    /// Null takes the server's limit.
    pub timeout: Option<String>,
    /// `nothing`, `plan` or `apply`.
    pub on_push: String,
    pub plan_pull_requests: bool,
    pub apply_before_merge: bool,
    pub counts_only: bool,
    pub also_watch: Vec<String>,
    pub check_drift: bool,
    pub drift_every: String,
    /// `nothing`, `propose` or `undo`.
    pub on_drift: String,
    pub sandbox: Option<Sandbox>,
    /// The fabric that it is a member of.
    pub fabric: Option<String>,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    pub state_only: bool,
    #[serde(default)]
    pub state_readers: Vec<String>,
    pub managed_by: Option<ManagedBy>,
    pub created_by: String,
    pub created_at: Moment,
}

/// The Kubernetes resource that the operator keeps a workspace for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ManagedBy {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWorkspace {
    pub name: String,
    pub service: String,
    #[serde(default)]
    pub settings: WorkspaceSettings,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceSettings {
    pub description: Option<String>,
    /// With none, or an empty one, the code comes from uploads.
    pub repo: Option<String>,
    /// Empty follows the repository's default branch.
    pub branch: Option<String>,
    pub dir: Option<String>,
    pub environment: Option<String>,
    pub engine: Option<String>,
    pub engine_version: Option<String>,
    /// Whose workers perform its runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    pub credential: Option<RepositoryCredential>,
    pub require_other_confirmer: Option<bool>,
    /// The longest plan or apply, such as `30m`. Empty takes the server's limit.
    pub timeout: Option<String>,
    /// What a new commit on the branch starts: `nothing`, a run that waits (`plan`, the default), or `apply`.
    pub on_push: Option<String>,
    pub plan_pull_requests: Option<bool>,
    pub apply_before_merge: Option<bool>,
    /// Reports on pull requests carry only counts and a link.
    pub counts_only: Option<bool>,
    /// Globs, from the top of the repository, of more files that touch the workspace.
    pub also_watch: Option<Vec<String>>,
    /// Whether it is checked for drift on a schedule, and after each grant or operation on its service.
    pub check_drift: Option<bool>,
    /// From `5m` to `90d`.
    pub drift_every: Option<String>,
    /// What follows when a check finds drift: `nothing` (the default), `propose` or `undo`.
    pub on_drift: Option<String>,
    /// Each is `NAME` or `KEY=VALUE`.
    pub tags: Option<Vec<String>>,
    /// It has no runs: people run the engine themselves.
    pub state_only: Option<bool>,
    /// `SERVICE/WORKSPACE` or `SERVICE/*`: whose runs may read its outputs with `terraform_remote_state`.
    pub state_readers: Option<Vec<String>>,
    /// One with an empty `uid` clears it.
    pub managed_by: Option<ManagedBy>,
}

/// Either `token` or `ssh_key`. With neither, the stored credential is removed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RepositoryCredential {
    pub token: Option<SecretText>,
    /// Goes with `token`.
    pub username: Option<String>,
    pub ssh_key: Option<SecretText>,
    /// Goes with `ssh_key`.
    pub known_hosts: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WorkspaceQuery {
    pub service: Option<String>,
    /// Part of the name.
    pub search: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Force {
    pub force: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Variable {
    pub key: String,
    /// `terraform` or `env`.
    pub kind: String,
    /// Null when sensitive.
    pub value: Option<String>,
    pub hcl: bool,
    pub sensitive: bool,
    pub updated_by: String,
    pub updated_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewVariable {
    pub key: String,
    pub value: SecretText,
    /// `terraform`, the default, or `env`.
    pub kind: Option<String>,
    /// The value is an HCL expression rather than literal text.
    #[serde(default)]
    pub hcl: bool,
    /// A variable that is sensitive stays so until it is deleted.
    #[serde(default)]
    pub sensitive: bool,
}

impl Client {
    pub async fn workspaces(&self, query: &WorkspaceQuery) -> Result<Vec<Workspace>> {
        self.get(&["workspaces"]).query(query).send().await
    }

    pub async fn workspace(&self, name: &str) -> Result<Workspace> {
        self.get(&["workspaces", name]).send().await
    }

    pub async fn create_workspace(&self, new: &NewWorkspace) -> Result<Workspace> {
        self.post(&["workspaces"]).json(new).send().await
    }

    pub async fn update_workspace(&self, name: &str, settings: &WorkspaceSettings) -> Result<Workspace> {
        self.patch(&["workspaces", name]).json(settings).send().await
    }

    pub async fn delete_workspace(&self, name: &str, force: bool) -> Result<()> {
        self.delete(&["workspaces", name]).query(&Force { force: Some(force) }).done().await
    }

    pub async fn variables(&self, workspace: &str) -> Result<Vec<Variable>> {
        self.get(&["workspaces", workspace, "variables"]).send().await
    }

    pub async fn set_variable(&self, workspace: &str, new: &NewVariable) -> Result<Variable> {
        self.post(&["workspaces", workspace, "variables"]).json(new).send().await
    }

    pub async fn delete_variable(&self, workspace: &str, kind: &str, key: &str) -> Result<()> {
        self.delete(&["workspaces", workspace, "variables", kind, key]).done().await
    }
}
