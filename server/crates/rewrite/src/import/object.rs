//! Which arguments the code of one imported object has.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{UNSEEN, Wanted};
use crate::{
    Complaint, Place,
    plan::Pending,
    schema::Shape,
    value::{Value, pruned},
};

/// A provider would choose these by itself, so no plan misses them. But they say what the object is.
const TELLING: [&str; 14] = [
    "name",
    "bucket",
    "identifier",
    "cidr_block",
    "vpc_id",
    "subnet_id",
    "availability_zone",
    "ami",
    "instance_type",
    "engine",
    "engine_version",
    "owner",
    "ingress",
    "egress",
];

pub(super) struct Object {
    pub wanted: Wanted,
    pub kind: String,
    /// The code has its resource block already.
    pub is_declared: bool,
    pub shape: Shape,
    /// The engine's draft, which has everything.
    generated: Option<Value>,
    pub arguments: BTreeMap<String, Value>,
    /// Arguments that the provider has refused.
    dropped: BTreeSet<String>,
}

impl Object {
    pub fn new(wanted: Wanted, kind: &str, is_declared: bool) -> Self {
        let (shape, generated, arguments, dropped) = Default::default();
        Self { wanted, kind: kind.to_owned(), is_declared, shape, generated, arguments, dropped }
    }

    pub fn has_draft(&self) -> bool {
        self.generated.is_some()
    }

    pub fn start_from(&mut self, generated: Value, shape: Shape) {
        let is_wanted = |(name, field): &(&String, &Shape)| {
            let value = generated.field(name);
            let is_telling =
                TELLING.contains(&name.as_str()) || (value.as_str() == Some(&self.wanted.id) && *name != "id");
            field.required || (is_telling && field.optional && !field.deprecated && !value.is_zero() && *name != "arn")
        };
        let names: Vec<String> = shape.fields.iter().filter(is_wanted).map(|(name, _)| name.clone()).collect();
        (self.generated, self.shape) = (Some(generated), shape);
        names.iter().for_each(|name| self.add_generated(name));
    }

    fn add_generated(&mut self, name: &str) {
        let (shape, generated) = (self.shape.field(name), self.generated.clone().unwrap_or_default());
        let value = match generated.field(name) {
            _ if shape.sensitive => UNSEEN,
            value => with_secrets_unseen(&pruned(&shape.shaped(value), shape, &Value::Null), shape),
        };
        self.arguments.insert(name.to_owned(), value);
    }

    /// Adds what the plan would change, and learns the secrets.
    pub fn complete(&mut self, real: &Value, pending: Option<&Pending>) {
        let missed = pending.into_iter().flat_map(Pending::disagreements).map(|it| it.name);
        let secret = self.arguments.keys().filter(|name| real.field(name).has_unknown()).cloned();
        for name in missed.chain(secret).collect::<Vec<_>>() {
            let (shape, value) = (self.shape.field(&name), real.field(&name));
            let is_unread = *value == Value::Null || (shape.sensitive && value.is_zero());
            if !(is_unread || shape.is_read_only() || name == "tags_all" || self.dropped.contains(&name)) {
                // A second miss means that a field's default is not its empty value.
                let planned = pending.filter(|_| self.arguments.contains_key(&name)).map(|it| it.planned.field(&name));
                let sibling = planned.and_then(|it| shape.shaped(it).children().next().cloned()).unwrap_or_default();
                let value = shape.shaped(value);
                let value = match value.items().filter(|_| shape.is_block) {
                    Some(items) => {
                        Value::list(items.iter().map(|item| pruned(item, shape.element(), &set_in(&sibling))))
                    }
                    None => pruned(&value, shape, &Value::Null),
                };
                self.arguments.insert(name, value);
            }
        }
    }

    /// Whether it found anything to change.
    pub fn repair(&mut self, complaints: &[&Complaint]) -> bool {
        let before = self.arguments.clone();
        for complaint in if self.is_declared { &[] } else { complaints } {
            let text = complaint.text();
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let named: Vec<String> =
                words.filter(|word| self.shape.fields.contains_key(*word)).map(str::to_owned).collect();
            let is_missing =
                ["must be specified", "required", "Missing", "must be configured"].iter().any(|it| text.contains(it));
            let absent: Vec<_> = named
                .iter()
                .filter(|name| !self.arguments.contains_key(*name) && !self.dropped.contains(*name))
                .collect();
            let generated = self.generated.clone().unwrap_or_default();
            let known = absent.iter().copied().find(|name| !generated.field(name).is_zero());
            let secret = absent.into_iter().find(|name| self.shape.field(name).sensitive && !name.ends_with("_wo"));
            let has_answer = named.iter().any(|name| self.arguments.contains_key(name) && !before.contains_key(name));
            let is_conflict_over = text.contains("onflict")
                && named.iter().any(|name| self.dropped.contains(name) && before.contains_key(name));
            if has_answer || is_conflict_over {
                continue;
            }
            if let Some(name) = secret.or(known).filter(|_| is_missing && !text.contains("only one")).cloned() {
                self.add_generated(&name);
                continue;
            }
            let culprits =
                named.iter().filter(|name| self.arguments.contains_key(*name) && !self.shape.field(name).required);
            // Of two that conflict, the one that says less goes.
            let culprit = culprits
                .min_by_key(|name| (!self.arguments[*name].is_zero(), TELLING.contains(&name.as_str())))
                .cloned();
            if let Some(name) = culprit {
                self.arguments.remove(&name);
                self.dropped.insert(name);
            }
        }
        self.arguments != before
    }

    pub fn is_named_in(&self, complaint: &Complaint) -> bool {
        let address = &self.wanted.address;
        let is_whole = |text: &str, (at, _): (usize, &str)| {
            !text[at + address.len()..].starts_with(|c: char| c.is_alphanumeric() || "_-[".contains(c))
        };
        let text = format!("{} {}", complaint.summary, complaint.detail);
        complaint.address.as_ref() == Some(address) || text.match_indices(address).any(|found| is_whole(&text, found))
    }

    /// From its import block to the next, counted from 1.
    pub fn lines(&self, file: &str) -> Range<usize> {
        let own = format!("  to = {}", self.wanted.address);
        let start = file.lines().position(|line| line == own).unwrap_or(1);
        start..file.lines().skip(start).position(|line| line == "import {").map_or(usize::MAX, |next| start + next + 1)
    }

    pub fn holds(&self, complaint: &Complaint, path: &str, text: &str) -> bool {
        matches!(&complaint.place, Some(Place::Line { file, line }) if file == path && self.lines(text).contains(line))
    }
}

/// The fields of a planned block that the provider has given a value.
fn set_in(block: &Value) -> Value {
    let fields = block.fields().into_iter().flatten().filter(|(_, it)| !it.is_zero() && !it.is_unknown());
    Value::map(fields.map(|(name, it)| (name.clone(), it.clone())))
}

/// The engine's draft has null for a secret.
fn with_secrets_unseen(value: &Value, shape: &Shape) -> Value {
    match value {
        _ if shape.sensitive => UNSEEN,
        Value::Map(fields) => {
            Value::map(fields.iter().map(|(name, it)| (name.clone(), with_secrets_unseen(it, shape.field(name)))))
        }
        _ => value.items().map_or(value.clone(), |items| {
            Value::list(items.iter().map(|it| with_secrets_unseen(it, shape.element())))
        }),
    }
}
