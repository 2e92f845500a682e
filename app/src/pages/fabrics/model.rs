#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Building,
    TearingDown,
    Waiting,
    Failed,
    Stopped,
    Built,
    Destroyed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MemberStatus {
    #[default]
    Waiting,
    NeedsOwner,
    Running,
    NeedsConfirmation,
    Failed,
    Done,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Lifetime {
    pub since: i64,
    pub expires_at: i64,
    pub destroy_at: i64,
    /// When it next tries to destroy itself, after a failure.
    pub retry_at: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub name: String,
    pub environment: String,
    pub owner: String,
    pub status: Status,
    pub is_teardown: bool,
    pub revision: i64,
    pub done: usize,
    pub total: usize,
    pub started_at: i64,
    pub ended_at: Option<i64>,
    pub lifetime: Option<Lifetime>,
}

#[derive(Clone, Debug, Default)]
pub struct Member {
    pub name: String,
    pub service: String,
    /// Absent until it is approved, and for a viewer who may not read its service. So is `run`.
    pub workspace: Option<String>,
    pub run: Option<String>,
    pub status: MemberStatus,
    pub destroys: bool,
    pub is_removed: bool,
    pub wave: usize,
    pub needs: Vec<String>,
    pub waits_for: Vec<String>,
    pub blocked_by: Vec<String>,
    pub awaits_approval: bool,
    /// The viewer manages its service.
    pub is_yours: bool,
    pub problem: Option<String>,
    pub failure: Option<String>,
    pub took: Option<i64>,
}
