//! Failure rules, and the failures that none explains.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Client, Result, runs::Run, services::ServiceFile};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FailureRule {
    pub name: String,
    /// A regular expression, found anywhere in the failure's message and in any case.
    pub pattern: String,
    pub provider: Option<String>,
    /// By default, the rule's name.
    pub class: Option<String>,
    /// The next step.
    pub message: String,
    pub link: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleDraft {
    pub pattern: String,
    pub provider: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RuleMatches {
    pub looked_at: usize,
    pub count: usize,
    pub newest: Vec<Run>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Unclassified {
    /// The message without its names and numbers.
    pub shape: String,
    pub provider: Option<String>,
    pub count: usize,
    pub workspaces: usize,
    pub latest: Run,
}

impl Client {
    pub async fn unclassified_failures(&self) -> Result<Vec<Unclassified>> {
        self.get(&["failures", "unclassified"]).send().await
    }

    pub async fn failure_rules(&self) -> Result<Vec<FailureRule>> {
        self.get(&["failures", "rules"]).send().await
    }

    pub async fn apply_failure_rules(&self, file: &ServiceFile) -> Result<Vec<FailureRule>> {
        self.post(&["failures", "rules"]).json(file).send().await
    }

    pub async fn delete_failure_rule(&self, name: &str) -> Result<()> {
        self.delete(&["failures", "rules", name]).done().await
    }

    pub async fn try_failure_rule(&self, draft: &RuleDraft) -> Result<RuleMatches> {
        self.post(&["failures", "trial"]).json(draft).send().await
    }
}
