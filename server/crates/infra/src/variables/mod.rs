//! A workspace's Terraform and environment variables. All are sealed; a sensitive one is never given back.

mod resolve;
mod service;
pub mod sets;
pub(crate) mod store;

use lockhouse_domain::{Secret, Time};
pub use lockhouse_execution::VariableKind;
pub(crate) use resolve::for_run;
pub use resolve::{Offer, Resolved, resolved};
pub(crate) use service::{check_for, set_for, unset_for};
pub use service::{delete, list, set};

#[derive(Debug, Clone)]
pub struct Variable {
    pub key: String,
    pub kind: VariableKind,
    /// `None` when sensitive.
    pub value: Option<String>,
    pub hcl: bool,
    pub sensitive: bool,
    pub updated_by: String,
    pub updated_at: Time,
}

pub struct NewVariable {
    pub key: String,
    pub kind: VariableKind,
    pub value: Secret,
    /// The value is an HCL expression rather than literal text.
    pub hcl: bool,
    /// A variable that was sensitive stays so, whatever this says, until it is deleted.
    pub sensitive: bool,
}
