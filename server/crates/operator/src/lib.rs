//! The operator for `Workspace` resources. It is a client of the JSON API, and has no database.
//!
//! Each pass reads the resource and the workspace afresh, asks `decision` for one step, and takes it. The runs
//! themselves record what has been done, in their keys, so a pass may be cut off anywhere.

mod code;
mod controller;
mod credentials;
mod decision;
mod fingerprints;
#[doc(hidden)]
pub mod fuzzing;
mod health;
mod key;
mod lease;
mod observe;
mod pass;
mod publish;
mod report;
mod resource;
mod secrets;
mod spec;
mod start;
mod status;
mod trouble;
mod variables;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

pub use controller::run;
use lockhouse_domain::Secret;

pub const DEFINITION: &str = include_str!("definition.yaml");

/// The same, as JSON.
pub fn definition() -> serde_json::Value {
    serde_saphyr::from_str(DEFINITION).expect("a test applies it")
}

pub struct Settings {
    pub namespace: String,
    /// By default, the host in the credentials file.
    pub url: Option<String>,
    /// By default, the one in the credentials file.
    pub token: Option<Secret>,
    pub credentials_file: PathBuf,
    /// Where `secretsMountPath` may point. The first is its default.
    pub secrets_dirs: Vec<PathBuf>,
    pub health_listen: Option<SocketAddr>,
    /// How long a silent leader is waited for.
    pub lease: Duration,
    /// How often a resource at rest is looked at.
    pub resync: Duration,
}
