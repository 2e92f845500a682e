//! What a migration did, or would do. This is also the JSON that the command prints.

use lockhouse_api::Problem;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Report {
    pub dry_run: bool,
    pub workspaces: Vec<WorkspaceReport>,
    /// What belongs to the whole organization.
    pub not_copied: Vec<Omission>,
}

#[derive(Debug, Default, Serialize)]
pub struct WorkspaceReport {
    /// Its name at the source.
    pub source: String,
    /// Its name in Lockhouse.
    pub name: String,
    pub outcome: Outcome,
    /// Why it was skipped or failed.
    pub reason: Option<Problem>,
    /// The keys of the variables that this migration added.
    pub variables: Vec<String>,
    /// The state that this migration copied.
    pub state: Option<CopiedState>,
    pub source_locked: bool,
    pub not_copied: Vec<Omission>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Created,
    Updated,
    #[default]
    Unchanged,
    /// Lockhouse has written a newer state since the copy, so the source no longer counts.
    MovedOn,
    /// It is busy, and a later try will do.
    Skipped,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct CopiedState {
    pub lineage: String,
    pub serial: i64,
    pub resources: i64,
    pub sha256: String,
}

/// Something that was not copied.
#[derive(Debug, Serialize)]
pub struct Omission {
    /// A fixed word for programs.
    pub kind: &'static str,
    pub what: String,
    /// The command or step that makes up for it.
    pub next_step: String,
}

impl Report {
    pub fn is_complete(&self) -> bool {
        self.workspaces.iter().all(|workspace| workspace.reason.is_none())
    }
}

impl Omission {
    pub(crate) fn new(kind: &'static str, what: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { kind, what: what.into(), next_step: next_step.into() }
    }
}
