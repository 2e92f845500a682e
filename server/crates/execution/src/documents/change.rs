//! Before and after, attribute by attribute, with secrets hidden.

use std::collections::BTreeSet;

use lockhouse_domain::{text::shortened, word_enum};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::mask::{Masker, collect_texts};

const LONGEST_VALUE: usize = 4000;
const LONGEST_KEY: usize = 200;
const MOST_ATTRIBUTES: usize = 1000;

word_enum! {
    /// In the order in which a reviewer should see them.
    pub enum ChangeAction {
        Delete = "delete",
        Replace = "replace",
        Update = "update",
        Create = "create",
        Read = "read",
        Import = "import",
        Move = "move",
        Forget = "forget",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    Absent,
    Unknown,
    Sensitive,
    /// JSON, except that text of several lines is given as it is.
    Value(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResourceChange {
    pub address: String,
    pub previous_address: Option<String>,
    pub action: ChangeAction,
    pub reason: Option<String>,
    pub attributes: Vec<AttributeChange>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttributeChange {
    pub path: String,
    pub before: Shown,
    pub after: Shown,
    pub changed: bool,
    pub forces_replacement: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputChange {
    pub name: String,
    pub action: ChangeAction,
    pub before: Shown,
    pub after: Shown,
}

/// A value with its marks. The marks mirror the value's shape and are `true` at the marked places.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub value: &'a Value,
    pub sensitive: &'a Value,
    pub unknown: &'a Value,
}

impl<'a> Side<'a> {
    pub const ABSENT: Side<'static> = Side { value: &Value::Null, sensitive: &Value::Null, unknown: &Value::Null };

    pub fn known(value: &'a Value, sensitive: &'a Value) -> Self {
        Self { value, sensitive, unknown: &Value::Null }
    }

    fn child(self, step: &Value) -> Self {
        let unknown = if *self.unknown == true { self.unknown } else { at(self.unknown, step) };
        Self { value: at(self.value, step), sensitive: at(self.sensitive, step), unknown }
    }

    fn is_scalar(self) -> bool {
        !matches!(self.value, Value::Null | Value::Array(_) | Value::Object(_))
    }

    fn holds_secret(self, masker: &Masker) -> bool {
        any_mark(self.sensitive) || holds_secret(self.value, masker)
    }

    fn shown(self, hidden: bool) -> Shown {
        match self.value {
            _ if any_mark(self.unknown) => Shown::Unknown,
            Value::Null => Shown::Absent,
            _ if hidden => Shown::Sensitive,
            Value::String(text) if text.contains('\n') => Shown::Value(shortened(text, LONGEST_VALUE)),
            value => Shown::Value(shortened(&value.to_string(), LONGEST_VALUE)),
        }
    }
}

/// The child that a key or an index names; null if there is none.
pub(super) fn at<'a>(value: &'a Value, step: &Value) -> &'a Value {
    let child = match step {
        Value::String(key) => value.get(key),
        index => index.as_u64().and_then(|index| value.get(usize::try_from(index).ok()?)),
    };
    child.unwrap_or(&Value::Null)
}

fn steps(value: &Value) -> Vec<Value> {
    match value {
        Value::Object(fields) => fields.keys().map(|key| key.as_str().into()).collect(),
        Value::Array(items) => (0..items.len()).map(Value::from).collect(),
        _ => Vec::new(),
    }
}

fn any_mark(marks: &Value) -> bool {
    match marks {
        Value::Array(items) => items.iter().any(any_mark),
        Value::Object(fields) => fields.values().any(any_mark),
        mark => *mark == true,
    }
}

pub(super) fn holds_secret(value: &Value, masker: &Masker) -> bool {
    match value {
        Value::String(text) => masker.finds(text),
        Value::Number(number) => masker.finds(&number.to_string()),
        Value::Array(items) => items.iter().any(|item| holds_secret(item, masker)),
        Value::Object(fields) => fields.iter().any(|(key, field)| masker.finds(key) || holds_secret(field, masker)),
        Value::Null | Value::Bool(_) => false,
    }
}

/// Adds the texts that `marks` marks in `value`.
pub(super) fn collect_marked(value: &Value, marks: &Value, texts: &mut Vec<String>) {
    if *marks == true {
        return collect_texts(value, texts);
    }
    for step in steps(marks) {
        collect_marked(at(value, &step), at(marks, &step), texts);
    }
}

/// Both sides as wholes. If one is secret so is the other, or the old value would hint at the new.
pub(super) fn shown_pair(before: Side, after: Side, masker: &Masker) -> (Shown, Shown) {
    let hidden = before.holds_secret(masker) || after.holds_secret(masker);
    (before.shown(hidden), after.shown(hidden))
}

/// One row for each leaf of either side. `replace_paths` lists the paths that force a replacement.
pub(super) fn attribute_changes(
    before: Side,
    after: Side,
    replace_paths: &[Vec<Value>],
    masker: &Masker,
) -> Vec<AttributeChange> {
    let mut walk = Walk { replace_paths, masker, path: Vec::new(), rows: Vec::new() };
    walk.visit(before, after);
    let mut rows = walk.rows;
    if rows.len() > MOST_ATTRIBUTES {
        rows.sort_by_key(|row| (!row.forces_replacement, !row.changed));
        let rest = rows.split_off(MOST_ATTRIBUTES);
        rows.push(AttributeChange {
            path: format!("({} more not shown)", rest.len()),
            before: Shown::Absent,
            after: Shown::Absent,
            changed: rest.iter().any(|row| row.changed),
            forces_replacement: false,
        });
    }
    rows
}

struct Walk<'a> {
    replace_paths: &'a [Vec<Value>],
    masker: &'a Masker,
    path: Vec<Value>,
    rows: Vec<AttributeChange>,
}

impl Walk<'_> {
    fn visit(&mut self, before: Side, after: Side) {
        let children = children(before, after);
        if children.is_empty() {
            return self.add_row(before, after);
        }
        for step in children {
            let (before, after) = (before.child(&step), after.child(&step));
            self.path.push(step);
            self.visit(before, after);
            self.path.pop();
        }
    }

    fn add_row(&mut self, before: Side, after: Side) {
        let changed = before.value != after.value || any_mark(after.unknown);
        let (before, after) = shown_pair(before, after, self.masker);
        let is_empty_resource = self.path.is_empty() && before != Shown::Sensitive && after != Shown::Sensitive;
        if is_empty_resource || (before == Shown::Absent && after == Shown::Absent) {
            return;
        }
        let forces = self.replace_paths.iter().any(|path| self.path.starts_with(path) || path.starts_with(&self.path));
        let path = self.path_text();
        self.rows.push(AttributeChange { path, before, after, changed, forces_replacement: changed && forces });
    }

    fn path_text(&self) -> String {
        let mut text = String::new();
        for step in &self.path {
            let Value::String(key) = step else {
                text.push_str(&format!("[{step}]"));
                continue;
            };
            // The first step is a name from the provider's schema; later ones may be keys that a user chose.
            let key = if text.is_empty() { key.clone() } else { shortened(&self.masker.mask(key), LONGEST_KEY) };
            if !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-') {
                text.extend([if text.is_empty() { "" } else { "." }, &key]);
            } else {
                text.push_str(&format!("[{}]", Value::from(key)));
            }
        }
        if text.is_empty() { "(all attributes)".to_owned() } else { text }
    }
}

/// The steps below this place. There are none where the two sides must be compared as wholes.
fn children(before: Side, after: Side) -> Vec<Value> {
    let shapes = [before.value, after.value, after.unknown];
    let is_marked = *before.sensitive == true || *after.sensitive == true;
    let shapes_differ = shapes.iter().any(|shape| shape.is_array()) && shapes.iter().any(|shape| shape.is_object());
    if is_marked || shapes_differ || before.is_scalar() || after.is_scalar() {
        return Vec::new();
    }
    let keys: BTreeSet<&String> = shapes.iter().filter_map(|shape| shape.as_object()).flat_map(|o| o.keys()).collect();
    let length = shapes.iter().filter_map(|shape| shape.as_array()).map(Vec::len).max().unwrap_or(0);
    keys.into_iter().map(|key| key.as_str().into()).chain((0..length).map(Value::from)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rows_follow_the_marks() {
        let before = json!({"id": "1", "tags": {"a b": "x"}, "data": {"old": "plain"}, "list": [1, 2], "none": null});
        let after = json!({"tags": {"a b": "y"}, "data": {"key": "s"}, "list": [1], "none": null});
        let (sensitive, unknown) = (json!({"data": true}), json!({"id": true, "tags": {}}));
        let rows = attribute_changes(
            Side::known(&before, &json!({})),
            Side { value: &after, sensitive: &sensitive, unknown: &unknown },
            &[vec![json!("tags")]],
            &Masker::new([]),
        );
        let value = |text: &str| Shown::Value(text.to_owned());
        let rows: Vec<_> = rows
            .iter()
            .map(|r| (&*r.path, r.before.clone(), r.after.clone(), r.changed, r.forces_replacement))
            .collect();
        assert_eq!(
            rows,
            [
                ("data", Shown::Sensitive, Shown::Sensitive, true, false),
                ("id", value("\"1\""), Shown::Unknown, true, false),
                ("list[0]", value("1"), value("1"), false, false),
                ("list[1]", value("2"), Shown::Absent, true, false),
                ("tags[\"a b\"]", value("\"x\""), value("\"y\""), true, true),
            ]
        );
    }

    fn random_value(rng: &mut fastrand::Rng, depth: u8) -> Value {
        let word = |rng: &mut fastrand::Rng| ["a", "b", "x hunter2"][rng.usize(..3)].to_owned();
        match rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => rng.u8(..3).into(),
            1 => word(rng).into(),
            2 => (0..rng.usize(1..4)).map(|_| random_value(rng, depth - 1)).collect(),
            _ => (0..rng.usize(1..4)).map(|_| (word(rng), random_value(rng, depth - 1))).collect(),
        }
    }

    #[test]
    fn every_difference_shows_and_no_secret_does() {
        let (mut rng, masker) = (fastrand::Rng::with_seed(3), Masker::new(["hunter2"]));
        for _ in 0..1000 {
            let [before, after] = [(); 2].map(|()| json!({"input": random_value(&mut rng, 3)}));
            let [old, new] = [&before, &after].map(|value| Side::known(value, &Value::Null));
            let rows = attribute_changes(old, new, &[], &masker);
            assert_eq!(rows.iter().any(|row| row.changed), before != after, "{before} {after}");
            assert!(!format!("{rows:?}").contains("hunter2"), "{rows:?}");
        }
    }

    #[test]
    fn a_huge_resource_keeps_its_changed_rows() {
        let before = json!({"list": vec![0; 1500]});
        let mut after = before.clone();
        after["list"][1499] = json!("x".repeat(9000));
        let [old, new] = [&before, &after].map(|value| Side::known(value, &Value::Null));
        let rows = attribute_changes(old, new, &[], &Masker::new([]));
        assert_eq!((&*rows[0].path, &*rows[MOST_ATTRIBUTES].path), ("list[1499]", "(500 more not shown)"));
        assert!(matches!(&rows[0].after, Shown::Value(text) if text.chars().count() == LONGEST_VALUE + 1));
    }

    #[test]
    fn a_resource_shows_1000_attributes_of_4000_characters() {
        let rows = |after: Value| {
            let [old, new] = [&Value::Null, &after].map(|value| Side::known(value, &Value::Null));
            attribute_changes(old, new, &[], &Masker::new([]))
        };
        assert_eq!(rows(json!({"list": vec![0; 1_000]})).pop().unwrap().path, "list[999]");
        let cut = rows(json!({"list": vec![0; 1_001]}));
        assert_eq!((&*cut[999].path, &*cut[1_000].path), ("list[999]", "(1 more not shown)"));

        let whole = format!("\n{}", "é".repeat(3_999));
        for (value, shown) in [(whole.clone(), whole.clone()), (format!("{whole}x"), format!("{whole}…"))] {
            assert!(matches!(&rows(json!({"text": value}))[0].after, Shown::Value(text) if *text == shown));
        }
    }
}
