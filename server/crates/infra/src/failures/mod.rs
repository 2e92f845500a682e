//! Rules that give a provider's errors their own class and next step, and what past failures say about them.

mod history;
mod rules;

pub use history::{Match, Unclassified, trial, unclassified};
pub(crate) use rules::explain;
pub use rules::{Rule, apply_file, delete, list, may_edit, save};
