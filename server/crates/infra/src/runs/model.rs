use std::collections::BTreeMap;

use lockhouse_domain::{
    BlobId, EngineKind, PullId, Result, RunId, ServiceId, Time, UploadId, UserId, WorkspaceId, WorkspaceName, word_enum,
};
use lockhouse_execution::{Commit, Counts, Failure, Pin, PlanMode};
use lockhouse_kernel::{Audit, Ctx, Json};
use serde::{Deserialize, Serialize};

use super::{Status, status::Event};
use crate::policies;

pub struct NewRun {
    pub plan_only: bool,
    pub options: Options,
}

/// What a client can send with a run besides its options.
#[derive(Default)]
pub struct Extras {
    /// A second request with the same key gets the first run.
    pub key: Option<String>,
    /// Terraform variables for this run, each as HCL.
    pub variables: BTreeMap<String, String>,
}

word_enum! {
    /// What started a run.
    pub enum Cause {
        Manual = "manual",
        /// A new commit on the workspace's branch.
        Push = "push",
        PullRequest = "pull_request",
        ApplyBeforeMerge = "apply_before_merge",
        /// The end of a sandbox, or of an ephemeral fabric.
        CleanUp = "clean_up",
        UndoDrift = "undo_drift",
        /// The merge of a proposal.
        Merge = "merge",
        /// A change to a contract that the workspace reads.
        Contract = "contract",
        /// The build or the teardown of the workspace's fabric.
        Fabric = "fabric",
        DriftCheck = "drift_check",
        /// Writing a proposal, and proving it.
        Proposal = "proposal",
        ListTypes = "list_types",
    }
}

impl Cause {
    /// Such a run works for another page, and stays out of the lists of runs.
    pub fn is_errand(self) -> bool {
        matches!(self, Self::DriftCheck | Self::Proposal | Self::ListTypes)
    }
}

/// A run to be queued, whose permission has been checked.
pub(crate) struct Order {
    pub new: NewRun,
    pub cause: Cause,
    pub author_id: Option<UserId>,
    pub author: String,
    pub pull: Option<PullId>,
    pub code: Option<BlobId>,
    pub extras: Extras,
}

impl Order {
    pub fn by(ctx: &Ctx, new: NewRun, cause: Cause) -> Self {
        Self {
            new,
            cause,
            author_id: ctx.person().map(|user| user.id.clone()),
            author: ctx.actor_name().to_owned(),
            pull: None,
            code: None,
            extras: Extras::default(),
        }
    }

    /// The lowest starts first. A fabric can fill the queue for hours, so it gives way to what people wait for.
    pub(super) fn priority(&self) -> i64 {
        match self.cause {
            Cause::PullRequest => 1,
            Cause::Fabric => 2,
            Cause::DriftCheck if self.author_id.is_none() => 3,
            _ => 0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub mode: PlanMode,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    pub message: String,
    /// The author confirms in advance. That never stands in for a destroy code or a second person.
    pub auto_confirm: bool,
    /// Copy the state from the backend that the code names before planning.
    pub take_over: bool,
    /// In place of the branch: a pull request's commit, or the one that a fabric's member last applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin: Option<Pin>,
    /// The push that started it. The run still takes the branch's newest commit, so it never undoes a later one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pushed: Option<String>,
    /// The advance confirmation holds only if the plan is the same as this run's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewed: Option<RunId>,
    /// In place of the workspace's own code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload: Option<UploadId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_refresh: bool,
    /// Made by `plan -out`. It may never be applied, so it takes only the right to plan, and supersedes no other run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub saved: bool,
    /// Its author reads the log in a stock CLI, which shows nothing else of a run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stock_cli: bool,
    /// It came through its code's own `cloud` or `remote` block, which so means this server under whichever name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub through_backend: bool,
}

impl Default for Options {
    fn default() -> Self {
        let (targets, replace, message, pin, pushed, reviewed) = Default::default();
        Self {
            mode: PlanMode::Normal,
            targets,
            replace,
            message,
            auto_confirm: false,
            take_over: false,
            pin,
            pushed,
            reviewed,
            upload: None,
            skip_refresh: false,
            saved: false,
            stock_cli: false,
            through_backend: false,
        }
    }
}

/// What a plan was made from. If any of it moves, the plan is stale.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub engine: Option<(EngineKind, String)>,
    pub state_version: Option<i64>,
    pub(crate) settings_version: i64,
    pub(crate) variables_version: i64,
    pub(crate) policies_version: i64,
}

/// Who did something to a run, when, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub by: String,
    pub at: Time,
    pub comment: String,
}

impl Decision {
    pub(crate) fn now(ctx: &Ctx, comment: String) -> Json<Self> {
        Json(Self { by: ctx.actor_name().to_owned(), at: ctx.now(), comment })
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Run {
    /// Rises with each run of any workspace; pages of a list start before one.
    pub seq: i64,
    pub id: RunId,
    pub workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub service: ServiceId,
    pub status: Status,
    pub options: Json<Options>,
    pub plan_only: bool,
    /// As the workspace had it at creation, so that turning it off does not free a waiting run.
    pub require_other_confirmer: bool,
    pub cause: Cause,
    pub pull_id: Option<PullId>,
    /// `None` when no account stands behind the run.
    pub author_id: Option<UserId>,
    pub author: String,
    pub created_at: Time,
    pub basis: Option<Json<Basis>>,
    #[sqlx(rename = "git_commit")]
    pub commit: Option<Json<Commit>>,
    pub plan_started_at: Option<Time>,
    pub plan_ended_at: Option<Time>,
    pub counts: Option<Json<Counts>>,
    pub(crate) summary_blob: Option<BlobId>,
    pub(crate) bundle_blob: Option<BlobId>,
    /// Kept for a workspace's newest plans, to try policies on.
    pub(crate) json_blob: Option<BlobId>,
    /// The code, if it is an upload; and in a sandbox, whose destroy needs it after the branch is gone.
    pub(crate) code_blob: Option<BlobId>,
    pub(crate) verdicts_blob: Option<BlobId>,
    pub policy: Option<Json<policies::Outcome>>,
    /// SHA-256 of the saved plan with the code that it was made from.
    pub plan_digest: Option<String>,
    pub(crate) code: Option<String>,
    pub confirmation: Option<Json<Decision>>,
    pub apply_started_at: Option<Time>,
    /// Who canceled, discarded or superseded the run. While it is still moving, it is being stopped.
    pub stop: Option<Json<Decision>>,
    pub superseded_by: Option<RunId>,
    pub ended_at: Option<Time>,
    pub(crate) sealed_failure: Option<Vec<u8>>,
    /// Who freed the workspace after an interruption.
    pub resolution: Option<Json<Decision>>,
    /// Rises each time a worker takes the run. A worker's writes count only while it has the newest.
    pub(crate) claim: i64,
    pub(crate) holder: Option<String>,
    /// The server that has yet to collect what the engine of an interrupted apply left.
    pub(crate) collector: Option<String>,
    pub(crate) token_digest: Option<String>,
    pub log_size: i64,
    /// Where the apply's part of the log starts.
    pub apply_log_start: Option<i64>,
    pub key: Option<String>,
    pub(crate) sealed_variables: Option<Vec<u8>>,
    /// Outputs and contracts count, as they do not in `counts`. `None` until the plan has ended.
    pub has_changes: Option<bool>,
    /// What the plan changes was deleted, as `retention.plans` says. Its counts stay.
    pub plan_expired: bool,
    /// The status has changed since the run was last stored.
    #[sqlx(skip)]
    pub(super) has_advanced: bool,

    #[sqlx(skip)]
    pub failure: Option<Failure>,
    /// Confirming needs the one-time code.
    #[sqlx(skip)]
    pub needs_destroy_code: bool,
    /// That code, for those who may confirm.
    #[sqlx(skip)]
    pub destroy_code: Option<String>,
}

impl Run {
    pub fn holds_workspace(&self) -> bool {
        self.status == Status::Interrupted && self.resolution.is_none()
    }

    /// It plans all of the workspace's code, in the ordinary way.
    pub(crate) fn is_whole(&self) -> bool {
        let options = &self.options;
        let is_trial = options.pin.is_some() || self.plan_only && options.upload.is_some();
        options.mode == PlanMode::Normal && options.targets.is_empty() && !is_trial
    }

    /// It is only a plan so far, and nobody waits for it to become more.
    pub(crate) fn only_plans(&self) -> bool {
        self.plan_only || self.options.saved && self.confirmation.is_none()
    }

    /// The infrastructure was made to match its code, or was found to.
    pub(super) fn leaves_code_in_force(&self) -> bool {
        match self.status {
            Status::NoChanges => self.is_whole() && self.code_blob.is_some(),
            _ => self.apply_started_at.is_some() && self.options.mode != PlanMode::RefreshOnly,
        }
    }

    pub(super) fn advance(&mut self, event: Event, now: Time) -> Result<()> {
        (self.status, self.has_advanced) = (self.status.on(event)?, true);
        if self.status != Status::NeedsConfirmation {
            self.code = None;
        }
        if self.status.is_final() {
            self.ended_at = Some(now);
        }
        Ok(())
    }

    pub(crate) fn entry(&self, action: &'static str) -> Audit {
        Audit::new(action, &self.id).service(&self.service).with("workspace", &self.workspace)
    }

    /// The command that starts a run of this kind.
    pub(super) fn command(&self) -> String {
        format!(
            "lockhouse {} {}",
            if self.options.mode == PlanMode::Destroy { "destroy" } else { "apply" },
            self.workspace
        )
    }

    /// The person on whose behalf the run now acts.
    pub(crate) fn responsible(&self) -> &str {
        self.confirmation.as_ref().map_or(&self.author, |confirmation| &confirmation.by)
    }
}
