//! Which real objects a state manages.

use std::collections::HashMap;

use lockhouse_rewrite::Settled;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::header::parse_state;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ManagedObject {
    pub address: String,
    pub kind: String,
    pub id: Option<String>,
    pub arn: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    resources: Vec<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    instances: Vec<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Instance {
    index_key: Value,
    attributes: Map<String, Value>,
}

/// Each with its address and type. There are none in a state that OpenTofu has encrypted.
fn instances(state: &[u8]) -> impl Iterator<Item = (String, String, Map<String, Value>)> {
    let resources = parse_state::<State>(state).unwrap_or_default().resources;
    resources.into_iter().filter(|it| it.mode == "managed").flat_map(
        |Resource { module, kind, name, instances, .. }| {
            let module = module.map_or(String::new(), |module| format!("{module}."));
            instances.into_iter().map(move |Instance { index_key, attributes }| {
                let key = if index_key.is_null() { String::new() } else { format!("[{index_key}]") };
                (format!("{module}{kind}.{name}{key}"), kind.clone(), attributes)
            })
        },
    )
}

pub fn managed_objects(state: &[u8]) -> Vec<ManagedObject> {
    let object = |(address, kind, attributes): (_, _, Map<String, Value>)| {
        let [id, arn] =
            ["id", "arn"].map(|name| attributes.get(name)?.as_str().filter(|it| !it.is_empty()).map(str::to_owned));
        ManagedObject { address, kind, id, arn }
    };
    instances(state).map(object).collect()
}

/// The values of `applied` that are no longer in `current`.
pub fn overwritten_values(applied: &[u8], current: &[u8]) -> Settled {
    let now: HashMap<_, _> = instances(current).map(|(address, _, attributes)| (address, attributes)).collect();
    // State wraps a value whose type the schema leaves open. A plan does not.
    let bare = |mut value: Value| match value
        .as_object()
        .is_some_and(|it| it.len() == 2 && it.contains_key("type") && it.contains_key("value"))
    {
        true => value["value"].take(),
        false => value,
    };
    let overwritten = |(address, _, attributes): (String, _, Map<String, Value>)| {
        let now = now.get(&address).filter(|now| **now != attributes)?;
        let old = attributes.into_iter().filter(|(name, value)| now.get(name) != Some(value));
        Some((address, old.map(|(name, value)| (name, bare(value))).collect()))
    };
    instances(applied).filter_map(overwritten).collect()
}
