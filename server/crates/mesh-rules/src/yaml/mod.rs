//! A document as a tree that remembers where each value was written. An alias is a pointer, and is never expanded.

mod parse;

use std::{borrow::Cow, collections::HashSet};

pub(crate) use parse::{UNRENDERED, each_document};
use serde_json::{Number, Value};

use crate::source::Spot;

/// The nodes of a document lie in one list, each followed by its descendants.
struct Entry<'a> {
    shape: Shape<'a>,
    spot: Spot,
    /// The index after its last descendant.
    end: usize,
    is_anchored: bool,
}

enum Shape<'a> {
    /// Its spelling decides its type.
    Plain(Cow<'a, str>),
    Text(Cow<'a, str>),
    List,
    Map,
    Alias(usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'t> {
    entries: &'t [Entry<'t>],
    at: usize,
    /// Where it stands, which for an alias is not where its value is.
    written: usize,
}

/// Gives an object from a cluster the same form.
pub(crate) fn with_json<T>(value: &Value, read: impl FnOnce(Node<'_>) -> T) -> T {
    fn push<'a>(entries: &mut Vec<Entry<'a>>, shape: Shape<'a>) {
        entries.push(Entry { shape, spot: Spot::default(), end: entries.len() + 1, is_anchored: false });
    }
    fn add<'a>(entries: &mut Vec<Entry<'a>>, value: &'a Value) {
        let at = entries.len();
        match value {
            Value::String(text) => push(entries, Shape::Text(text.into())),
            Value::Array(items) => {
                push(entries, Shape::List);
                items.iter().for_each(|item| add(entries, item));
            }
            Value::Object(fields) => {
                push(entries, Shape::Map);
                for (key, value) in fields {
                    push(entries, Shape::Text(key.into()));
                    add(entries, value);
                }
            }
            other => push(entries, Shape::Plain(other.to_string().into())),
        }
        entries[at].end = entries.len();
    }
    let mut entries = Vec::new();
    add(&mut entries, value);
    read(Node::new(&entries, 0))
}

impl<'t> Node<'t> {
    fn new(entries: &'t [Entry<'t>], written: usize) -> Self {
        let at = if let Shape::Alias(target) = entries[written].shape { target } else { written };
        Self { entries, at, written }
    }

    fn shape(self) -> &'t Shape<'t> {
        &self.entries[self.at].shape
    }

    pub fn spot(self) -> Spot {
        self.entries[self.written].spot
    }

    /// Whether other places may take their value from this one.
    pub fn is_anchored(self) -> bool {
        self.entries[self.written].is_anchored
    }

    pub fn is_null(self) -> bool {
        matches!(self.shape(), Shape::Plain(text) if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_list(self) -> bool {
        matches!(self.shape(), Shape::List)
    }

    pub fn is_map(self) -> bool {
        matches!(self.shape(), Shape::Map)
    }

    /// Any single value but null, as it is spelled.
    pub fn text(self) -> Option<&'t str> {
        match self.shape() {
            Shape::Plain(text) | Shape::Text(text) if !self.is_null() => Some(text),
            _ => None,
        }
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let (entries, end) = (self.entries, self.entries[self.at].end);
        let within = move |at: usize| (at < end).then_some(at);
        std::iter::successors(within(self.at + 1), move |at| within(entries[*at].end))
            .map(move |at| Self::new(entries, at))
    }

    /// Nothing, unless it is a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children().take_while(move |_| self.is_list())
    }

    fn own_pairs(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children().take_while(move |_| self.is_map());
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    fn is_merge_key(self) -> bool {
        matches!(self.shape(), Shape::Plain(text) if text == "<<")
    }

    /// What a `<<` key names, strongest first.
    fn merged(self) -> impl Iterator<Item = Self> {
        let named = self.own_pairs().filter(|(key, _)| key.is_merge_key());
        named.flat_map(|(_, value)| value.items().chain(value.is_map().then_some(value)))
    }

    /// Keys with their values, those that are merged in included.
    pub fn pairs(self) -> Vec<(Self, Self)> {
        let mut pairs: Vec<_> = self.own_pairs().filter(|(key, _)| !key.is_merge_key()).collect();
        let mut seen: Option<HashSet<_>> = None;
        for other in self.merged() {
            let seen = seen.get_or_insert_with(|| pairs.iter().map(|(key, _)| key.text()).collect());
            pairs.extend(other.pairs().into_iter().filter(|(key, _)| seen.insert(key.text())));
        }
        pairs
    }

    /// Of a repeated key the last counts, as for Kubernetes.
    fn value_of(self, key: &str) -> Option<Self> {
        let own = self.own_pairs().filter(|(it, _)| it.text() == Some(key)).last();
        own.map(|(_, value)| value).or_else(|| self.merged().find_map(|other| other.value_of(key)))
    }

    /// Null counts as absent.
    pub fn get(self, key: &str) -> Option<Self> {
        self.value_of(key).filter(|value| !value.is_null())
    }

    pub fn text_of(self, key: &str) -> Option<&'t str> {
        self.get(key)?.text()
    }

    pub fn to_json(self) -> Value {
        match self.shape() {
            _ if self.is_null() => Value::Null,
            Shape::Plain(text) => typed(text),
            Shape::Text(text) => Value::from(&**text),
            Shape::List => self.items().map(Self::to_json).collect(),
            Shape::Map | Shape::Alias(_) => {
                self.pairs().into_iter().map(|(key, value)| (key.text().unwrap_or("null"), value.to_json())).collect()
            }
        }
    }
}

/// Kubernetes and Helm read YAML 1.1, in which `yes` and `off` are booleans.
fn typed(text: &str) -> Value {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Value::Bool(false),
        _ => text.parse::<Number>().map_or_else(|_| text.into(), Value::Number),
    }
}
