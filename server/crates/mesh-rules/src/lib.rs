//! The mesh's rules, which the linter, the webhook and the audit share, and the other work on Istio's files.
//!
//! Text becomes a tree with positions (`yaml`), then objects (`read`), which an [`Inventory`] indexes. A [`View`] lays
//! inventories over each other, so that a change is judged without being made.

pub mod diff;
mod fields;
mod files;
mod finding;
pub mod fix;
mod hosts;
mod inventory;
mod lookup;
mod object;
pub mod picture;
mod policy;
mod read;
pub mod report;
mod rules;
mod source;
pub mod values;
mod yaml;

pub use files::{LARGEST_FILE, Reading, is_manifest};
pub use finding::{Finding, Related, Rule, Severity};
pub use inventory::{Inventory, View};
pub use object::{Key, Kind, Object};
pub use policy::Policy;
pub use rules::{check, namespaces_around};
pub use source::{Source, Unreadable};
