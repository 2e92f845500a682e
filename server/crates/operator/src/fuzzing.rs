//! Opens this crate's private parsers to `fuzz/`, and to nothing else.

use serde_json::Value;

use crate::{code, credentials, key::RunKey, spec::Spec};

/// The code that a spec becomes, if it passes its check.
pub fn code_of(spec: Value) -> Option<String> {
    let spec: Spec = serde_json::from_value(spec).ok()?;
    spec.check().ok().map(|()| code::generate(&spec))
}

/// The hosts that have a token, or the line at fault.
pub fn hosts_in_credentials(text: &str) -> Result<Vec<String>, usize> {
    Ok(credentials::parse(text)?.into_keys().collect())
}

/// A run's key, read and written again.
pub fn run_key(text: &str, uid: &str) -> Option<String> {
    Some(RunKey::parse(text, uid)?.text(uid))
}
