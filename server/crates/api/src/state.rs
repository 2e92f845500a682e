//! A workspace's state, its versions, its outputs and its lock.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Client, Moment, Result,
    changes::{Differences, ShownValue},
    runs::Page,
    workspaces::Force,
};

/// The largest state that the server takes.
pub const LARGEST_STATE: usize = 512 << 20;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct StateSummary {
    pub current: Option<StateVersion>,
    pub lock: Option<Lock>,
    /// A recovery copy that is newer than the current state.
    pub recovery_version: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct StateVersion {
    /// Counts from 1 in each workspace.
    pub version: i64,
    /// `run`, `push`, `rollback`, `take_over`, `upgrade`, or `recovery` for a copy that never became current.
    pub origin: String,
    pub lineage: String,
    pub serial: i64,
    pub engine_version: String,
    pub resources: i64,
    pub size: i64,
    pub sha256: String,
    pub run: Option<String>,
    pub restored_from: Option<i64>,
    pub created_by: String,
    pub created_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Lock {
    /// Null if a person holds it, from their own engine.
    pub run: Option<String>,
    pub who: String,
    pub since: Moment,
    /// The run has stopped, and the lock waits for a person.
    pub interrupted: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Unlocked {
    /// Null if nothing held the lock.
    pub was: Option<Lock>,
    /// The version that its recovery copy became.
    pub recovered_as: Option<i64>,
    /// State that the holder saved too late. Roll back to it to make it current.
    pub recovery_version: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct StateResource {
    pub address: String,
    pub provider: String,
    pub tainted: bool,
    /// Empty without the `read-state` permission.
    pub attributes: BTreeMap<String, ShownValue>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Output {
    /// Null for a sensitive output that was not revealed.
    pub value: serde_json::Value,
    pub sensitive: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OutputQuery {
    /// By default, the current one.
    pub version: Option<i64>,
    /// Give sensitive values too, if the caller holds `read-state`. This is audited.
    pub reveal: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct VersionQuery {
    /// By default, the current one.
    pub version: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DiffQuery {
    pub from: i64,
    pub to: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RollBack {
    pub version: i64,
}

impl Client {
    pub async fn outputs(&self, workspace: &str, query: &OutputQuery) -> Result<BTreeMap<String, Output>> {
        self.get(&["workspaces", workspace, "outputs"]).query(query).send().await
    }

    pub async fn state(&self, workspace: &str) -> Result<StateSummary> {
        self.get(&["workspaces", workspace, "state"]).send().await
    }

    /// One page, newest first.
    pub async fn state_versions(&self, workspace: &str, page: &Page) -> Result<Vec<StateVersion>> {
        self.get(&["workspaces", workspace, "state", "versions"]).query(page).send().await
    }

    pub async fn state_resources(&self, workspace: &str, version: Option<i64>) -> Result<Vec<StateResource>> {
        self.get(&["workspaces", workspace, "state", "resources"]).query(&VersionQuery { version }).send().await
    }

    pub async fn state_diff(&self, workspace: &str, query: &DiffQuery) -> Result<Differences> {
        self.get(&["workspaces", workspace, "state", "diff"]).query(query).send().await
    }

    pub async fn pull_state(&self, workspace: &str, version: Option<i64>) -> Result<Vec<u8>> {
        let call = self.get(&["workspaces", workspace, "state", "file"]).query(&VersionQuery { version });
        call.download().await?.whole().await
    }

    pub async fn push_state(&self, workspace: &str, state: Vec<u8>, force: bool) -> Result<StateVersion> {
        let call = self.put(&["workspaces", workspace, "state", "file"]).query(&Force { force: Some(force) });
        call.document(state).send().await
    }

    pub async fn roll_back_state(&self, workspace: &str, version: i64) -> Result<StateVersion> {
        self.post(&["workspaces", workspace, "state", "rollback"]).json(&RollBack { version }).send().await
    }

    pub async fn unlock_state(&self, workspace: &str) -> Result<Unlocked> {
        self.post(&["workspaces", workspace, "state", "unlock"]).send().await
    }
}
