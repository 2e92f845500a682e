//! A campaign upgrades many workspaces in batches, test environments first, with its author's permissions.

mod advancing;
mod order;
mod service;
mod store;

pub(super) use advancing::advance;
use lockhouse_domain::{CampaignId, ProposalId, ServiceId, Time, UserId, WorkspaceId, WorkspaceName, word_enum};
use lockhouse_execution::Release;
use lockhouse_kernel::{Audit, Json};
pub use service::{DEFAULT_BATCH, NewCampaign, cancel, get, list, may_cancel, retry, skip, start};
pub(super) use store::adopt;
pub(crate) use store::wake;

word_enum! {
    pub enum Status {
        Running = "running",
        /// Nothing more happens until a person acts.
        Waiting = "waiting",
        /// Every workspace is upgraded or skipped.
        Done = "done",
        Canceled = "canceled",
    }
}

word_enum! {
    pub enum Progress {
        Queued = "queued",
        /// A test workspace of its service needs a person.
        Held = "held",
        Proving = "proving",
        /// Its proposal is verified, and waits for the merge.
        Proposed = "proposed",
        /// It is merged, and the run after that has yet to end.
        Checking = "checking",
        Upgraded = "upgraded",
        NeedsPerson = "needs_person",
        Skipped = "skipped",
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Campaign {
    pub id: CampaignId,
    pub target: Json<Release>,
    /// Lockhouse merges the verified proposals.
    pub merges: bool,
    pub status: Status,
    author_id: UserId,
    pub author: String,
    pub created_at: Time,
    look_at: Time,
    /// By batch and name. A caller gets those that they may read.
    #[sqlx(skip)]
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Member {
    campaign_id: CampaignId,
    workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub service: ServiceId,
    pub environment: String,
    /// Counts from 1.
    pub batch: i64,
    is_test: bool,
    pub status: Progress,
    /// Why it is held or needs a person. It never quotes the engine.
    pub note: String,
    pub proposal_id: Option<ProposalId>,
    attempts: i64,
    has_news: bool,
}

/// Signalled when the campaign or one of its members changes.
pub fn topic(id: &CampaignId) -> String {
    id.to_string()
}

impl Campaign {
    pub fn is_live(&self) -> bool {
        matches!(self.status, Status::Running | Status::Waiting)
    }

    pub fn count(&self, status: Progress) -> usize {
        self.members.iter().filter(|it| it.status == status).count()
    }

    fn entry(&self, action: &'static str) -> Audit {
        Audit::new(action, &self.id).with("to", self.target.to_string())
    }
}

impl Member {
    fn set(&mut self, status: Progress, note: impl Into<String>) {
        (self.status, self.note) = (status, note.into());
    }
}
