//! Finds drift in a plan, and edits Terraform code to match what is real or to suit a newer engine.
//!
//! Nothing here does I/O. Files, variable values and plan JSON come in; edits and reasons go out. A [`Reviser`] asks
//! for one plan after another until one proves its code.

mod eval;
mod findings;
mod fix;
mod import;
mod plan;
mod project;
mod revision;
mod schema;
mod search;
mod splice;
mod syntax;
mod trace;
mod upgrade;
mod value;

pub use findings::{Difference, Finding, FindingKind, FoundAttribute, findings};
pub use fix::{Choice, Fix, Treatment, is_within};
pub use import::{Import, Wanted, split_address};
pub use plan::{IsSecret, Plan, Settled};
pub use project::{HeldVariable, Place, Sources};
pub use revision::{Complaint, Draft, Edited, Imported, Reviser, Revision, Unresolved, Verdict};
pub use schema::Schemas;
pub use upgrade::{Goal, LOCK_FILE, Upgrade, Version};
