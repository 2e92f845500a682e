//! The audit trail.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Download, Moment, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AuditEvent {
    pub seq: i64,
    pub at: Moment,
    pub actor: String,
    /// `thing.verb`, as in `run.confirmed`.
    pub action: String,
    /// `done` or `refused`.
    pub outcome: String,
    pub service: Option<String>,
    pub subject: String,
    pub details: serde_json::Value,
    pub request_id: String,
    pub hash: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    pub service: Option<String>,
    pub actor: Option<String>,
    /// A whole action (`run.confirmed`) or its family (`run`).
    pub action: Option<String>,
    pub subject: Option<String>,
    /// The events about this workspace, and about its runs and proposals.
    pub workspace: Option<String>,
    /// From this time on: RFC 3339, or a date in UTC.
    pub since: Option<String>,
    /// Before this time.
    pub until: Option<String>,
    /// Only events with a lower `seq`: the next page.
    pub before: Option<i64>,
    /// For a list: 100 by default, 1000 at most.
    #[param(format = Int64)]
    pub limit: Option<u32>,
    /// For an export: `json`, the default, or `csv`.
    pub format: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AuditVerification {
    pub ok: bool,
    /// How many events were found intact.
    pub events: i64,
    /// The hash of the last of them.
    pub head: String,
    pub problem: Option<String>,
}

impl Client {
    /// One page, newest first.
    pub async fn audit_events(&self, query: &AuditQuery) -> Result<Vec<AuditEvent>> {
        self.get(&["audit"]).query(query).send().await
    }

    pub async fn verify_audit(&self) -> Result<AuditVerification> {
        self.get(&["audit", "verify"]).send().await
    }

    pub async fn export_audit(&self, query: &AuditQuery) -> Result<Download<'_>> {
        self.get(&["audit", "export"]).query(query).download().await
    }
}
