//! Runs, their plans and their logs.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Client, Moment, Result,
    changes::{Differences, ResourceChange},
    contracts::ContractNote,
    policies::{PolicyOutcome, Verdict},
    pools::Wait,
    proposals::ImportObject,
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: String,
    pub workspace: String,
    /// `queued`, `planning`, `planned`, `needs_confirmation`, `applying`, `applied`, `no_changes`, `failed`,
    /// `canceled`, `discarded` or `interrupted`.
    pub status: String,
    /// All zero until the plan has finished. A replacement counts as one to add and one to destroy.
    pub changes: Changes,
    /// While confirming needs it, and only for those who may confirm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destroy_code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    pub needs_destroy_code: bool,
    /// The apply was interrupted, and nobody has resolved that yet.
    pub holds_workspace: bool,
    /// Rises with each run; a list's next page starts before one.
    pub seq: i64,
    pub service: String,
    pub plan_only: bool,
    /// `normal`, `destroy` or `refresh_only`.
    pub mode: String,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    pub message: String,
    pub author: String,
    /// `manual`, `push`, `pull_request`, `apply_before_merge`, `clean_up`, `undo_drift`, `merge`, `contract`,
    /// `fabric`, `drift_check`, `proposal` or `list_types`.
    pub cause: String,
    pub pull_request: Option<String>,
    /// Null until the plan has been checked, and where no policy set reaches.
    pub policy: Option<PolicyOutcome>,
    pub commit: Option<Commit>,
    pub engine: Option<String>,
    pub engine_version: Option<String>,
    /// SHA-256 of the saved plan with its code.
    pub plan_digest: Option<String>,
    pub created_at: Moment,
    pub plan_started_at: Option<Moment>,
    pub plan_ended_at: Option<Moment>,
    pub confirmation: Option<Decision>,
    pub apply_started_at: Option<Moment>,
    /// Who canceled, discarded or superseded the run.
    pub stop: Option<Decision>,
    pub superseded_by: Option<String>,
    pub ended_at: Option<Moment>,
    pub resolution: Option<Decision>,
    pub log_size: i64,
    /// As it was given when the run was queued.
    pub key: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Changes {
    pub add: u32,
    pub change: u32,
    pub destroy: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub class: String,
    pub message: String,
    pub next_step: String,
    /// From the top of the repository.
    pub file: Option<String>,
    pub line: Option<u64>,
    pub provider: Option<String>,
    pub link: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Commit {
    pub sha: String,
    pub subject: String,
    pub author: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub by: String,
    pub at: Moment,
    pub comment: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: Run,
    /// While the run waits for confirmation: why the caller cannot give it.
    pub confirm_blocked: Option<String>,
    /// While the run is queued: the run that it waits for.
    pub queued_behind: Option<String>,
    /// While the run waits for a worker: why.
    pub waiting: Option<Wait>,
    /// Its plan has been deleted for its age.
    #[serde(default)]
    pub plan_expired: bool,
    pub interruption: Option<Interruption>,
    pub verdicts: Vec<Verdict>,
    #[serde(default)]
    pub contracts: Vec<ContractNote>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Interruption {
    pub resources: Vec<TouchedResource>,
    /// The state version that the run saved too late to become current.
    pub recovery_version: Option<i64>,
    /// The engine is still stopping, and may yet leave a recovery copy.
    pub stopping: bool,
    /// What the engine said that it had created, and the state lacks.
    #[serde(default)]
    pub to_import: Vec<ImportObject>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TouchedResource {
    pub address: String,
    pub action: String,
    /// `started`, `done` or `failed`.
    pub progress: String,
    /// Whether the current state shows it.
    pub recorded: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    #[serde(flatten)]
    pub planned: Differences,
    /// What had changed outside Lockhouse.
    pub drift: Vec<ResourceChange>,
    /// The part of that which an apply would take back.
    #[serde(default)]
    pub undoes: Vec<Undone>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Undone {
    pub address: String,
    /// None for an object that was deleted.
    pub attributes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    pub markdown: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewRun {
    pub plan_only: bool,
    /// `normal`, the default, `destroy` or `refresh_only`.
    pub mode: Option<String>,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    pub message: String,
    /// Apply without waiting, unless the plan needs the destroy code or a second person.
    pub auto_confirm: bool,
    /// A second request with the same key, on the same workspace, returns the first run and starts nothing.
    pub key: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    pub code: Option<String>,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunComment {
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolution {
    /// Required when the run left a recovery copy: whether it becomes the state.
    pub use_recovery: Option<bool>,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// Only items with a lower `seq` or `version`: the next page.
    pub before: Option<i64>,
    /// 100 by default, 1000 at most.
    #[param(format = Int64)]
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// In bytes.
    pub offset: Option<i64>,
    /// Hold the reply for up to this long, 30s at most, until there is more text or the run stops moving.
    pub wait: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LogPiece {
    pub text: String,
    pub next_offset: i64,
    pub status: String,
    /// Nothing follows, unless a person confirms the run.
    pub complete: bool,
}

impl Run {
    /// Whether it will go on without a person.
    pub fn is_moving(&self) -> bool {
        matches!(self.status.as_str(), "queued" | "planning" | "applying")
    }
}

impl Client {
    pub async fn create_run(&self, workspace: &str, new: &NewRun) -> Result<RunDetail> {
        self.post(&["workspaces", workspace, "runs"]).json(new).send().await
    }

    /// One page, newest first.
    pub async fn runs(&self, workspace: &str, page: &Page) -> Result<Vec<Run>> {
        self.get(&["workspaces", workspace, "runs"]).query(page).send().await
    }

    pub async fn run(&self, id: &str) -> Result<RunDetail> {
        self.get(&["runs", id]).send().await
    }

    pub async fn plan(&self, id: &str) -> Result<Plan> {
        self.get(&["runs", id, "plan"]).send().await
    }

    pub async fn run_summary(&self, id: &str) -> Result<Summary> {
        self.get(&["runs", id, "summary"]).send().await
    }

    pub async fn log(&self, id: &str, query: &LogQuery) -> Result<LogPiece> {
        self.get(&["runs", id, "log"]).query(query).send().await
    }

    pub async fn confirm_run(&self, id: &str, confirmation: &Confirmation) -> Result<RunDetail> {
        self.post(&["runs", id, "confirm"]).json(confirmation).send().await
    }

    pub async fn discard_run(&self, id: &str, comment: &RunComment) -> Result<RunDetail> {
        self.post(&["runs", id, "discard"]).json(comment).send().await
    }

    pub async fn cancel_run(&self, id: &str, comment: &RunComment) -> Result<RunDetail> {
        self.post(&["runs", id, "cancel"]).json(comment).send().await
    }

    pub async fn resolve_run(&self, id: &str, resolution: &Resolution) -> Result<RunDetail> {
        self.post(&["runs", id, "resolve"]).json(resolution).send().await
    }

    pub async fn take_over_state(&self, failed_run: &str) -> Result<RunDetail> {
        self.post(&["runs", failed_run, "take-over"]).send().await
    }

    pub async fn start_empty(&self, failed_run: &str) -> Result<RunDetail> {
        self.post(&["runs", failed_run, "start-empty"]).send().await
    }
}
