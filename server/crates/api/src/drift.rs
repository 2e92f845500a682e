//! Changes made outside the code.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Client, Moment, Result,
    runs::{Failure, RunDetail},
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DriftSummary {
    pub workspace: String,
    pub service: String,
    pub environment: String,
    /// `drifted`, `not_applied`, `clean`, `unchecked`, or `failed` if the last check did not get as far as a plan.
    pub status: String,
    /// After a failed check, this and the findings are those of the last one that worked.
    pub drifted: bool,
    pub drifted_resources: i64,
    pub checked_at: Option<Moment>,
    pub found_at: Option<Moment>,
    pub next_check_at: Option<Moment>,
    /// The last check.
    pub run: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    #[serde(flatten)]
    pub summary: DriftSummary,
    /// Changed or deleted outside the code.
    pub resources: Vec<DriftedResource>,
    /// Changed in the code since the last apply.
    pub not_applied: Vec<DriftedResource>,
    /// The ids of the access requests among the leads.
    pub grants: Vec<String>,
    pub leads: Vec<Lead>,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DriftedResource {
    pub address: String,
    pub deleted: bool,
    pub attributes: Vec<String>,
    pub differences: Vec<Difference>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub attribute: String,
    /// Such as `tags.Owner`.
    pub path: String,
    /// In HCL. Null where there is no value, or it is sensitive.
    pub code: Option<String>,
    pub real: Option<String>,
    pub sensitive: bool,
    #[serde(flatten)]
    pub place: Place,
}

/// A line in the repository, or a variable in Lockhouse.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Place {
    pub file: Option<String>,
    pub line: Option<usize>,
    pub variable: Option<String>,
}

/// A grant or an operation since the last clean check. It is no proof of who made a change.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Lead {
    pub id: String,
    /// `grant`, `break_glass` or `operation`.
    pub kind: String,
    pub person: String,
    pub what: String,
    pub reason: String,
    pub began_at: Moment,
    pub ended_at: Option<Moment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    /// With none, all drift is undone.
    pub targets: Vec<String>,
    /// It holds only for a plan that does nothing but undo drift.
    pub auto_confirm: bool,
}

impl Client {
    pub async fn all_drift(&self) -> Result<Vec<DriftSummary>> {
        self.get(&["drift"]).send().await
    }

    pub async fn drift(&self, workspace: &str) -> Result<Drift> {
        self.get(&["workspaces", workspace, "drift"]).send().await
    }

    pub async fn check_drift(&self, workspace: &str) -> Result<RunDetail> {
        self.post(&["workspaces", workspace, "drift", "check"]).send().await
    }

    pub async fn undo_drift(&self, workspace: &str, undo: &Undo) -> Result<RunDetail> {
        self.post(&["workspaces", workspace, "drift", "undo"]).json(undo).send().await
    }
}
