//! Modules published from Git tags, and providers served from the mirror folder.

mod address;
pub mod downloads;
mod model;
pub mod providers;
mod publishing;
mod reading;
mod schedule;
mod service;
pub(crate) mod store;
mod usage;

pub use address::Address;
use lockhouse_domain::Period;
pub use model::{Contents, Module, TagProblem, Version};
pub use publishing::Synced;
pub use reading::{Detail, Listed, get, list, source_host};
pub(crate) use schedule::{reconcile, register, tag_pushed};
pub use service::{Origin, add, remove, sync, update};
pub use usage::Use;
pub(crate) use usage::run_changed;

/// An engine fetches an archive as soon as it learns where.
const TICKET_LIFE: Period = Period::minutes(15);
