//! What every Lockhouse feature stands on: the database, identity, the service catalogue, permissions,
//! the audit trail, jobs and encryption.

pub mod audit;
mod authz;
pub mod aws;
pub mod backup;
pub mod blobs;
pub mod catalogue;
pub mod checkup;
mod clock;
pub mod config;
mod ctx;
mod days;
pub mod db;
mod housekeeping;
pub mod identity;
pub mod interventions;
pub mod jobs;
mod kernel;
pub mod master_key;
pub mod notices;
pub mod outbound;
pub mod relocation;
mod signals;
pub mod standing;
pub mod temporary_permissions;
pub mod tickets;
mod tx;
mod vault;

pub use audit::Audit;
pub use authz::{Permission, Scope, is_standing};
pub use clock::Clock;
pub use config::Config;
pub use ctx::Ctx;
pub use days::Days;
pub use db::{Json, sql};
pub use kernel::{Kernel, KernelSettings};
use lockhouse_domain::toml_file;
pub use lockhouse_domain::toml_file::TomlFile;
pub use signals::{Signals, Subscription};
pub use tx::Tx;
pub use vault::Vault;
