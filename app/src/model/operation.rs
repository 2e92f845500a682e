#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OperationStatus {
    #[default]
    Pending,
    Running,
    Done,
    Failed,
    Denied,
    Canceled,
    Expired,
}

/// An operation as lists show it.
#[derive(Clone, Debug, Default)]
pub struct OperationSummary {
    pub id: String,
    /// As in "Restart api".
    pub title: String,
    pub service: String,
    pub target: String,
    pub namespace: String,
    pub requester: String,
    pub reason: String,
    pub status: OperationStatus,
    pub created_at: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Workflow {
    pub name: String,
    pub title: String,
    /// Comes before an object's name on the button.
    pub verb: String,
    pub about: String,
    pub needs_review: bool,
}

/// One namespace of a service.
#[derive(Clone, Debug, Default)]
pub struct OperationPlace {
    pub service: String,
    pub target: String,
    pub namespace: String,
}
