//! A proposal is a change to code that Lockhouse wrote, proved with a plan, and pushed to a branch.

mod asking;
mod description;
mod ending;
pub mod import;
mod merging;
mod publishing;
mod reading;
pub(crate) mod store;
pub(crate) mod upgrade;

use std::collections::BTreeMap;

pub use asking::{fix_drift, open};
pub(crate) use asking::{follow_drift, open_for_drift, planned, run_stopped, task};
pub use ending::close;
pub(crate) use ending::{drift_is_gone, ended_on_forge, notice_merges};
use lockhouse_domain::{ProposalId, RunId, ServiceId, Time, UserId, WorkspaceId, WorkspaceName, word_enum};
use lockhouse_execution::{
    Counts, Migration,
    rewrite::{Choice, Revision, Wanted},
};
use lockhouse_kernel::{Audit, Json, interventions::Intervention, jobs::Handlers};
pub use merging::merge;
pub use reading::{after, get, list, may_merge, topic, without_upgrades};
use serde::{Deserialize, Serialize};

use crate::{Infra, upgrades::Step};

word_enum! {
    pub enum Kind {
        Drift = "drift",
        Import = "import",
        Upgrade = "upgrade",
    }
}

word_enum! {
    pub enum Status {
        /// Its code is being written, proved or pushed. An open one returns here while it is updated.
        Preparing = "preparing",
        /// Its code is ready, and waits for its author to push it.
        Preview = "preview",
        Open = "open",
        Merged = "merged",
        Closed = "closed",
        /// Nothing could be written, or nothing needed to be.
        Empty = "empty",
        Failed = "failed",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub choices: Vec<Choice>,
    pub imports: Vec<Wanted>,
    /// Stop before the push.
    pub is_preview: bool,
    /// Its author says that the objects are not the ones with the same ids in other workspaces.
    pub is_distinct: bool,
    /// Whoever asked for the push may set the workspace's variables.
    pub may_set_variables: bool,
    /// Its target never changes, so the branch is always for that engine.
    pub upgrade: Option<Step>,
    /// Its owners did not ask for it, so they are told.
    pub is_of_campaign: bool,
}

/// What the last run made. Its files and variables may hold secrets, so it is sealed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Content {
    pub revision: Revision,
    /// Those that it was written for.
    choices: Vec<Choice>,
    /// By path, with secrets masked.
    pub diffs: BTreeMap<String, String>,
    /// The commit that it changes.
    pub base: String,
    pub proved_by: RunId,
    /// Of the workspace, when that plan was made.
    pub variables_version: i64,
    #[serde(default)]
    settings_version: i64,
    /// For an upgrade whose code the new engine could plan.
    #[serde(default)]
    pub migration: Option<Migration>,
    pub counts: Counts,
    pub leads: Vec<Intervention>,
    pub at: Time,
}

/// Where it is in the repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pushed {
    pub branch: String,
    pub base_branch: String,
    pub commit: String,
    /// The number and the address of its pull request.
    pub pull: Option<(i64, String)>,
    /// Other workspaces that run the code that it edits. Its plan says nothing of them.
    pub also_changes: Vec<WorkspaceName>,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Proposal {
    pub id: ProposalId,
    pub(crate) workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub service: ServiceId,
    pub kind: Kind,
    pub status: Status,
    sealed_request: Vec<u8>,
    #[sqlx(skip)]
    pub request: Request,
    author_id: Option<UserId>,
    pub author: String,
    pub created_at: Time,
    /// The run that writes and proves it, or did so last.
    pub run_id: RunId,
    sealed_content: Option<Vec<u8>>,
    pub pushed: Option<Json<Pushed>>,
    /// Its branch has the content that was proved, and nothing else.
    is_current: bool,
    /// Why it failed or closed, or what went wrong since it was opened.
    pub note: String,
    /// The run that its merge started.
    pub merge_run_id: Option<RunId>,
    pub ended_by: Option<String>,
    pub updated_at: Time,
    #[sqlx(skip)]
    pub content: Option<Content>,
}

impl Proposal {
    pub fn is_verified(&self) -> bool {
        self.is_current && self.content.as_ref().is_some_and(|it| it.revision.is_verified)
    }

    /// Made of Lockhouse's own words and the workspace's name.
    pub fn title(&self) -> String {
        let imported = self.content.as_ref().map(|it| it.revision.imported.len()).filter(|count| *count > 0);
        match (self.kind, &self.request.upgrade) {
            (_, Some(step)) => format!("Upgrade {} to {}", self.workspace, step.to),
            (Kind::Drift, None) => format!("Keep the changes made by hand in {}", self.workspace),
            (_, None) => {
                let count = imported.unwrap_or(self.request.imports.len());
                format!("Import {} into {}", lockhouse_domain::text::counted(count, "object"), self.workspace)
            }
        }
    }

    pub(crate) fn branch(&self) -> String {
        format!("lockhouse/{}-{}", self.kind, self.id.as_str().trim_start_matches("prop-"))
    }

    pub fn migration(&self) -> Option<&Migration> {
        self.content.as_ref()?.migration.as_ref()
    }

    pub fn pull(&self) -> Option<&(i64, String)> {
        self.pushed.as_ref()?.pull.as_ref()
    }

    pub fn proved_by(&self) -> Option<&RunId> {
        self.content.as_ref().map(|it| &it.proved_by)
    }

    pub fn also_changes(&self) -> &[WorkspaceName] {
        self.pushed.as_ref().map_or(&[], |it| &it.also_changes)
    }

    fn entry(&self, action: &'static str) -> Audit {
        let entry = Audit::new(action, &self.id).service(&self.service).with("workspace", &self.workspace);
        self.request
            .upgrade
            .iter()
            .fold(entry.with("kind", self.kind), |entry, step| entry.with("to", step.to.to_string()))
    }
}

pub(crate) fn register(infra: &Infra, handlers: &mut Handlers) {
    let infra = infra.clone();
    handlers.on(move |ctx, job| publishing::run(ctx, infra.clone(), job));
}
