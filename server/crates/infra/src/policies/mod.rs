//! Rego policies from Git, checked against every plan.

mod check;
mod sets;
mod trial;

pub(crate) use check::{check, failure, log_text, obstacle};
pub use check::{may_override, override_denials, verdicts};
use lockhouse_domain::{Principal, word_enum};
use serde::{Deserialize, Serialize};
pub(crate) use sets::escaped;
pub use sets::{NewPolicySet, PolicySet, delete, list, save};
pub use trial::{Tried, trial};

use crate::runs::Decision;

/// The class of a run that a policy stopped.
pub(crate) const CLASS: &str = "policy";

word_enum! {
    /// What a set's denial does to a run.
    pub enum Level {
        Warn = "warn",
        Overridable = "overridable",
        Mandatory = "mandatory",
    }
}

word_enum! {
    /// From the mildest.
    pub enum Effect {
        Passed = "passed",
        Warned = "warned",
        /// Until someone overrides it.
        Held = "held",
        Blocked = "blocked",
    }
}

/// What one set said about one plan. Its texts are masked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub set: String,
    pub level: Level,
    /// Of the policies' repository.
    pub commit: Option<String>,
    pub denials: Vec<String>,
    pub warnings: Vec<String>,
    /// Why the set gave no answer.
    pub error: Option<String>,
    /// Who may override it, besides admins.
    pub overriders: Vec<Principal>,
}

impl Verdict {
    pub fn effect(&self) -> Effect {
        match self.level {
            _ if self.error.is_some() => Effect::Blocked,
            _ if self.denials.is_empty() && self.warnings.is_empty() => Effect::Passed,
            Level::Mandatory if !self.denials.is_empty() => Effect::Blocked,
            Level::Overridable if !self.denials.is_empty() => Effect::Held,
            _ => Effect::Warned,
        }
    }
}

/// What all sets together said about a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub effect: Effect,
    pub overridden: Option<Decision>,
}

impl Outcome {
    pub(crate) fn of(verdicts: &[Verdict]) -> Option<Self> {
        Some(Self { effect: verdicts.iter().map(Verdict::effect).max()?, overridden: None })
    }

    pub fn stands_in_the_way(&self) -> bool {
        self.effect == Effect::Blocked || self.effect == Effect::Held && self.overridden.is_none()
    }
}
