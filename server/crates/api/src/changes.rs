//! Differences between resources, as a plan or two states show them. Sensitive values are already masked.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Differences {
    /// What is destroyed or replaced comes first.
    pub resources: Vec<ResourceChange>,
    pub outputs: Vec<AttributeChange>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ResourceChange {
    pub address: String,
    pub previous_address: Option<String>,
    /// `delete`, `replace`, `update`, `create`, `read`, `import`, `move` or `forget`.
    pub action: String,
    pub reason: Option<String>,
    pub attributes: Vec<AttributeChange>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AttributeChange {
    pub path: String,
    pub before: ShownValue,
    pub after: ShownValue,
    pub changed: bool,
    pub forces_replacement: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ShownValue {
    /// `value`, `absent`, `unknown` or `sensitive`.
    pub kind: String,
    /// Set when `kind` is `value`.
    pub text: Option<String>,
}
