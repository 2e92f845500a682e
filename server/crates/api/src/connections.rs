//! The targets and channels of the server's configuration, for admins.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Client, Moment, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TargetHealth {
    pub name: String,
    pub kind: String,
    pub allowed_roles: Vec<String>,
    /// When it was last compared with the grants.
    pub checked_at: Option<Moment>,
    /// Why that, or else a grant, is failing.
    pub error: Option<String>,
    pub grants_in_force: i64,
    pub grants_failing: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ChannelHealth {
    pub name: String,
    /// `slack`, `email` or `webhook`.
    pub kind: String,
    /// Empty for all.
    pub events: Vec<String>,
    /// Empty for all.
    pub services: Vec<String>,
    pub waiting: i64,
    /// In the last 30 days.
    pub given_up: i64,
    pub delivered_at: Option<Moment>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ConnectionTest {
    pub ok: bool,
    pub checks: Vec<ConnectionCheck>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ConnectionCheck {
    pub what: String,
    pub problem: Option<String>,
}

impl Client {
    pub async fn targets(&self) -> Result<Vec<TargetHealth>> {
        self.get(&["targets"]).send().await
    }

    pub async fn test_target(&self, name: &str) -> Result<ConnectionTest> {
        self.post(&["targets", name, "test"]).send().await
    }

    pub async fn channels(&self) -> Result<Vec<ChannelHealth>> {
        self.get(&["channels"]).send().await
    }

    pub async fn test_channel(&self, name: &str) -> Result<ConnectionTest> {
        self.post(&["channels", name, "test"]).send().await
    }
}
