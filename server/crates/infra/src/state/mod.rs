//! State: append-only, sealed versions, with one writer at a time.

pub mod backend;
mod draft;
mod export;
mod incoming;
pub(crate) mod index;
mod lock;
mod reading;
pub mod sharing;
pub(crate) mod store;
mod writing;

pub(crate) use draft::Draft;
pub use export::{Exported, export};
pub use incoming::Incoming;
pub use index::{search, type_and_name};
pub use lock::{Lock, Unlocked, lock, release_lock, take_lock, unlock};
pub(crate) use lock::{free as free_lock, held_by_person};
use lockhouse_domain::{BlobId, RunId, Time, WorkspaceId, word_enum};
use lockhouse_kernel::Audit;
pub use reading::{Output, current, diff, outputs, pull, resources, unused_recovery, version, versions};
pub(crate) use reading::{changed_since, known_secrets, migrated, objects};
pub(crate) use writing::{Successor, adopt, unchanged_since};
pub use writing::{authorize_push, push, roll_back};

use crate::workspaces::Workspace;

pub const LARGEST_STATE: usize = 512 << 20;

word_enum! {
    pub enum Origin {
        Run = "run",
        Push = "push",
        RollBack = "rollback",
        /// Copied from the backend that the code names.
        TakeOver = "take_over",
        /// The state before it, made fit for a newer engine.
        Upgrade = "upgrade",
        /// Arrived when its run no longer held the workspace. It is never current; a person can restore it.
        Recovery = "recovery",
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct StateVersion {
    pub(crate) workspace_id: WorkspaceId,
    /// Counts from 1 in each workspace.
    pub number: i64,
    pub origin: Origin,
    pub lineage: String,
    pub serial: i64,
    pub engine_version: String,
    pub resource_count: i64,
    /// OpenTofu has encrypted it, so its resources cannot be counted.
    pub opaque: bool,
    pub(crate) blob_id: BlobId,
    pub size: i64,
    pub sha256: String,
    pub run_id: Option<RunId>,
    pub restored_from: Option<i64>,
    pub created_by: String,
    pub created_at: Time,
}

pub(crate) fn entry(action: &'static str, workspace: &Workspace) -> Audit {
    Audit::new(action, &workspace.name).service(&workspace.service)
}
