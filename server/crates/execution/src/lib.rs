//! Drives tofu and terraform as isolated child processes. Nothing here knows a database: a run comes in as a job and
//! reports through [`Reporter`].

mod checks;
mod documents;
mod engines;
mod executor;
mod failure;
mod folder;
#[doc(hidden)]
pub mod fuzzing;
mod git;
mod job;
mod mask;
mod module;
mod output;
mod process;
pub mod remote;
mod sandbox;
mod wire;

pub use checks::{
    check_branch, check_env_name, check_repository_url, check_version, clean_directory, is_commit_id,
    is_local_repository,
};
pub use documents::{
    AttributeChange, ChangeAction, Counts, ManagedObject, Migration, OutputChange, PlanSummary, ResourceChange, Shown,
    StateDiff, StateDocument, StateHeader, StateOutput, StateResource, Undone, managed_objects, overwritten_values,
    sensitive_in_plan, state_header, state_header_from, state_with, without_keys,
};
pub use engines::{
    DEFAULT_TERRAFORM_DOWNLOAD_URL, DEFAULT_TOFU_DOWNLOAD_URL, DEFAULT_TOFU_VERSION, Engine, EngineSettings, Engines,
    Release, programs_named,
};
pub use executor::{Executor, ExecutorSettings, MachineSettings, Scratch, ToolCall};
pub use failure::{Failure, Place, Stopped, class};
pub use folder::upload::{LARGEST_UPLOAD, check_upload, pack_folder, upload_too_large};
pub use git::{Heads, Mirror, ModuleFile, NewCommit, Snapshot};
pub use job::{
    Applied, ApplyJob, CREDENTIALS_FOLDER, Code, Commit, Credential, Credentials, ForeignBackend, Gateway, Job,
    Leftover, Pin, PlanJob, PlanMode, Planned, Proposed, Reporter, ResourceEvent, ResourcePhase, Source, StateBackend,
    StateCopy, Task, UpgradeJob, Variable, VariableKind,
};
pub use lockhouse_rewrite as rewrite;
pub use mask::{masked, secrets_in};
pub use module::{
    CodeFiles, Declared, Input, Interface, ModuleGraph, Package, SentFile, check_hcl_value, hcl_escaped, is_code_file,
    joined,
};
pub use sandbox::Isolation;
pub use tokio_util::sync::CancellationToken;

/// Does file or CPU work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Failure> + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Failure::internal("finish a task", cause))?
}
