#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MeshUpgradeStatus {
    #[default]
    Planning,
    NeedsConfirmation,
    Applying,
    Checking,
    Applied,
    Regressed,
    Unverified,
    NoChanges,
    Failed,
    Discarded,
    Interrupted,
}

#[derive(Clone, Debug, Default)]
pub struct MeshUpgrade {
    pub id: String,
    pub mesh: String,
    pub title: String,
    pub status: MeshUpgradeStatus,
    /// `None` if a push started it.
    pub author: Option<String>,
    /// Objects removed, changed and added, once it is planned.
    pub counts: Option<[usize; 3]>,
    pub created_at: i64,
    /// When its apply began.
    pub applied_at: Option<i64>,
}
