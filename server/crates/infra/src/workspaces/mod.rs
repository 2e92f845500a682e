//! A workspace is one root module in one environment, with one state and one queue of runs.

mod credential;
mod model;
mod service;
pub(crate) mod store;

pub(crate) use credential::open as open_credential;
pub use credential::without_credential;
pub use lockhouse_execution::Credential;
pub use model::{CredentialKind, Edit, Filter, NewWorkspace, Workspace};
pub(crate) use service::authorized;
pub use service::{any, create, delete, get, list, update};
