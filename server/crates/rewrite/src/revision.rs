//! The exchange between the code that proposes and the plans that prove.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{HeldVariable, Place, Plan};

/// What differs from the workspace as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The whole new text of each file, by path from the top of the repository.
    pub files: BTreeMap<String, String>,
    pub variables: Vec<HeldVariable>,
    /// The plan should write code for the objects that it imports.
    #[serde(skip)]
    pub generates: bool,
}

/// How the plan of a draft went.
pub struct Verdict {
    pub plan: Result<Plan, Vec<Complaint>>,
    pub generated: String,
}

/// One error of a plan, with secrets masked.
#[derive(Debug, Clone, Default)]
pub struct Complaint {
    pub address: Option<String>,
    pub place: Option<Place>,
    pub summary: String,
    pub detail: String,
}

pub trait Reviser: Send {
    /// The next draft to plan, or `None` once there is nothing more to try.
    fn next(&mut self, verdict: Verdict) -> Option<Draft>;
    fn finish(&self) -> Revision;
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub draft: Draft,
    /// Which verdict, counted from 0, was the plan of this draft.
    pub proof: Option<usize>,
    /// That plan leaves nothing to add, change or destroy.
    pub is_verified: bool,
    pub edits: Vec<Edited>,
    pub unresolved: Vec<Unresolved>,
    pub imported: Vec<Imported>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edited {
    pub address: String,
    /// Empty for the object as a whole.
    pub attribute: String,
    pub what: String,
    pub place: Place,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unresolved {
    pub address: String,
    /// Empty for the object as a whole.
    pub attribute: String,
    pub reason: String,
    pub place: Option<Place>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Imported {
    pub address: String,
    /// As the provider has them, which need not be how they were asked for.
    pub id: Option<String>,
    pub arn: Option<String>,
}

impl Complaint {
    pub(crate) fn text(&self) -> String {
        let detail = self.detail.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = if detail.is_empty() { self.summary.clone() } else { format!("{}: {detail}", self.summary) };
        lockhouse_domain::text::shortened(&text, 400)
    }
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.variables.is_empty()
    }
}
