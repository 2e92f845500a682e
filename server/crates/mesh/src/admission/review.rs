//! `AdmissionReview`, version 1.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use lockhouse_domain::{Error, Result, text::shortened};
use lockhouse_mesh_rules::{Finding, Inventory, Key, Kind, Object, Policy};
use serde_json::{Value, json};

use crate::Refusal;

const MOST_SAID: usize = 10;
/// The API server may cut a longer one.
const LONGEST_WARNING: usize = 250;

pub(crate) struct Change {
    pub key: Key,
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
    pub user: String,
    pub is_dry_run: bool,
    operation: String,
}

/// Gives the request's id, and its change unless no rule is about it.
pub(crate) fn read(mut review: Value, policy: &Policy) -> Result<(String, Option<Change>)> {
    let mut request =
        review.get_mut("request").map(Value::take).filter(|it| it["uid"].is_string()).ok_or_else(|| {
            Error::invalid(
                "request.uid",
                "this is not an AdmissionReview of admission.k8s.io/v1: it has no request.uid",
            )
        })?;
    let mut objects = ["oldObject", "object"].map(|key| Some(request[key].take()).filter(Value::is_object));
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (uid, operation) = (text(&request["uid"]), text(&request["operation"]));
    let is_ours = request["kind"]["group"] == Kind::ISTIO_GROUP && text(&request["subResource"]).is_empty();
    let Some(kind) = text(&request["kind"]["kind"]).parse::<Kind>().ok().filter(|kind| is_ours && kind.is_judged())
    else {
        return Ok((uid, None));
    };
    for about in objects.iter_mut().flatten().filter_map(|it| it.get_mut("metadata")?.as_object_mut()) {
        about.entry("namespace").or_insert_with(|| request["namespace"].clone());
    }
    let [old, new] = objects.map(|it| it.map(|object| Arc::new(Object::from_json(kind, &object, policy))));
    let new = new.filter(|_| operation != "DELETE");
    let (user, is_dry_run) = (text(&request["userInfo"]["username"]), request["dryRun"] == true);
    // The request itself has no name when a collection is deleted, or a name is generated.
    let key = new.as_ref().or(old.as_ref()).map(|it| it.key.clone());
    Ok((uid, key.map(|key| Change { key, old, new, user, is_dry_run, operation })))
}

impl Change {
    pub fn versions(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.old.iter().chain(&self.new)
    }

    /// The object alone, before and after.
    pub fn layers(&self) -> [Inventory; 2] {
        [&self.old, &self.new].map(|object| {
            let mut layer = Inventory::default();
            layer.set(&self.key, object.clone());
            layer
        })
    }

    pub fn refused(&self, findings: &[Finding], message: &str) -> Refusal {
        let rules: BTreeSet<_> = findings.iter().filter(|it| it.is_error()).map(|it| it.rule.as_str()).collect();
        Refusal {
            id: String::new(),
            at: Timestamp::now(),
            object: self.key.clone(),
            user: self.user.clone(),
            operation: self.operation.clone(),
            rules: Vec::from_iter(rules).join(" "),
            message: message.to_owned(),
        }
    }
}

/// `None` if nothing stands in the way.
pub(crate) fn refusal(findings: &[Finding], unconfirmed: Option<String>) -> Option<String> {
    let errors: Vec<_> = findings.iter().filter(|it| it.is_error()).collect();
    let said = errors.iter().take(MOST_SAID).map(|it| {
        let place = if it.field.is_empty() || it.message.contains(&it.field) {
            String::new()
        } else {
            format!("{}: ", it.field)
        };
        format!("[{}] {place}{}. {}", it.rule, it.message, it.fix).trim_end().replace(char::is_control, " ")
    });
    let more = errors.len().checked_sub(MOST_SAID + 1).map(|more| format!("And {} more.", more + 1));
    let caveat = unconfirmed
        .map(|cause| format!("The very latest changes could not be read ({cause}); if you just made one, try again."));
    (!errors.is_empty()).then(|| said.chain(more).chain(caveat).collect::<Vec<_>>().join("\n"))
}

pub(crate) fn answer(uid: &str, refusal: Option<&str>, findings: &[Finding]) -> Value {
    let warning = |it: &Finding| {
        shortened(&format!("[{}] {}", it.rule, it.message).replace(char::is_control, " "), LONGEST_WARNING)
    };
    let warnings: Vec<_> = findings.iter().filter(|it| !it.is_error()).take(MOST_SAID).map(warning).collect();
    let mut response = json!({ "uid": uid, "allowed": refusal.is_none() });
    if !warnings.is_empty() {
        response["warnings"] = warnings.into();
    }
    if let Some(message) = refusal {
        response["status"] = json!({ "code": 403, "reason": "Forbidden", "message": message });
    }
    json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response })
}
