//! Sandboxes, and runs from an uploaded folder.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Client, Moment, Result, SecretText,
    runs::{NewRun, RunDetail},
    workspaces::Workspace,
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Sandbox {
    pub source: String,
    pub owner: String,
    /// `active`, `expired`, `destroying`, `stuck` or `destroyed`.
    pub phase: String,
    pub expires_at: Moment,
    pub destroy_at: Moment,
    /// Why it could not destroy itself.
    pub problem: Option<String>,
    pub retry_at: Option<Moment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSandbox {
    pub name: Option<String>,
    pub branch: Option<String>,
    pub environment: Option<String>,
    pub ttl: Option<String>,
    pub grace: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    #[serde(default)]
    pub run: NewRun,
    /// A `.tar.gz` of the repository's top folder, in base64.
    pub archive: SecretText,
}

impl Client {
    pub async fn sandboxes(&self) -> Result<Vec<Workspace>> {
        self.get(&["sandboxes"]).send().await
    }

    pub async fn create_sandbox(&self, source: &str, new: &NewSandbox) -> Result<Workspace> {
        self.post(&["workspaces", source, "sandboxes"]).json(new).send().await
    }

    pub async fn upload(&self, sandbox: &str, upload: &Upload) -> Result<RunDetail> {
        self.post(&["workspaces", sandbox, "uploads"]).json(upload).send().await
    }
}
