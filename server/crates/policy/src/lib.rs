//! Evaluates Rego in Conftest's manner: `deny`, `violation` and `warn` rules give messages about an input.
//!
//! The interpreter bounds neither its memory nor its stack, so it always runs in a process of its own.

mod functions;
#[doc(hidden)]
pub mod fuzzing;
mod process;
mod rego;
mod session;

use std::collections::BTreeMap;

pub use process::{COMMAND, Evaluator, serve};
use serde::{Deserialize, Serialize};
pub use session::{Edit, Session};

/// By path: `.rego` files, and any `data.json` or `data.yaml`.
pub type Files = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub denials: Vec<String>,
    pub warnings: Vec<String>,
}

/// One message of one rule.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Said {
    /// Without `data.`.
    pub package: String,
    pub is_warning: bool,
    pub message: String,
}

/// The error says why there is no answer, with the file and line where there is one.
pub type Outcome = Result<Findings, String>;

pub fn is_policy_file(path: &str) -> bool {
    path.ends_with(".rego") && !path.ends_with("_test.rego")
        || matches!(path.rsplit('/').next(), Some("data.json" | "data.yaml" | "data.yml"))
}
