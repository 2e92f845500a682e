//! What the executor is asked to do, and what it answers. Serialized, a job shows its secrets: that is for a worker alone.

use std::{collections::BTreeMap, fmt, time::Duration};

use async_trait::async_trait;
use lockhouse_domain::{RunId, Secret, word_enum};
use lockhouse_rewrite::{Choice, Finding, Revision, Settled, Wanted};
use serde::{Deserialize, Serialize};

use crate::{CodeFiles, Engine, Failure, Input, Migration, PlanSummary, Stopped, wire};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Credential {
    Token {
        username: Option<String>,
        #[serde(serialize_with = "wire::secret")]
        token: Secret,
    },
    SshKey {
        #[serde(serialize_with = "wire::secret")]
        private_key: Secret,
        known_hosts: Option<String>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    pub url: String,
    /// `None` follows the remote's HEAD.
    pub branch: Option<String>,
    pub credential: Option<Credential>,
    /// Whether `url` may be a path on this machine.
    pub allow_local: bool,
    /// A token goes only to addresses under this one. `None` stands for the whole host.
    pub token_reach: Option<String>,
}

/// One commit, and a reference that leads to it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub reference: String,
    pub commit: String,
}

/// What a plan is made from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Code {
    /// The newest commit of the source's branch.
    Branch,
    Pinned(Pin),
    /// A gzipped tar archive, in place of the repository.
    Archive(#[serde(with = "wire::bytes")] Vec<u8>),
}

/// Stands, in [`Credentials`], for the folder that holds the files.
pub const CREDENTIALS_FOLDER: &str = "<credentials>";

/// What Lockhouse issues to one phase of a run. Its variables win over the workspace's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Credentials {
    #[serde(serialize_with = "wire::named_secrets")]
    pub environment: Vec<(String, Secret)>,
    #[serde(serialize_with = "wire::named_secrets")]
    pub files: Vec<(String, Secret)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub sha: String,
    pub subject: String,
    pub author: String,
}

word_enum! {
    pub enum VariableKind {
        Terraform = "terraform",
        Env = "env",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Variable {
    pub key: String,
    #[serde(serialize_with = "wire::secret")]
    pub value: Secret,
    pub kind: VariableKind,
    pub hcl: bool,
    pub sensitive: bool,
}

/// An `http` backend that serves GET and POST at its address, and POST and DELETE at `ADDRESS/lock`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StateBackend {
    pub address: String,
    #[serde(serialize_with = "wire::secret")]
    pub password: Secret,
}

/// Where a run reaches Lockhouse as the engine reaches HCP Terraform, with the state backend's password as its token.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Gateway {
    /// Serves `api/v2/` and `modules/v1/`. Empty for none.
    pub address: String,
    /// The names under which code knows this Lockhouse.
    pub hosts: Vec<String>,
    /// Public registries whose modules, but not providers, come from Lockhouse.
    pub module_hosts: Vec<String>,
    pub organization: String,
    pub workspace: String,
    /// A `cloud` or `remote` block means this Lockhouse, whichever host it names.
    pub is_addressed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub run: RunId,
    pub engine: Engine,
    /// The root module's folder in the repository.
    pub directory: String,
    /// Of two variables with one key and kind, the later wins.
    pub variables: Vec<Variable>,
    /// Values to mask, besides sensitive variables and credentials.
    #[serde(serialize_with = "wire::secrets")]
    pub secrets: Vec<Secret>,
    pub credentials: Credentials,
    pub backend: StateBackend,
    pub gateway: Gateway,
    /// For this phase as a whole.
    pub timeout: Duration,
}

word_enum! {
    pub enum PlanMode {
        Normal = "normal",
        Destroy = "destroy",
        RefreshOnly = "refresh_only",
    }
}

word_enum! {
    /// What to do when the code keeps its state somewhere else.
    pub enum ForeignBackend {
        Refuse = "refuse",
        Ignore = "ignore",
        TakeOver = "take_over",
    }
}

/// What to do besides planning.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Task {
    #[default]
    Plan,
    /// Find drift, and where its values are written.
    Check,
    /// Write drift back to the code.
    Fix(Vec<Choice>),
    Import(Vec<Wanted>),
    /// List the providers' resource types, in place of a plan.
    ListTypes,
    /// Rewrite the code for the job's engine, and plan on a copy of the state.
    Upgrade(UpgradeJob),
    /// Plan the code as it is, on this in place of the workspace's state.
    PlanOn(StateCopy),
}

/// `None` for a workspace that has no state.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StateCopy {
    #[serde(with = "wire::optional_bytes")]
    pub bytes: Option<Vec<u8>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UpgradeJob {
    /// The version of the engine that the code was written for.
    pub from: String,
    pub state: StateCopy,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanJob {
    pub task: Task,
    pub settled: Settled,
    pub job: Job,
    pub source: Source,
    pub code: Code,
    /// Whether to give the code back as an archive.
    pub keep_code: bool,
    pub mode: PlanMode,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    pub skip_refresh: bool,
    /// Write the plan to the log as the engine prints it, for someone who reads it in a terminal.
    pub show_plan: bool,
    pub foreign_backend: ForeignBackend,
    /// False for a plan that will never be applied; its bundle is empty.
    pub keep_bundle: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Proposed {
    /// Its files and variables are not masked.
    pub revision: Revision,
    pub diffs: BTreeMap<String, String>,
    /// What made the copy of the state that an upgrade was planned on.
    pub migration: Option<Migration>,
}

/// Where there is a proposal, the plan is that of its code.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Planned {
    /// Empty unless something has changed outside, or this is a check.
    pub findings: Vec<Finding>,
    pub settled: Option<Settled>,
    pub proposed: Option<Proposed>,
    pub types: Vec<String>,
    pub summary: PlanSummary,
    /// All that the apply needs. It holds secrets in clear.
    #[serde(with = "wire::bytes")]
    pub bundle: Vec<u8>,
    /// The output of `show -json`. So does this.
    #[serde(with = "wire::bytes")]
    pub json: Vec<u8>,
    #[serde(with = "wire::optional_bytes")]
    pub code: Option<Vec<u8>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ApplyJob {
    pub job: Job,
    #[serde(with = "wire::bytes")]
    pub bundle: Vec<u8>,
}

#[derive(Clone)]
pub struct Applied {
    pub result: Result<(), Stopped>,
    /// The engine died without a chance to save state.
    pub killed: bool,
    /// State that the engine could not hand to the backend. Its folder stays, as a leftover, until that is removed.
    pub errored_state: Option<Vec<u8>>,
}

/// A run whose folder outlived the server that ran it.
#[derive(Clone)]
pub struct Leftover {
    pub run: RunId,
    pub errored_state: Option<Vec<u8>>,
}

/// Bundles and state hold secrets, so `Debug` gives their size alone.
macro_rules! debug_with_size {
    ($($name:ident { $($field:ident),+; $bytes:ident: $size:expr })+) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $bytes = &self.$bytes;
                f.debug_struct(stringify!($name))
                    $(.field(stringify!($field), &self.$field))+
                    .field(concat!(stringify!($bytes), "_size"), &$size)
                    .finish()
            }
        }
    )+};
}

debug_with_size! {
    Planned { summary; bundle: bundle.len() }
    ApplyJob { job; bundle: bundle.len() }
    Applied { result, killed; errored_state: errored_state.as_ref().map(Vec::len) }
    Leftover { run; errored_state: errored_state.as_ref().map(Vec::len) }
}

word_enum! {
    pub enum ResourcePhase {
        Started = "started",
        Done = "done",
        Failed = "failed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResourceEvent {
    pub address: String,
    /// The engine's word: `create`, `update`, `delete`, `read` and so on.
    pub action: String,
    pub phase: ResourcePhase,
    pub id: Option<String>,
}

/// Receives what happens during a run.
#[async_trait]
pub trait Reporter: Send + Sync {
    /// One or more whole lines, masked and without terminal escapes.
    async fn log(&self, text: &str);
    async fn checked_out(&self, commit: &Commit);
    /// The values that the code asks Lockhouse for, before it is planned.
    async fn inputs(&self, _: CodeFiles) -> Result<Vec<Input>, Failure> {
        Ok(Vec::new())
    }
    /// Secrets that the engine has been handed since this was last asked.
    fn new_secrets(&self) -> Vec<Secret> {
        Vec::new()
    }
    /// Progress of an apply.
    async fn resource(&self, event: &ResourceEvent);
    /// State taken over from another backend. The plan goes on once this has stored it.
    async fn found_state(&self, state: Vec<u8>) -> Result<(), Failure>;
}

impl std::fmt::Debug for StateCopy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StateCopy").field("bytes", &self.bytes.as_ref().map(Vec::len)).finish()
    }
}
