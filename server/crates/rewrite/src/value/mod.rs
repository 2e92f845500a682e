//! Terraform's values, and how two of them differ.

mod compare;
mod rebase;

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

pub(crate) use compare::{Change, Op, Step, alike, changes, same};
pub(crate) use rebase::{pruned, rebase};
use serde_json::Value as Json;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    List(Arc<Vec<Value>>),
    /// In the order of writing, so that a position leads back to the code.
    Set(Arc<Vec<Value>>),
    Map(Arc<BTreeMap<String, Value>>),
    /// Carries a digest of all that it depends on, so a change to any of that still shows.
    Unknown(u64),
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Bool(value) => value.hash(state),
            Self::Number(value) => value.to_bits().hash(state),
            Self::Text(value) => value.hash(state),
            Self::List(items) | Self::Set(items) => items.hash(state),
            Self::Map(fields) => fields.hash(state),
            Self::Unknown(digest) => digest.hash(state),
        }
    }
}

pub(crate) fn digest(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

impl Value {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::Text(text.as_ref().into())
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Arc::new(items.into_iter().collect()))
    }

    pub fn set(items: impl IntoIterator<Item = Self>) -> Self {
        let mut seen = std::collections::HashSet::new();
        Self::Set(Arc::new(items.into_iter().filter(|item| seen.insert(digest(item))).collect()))
    }

    pub fn map(fields: impl IntoIterator<Item = (String, Self)>) -> Self {
        Self::Map(Arc::new(fields.into_iter().collect()))
    }

    pub fn unknown(inputs: impl Hash) -> Self {
        Self::Unknown(digest(inputs))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    pub fn has_unknown(&self) -> bool {
        self.is_unknown() || self.children().any(Self::has_unknown)
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Null | Self::Bool(_) | Self::Number(_) | Self::Text(_))
    }

    /// Null, or a collection with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::List(items) | Self::Set(items) => items.is_empty(),
            Self::Map(fields) => fields.values().all(|field| *field == Self::Null),
            _ => false,
        }
    }

    /// What a provider reports for something that was never set.
    pub fn is_zero(&self) -> bool {
        self.is_empty() || matches!(self, Self::Bool(false) | Self::Number(0.0)) || self.as_str() == Some("")
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn to_text(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.to_string()),
            Self::Bool(value) => Some(value.to_string()),
            Self::Number(value) => Some((value + 0.0).to_string()),
            _ => None,
        }
    }

    pub fn to_number(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Text(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
            _ => None,
        }
    }

    pub fn to_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(value) => Some(*value),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Self::List(items) | Self::Set(items) = self { Some(items) } else { None }
    }

    pub fn fields(&self) -> Option<&BTreeMap<String, Self>> {
        if let Self::Map(fields) = self { Some(fields) } else { None }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.items().into_iter().flatten().chain(self.fields().into_iter().flat_map(BTreeMap::values))
    }

    /// Null where there is no such field.
    pub fn field(&self, name: &str) -> &Self {
        self.fields().and_then(|fields| fields.get(name)).unwrap_or(&Self::Null)
    }

    pub fn at(&self, step: &Step) -> Option<&Self> {
        match self {
            Self::Map(fields) => fields.get(&step.key()?),
            _ => self.items()?.get(step.index()?),
        }
    }

    /// Null where the path leads nowhere.
    pub fn get(&self, path: &[Step]) -> Self {
        match path {
            [] => self.clone(),
            [Step::Document, rest @ ..] => self.as_document().unwrap_or_default().get(rest),
            [step, rest @ ..] => self.at(step).map_or(Self::Null, |it| it.get(rest)),
        }
    }

    /// The paths to this value and to each within it that passes the test, the outer ones first.
    pub fn places(&self, test: &dyn Fn(&Self) -> bool) -> Vec<Vec<Step>> {
        let below = self.entries().into_iter().flatten().flat_map(|(step, _, child)| {
            child.places(test).into_iter().map(move |rest| [vec![step.clone()], rest].concat())
        });
        test(self).then(Vec::new).into_iter().chain(below).collect()
    }

    pub fn size(&self) -> usize {
        1 + self.children().map(Self::size).sum::<usize>()
    }

    pub fn from_yaml(text: &str) -> Option<Self> {
        serde_saphyr::from_str::<Json>(text).ok().map(|json| Self::from(&json))
    }

    pub fn from_csv(text: &str) -> Option<Self> {
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let names = reader.headers().ok()?.clone();
        let row =
            |cells: csv::StringRecord| Self::map(names.iter().map(str::to_owned).zip(cells.iter().map(Self::text)));
        reader.records().map(|cells| cells.ok().map(row)).collect::<Option<Vec<_>>>().map(Self::list)
    }

    /// The elements in the order in which the engine visits them, each with its place and its key.
    pub fn entries(&self) -> Option<Vec<(Step, Self, Self)>> {
        let numbered = || self.items().unwrap_or_default().iter().enumerate();
        match self {
            Self::Map(fields) => {
                Some(fields.iter().map(|(key, it)| (Step::Key(key.clone()), Self::text(key), it.clone())).collect())
            }
            Self::List(_) => {
                Some(numbered().map(|(n, it)| (Step::Index(n), Self::Number(n as f64), it.clone())).collect())
            }
            Self::Set(_) => {
                let mut entries: Vec<_> = numbered().map(|(n, it)| (Step::Index(n), it.clone(), it.clone())).collect();
                entries.sort_by(|(_, a, _), (_, b, _)| match (a, b) {
                    (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
                    _ => a.as_str().cmp(&b.as_str()),
                });
                Some(entries)
            }
            _ => None,
        }
    }

    /// The same value in the type that the code uses for `old`, where that loses nothing.
    pub fn typed_like(&self, old: &Self) -> Self {
        let converted = match old {
            Self::Text(_) => self.to_text().map(Self::text),
            Self::Number(_) => self.to_number().map(Self::Number),
            Self::Bool(_) => self.to_bool().map(Self::Bool),
            _ => None,
        };
        converted.filter(|converted| converted.to_text() == self.to_text()).unwrap_or_else(|| self.clone())
    }

    /// The object or array that this text spells in JSON.
    pub fn as_document(&self) -> Option<Self> {
        let text = self.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))?;
        let document = Self::from(&serde_json::from_str::<Json>(text).ok()?);
        Some(if *document.field("Statement") == Self::Null { document } else { document.with_texts_as_sets() })
    }

    /// The order of actions, resources and principals in a policy means nothing, and services do not keep it.
    fn with_texts_as_sets(&self) -> Self {
        match self {
            Self::Map(fields) => Self::map(fields.iter().map(|(key, it)| (key.clone(), it.with_texts_as_sets()))),
            Self::List(items) if !items.is_empty() && items.iter().all(Self::is_scalar) => Self::Set(items.clone()),
            Self::List(items) => Self::list(items.iter().map(Self::with_texts_as_sets)),
            _ => self.clone(),
        }
    }

    pub fn to_json(&self) -> Json {
        match self {
            Self::Null | Self::Unknown(_) => Json::Null,
            Self::Bool(value) => Json::Bool(*value),
            Self::Number(value) if value.fract() == 0.0 && value.abs() < 9e15 => Json::from(*value as i64),
            Self::Number(value) => Json::from(*value),
            Self::Text(text) => Json::from(&**text),
            Self::List(items) | Self::Set(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(fields) => Json::Object(fields.iter().map(|(key, it)| (key.clone(), it.to_json())).collect()),
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => Self::Number(number.as_f64().unwrap_or_default()),
            Json::String(text) => Self::text(text),
            Json::Array(items) => Self::list(items.iter().map(Self::from)),
            Json::Object(fields) => Self::map(fields.iter().map(|(key, it)| (key.clone(), Self::from(it)))),
        }
    }
}
