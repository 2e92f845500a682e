//! Opens this crate's private parsers to `fuzz/`, and to nothing else.

use regorus::Value;

use crate::{Files, functions, rego};

/// Reads the files and checks their calls. It evaluates nothing, so it needs no process of its own.
pub fn load(files: &Files) -> Result<(), String> {
    rego::load(files).map(drop)
}

/// `arguments` is a list in JSON.
pub fn sprintf(format: &str, arguments: &str) -> Option<String> {
    let text = functions::sprintf(&Value::from(format), &Value::from_json_str(arguments).ok()?);
    Some(text.as_string().ok()?.to_string())
}
