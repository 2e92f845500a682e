//! Contracts: data that one workspace publishes and others read.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Moment, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Contract {
    pub name: String,
    pub environment: String,
    pub fabric: Option<String>,
    /// The workspace that publishes it.
    pub producer: String,
    pub service: String,
    pub version: i64,
    /// What readers should use instead.
    pub deprecated: Option<String>,
    pub sensitive: bool,
    /// The services that may read it; null if all may.
    pub readers: Option<Vec<String>>,
    /// The workspaces whose applied code reads it.
    pub locks: Vec<String>,
    /// The locks that others have left in a mirror, when Lockhouse last looked.
    pub outside_locks: Vec<String>,
    #[serde(rename = "override")]
    pub waiver: Option<ContractOverride>,
    pub updated_at: Moment,
}

/// An admin's leave to break these readers, once.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ContractOverride {
    pub by: String,
    pub reason: String,
    pub holders: Vec<String>,
    pub expires_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ContractDetail {
    #[serde(flatten)]
    pub contract: Contract,
    /// The version that `value` and `schema` are of.
    pub shown_version: i64,
    /// Null if it is sensitive, or an old one that the caller may not see.
    pub value: Option<Value>,
    pub schema: Option<Value>,
    pub holders: Vec<ContractHolder>,
    /// Newest first.
    pub history: Vec<ContractVersion>,
    /// Why `outside_locks` may be out of date.
    pub mirror_problem: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ContractHolder {
    pub workspace: String,
    pub service: String,
    /// The version that it last applied.
    pub version: i64,
    /// Whether the value has changed since.
    pub behind: bool,
    /// The run that brings it up to date.
    pub run: Option<String>,
    pub since: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ContractVersion {
    pub version: i64,
    /// Of `published`, `value`, `schema`, `readers`, `sensitivity` and `deprecation`.
    pub changes: Vec<String>,
    pub run: String,
    pub by: String,
    pub at: Moment,
}

/// One line on what a run reads, or on what its plan does to a contract.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ContractNote {
    pub warning: bool,
    pub text: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ContractFilter {
    pub environment: Option<String>,
    pub fabric: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ContractQuery {
    /// This or `fabric` is needed where several contracts have the name.
    pub environment: Option<String>,
    pub fabric: Option<String>,
    /// By default, the newest.
    pub version: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewContractOverride {
    pub reason: String,
    /// This or `fabric` is needed where several contracts have the name.
    pub environment: Option<String>,
    pub fabric: Option<String>,
}

impl Client {
    pub async fn contracts(&self, filter: &ContractFilter) -> Result<Vec<Contract>> {
        self.get(&["contracts"]).query(filter).send().await
    }

    pub async fn contract(&self, name: &str, query: &ContractQuery) -> Result<ContractDetail> {
        self.get(&["contracts", name]).query(query).send().await
    }

    pub async fn override_contract(&self, name: &str, new: &NewContractOverride) -> Result<ContractDetail> {
        self.post(&["contracts", name, "override"]).json(new).send().await
    }
}
