//! Which real objects a state manages.

use serde::Deserialize;
use serde_json::Value;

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
    attributes: Names,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Names {
    id: Value,
    arn: Value,
}

/// None for a state that cannot be read, such as one that OpenTofu has encrypted.
pub fn managed_objects(state: &[u8]) -> Vec<ManagedObject> {
    let resources = parse_state::<State>(state).unwrap_or_default().resources;
    let objects = resources.iter().filter(|it| it.mode == "managed").flat_map(|Resource { module, kind, name, instances, .. }| {
        let module = module.as_ref().map_or(String::new(), |module| format!("{module}."));
        instances.iter().map(move |Instance { index_key, attributes }| {
            let key = if index_key.is_null() { String::new() } else { format!("[{index_key}]") };
            let [id, arn] = [&attributes.id, &attributes.arn].map(|it| it.as_str().filter(|it| !it.is_empty()).map(str::to_owned));
            ManagedObject { address: format!("{module}{kind}.{name}{key}"), kind: kind.clone(), id, arn }
        })
    });
    objects.collect()
}
