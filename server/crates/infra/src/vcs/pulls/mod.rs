//! Pull requests, and the runs of their newest commit.

mod acts;
mod reading;
pub(crate) mod store;
pub(super) mod tracking;

use std::collections::BTreeMap;

pub(crate) use acts::obstacle;
pub use acts::{apply, plan, unlock};
use lockhouse_domain::{PullId, RepositoryId, Time};
use lockhouse_kernel::Json;
pub(super) use reading::touched;
pub use reading::{Detail, Touched, get, list, lock_on, summary};
use serde::{Deserialize, Serialize};

pub use super::forges::{Facts, State};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Pull {
    pub id: PullId,
    pub(super) repository_id: RepositoryId,
    /// The repository's.
    pub address: String,
    pub facts: Json<Facts>,
    pub head: Option<Json<Head>>,
    pub(super) comments_as_of: Option<String>,
    pub(super) last_comment: i64,
    pub reported: Json<Reported>,
    pub updated_at: Time,
}

/// The commit that was last looked into.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub commit: String,
    pub(super) base_branch: String,
    pub(super) reference: String,
    /// Its base branch had commits then that it lacks.
    pub is_behind: bool,
    /// Runs up to this one are of earlier commits, and void.
    pub(super) after_run: i64,
    pub(super) seen_at: Time,
    /// A digest of the workspaces that it was compared with.
    pub(super) compared_with: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reported {
    /// By context, all that was last said.
    pub(super) statuses: BTreeMap<String, String>,
    pub(super) comment: Option<i64>,
    pub(super) comment_digest: String,
    pub(super) failures: i64,
    pub error: Option<String>,
}

impl Pull {
    /// Whether its newest commit has been looked into.
    pub(super) fn is_current(&self) -> bool {
        self.head
            .as_ref()
            .is_some_and(|head| (&head.commit, &head.base_branch) == (&self.facts.commit, &self.facts.base_branch))
    }

    /// Such as `infra#12`.
    pub fn label(&self) -> String {
        format!("{}#{}", self.address.rsplit('/').next().unwrap_or_default(), self.facts.number)
    }
}
