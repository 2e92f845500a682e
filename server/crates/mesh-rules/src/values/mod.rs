//! Converts the values of Istio's Helm charts to an `IstioOperator`. Each key is either carried over or listed.
//!
//! It reads the single chart of Istio 1.1 to 1.5, and today's `istiod` chart, whose settings for istiod are at the top.

mod keys;

use serde::Serialize;
use serde_json::{Map, Value, json};

use self::keys::*;
use crate::{Source, Unreadable, yaml};

#[derive(Debug, Serialize)]
pub struct Converted {
    pub operator: Value,
    /// Each key that is not carried over, and why.
    pub left: Vec<Left>,
}

#[derive(Debug, Serialize)]
pub struct Left {
    pub key: String,
    pub reason: String,
}

impl Converted {
    pub fn yaml(&self) -> String {
        serde_saphyr::to_string(&self.operator).unwrap_or_else(|_| format!("{:#}\n", self.operator))
    }
}

/// Paths have dots between their keys.
fn take(from: &mut Value, path: &str) -> Option<Value> {
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
    let parent = parent.split('.').filter(|it| !it.is_empty()).try_fold(from, |value, key| value.get_mut(key))?;
    parent.as_object_mut()?.remove(key).filter(|value| !is_unset(value))
}

/// Anything but a boolean stays.
fn take_switch(from: &mut Value, path: &str) -> Option<bool> {
    let value = take(from, path)?;
    value.as_bool().or_else(|| place(from, path, value).and(None))
}

fn is_unset(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(|it| it.is_null()),
        other => other.is_null(),
    }
}

/// Gives the value back if the place is taken.
fn place(into: &mut Value, path: &str, value: Value) -> Option<Value> {
    let mut at = into;
    for key in path.split('.') {
        if !at.is_null() && !at.is_object() {
            return Some(value);
        }
        at = &mut at[key];
    }
    if !at.is_null() && *at != value {
        return Some(value);
    }
    *at = value;
    None
}

/// What cannot be placed stays, and so is listed.
fn carry(from: &mut Value, path: &str, into: &mut Value, to: &str) {
    if let Some(refused) = take(from, path).and_then(|value| place(into, to, value)) {
        place(from, path, refused);
    }
}

/// As a number, the tag 1.20 would become 1.2.
fn keep_tags_as_written(node: yaml::Node, values: &mut Value) {
    for (key, inner) in node.pairs() {
        match (key.text(), key.text().and_then(|key| values.get_mut(key))) {
            (Some("tag"), Some(tag)) if tag.is_number() => *tag = inner.text().into(),
            (_, Some(value)) => keep_tags_as_written(inner, value),
            _ => {}
        }
    }
}

pub fn convert(source: &Source) -> Result<Converted, Unreadable> {
    let mut values = json!({});
    yaml::each_document(source, |document| match document.to_json() {
        Value::Null => Ok(()),
        map if map.is_object() && values == json!({}) && map.get("kind").is_none() => {
            values = map;
            keep_tags_as_written(document, &mut values);
            Ok(())
        }
        _ => Err(source.unreadable(document.spot().line, "a file of Helm values is one map, and no Kubernetes object")),
    })?;
    for wrapper in ["_internal_defaults_do_not_set", "defaults"] {
        if values.as_object().is_some_and(|it| it.len() == 1 && it.get(wrapper).is_some_and(Value::is_object)) {
            values = values[wrapper].take();
        }
    }
    let has_gateway_by_default = REMOVED.iter().any(|(key, _)| values.get(key).is_some());

    let mut operator = json!({
        "apiVersion": "install.istio.io/v1alpha1",
        "kind": "IstioOperator",
        "metadata": { "name": "mesh", "namespace": values["global"]["istioNamespace"].as_str().unwrap_or("istio-system") },
    });
    let mut spec = json!({});
    for (path, to) in MOVED {
        carry(&mut values, path, &mut spec, to);
    }
    let defaults = SHARED_PLACEMENT.map(|(key, to)| (key, to, take(&mut values, key)));
    let mut taken_up = [false; SHARED_PLACEMENT.len()];
    let mut pilot = json!({});
    for prefix in ["pilot.", ""] {
        for (key, to) in [("enabled", "enabled")].iter().chain(WORKLOAD) {
            carry(&mut values, &format!("{prefix}{key}"), &mut pilot, to);
        }
        for key in PILOT.split_whitespace().filter(|key| (prefix, *key) != ("", "cni")) {
            carry(&mut values, &format!("{prefix}{key}"), &mut spec, &format!("values.pilot.{key}"));
        }
    }
    place(&mut pilot, "enabled", true.into());
    let mut with_defaults = |mut component: Value| {
        for ((_, to, value), is_taken_up) in defaults.iter().zip(&mut taken_up) {
            *is_taken_up |= value.clone().and_then(|value| place(&mut component, to, value)).is_none();
        }
        component
    };
    spec["components"]["pilot"] = with_defaults(pilot);
    for (list, gateway) in gateways(&mut values, &mut spec, has_gateway_by_default) {
        let known = spec["components"][list].as_array().cloned().unwrap_or_default();
        let gateway = if gateway["enabled"] == true { with_defaults(gateway) } else { gateway };
        spec["components"][list] = known.into_iter().chain([gateway]).collect();
    }
    for ((key, _, value), _) in defaults.into_iter().zip(taken_up).filter(|(_, is_taken_up)| !is_taken_up) {
        value.and_then(|value| place(&mut values, key, value));
    }
    for (parent, keys) in KEPT {
        for path in keys.split_whitespace().map(|key| format!("{parent}{key}")) {
            carry(&mut values, &path, &mut spec, &format!("values.{path}"));
        }
    }
    operator["spec"] = spec;
    let mut left = Vec::new();
    list_left("", &values, &mut left);
    Ok(Converted { operator, left })
}

/// Both usual gateways are always named, since the default profile would otherwise add one that the chart did not.
fn gateways(values: &mut Value, spec: &mut Value, is_on_by_default: bool) -> Vec<(&'static str, Value)> {
    let are_off = take_switch(values, "gateways.enabled") == Some(false);
    let others = values["gateways"].as_object().into_iter().flat_map(Map::keys).filter(|it| it.contains("gateway"));
    let mut names: Vec<String> = [INGRESS, EGRESS].map(str::to_owned).into_iter().chain(others.cloned()).collect();
    names.sort();
    names.dedup();
    let converted = names.into_iter().filter(|name| !name.contains('.')).map(|name| {
        let at = format!("gateways.{name}");
        let is_described = values["gateways"].get(&name).is_some();
        let is_enabled = take_switch(values, &format!("{at}.enabled"))
            .unwrap_or(name == INGRESS && (is_on_by_default || is_described));
        let mut gateway = json!({ "name": name, "enabled": is_enabled && !are_off });
        for (key, to) in WORKLOAD.iter().chain(GATEWAY) {
            carry(values, &format!("{at}.{key}"), &mut gateway, to);
        }
        for key in GATEWAY_KEPT.split_whitespace().filter(|_| [INGRESS, EGRESS].contains(&&*name)) {
            carry(values, &format!("{at}.{key}"), spec, &format!("values.{at}.{key}"));
        }
        (if name.contains("egress") { "egressGateways" } else { "ingressGateways" }, gateway)
    });
    converted.collect()
}

fn list_left(path: &str, value: &Value, left: &mut Vec<Left>) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            for (key, value) in fields {
                list_left(&if path.is_empty() { key.clone() } else { format!("{path}.{key}") }, value, left);
            }
        }
        _ => {
            let is_under =
                |key: &str| path.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            let known = REMOVED.iter().chain(RETIRED).find(|(key, _)| is_under(key));
            let reason = known.map_or(
                "it is misspelt or has no known place in an IstioOperator, unless another key has set the same",
                |(_, why)| why,
            );
            left.push(Left { key: path.to_owned(), reason: reason.to_owned() });
        }
    }
}
