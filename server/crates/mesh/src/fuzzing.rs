//! Opens this crate's private parsers to `fuzz/`, and to nothing else.

use lockhouse_domain::Result;
use lockhouse_mesh_rules::{Policy, View, check};
use serde_json::Value;

use crate::admission::review;

/// The answer to an `AdmissionReview` in a cluster that holds nothing else.
pub fn admit(sent: Value, policy: &Policy) -> Result<Value> {
    let (uid, change) = review::read(sent, policy)?;
    let findings = change.map_or_else(Vec::new, |change| {
        let [old, new] = change.layers();
        check(policy, &new, &View(vec![&new]), Some(&View(vec![&old])), false)
    });
    Ok(review::answer(&uid, review::refusal(&findings, None).as_deref(), &findings))
}
