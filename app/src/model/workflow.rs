use super::RunSummary;

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub key: String,
    /// Absent for a sensitive variable.
    pub value: Option<String>,
    /// An environment variable, not a Terraform one.
    pub is_env: bool,
    pub hcl: bool,
}

/// The choices of a form that asks which workspaces something reaches.
#[derive(Clone, Debug, Default)]
pub struct Reaches {
    pub services: Vec<String>,
    pub environments: Vec<String>,
    /// Whether every service at once is among them.
    pub all_services: bool,
}

/// What a policy set, or a draft, said about one plan.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub denials: Vec<String>,
    pub warnings: Vec<String>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SandboxPhase {
    #[default]
    Active,
    Expired,
    Destroying,
    Stuck,
    Destroyed,
}

#[derive(Clone, Debug, Default)]
pub struct Sandbox {
    pub name: String,
    pub source: String,
    pub owner: String,
    pub phase: SandboxPhase,
    pub expires_at: i64,
    pub destroy_at: i64,
    /// Why it could not destroy itself, and when it tries again.
    pub problem: Option<(String, i64)>,
}

#[derive(Clone, Debug, Default)]
pub struct PullRequest {
    pub id: String,
    /// Such as `infra#12`.
    pub label: String,
    pub title: String,
    pub author: String,
    /// `open`, `merged` or `closed`.
    pub state: String,
    pub is_fork: bool,
    pub updated_at: i64,
    pub workspaces: Vec<TouchedWorkspace>,
}

#[derive(Clone, Debug, Default)]
pub struct TouchedWorkspace {
    pub name: String,
    pub run: Option<RunSummary>,
    pub is_locked: bool,
}
