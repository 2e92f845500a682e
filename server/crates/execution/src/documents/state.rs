//! The resources and outputs in a state file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use lockhouse_domain::{Result, Secret};
use serde::Deserialize;
use serde_json::Value;

use super::{
    change::{
        ChangeAction, OutputChange, ResourceChange, Shown, Side, at, attribute_changes, collect_marked, holds_secret,
        shown_pair,
    },
    header::{parse_state, state_header},
};
use crate::mask::{Masker, collect_texts};

/// Words that make an attribute secret, with case and punctuation left out.
const SECRET_WORDS: &[&str] =
    &["password", "passphrase", "secret", "privatekey", "token", "apikey", "connectionstring"];
/// Where resources such as `random_password` keep their secret. Older engines do not mark these in state.
const PAYLOADS: &[&str] = &["result", "bcrypt_hash", "value", "data", "binary_data", "content", "content_base64"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateResource {
    pub address: String,
    pub provider: String,
    pub tainted: bool,
    pub attributes: Vec<(String, Shown)>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct StateOutput {
    pub name: String,
    /// Not masked.
    pub value: Value,
    /// Its type, in the engine's JSON form.
    pub kind: Value,
    /// It is marked, or it holds a known secret.
    pub sensitive: bool,
}

impl fmt::Debug for StateOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = (!self.sensitive).then_some(&self.value);
        f.debug_struct("StateOutput").field("name", &self.name).field("value", &value).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StateDiff {
    pub resources: Vec<ResourceChange>,
    pub outputs: Vec<OutputChange>,
}

#[derive(Clone)]
pub struct StateDocument {
    instances: Vec<Instance>,
    outputs: BTreeMap<String, RawOutput>,
    given_secrets: Vec<Secret>,
    own_secrets: Vec<Secret>,
}

impl fmt::Debug for StateDocument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StateDocument").field("instances", &self.instances.len()).finish_non_exhaustive()
    }
}

#[derive(Clone)]
struct Instance {
    address: String,
    provider: String,
    tainted: bool,
    attributes: Value,
    sensitive: Value,
}

#[derive(Deserialize)]
struct RawState {
    outputs: Option<BTreeMap<String, RawOutput>>,
    resources: Option<Vec<RawResource>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct RawOutput {
    value: Value,
    #[serde(rename = "type")]
    kind: Value,
    sensitive: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawResource {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    provider: String,
    instances: Option<Vec<RawInstance>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawInstance {
    index_key: Value,
    status: Option<String>,
    deposed: Option<String>,
    attributes: Value,
    attributes_flat: Value,
    sensitive_attributes: Option<Vec<Value>>,
}

impl StateDocument {
    /// `secrets` are values to hide besides those that the state marks.
    pub fn parse(bytes: &[u8], secrets: &[Secret]) -> Result<Self> {
        state_header(bytes)?;
        let state: RawState = parse_state(bytes)?;
        let (outputs, mut instances, mut texts) = (state.outputs.unwrap_or_default(), Vec::new(), Vec::new());
        for mut resource in state.resources.unwrap_or_default() {
            for raw in resource.instances.take().unwrap_or_default() {
                instances.push(Instance::new(&resource, raw, &mut texts));
            }
        }
        for output in outputs.values() {
            collect_marked(&output.value, &output.sensitive, &mut texts);
        }
        let texts: BTreeSet<String> = texts.into_iter().filter(|text| !text.is_empty()).collect();
        let own_secrets = texts.into_iter().map(Secret::new).collect();
        Ok(Self { instances, outputs, given_secrets: secrets.to_vec(), own_secrets })
    }

    /// The values that this state marks sensitive, or keeps under a name such as `password`.
    pub fn secrets(&self) -> Vec<Secret> {
        self.own_secrets.clone()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.instances.is_empty() && self.outputs.is_empty()
    }

    fn all_secrets(&self) -> impl Iterator<Item = &str> {
        self.given_secrets.iter().chain(&self.own_secrets).map(Secret::expose)
    }

    pub fn resources(&self) -> Vec<StateResource> {
        let masker = Masker::new(self.all_secrets());
        let describe = |instance: &Instance| StateResource {
            address: masker.mask_address(&instance.address),
            provider: instance.provider.clone(),
            tainted: instance.tainted,
            attributes: attribute_changes(Side::ABSENT, instance.side(), &[], &masker)
                .into_iter()
                .map(|row| (row.path, row.after))
                .collect(),
        };
        self.instances.iter().map(describe).collect()
    }

    pub fn outputs(&self) -> Vec<StateOutput> {
        let masker = Masker::new(self.all_secrets());
        let describe = |(name, output): (&String, &RawOutput)| StateOutput {
            name: name.clone(),
            value: output.value.clone(),
            kind: output.kind.clone(),
            sensitive: output.sensitive == true || holds_secret(&output.value, &masker),
        };
        self.outputs.iter().map(describe).collect()
    }

    /// A secret of either version is hidden in both.
    pub fn diff(before: &Self, after: &Self) -> StateDiff {
        let masker = Masker::new(before.all_secrets().chain(after.all_secrets()));
        let [old, new] = [before, after].map(|state| state.instances.iter().map(|i| (&i.address, i)).collect());
        let mut resources = Vec::new();
        for (address, action, old, new) in pairs(&old, &new) {
            let [was_tainted, is_tainted] = [old, new].map(|instance| instance.is_some_and(|i| i.tainted));
            let [old, new] = [old, new].map(|instance| instance.map_or(Side::ABSENT, Instance::side));
            let taint_changed = action == ChangeAction::Update && was_tainted != is_tainted;
            if action != ChangeAction::Update || old.value != new.value || taint_changed {
                let reason = if is_tainted { "it became tainted" } else { "it is no longer tainted" };
                resources.push(ResourceChange {
                    address: masker.mask_address(address),
                    previous_address: None,
                    action,
                    reason: taint_changed.then(|| reason.to_owned()),
                    attributes: attribute_changes(old, new, &[], &masker),
                });
            }
        }
        resources.sort_by_key(|change| change.action);

        let [old, new] = [before, after].map(|state| state.outputs.iter().collect());
        let outputs = pairs(&old, &new).into_iter().filter_map(|(name, action, old, new)| {
            let [old, new] = [old, new].map(|o| o.map_or(Side::ABSENT, |o| Side::known(&o.value, &o.sensitive)));
            let (before, after) = shown_pair(old, new, &masker);
            (old.value != new.value).then(|| OutputChange { name: name.clone(), action, before, after })
        });
        StateDiff { resources, outputs: outputs.collect() }
    }
}

type Pair<'a, T> = (&'a String, ChangeAction, Option<&'a T>, Option<&'a T>);

/// Matches entries by name. An entry on both sides is an `Update`, changed or not.
fn pairs<'a, T>(before: &BTreeMap<&'a String, &'a T>, after: &BTreeMap<&'a String, &'a T>) -> Vec<Pair<'a, T>> {
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).copied().collect();
    let pair = |name| match (before.get(name).copied(), after.get(name).copied()) {
        (None, new) => (name, ChangeAction::Create, None, new),
        (old, None) => (name, ChangeAction::Delete, old, None),
        (old, new) => (name, ChangeAction::Update, old, new),
    };
    names.into_iter().map(pair).collect()
}

impl Instance {
    /// Adds the instance's secrets to `texts`.
    fn new(resource: &RawResource, raw: RawInstance, texts: &mut Vec<String>) -> Self {
        let mut attributes = if raw.attributes.is_null() { raw.attributes_flat } else { raw.attributes };
        attributes.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()).for_each(unwrap_dynamic);
        let mut sensitive = Value::Null;
        for path in raw.sensitive_attributes.iter().flatten().filter_map(Value::as_array) {
            // An index is a typed value in its turn; an attribute's name is plain.
            let path: Vec<&Value> =
                path.iter().map(|step| step["value"].get("value").unwrap_or(&step["value"])).collect();
            mark(&attributes, &mut sensitive, &path);
        }
        if ["password", "secret", "sensitive", "ssm_parameter"].iter().any(|word| resource.kind.contains(word)) {
            PAYLOADS.iter().for_each(|name| mark(&attributes, &mut sensitive, &[&Value::from(*name)]));
        }
        collect_marked(&attributes, &sensitive, texts);
        mark_by_name(&attributes, &mut sensitive, texts);

        let module = resource.module.as_ref().map(|module| format!("{module}.")).unwrap_or_default();
        let mode = if resource.mode == "data" { "data." } else { "" };
        let key = if raw.index_key.is_null() { String::new() } else { format!("[{}]", raw.index_key) };
        let deposed = raw.deposed.map(|key| format!(" (deposed {key})")).unwrap_or_default();
        Self {
            address: format!("{module}{mode}{}.{}{key}{deposed}", resource.kind, resource.name),
            provider: resource.provider.split('"').nth(1).unwrap_or(&resource.provider).to_owned(),
            tainted: raw.status.as_deref() == Some("tainted"),
            attributes,
            sensitive,
        }
    }

    fn side(&self) -> Side<'_> {
        Side::known(&self.attributes, &self.sensitive)
    }
}

/// An attribute that can take any type is stored as `{"value": …, "type": …}`.
fn unwrap_dynamic(attribute: &mut Value) {
    let kind = &attribute["type"];
    let is_type = kind.is_array() || matches!(kind.as_str(), Some("string" | "number" | "bool"));
    if is_type
        && attribute.as_object().is_some_and(|fields| fields.len() == 2)
        && let Some(value) = attribute.get_mut("value")
    {
        *attribute = value.take();
    }
}

/// The marks for the child of `value` at `step`, which must exist.
fn child_marks<'a>(marks: &'a mut Value, step: &Value) -> &'a mut Value {
    let Some(index) = step.as_u64().and_then(|index| usize::try_from(index).ok()) else {
        return &mut marks[step.as_str().unwrap_or_default()];
    };
    if marks.is_null() {
        *marks = Value::Array(Vec::new());
    }
    if let Value::Array(items) = marks {
        items.resize(items.len().max(index + 1), Value::Null);
    }
    &mut marks[index]
}

/// Marks the place at `path`. Where the path cannot be followed, as into a set, all that is below gets marked.
fn mark(mut value: &Value, mut marks: &mut Value, path: &[&Value]) {
    for (depth, step) in path.iter().enumerate() {
        let child = at(value, step);
        let is_unset = depth == 0 || step.as_str().is_some_and(|key| value.get(key).is_some());
        if *marks == true || (child.is_null() && is_unset) {
            return;
        }
        if child.is_null() {
            break;
        }
        (value, marks) = (child, child_marks(marks, step));
    }
    *marks = true.into();
}

/// Marks what has a secret word in its name. Only text whose name ends in one is also hidden elsewhere: the value of
/// `secret_name` is not shown, but other resources may well repeat it.
pub(super) fn mark_by_name(value: &Value, marks: &mut Value, texts: &mut Vec<String>) {
    if *marks == false {
        *marks = Value::Null;
    }
    let fits = match value {
        Value::Array(_) => marks.is_array(),
        Value::Object(_) => marks.is_object(),
        _ => true,
    };
    // Marks of another shape do not say which part they mean.
    if *marks == true || !(fits || marks.is_null()) {
        *marks = true.into();
        return;
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        mark_by_name(item, child_marks(marks, &index.into()), texts);
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        if field.is_boolean() || !has_secret_word(key) {
            mark_by_name(field, &mut marks[key], texts);
            continue;
        }
        marks[key] = true.into();
        if field.is_string() && SECRET_WORDS.iter().any(|word| letters(key).ends_with(word)) {
            collect_texts(field, texts);
        }
    }
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

pub(super) fn has_secret_word(name: &str) -> bool {
    let name = letters(name);
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

#[cfg(test)]
#[path = "state_tests.rs"]
mod tests;
