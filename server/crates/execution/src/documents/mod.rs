//! Reads the engine's JSON documents, plans and state, into forms that are safe to show.

mod change;
mod header;
mod plan;
mod state;

pub use change::{AttributeChange, ChangeAction, OutputChange, ResourceChange, Shown};
pub(crate) use header::with_a_lineage;
pub use header::{StateHeader, state_header, state_with};
pub(crate) use plan::read_plan;
pub use plan::{Counts, PlanSummary, sensitive_in_plan};
pub use state::{StateDiff, StateDocument, StateOutput, StateResource};
