//! Reads the engine's JSON documents, plans and state, into forms that are safe to show.

mod change;
pub(crate) mod drift;
mod header;
mod inventory;
pub(crate) mod migration;
mod objects;
mod plan;
mod state;

pub use change::{AttributeChange, ChangeAction, OutputChange, ResourceChange, Shown};
pub use drift::Undone;
pub(crate) use header::with_a_lineage;
pub use header::{StateHeader, state_header, state_header_from, state_with};
pub use inventory::without_keys;
pub use migration::Migration;
pub use objects::{ManagedObject, managed_objects, overwritten_values};
pub(crate) use plan::read_plan;
pub use plan::{Counts, PlanSummary, sensitive_in_plan};
pub use state::{StateDiff, StateDocument, StateOutput, StateResource};
