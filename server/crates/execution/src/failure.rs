//! Why a run stopped.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// The words that [`Failure::class`] takes.
pub mod class {
    pub const REPOSITORY: &str = "repository";
    pub const MISSING_FOLDER: &str = "missing_folder";
    pub const CONFIGURATION: &str = "configuration";
    pub const SYNTAX: &str = "syntax";
    pub const MISSING_VARIABLE: &str = "missing_variable";
    pub const PROVIDER_INSTALL: &str = "provider_install";
    pub const LOCK_FILE: &str = "lock_file";
    pub const ENGINE: &str = "engine";
    pub const FOREIGN_BACKEND: &str = "foreign_backend";
    pub const STALE_PLAN: &str = "stale_plan";
    pub const STATE_LOCK: &str = "state_lock";
    pub const STATE_NOT_SAVED: &str = "state_not_saved";
    pub const CREDENTIALS: &str = "credentials";
    pub const PERMISSION: &str = "permission";
    pub const QUOTA: &str = "quota";
    pub const RATE_LIMIT: &str = "rate_limit";
    pub const NETWORK: &str = "network";
    pub const ALREADY_EXISTS: &str = "already_exists";
    pub const PLAN: &str = "plan";
    pub const APPLY: &str = "apply";
    pub const TIMEOUT: &str = "timeout";
    pub const INTERNAL: &str = "internal";
}

/// A cause and what to do about it. One that the executor returns has the run's secrets masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub class: String,
    pub message: String,
    pub next_step: String,
    pub place: Option<Box<Place>>,
    /// The provider whose resource or configuration the error is about.
    pub provider: Option<Box<str>>,
    /// Where to read more.
    pub link: Option<Box<str>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// From the top of the repository.
    pub file: String,
    pub line: u64,
}

impl Failure {
    pub fn new(class: impl Into<String>, message: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self {
            class: class.into(),
            message: message.into(),
            next_step: next_step.into(),
            place: None,
            provider: None,
            link: None,
        }
    }

    /// A fault of the server's own. `action` completes "Lockhouse could not".
    pub(crate) fn internal(action: &str, cause: impl Display) -> Self {
        Self::new(
            class::INTERNAL,
            format!("Lockhouse could not {action}: {cause}"),
            "Start a new run. If it fails again, ask an admin to check the server's disk space and work folder.",
        )
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stopped {
    Failed(Failure),
    Canceled,
}

impl From<Failure> for Stopped {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
