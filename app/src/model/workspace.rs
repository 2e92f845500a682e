/// Names the workspace that a page belongs to.
#[derive(Clone, Debug, Default)]
pub struct WorkspaceHead {
    pub name: String,
    pub service: String,
    pub environment: String,
    /// The namespace and name of the Kubernetes resource that manages it.
    pub managed_by: Option<String>,
}

/// An engine binary that the server found.
#[derive(Clone, Debug, Default)]
pub struct Engine {
    /// `tofu` or `terraform`.
    pub name: String,
    pub version: String,
    /// Shown only on the admin page.
    pub path: String,
}

/// The lock on a workspace's state.
#[derive(Clone, Debug, Default)]
pub struct Lock {
    pub id: String,
    pub holder: String,
    /// The run that holds it, if a run does.
    pub run: Option<String>,
    pub since: i64,
}

/// One stored version of a state.
#[derive(Clone, Debug, Default)]
pub struct StateVersion {
    pub number: u64,
    pub serial: u64,
    pub author: String,
    /// The run that wrote it, if a run did.
    pub run: Option<String>,
    pub created_at: i64,
    pub resources: usize,
    /// In bytes.
    pub size: u64,
    pub is_current: bool,
    /// It arrived after its run had lost the workspace, and never became current.
    pub is_recovery: bool,
}

#[derive(Clone, Debug, Default)]
pub struct StateResource {
    pub address: String,
    pub provider: String,
    pub tainted: bool,
    /// Path and value. Leave it empty for a viewer without read-state.
    pub attributes: Vec<(String, super::Value)>,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub name: String,
    pub value: super::Value,
}
