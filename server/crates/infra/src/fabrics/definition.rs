//! What a fabric's file says about one member's workspace.

use lockhouse_domain::{EngineKind, Secret};
use lockhouse_execution::{Credential, VariableKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{variables::NewVariable, workspaces::credential};

/// It holds secrets, so it is stored sealed and has no `Debug`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// As it was written, so perhaps with a token in it.
    pub(super) address: String,
    pub branch: Option<String>,
    pub dir: String,
    pub engine: Option<EngineKind>,
    pub engine_version: Option<String>,
    pub pool: Option<String>,
    pub settings: Vec<Setting>,
}

impl Definition {
    pub fn repo(&self) -> String {
        credential::split_from(&self.address).0
    }

    /// As in a workspace, a variable that was sensitive stays so, even if a later file forgets to say it.
    pub(super) fn keep_secrets_of(&mut self, earlier: &Self) {
        for setting in &mut self.settings {
            setting.sensitive |= earlier.settings.iter().any(|old| old.sensitive && old.is_named_like(setting));
        }
    }

    pub(super) fn credential(&self) -> Option<Credential> {
        credential::split_from(&self.address).1
    }
}

/// A Terraform or environment variable.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub key: String,
    pub kind: VariableKind,
    value: String,
    hcl: bool,
    pub sensitive: bool,
}

impl Setting {
    /// `None` if a variable of that kind cannot hold the value.
    pub(super) fn new(key: &str, kind: VariableKind, value: &Value) -> Option<Self> {
        let (value, hcl) = match value {
            Value::String(text) => (text.clone(), false),
            Value::Array(_) | Value::Object(_) if kind == VariableKind::Env => return None,
            other => (as_hcl(other)?, kind == VariableKind::Terraform),
        };
        Some(Self { key: key.to_owned(), kind, value, hcl, sensitive: false })
    }

    /// `None` when sensitive.
    pub fn shown(&self) -> Option<&str> {
        (!self.sensitive).then_some(&self.value)
    }

    pub(super) fn size(&self) -> usize {
        self.key.len() + self.value.len()
    }

    pub(super) fn is_named_like(&self, other: &Self) -> bool {
        self.kind == other.kind && self.key == other.key
    }

    pub(super) fn variable(&self) -> NewVariable {
        let Self { key, kind, value, hcl, sensitive } = self.clone();
        NewVariable { key, kind, value: Secret::new(value), hcl, sensitive }
    }
}

/// `None` for what HCL has no form of: a date, which arrives as a table with one private key, or an infinite number.
fn as_hcl(value: &Value) -> Option<String> {
    let listed = |items: Option<Vec<String>>| items.map(|items| items.join(", "));
    match value {
        Value::Null => None,
        Value::String(text) => Some(hcl_string(text)),
        Value::Array(items) => Some(format!("[{}]", listed(items.iter().map(as_hcl).collect())?)),
        Value::Object(fields) if fields.keys().any(|key| key.starts_with("$__toml")) => None,
        Value::Object(fields) => {
            let pairs = fields.iter().map(|(key, value)| Some(format!("{} = {}", hcl_string(key), as_hcl(value)?)));
            Some(format!("{{{}}}", listed(pairs.collect())?))
        }
        plain => Some(plain.to_string()),
    }
}

/// Numeric escapes keep `${` and `%{` from starting a template.
fn hcl_string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || matches!(c, '$' | '%') => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
