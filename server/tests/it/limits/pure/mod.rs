//! The limits that need no server, and so no database.

mod configuration;
mod manifests;
mod masking;
mod memory;
mod packages;
mod revisions;
