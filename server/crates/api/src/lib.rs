//! The JSON API's wire types, and a typed client for it. Each feature's module holds its types and its calls.
//!
//! Requests refuse unknown fields. Replies accept them, so that an older client works with a newer server.

pub mod access;
pub mod audit;
pub mod changes;
mod client;
pub mod connections;
pub mod contracts;
pub mod drift;
pub mod fabrics;
pub mod failures;
pub mod insights;
pub mod issuer;
pub mod mesh;
pub mod operations;
pub mod people;
pub mod policies;
pub mod pools;
mod problem;
pub mod proposals;
pub mod registry;
pub mod reports;
pub mod runs;
pub mod sandboxes;
pub mod search;
pub mod services;
pub mod state;
pub mod status;
pub mod switch_over;
mod trust;
pub mod upgrades;
mod values;
pub mod variable_sets;
pub mod vcs;
pub mod workspaces;

pub use client::{Call, Client, Download};
pub use problem::{Problem, Refusal, Result};
pub use trust::tls_config;
pub use values::{Moment, SecretText};

/// The most items that one call lists.
pub const LARGEST_PAGE: u32 = 1_000;
