//! The service catalogue: who owns what, who reviews, and which roles can be requested.

mod bounds;
pub mod environments;
mod model;
mod service;
mod store;
#[cfg(test)]
mod tests;
mod validate;

pub use model::{AccessSpec, BUILT_IN_TARGET, Role, RunsSpec, Service, ServiceChanged, ServiceSpec};
pub use service::{Applied, apply, get, list, set_destroy_code};
pub use store::spec;
pub(crate) use store::specs_naming;
