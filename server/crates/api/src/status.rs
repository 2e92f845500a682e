//! How the server is doing, for admins.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Client, Moment, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub version: String,
    pub public_url: String,
    /// `SQLite` or `PostgreSQL`.
    pub database: String,
    /// How many runs this server executes at once.
    pub workers: u16,
    pub isolation: Isolation,
    pub engines: Vec<Engine>,
    pub oidc_issuer: Option<String>,
    pub targets: Vec<Target>,
    pub failing_jobs: Vec<FailingJob>,
    pub backups: BackupStanding,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BackupStanding {
    pub scheduled: bool,
    /// Of the newest, whether a command or the schedule made it.
    pub newest_at: Option<Moment>,
    pub newest_file: Option<String>,
    /// Why a later one failed.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Isolation {
    /// Whether runs are kept from the server's files and from each other.
    pub enforced: bool,
    pub description: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Engine {
    /// `tofu` or `terraform`.
    pub engine: String,
    pub version: String,
    pub path: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Target {
    pub name: String,
    pub kind: String,
    /// Why the last look at it failed.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FailingJob {
    pub kind: String,
    pub attempts: i64,
    pub last_error: String,
    pub next_attempt_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Checkup {
    /// No check failed. There may be warnings.
    pub ok: bool,
    pub checks: Vec<CheckupItem>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CheckupItem {
    /// `database`, `keys`, `storage`, `backups`, `jobs`, `engines`, `isolation`, `workers`, `forge`, `oidc` or `target`.
    pub area: String,
    /// `ok`, `warning` or `failed`.
    pub verdict: String,
    pub message: String,
}

impl Client {
    pub async fn doctor(&self) -> Result<Checkup> {
        self.post(&["doctor"]).send().await
    }

    pub async fn status(&self) -> Result<Status> {
        self.get(&["status"]).send().await
    }
}
