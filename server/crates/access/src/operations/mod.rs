//! Routine operations without access: Lockhouse acts with its own account, inside a service's namespaces.

mod lookup;
mod model;
mod perform;
mod service;
mod store;
mod workflows;

pub(crate) use lookup::probe;
pub use lookup::{Found, Place, find, look_up};
pub use model::{Facts, Inputs, Operation, Status, Verdict};
pub(crate) use perform::register;
pub use service::{Detail, NewOperation, cancel, create, get, get_finished, list, operable, review, to_review, topic};
pub use workflows::{Input, WORKFLOWS, Workflow, workflow};
