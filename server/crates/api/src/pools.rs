//! The queue, and the pools of workers that serve it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Client, Moment, Result, SecretText};

/// Each list holds the first 500 runs that the caller may read.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Queue {
    /// In the order that holds until the next one starts.
    pub waiting: Vec<WaitingRun>,
    pub running: Vec<RunningRun>,
    /// The services that have a limit of their own.
    pub limits: Vec<ServiceLimit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WaitingRun {
    pub id: String,
    /// `queued`, or `applying` for one that is confirmed.
    pub status: String,
    pub workspace: String,
    pub service: String,
    pub pool: String,
    pub created_at: Moment,
    pub waiting: Wait,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Wait {
    /// `starting`, `earlier_run`, `interrupted`, `locked`, `upgrade`, `share_of_checks`, `service_limit`, `no_worker`
    /// or `workers_busy`.
    pub reason: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunningRun {
    pub id: String,
    pub status: String,
    pub workspace: String,
    pub service: String,
    pub pool: String,
    pub worker: Option<String>,
    pub since: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ServiceLimit {
    pub service: String,
    pub most_runs: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunLimit {
    /// From 1 to 65535 plans and applies at once. Null takes the server's `execution.runs_per_service`.
    pub most_runs: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Pool {
    pub name: String,
    /// Whose workspaces may use it. An empty list stands for all.
    pub services: Vec<String>,
    pub environments: Vec<String>,
    pub workers: Vec<Worker>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Worker {
    pub name: String,
    /// `server`, `remote` or `kubernetes`.
    pub kind: String,
    /// `ready`, `draining` or `lost`. A lost one is listed for an hour.
    pub status: String,
    pub slots: i64,
    pub busy: i64,
    pub seen_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPool {
    pub name: String,
    pub services: Option<Vec<String>>,
    pub environments: Option<Vec<String>>,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PoolEdit {
    pub services: Option<Vec<String>>,
    pub environments: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PoolToken {
    pub id: String,
    pub pool: String,
    pub created_by: String,
    pub created_at: Moment,
    pub expires_at: Moment,
    /// Only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<SecretText>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPoolToken {
    /// The default, and the most, is `365d`.
    pub expires_in: Option<String>,
}

impl Client {
    pub async fn queue(&self) -> Result<Queue> {
        self.get(&["queue"]).send().await
    }

    pub async fn limit_runs(&self, service: &str, limit: &RunLimit) -> Result<ServiceLimit> {
        self.put(&["services", service, "run-limit"]).json(limit).send().await
    }

    pub async fn pools(&self) -> Result<Vec<Pool>> {
        self.get(&["pools"]).send().await
    }

    pub async fn add_pool(&self, new: &NewPool) -> Result<Pool> {
        self.post(&["pools"]).json(new).send().await
    }

    pub async fn update_pool(&self, name: &str, edit: &PoolEdit) -> Result<Pool> {
        self.patch(&["pools", name]).json(edit).send().await
    }

    pub async fn delete_pool(&self, name: &str) -> Result<()> {
        self.delete(&["pools", name]).done().await
    }

    pub async fn pool_tokens(&self, pool: &str) -> Result<Vec<PoolToken>> {
        self.get(&["pools", pool, "tokens"]).send().await
    }

    pub async fn create_pool_token(&self, pool: &str, new: &NewPoolToken) -> Result<PoolToken> {
        self.post(&["pools", pool, "tokens"]).json(new).send().await
    }

    pub async fn revoke_pool_token(&self, pool: &str, id: &str) -> Result<()> {
        self.delete(&["pools", pool, "tokens", id]).done().await
    }
}
