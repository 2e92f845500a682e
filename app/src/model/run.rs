#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunStatus {
    #[default]
    Queued,
    Planning,
    Planned,
    NeedsConfirmation,
    Applying,
    Applied,
    NoChanges,
    Failed,
    Canceled,
    Discarded,
    Interrupted,
}

impl RunStatus {
    pub const ALL: [Self; 11] = [
        Self::Queued,
        Self::Planning,
        Self::Planned,
        Self::NeedsConfirmation,
        Self::Applying,
        Self::Applied,
        Self::NoChanges,
        Self::Failed,
        Self::Canceled,
        Self::Discarded,
        Self::Interrupted,
    ];

    /// The word of the API and of the `status` event.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Planning => "planning",
            Self::Planned => "planned",
            Self::NeedsConfirmation => "needs_confirmation",
            Self::Applying => "applying",
            Self::Applied => "applied",
            Self::NoChanges => "no_changes",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
            Self::Discarded => "discarded",
            Self::Interrupted => "interrupted",
        }
    }

    pub fn parse(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.as_str() == word)
    }

    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Planning | Self::NeedsConfirmation | Self::Applying)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

/// The engine's own counts: a replacement is one add and one destroy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
}

/// A run as lists show it.
#[derive(Clone, Debug, Default)]
pub struct RunSummary {
    pub id: String,
    pub workspace: String,
    pub status: RunStatus,
    pub mode: RunMode,
    pub plan_only: bool,
    /// The author's message, else the commit's subject, else empty.
    pub message: String,
    pub author: String,
    pub created_at: i64,
    /// Absent until there is a plan.
    pub counts: Option<Counts>,
}
