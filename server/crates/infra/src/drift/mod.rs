//! Drift: what somebody has changed outside the code. A check is a plan that changes nothing, not even the state.

mod acts;
mod listing;
mod outcome;
mod reading;
mod schedule;
mod store;

pub use acts::{check, undo};
pub(crate) use acts::{may_undo_unasked, only_undoes, refuse_unknown};
pub use listing::{Sort, Tally, page, tally};
use lockhouse_domain::{RunId, ServiceId, Time, WorkspaceId, WorkspaceName, word_enum};
use lockhouse_execution::rewrite::{Finding, FindingKind};
use lockhouse_kernel::{interventions::Intervention, jobs::Handlers};
pub(crate) use outcome::{check_failed, planned, run_ended};
pub(crate) use reading::leads;
pub use reading::{after, count_needing, get, list, needing, open_since, topic};
pub(crate) use schedule::reschedule;
pub(crate) use store::settled;

use crate::runs::Run;

word_enum! {
    /// In the order in which people should see them.
    pub enum Status {
        Drifted = "drifted",
        /// The last check did not get as far as a plan.
        Failed = "failed",
        /// Nothing has drifted, but the code has changes that are not applied.
        NotApplied = "not_applied",
        Unchecked = "unchecked",
        Clean = "clean",
    }
}

/// What the last check of a workspace found.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Drift {
    pub(crate) workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub service: ServiceId,
    pub environment: String,
    /// The next check on the schedule.
    pub due_at: Option<Time>,
    /// The last check, whether or not it failed.
    pub run_id: Option<RunId>,
    pub has_failed: bool,
    /// When the findings were made.
    pub checked_at: Option<Time>,
    /// When a check or an apply last left no drift.
    pub clean_at: Time,
    pub found_at: Option<Time>,
    /// Counts of resources.
    pub drifted: i64,
    pub not_applied: i64,
    sealed_findings: Option<Vec<u8>>,
    /// Digests of the drift that people were last told of, and that the workspace last acted on by itself.
    told: String,
    acted: String,
}

pub struct Detail {
    pub drift: Drift,
    pub findings: Vec<Finding>,
    /// Who could have made the change. They are leads and no proof.
    pub leads: Vec<Intervention>,
    pub failed: Option<Run>,
    /// A check that is queued or under way.
    pub checking: Option<Run>,
}

impl Drift {
    pub fn status(&self) -> Status {
        match self.checked_at {
            _ if self.has_failed => Status::Failed,
            None => Status::Unchecked,
            _ if self.drifted > 0 => Status::Drifted,
            _ if self.not_applied > 0 => Status::NotApplied,
            _ => Status::Clean,
        }
    }
}

fn is_drift(finding: &&Finding) -> bool {
    finding.kind != FindingKind::NotApplied
}

pub(crate) fn register(handlers: &mut Handlers) {
    handlers.on(schedule::check_when_due);
    handlers.subscribe("drift.after_intervention", schedule::check_service);
}
