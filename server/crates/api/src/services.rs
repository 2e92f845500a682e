//! The service catalogue, and environments.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Client, Moment, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Service {
    pub id: String,
    pub description: String,
    /// Each is `user:NAME` or `group:NAME`.
    pub owners: Vec<String>,
    pub readers: Vec<String>,
    pub runs: ServiceRuns,
    pub access: ServiceAccess,
    pub operations: ServiceOperations,
    /// What the caller may do on this service now.
    pub permissions: Vec<String>,
    /// A service file that applies as this very service.
    pub toml: String,
    pub updated_by: String,
    pub updated_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ServiceRuns {
    pub destroy_code: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ServiceAccess {
    pub reviewers: Vec<String>,
    pub requesters: Vec<String>,
    pub max_period: String,
    pub enable_breakglass: bool,
    pub quorum: u8,
    pub mention: Vec<String>,
    pub settings_workspace: Option<String>,
    pub roles: Vec<ServiceRole>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ServiceOperations {
    pub namespaces: Vec<ServiceNamespace>,
    /// Workflows by name, or `*` for all.
    pub require_review: Vec<String>,
    pub max_replicas: u16,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ServiceNamespace {
    pub target: String,
    pub name: String,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceSettings {
    pub enable_breakglass: Option<bool>,
    pub max_period: Option<String>,
    pub mention: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ServiceRole {
    pub name: String,
    pub target: String,
    pub role: String,
    pub scope: Option<String>,
    pub description: String,
    /// These four are what holds for the role, by its own keys or by the service's.
    pub reviewers: Vec<String>,
    pub quorum: u8,
    pub max_period: String,
    pub enable_breakglass: bool,
    /// Whether being on call approves it.
    pub on_call: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceFile {
    /// The file's text.
    pub toml: String,
    /// What error messages call the file.
    pub file_name: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AppliedService {
    #[serde(flatten)]
    pub service: Service,
    pub created: bool,
    pub changed: bool,
    /// What differs from before, a line for each key.
    pub differences: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DestroyCodeRule {
    pub required: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Environment {
    pub name: String,
    /// `production` or `test`.
    pub class: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEnvironment {
    pub name: String,
    /// `production`, the default, or `test`.
    pub class: Option<String>,
}

impl Client {
    pub async fn services(&self) -> Result<Vec<Service>> {
        self.get(&["services"]).send().await
    }

    pub async fn service(&self, id: &str) -> Result<Service> {
        self.get(&["services", id]).send().await
    }

    pub async fn apply_service(&self, file: &ServiceFile) -> Result<AppliedService> {
        self.post(&["services"]).json(file).send().await
    }

    pub async fn configure_service(&self, id: &str, settings: &ServiceSettings) -> Result<AppliedService> {
        self.patch(&["services", id, "settings"]).json(settings).send().await
    }

    pub async fn set_destroy_code(&self, id: &str, required: bool) -> Result<Service> {
        self.put(&["services", id, "destroy-code"]).json(&DestroyCodeRule { required }).send().await
    }

    pub async fn environments(&self) -> Result<Vec<Environment>> {
        self.get(&["environments"]).send().await
    }

    pub async fn add_environment(&self, new: &NewEnvironment) -> Result<Environment> {
        self.post(&["environments"]).json(new).send().await
    }
}
