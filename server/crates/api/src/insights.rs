//! Totals of runs, failures, drift and access.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Insights {
    /// Oldest first, ending with today.
    pub days: Vec<InsightDay>,
    /// The commonest first.
    pub failures: Vec<FailureCount>,
    /// Whether there were too many failures to classify, so that `failures` counts only the newest.
    pub failures_cut_short: bool,
    /// The drift that is open now, youngest first.
    pub open_drift: Vec<DriftAge>,
}

/// The runs that were queued and the requests that were made on one day.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct InsightDay {
    /// In UTC, like `2026-01-31`.
    pub date: String,
    pub runs: i64,
    pub failed_runs: i64,
    /// From being queued to the start of the plan. Null if no plan has started.
    pub mean_wait_seconds: Option<f64>,
    pub longest_wait_seconds: Option<f64>,
    pub requests: i64,
    /// The requests that came into force.
    pub granted: i64,
    pub break_glass: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FailureCount {
    pub class: String,
    pub runs: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DriftAge {
    /// It was found at least this many days ago.
    pub from_days: i64,
    /// And fewer than this many. Null for the oldest.
    pub to_days: Option<i64>,
    pub workspaces: i64,
}

impl DriftAge {
    pub fn in_words(&self) -> String {
        match (self.from_days, self.to_days) {
            (0, Some(1)) => "Under a day".to_owned(),
            (from, Some(to)) => format!("{from} to {to} days"),
            (from, None) => format!("{from} days or more"),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct InsightsQuery {
    /// By default, every service that the caller may read.
    pub service: Option<String>,
    /// From 1 to 366, counting today. By default, 30.
    pub days: Option<u32>,
}

impl Client {
    pub async fn insights(&self, query: &InsightsQuery) -> Result<Insights> {
        self.get(&["insights"]).query(query).send().await
    }
}
