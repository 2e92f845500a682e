use lockhouse_domain::{EngineKind, Period, ServiceId, Time, WorkspaceId, WorkspaceName, word_enum};
use lockhouse_execution::Credential;
use lockhouse_kernel::{Ctx, Json, catalogue::environments};

use super::{Automation, AutomationEdit, ManagedBy};
use crate::sandboxes::Sandbox;

word_enum! {
    pub enum CredentialKind {
        Token = "token",
        SshKey = "ssh_key",
    }
}

#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: WorkspaceName,
    pub service: ServiceId,
    pub environment: String,
    pub description: String,
    /// Never holds a password: one given in the URL becomes the credential. Empty if the code comes from uploads.
    pub repo: String,
    /// `None` follows the repository's default branch.
    pub branch: Option<String>,
    pub dir: String,
    pub credential_kind: Option<CredentialKind>,
    pub(crate) sealed_credential: Option<Vec<u8>>,
    /// Both are `None` only until an engine is found; the workspace then stays on that version.
    pub engine: Option<EngineKind>,
    pub engine_version: Option<String>,
    /// Whose workers perform its runs.
    pub pool: String,
    pub require_other_confirmer: bool,
    /// The longest plan or apply; `None` takes the server's limit.
    pub timeout: Option<Period>,
    /// Someone chose not to take over the state of the backend that the code names.
    pub starts_empty: bool,
    /// These rise with each change that would make a waiting plan stale.
    pub(crate) settings_version: i64,
    pub(crate) variables_version: i64,
    pub(crate) policies_version: i64,
    pub automation: Json<Automation>,
    pub sandbox: Option<Json<Sandbox>>,
    /// The name of the fabric that it is a member of.
    pub fabric: Option<String>,
    pub tags: Json<Vec<String>>,
    /// It has no runs: people run the engine themselves.
    pub state_only: bool,
    /// `SERVICE/WORKSPACE` or `SERVICE/*`: whose runs may read its outputs.
    pub state_readers: Json<Vec<String>>,
    pub managed_by: Option<Json<ManagedBy>>,
    pub created_by: String,
    pub created_at: Time,
}

impl Workspace {
    /// With the usual settings, and no repository yet.
    pub(crate) fn blank(ctx: &Ctx, name: WorkspaceName, service: ServiceId) -> Self {
        Self {
            id: WorkspaceId::random(),
            name,
            service,
            environment: environments::DEFAULT.to_owned(),
            description: String::new(),
            repo: String::new(),
            branch: None,
            dir: ".".to_owned(),
            credential_kind: None,
            sealed_credential: None,
            engine: None,
            engine_version: None,
            pool: crate::pools::DEFAULT.to_owned(),
            require_other_confirmer: false,
            timeout: None,
            starts_empty: false,
            settings_version: 0,
            variables_version: 0,
            policies_version: 0,
            automation: Json::default(),
            sandbox: None,
            fabric: None,
            tags: Json::default(),
            state_only: false,
            state_readers: Json::default(),
            managed_by: None,
            created_by: ctx.actor_name().to_owned(),
            created_at: ctx.now(),
        }
    }

    pub fn has_repository(&self) -> bool {
        !self.repo.is_empty()
    }

    /// Where there is a repository, only its code is applied. A sandbox is for code that is not there yet.
    pub fn applies_uploads(&self) -> bool {
        !self.has_repository() || self.sandbox.is_some()
    }

    pub(crate) fn plans_like(&self, other: &Self) -> bool {
        (&self.repo, &self.branch, &self.dir, &self.environment)
            == (&other.repo, &other.branch, &other.dir, &other.environment)
            && (self.engine, &self.engine_version) == (other.engine, &other.engine_version)
            && (self.state_only, &self.pool) == (other.state_only, &other.pool)
    }
}

pub struct NewWorkspace {
    pub name: WorkspaceName,
    pub service: ServiceId,
    pub settings: Edit,
}

/// The settings to change. `None` leaves one as it is, and `Some(None)` clears it.
#[derive(Default)]
pub struct Edit {
    pub description: Option<String>,
    pub repo: Option<String>,
    pub branch: Option<Option<String>>,
    pub dir: Option<String>,
    pub environment: Option<String>,
    pub engine: Option<EngineKind>,
    pub engine_version: Option<String>,
    pub pool: Option<String>,
    pub credential: Option<Option<Credential>>,
    pub require_other_confirmer: Option<bool>,
    pub timeout: Option<Option<Period>>,
    pub automation: AutomationEdit,
    pub tags: Option<Vec<String>>,
    pub state_only: Option<bool>,
    pub state_readers: Option<Vec<String>>,
    pub managed_by: Option<Option<ManagedBy>>,
}

#[derive(Debug, Default)]
pub struct Filter {
    pub service: Option<ServiceId>,
    /// Part of the name, in any case.
    pub text: Option<String>,
}
