//! The difference between two renderings of a mesh's own manifests, by object and field, with removals first.

use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::{text::shortened, word_enum};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::{Source, Unreadable, yaml};

const MOST_FIELDS: usize = 300;
/// A new CustomResourceDefinition has thousands.
const MOST_FIELDS_OF_A_NEW_OBJECT: usize = 40;
const LONGEST_VALUE: usize = 4_000;

word_enum! {
    pub enum Action {
        Remove = "remove",
        Change = "change",
        Add = "add",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ObjectChange {
    /// Such as `Deployment istio-system/istiod`.
    pub object: String,
    pub action: Action,
    pub fields: Vec<FieldChange>,
    /// How many more fields differ.
    pub left_out: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub path: String,
    /// Of a long text, only the lines around what differs. Of a Secret's data, empty.
    pub before: Option<String>,
    pub after: Option<String>,
    pub is_secret: bool,
}

/// Objects by kind, namespace, name and API group.
#[derive(Debug, Default)]
pub struct Rendering(BTreeMap<[String; 4], Value>);

impl Rendering {
    pub fn add(&mut self, source: &Source) -> Result<(), Unreadable> {
        yaml::each_document(source, |document| {
            self.take(document.to_json());
            Ok(())
        })
    }

    fn take(&mut self, mut object: Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, version) = (text(&object["kind"]), text(&object["apiVersion"]));
        let group = version.rsplit_once('/').map_or("", |(group, _)| group).to_owned();
        if kind == "List"
            && let Value::Array(items) = object["items"].take()
        {
            items.into_iter().for_each(|item| self.take(item));
        } else if !kind.is_empty() {
            self.0.insert(
                [kind, text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]), group],
                object,
            );
        }
    }
}

pub fn between(before: &Rendering, after: &Rendering) -> Vec<ObjectChange> {
    let keys: BTreeSet<_> = before.0.keys().chain(after.0.keys()).collect();
    let changes = keys.into_iter().filter_map(|key| {
        let ([kind, namespace, name, _], old, new) = (key, before.0.get(key), after.0.get(key));
        let mut fields = Vec::new();
        let (action, most) = match (old, new) {
            (_, None) => (Action::Remove, 0),
            (None, _) => (Action::Add, MOST_FIELDS_OF_A_NEW_OBJECT),
            _ => (Action::Change, MOST_FIELDS),
        };
        if new.is_some() {
            compare("", old, new, &mut fields);
        }
        fields.retain(|it| {
            old.is_some() || !["apiVersion", "kind", "metadata.name", "metadata.namespace"].contains(&&*it.path)
        });
        for field in fields
            .iter_mut()
            .filter(|it| kind == "Secret" && ["data", "stringData"].iter().any(|key| it.path.starts_with(key)))
        {
            field.is_secret = true;
            field.before.iter_mut().chain(&mut field.after).for_each(String::clear);
        }
        fields.sort_by_key(|it| (it.after.is_some(), it.before.is_none()));
        let left_out = fields.len().saturating_sub(most);
        fields.truncate(most);
        let object = if namespace.is_empty() { format!("{kind} {name}") } else { format!("{kind} {namespace}/{name}") };
        (action != Action::Change || !fields.is_empty()).then_some(ObjectChange { object, action, fields, left_out })
    });
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by_key(|it| (it.action, it.fields.first().is_some_and(|field| field.after.is_some())));
    changes
}

/// A value's parts by their steps, in order. Items with names of their own, such as containers, go by those.
fn parts(value: &Value) -> Option<Vec<(String, &Value)>> {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let step = |key: &str| if key.contains(['.', '/']) { format!("[{key:?}]") } else { format!(".{key}") };
            Some(fields.iter().map(|(key, value)| (step(key), value)).collect())
        }
        Value::Array(items) if items.iter().any(|it| it.is_object() || it.is_array()) => {
            let names: BTreeSet<_> = items.iter().filter_map(|it| it["name"].as_str()).collect();
            let step = |index: usize, item: &Value| match item["name"].as_str().filter(|_| names.len() == items.len()) {
                Some(name) => format!("[name={name}]"),
                None => format!("[{index}]"),
            };
            Some(items.iter().enumerate().map(|(index, item)| (step(index, item), item)).collect())
        }
        _ => None,
    }
}

fn compare(path: &str, old: Option<&Value>, new: Option<&Value>, found: &mut Vec<FieldChange>) {
    let [old, new] = [old, new].map(|side| side.filter(|it| !it.is_null()));
    if old == new {
        return;
    }
    let mut note = |path: &str, before, after| {
        found.push(FieldChange { path: path.trim_start_matches('.').to_owned(), before, after, is_secret: false });
    };
    let is_empty =
        |it: &Value| it.as_object().is_some_and(|it| it.is_empty()) || it.as_array().is_some_and(Vec::is_empty);
    let [old_parts, new_parts] = [old, new].map(|side| side.filter(|it| !is_empty(it)).map_or(Some(Vec::new()), parts));
    let Some((old_parts, new_parts)) = old_parts.zip(new_parts).filter(|(a, b)| !a.is_empty() || !b.is_empty()) else {
        let [before, after] = texts(old, new);
        return note(path, before, after);
    };
    let [olds, news] = [&old_parts, &new_parts].map(|parts| parts.iter().cloned().collect::<BTreeMap<_, _>>());
    let [old_order, new_order] = [&old_parts, &new_parts].map(|parts| {
        let shared =
            parts.iter().map(|(step, _)| step.as_str()).filter(|it| olds.contains_key(*it) && news.contains_key(*it));
        shared.collect::<Vec<_>>().join(" ")
    });
    if old_order != new_order && old.is_some_and(Value::is_array) {
        note(&format!("{path} (order)"), Some(old_order), Some(new_order));
    }
    for step in olds.keys().chain(news.keys()).collect::<BTreeSet<_>>() {
        compare(&format!("{path}{step}"), olds.get(step).copied(), news.get(step).copied(), found);
    }
}

fn texts(old: Option<&Value>, new: Option<&Value>) -> [Option<String>; 2] {
    let text = |value: &Value| match value {
        Value::String(text) if text.contains('\n') => text.clone(),
        Value::Array(items) if items.len() > 4 => items.iter().map(|it| format!("{it}\n")).collect(),
        other => other.to_string(),
    };
    let mut sides = [old, new].map(|side| side.map(text));
    if let [Some(old), Some(new)] = &sides
        && old.contains('\n')
        && new.contains('\n')
    {
        let (diff, mut cut) = (TextDiff::from_lines(old.as_str(), new.as_str()), [String::new(), String::new()]);
        for (index, group) in diff.grouped_ops(2).iter().enumerate() {
            for (side, other) in cut.iter_mut().zip([ChangeTag::Insert, ChangeTag::Delete]) {
                *side += if index > 0 { "…\n" } else { "" };
                side.extend(
                    group
                        .iter()
                        .flat_map(|op| diff.iter_changes(op))
                        .filter(|it| it.tag() != other)
                        .map(|it| it.value()),
                );
            }
        }
        sides = cut.map(Some);
    }
    sides.map(|side| side.map(|text| shortened(&text, LONGEST_VALUE)))
}

/// How many objects are removed, changed and added.
pub fn counts(changes: &[ObjectChange]) -> [usize; 3] {
    [Action::Remove, Action::Change, Action::Add].map(|action| changes.iter().filter(|it| it.action == action).count())
}

/// For a block of the language `diff`.
pub fn text(changes: &[ObjectChange]) -> String {
    let mut lines = Vec::new();
    for change in changes {
        let sign = match change.action {
            Action::Remove => '-',
            Action::Change => '!',
            Action::Add => '+',
        };
        lines.push(format!("{sign} {} {}", change.action, change.object.replace('\n', " ")));
        for field in change.fields.iter().filter(|_| change.action == Action::Change) {
            for (sign, value) in [('-', &field.before), ('+', &field.after)] {
                let Some(value) = value else { continue };
                let value = if field.is_secret { "(sensitive)" } else { value.trim_end() };
                let gap = if value.contains('\n') { "\n" } else { " " };
                lines.push(
                    format!("{sign}     {}:{gap}{value}", field.path).replace('\n', &format!("\n{sign}         ")),
                );
            }
        }
        if change.action == Action::Change && change.left_out > 0 {
            lines.push(format!("      and {} more fields", change.left_out));
        }
    }
    lines.join("\n")
}
