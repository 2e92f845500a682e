//! The tables about the daily work with Terraform: `[git]`, `[registry]`, `[policies]`, `[failures]` and `[sandboxes]`.

use lockhouse_domain::{Period, Principal};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Git {
    /// Whether repositories on no forge are asked for new commits.
    pub poll: bool,
    /// How often. A repository with a working webhook is asked a fifth as often.
    pub poll_interval: Period,
}

impl Default for Git {
    fn default() -> Self {
        Self { poll: true, poll_interval: Period::minutes(1) }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Registry {
    /// Public registries whose modules runs look up here.
    pub answer_for: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policies {
    /// For one set on one plan.
    pub time_limit: Period,
}

impl Default for Policies {
    fn default() -> Self {
        Self { time_limit: Period::seconds(10) }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Failures {
    /// `user:NAME` and `group:NAME`, who may write failure rules besides admins.
    pub editors: Vec<Principal>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandboxes {
    /// The longest that one can be used.
    pub max_ttl: Period,
    /// The longest time from then until it destroys itself.
    pub max_grace: Period,
    /// How many one person may have.
    pub max_per_person: u16,
}

impl Default for Sandboxes {
    fn default() -> Self {
        Self { max_ttl: Period::days(14), max_grace: Period::days(7), max_per_person: 5 }
    }
}
