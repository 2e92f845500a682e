//! The service catalogue: who owns what, who reviews, and which roles can be requested.

mod bounds;
mod differences;
pub mod environments;
mod listing;
mod model;
mod service;
mod settings;
mod store;
#[cfg(test)]
mod tests;
mod validate;

pub use listing::{Sort, any, ids_with, ids_with_breakglass, list, page, search, specs};
pub use model::{
    AccessSpec, BUILT_IN_TARGET, Namespace, OnCall, OperationsSpec, Role, RunsSpec, Service, ServiceChanged,
    ServiceSpec,
};
pub use service::{Applied, apply, get, longest_period_allowed, set_destroy_code};
pub use settings::{Settings, configure, configure_from_output};
pub use store::spec;
pub(crate) use store::specs_naming;
pub use validate::WORKFLOWS;
