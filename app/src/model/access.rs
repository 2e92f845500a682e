#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RequestStatus {
    #[default]
    Pending,
    Approved,
    Active,
    Denied,
    Expired,
    Released,
    Revoked,
    Failed,
}

impl RequestStatus {
    pub const ALL: [Self; 8] = [
        Self::Pending,
        Self::Approved,
        Self::Active,
        Self::Denied,
        Self::Expired,
        Self::Released,
        Self::Revoked,
        Self::Failed,
    ];

    /// The word of the API and of the `status` filter.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Active => "active",
            Self::Denied => "denied",
            Self::Expired => "expired",
            Self::Released => "released",
            Self::Revoked => "revoked",
            Self::Failed => "failed",
        }
    }

    pub fn parse(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.as_str() == word)
    }
}

/// An access request as lists show it.
#[derive(Clone, Debug, Default)]
pub struct RequestSummary {
    pub id: String,
    pub service: String,
    pub requester: String,
    pub roles: Vec<String>,
    pub reason: String,
    pub status: RequestStatus,
    /// The request is over, but a target has not yet confirmed the removal.
    pub ending: bool,
    /// It is only approved, but some of its roles are in force.
    pub is_partly_held: bool,
    /// The roles on which a target is failing.
    pub failing: Vec<String>,
    /// The period approved with its extensions, or else the one asked for.
    pub period: i64,
    pub created_at: i64,
    /// A scheduled start that has yet to come.
    pub starts_at: Option<i64>,
    pub expires_at: Option<i64>,
    /// A later end, to which other requests give the same access.
    pub held_until: Option<i64>,
    pub break_glass: bool,
}

impl RequestSummary {
    pub fn is_open(&self) -> bool {
        matches!(self.status, RequestStatus::Pending | RequestStatus::Approved | RequestStatus::Active)
    }

    /// The word that the `status` event must carry for this state: `ending`, or the status.
    pub fn live_status(&self) -> &'static str {
        if self.ending { "ending" } else { self.status.as_str() }
    }
}

/// A role that a service offers.
#[derive(Clone, Debug, Default)]
pub struct Role {
    pub name: String,
    pub target: String,
    /// The role's name on the target.
    pub role: String,
    /// Namespace, project or database. Empty when the target has none.
    pub scope: String,
    pub description: String,
    /// What holds for it and not for the whole service, as in "2 approvals".
    pub rules: Vec<String>,
}
