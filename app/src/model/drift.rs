#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DriftStatus {
    Drifted,
    Failed,
    NotApplied,
    #[default]
    Unchecked,
    Clean,
}

/// How one workspace stands.
#[derive(Clone, Debug, Default)]
pub struct DriftSummary {
    pub workspace: String,
    pub service: String,
    pub environment: String,
    pub status: DriftStatus,
    /// How many resources have drifted.
    pub resources: usize,
    pub checked_at: Option<i64>,
    pub found_at: Option<i64>,
}

/// A grant or an operation during which something could have been changed by hand.
#[derive(Clone, Debug, Default)]
pub struct Lead {
    /// Its page.
    pub path: String,
    pub person: String,
    pub what: String,
    pub reason: String,
    pub is_operation: bool,
    pub is_break_glass: bool,
    pub began_at: i64,
    pub ended_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProposalStatus {
    #[default]
    Preparing,
    Preview,
    Open,
    Merged,
    Closed,
    Empty,
    Failed,
}

#[derive(Clone, Debug, Default)]
pub struct ProposalSummary {
    pub id: String,
    pub title: String,
    pub workspace: String,
    pub status: ProposalStatus,
    pub is_verified: bool,
    pub author: String,
    pub created_at: i64,
}

/// What names a grant or an operation as a lead.
#[derive(Clone, Debug, Default)]
pub struct Aftermath {
    pub drift: Vec<DriftSummary>,
    pub proposals: Vec<ProposalSummary>,
}
