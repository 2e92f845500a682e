//! What applying a service file changes, in lines that a person can check.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::ServiceSpec;

pub(super) fn between(before: &ServiceSpec, after: &ServiceSpec) -> Vec<String> {
    let (before, after) = (keys_of(before), keys_of(after));
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let line = |key: &String| match (before.get(key), after.get(key)) {
        (Some(old), Some(new)) => (old != new).then(|| format!("~ {key}: {old} -> {new}")),
        (None, Some(new)) => Some(format!("+ {key} = {new}")),
        (old, None) => old.map(|old| format!("- {key} = {old}")),
    };
    keys.into_iter().filter_map(line).collect()
}

fn keys_of(spec: &ServiceSpec) -> BTreeMap<String, Value> {
    let mut keys = BTreeMap::new();
    let mut pending = vec![(String::new(), serde_json::to_value(spec).unwrap_or_default())];
    while let Some((path, value)) = pending.pop() {
        match value {
            Value::Object(table) => {
                pending.extend(table.into_iter().map(|(key, value)| (format!("{path}.{key}"), value)))
            }
            Value::Array(roles) if path == ".access.roles" => {
                keys.extend(
                    roles
                        .into_iter()
                        .zip(&spec.access.roles)
                        .map(|(value, role)| (format!("role {}", role.name), value)),
                );
            }
            value => drop(keys.insert(path.trim_start_matches('.').to_owned(), value)),
        }
    }
    keys
}
