//! A workspace is one root module in one environment, with one state and one queue of runs.

mod automation;
pub(crate) mod credential;
mod labels;
mod lasting;
mod listing;
mod model;
mod service;
pub(crate) mod store;

pub use automation::{Automation, AutomationEdit, OnDrift, OnPush};
pub use credential::without_credential;
pub use labels::ManagedBy;
pub(crate) use lasting::{authorize_standing, authorize_unattended};
pub use listing::{Sort, any, count_by_service, list, page, search};
pub use lockhouse_execution::Credential;
pub use model::{CredentialKind, Edit, Filter, NewWorkspace, Workspace};
pub(crate) use service::{authorized, claim_name, entry, remove};
pub use service::{create, delete, get, get_by_id, update};
