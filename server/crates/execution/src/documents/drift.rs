//! Hands a plan to the rewriting engine, with what must stay secret.

use std::sync::Arc;

use lockhouse_domain::Secret;
use lockhouse_rewrite::{Finding, FindingKind, Plan, Settled};
use serde::{Deserialize, Serialize};

use super::{sensitive_in_plan, state::has_secret_word};
use crate::{Failure, mask::Masker};

/// A change made outside that an apply would take back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undone {
    pub address: String,
    /// None for an object that was deleted.
    pub attributes: Vec<String>,
}

/// Also returns the secrets that the plan itself marks.
pub(crate) fn read(json: &[u8], secrets: &[Secret], settled: &Settled) -> Result<(Plan, Vec<Secret>), Failure> {
    let marked = sensitive_in_plan(json);
    let masker = Masker::new(secrets.iter().chain(&marked).map(Secret::expose));
    let is_secret = move |name: &str, text: &str| {
        let only_names_one = ["id", "arn", "name", "type"].iter().any(|it| name.ends_with(it));
        masker.finds(text) || (has_secret_word(name) && !only_names_one)
    };
    let plan = Plan::parse(json, Arc::new(is_secret), settled);
    Ok((plan.ok_or_else(|| Failure::internal("read the engine's plan", "unexpected JSON"))?, marked))
}

pub(crate) fn undone(findings: &[Finding]) -> Vec<Undone> {
    let names = |finding: &Finding| finding.attributes.iter().map(|it| it.name.clone()).collect();
    let drift = findings.iter().filter(|it| it.kind != FindingKind::NotApplied);
    drift.map(|it| Undone { address: it.address.clone(), attributes: names(it) }).collect()
}
