//! A root module's outputs, as far as a plan or a state knows them.

use std::collections::BTreeMap;

use lockhouse_domain::{Error, Result};
use lockhouse_execution::StateOutput;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone)]
pub(super) struct Output {
    /// Null stands in each place that is unknown.
    pub value: Value,
    /// JSON pointers to those places.
    pub unknown: Vec<String>,
    pub is_sensitive: bool,
}

pub(super) struct Outputs {
    /// `None` for one that a plan removes.
    by_name: BTreeMap<String, Option<Output>>,
    /// A state lists every output. A plan with targets lists only those that it touches.
    pub is_final: bool,
}

#[derive(Deserialize)]
struct Plan {
    #[serde(default)]
    output_changes: BTreeMap<String, OutputChange>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OutputChange {
    after: Value,
    after_unknown: Value,
    after_sensitive: Value,
}

impl Outputs {
    pub fn of_plan(json: &[u8]) -> Result<Self> {
        let plan: Plan = serde_json::from_slice(json).map_err(|_| Error::internal("cannot read a plan's outputs"))?;
        let read = |change: OutputChange| {
            let (mut value, mut unknown) = (change.after, Vec::new());
            mark(&mut value, &change.after_unknown, String::new(), &mut unknown);
            let is_sensitive = change.after_sensitive == true;
            (!value.is_null() || !unknown.is_empty()).then_some(Output { value, unknown, is_sensitive })
        };
        let by_name = plan.output_changes.into_iter().map(|(name, change)| (name, read(change))).collect();
        Ok(Self { by_name, is_final: false })
    }

    pub fn of_state(outputs: Vec<StateOutput>) -> Self {
        let read = |StateOutput { name, value, sensitive, .. }| {
            (name, Some(Output { value, unknown: Vec::new(), is_sensitive: sensitive }))
        };
        Self { by_name: outputs.into_iter().map(read).collect(), is_final: true }
    }

    pub fn get(&self, name: &str) -> Option<&Output> {
        self.by_name.get(name)?.as_ref()
    }

    pub fn says_nothing_of(&self, name: &str) -> bool {
        !self.is_final && !self.by_name.contains_key(name)
    }
}

/// A plan leaves out the keys whose values are unknown, so they are put back.
fn mark(value: &mut Value, marks: &Value, pointer: String, unknown: &mut Vec<String>) {
    match (marks, value) {
        (Value::Bool(true), _) => unknown.push(pointer),
        (Value::Object(marks), Value::Object(fields)) => {
            for (key, marks) in marks {
                let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                mark(fields.entry(key).or_insert(Value::Null), marks, pointer, unknown);
            }
        }
        (Value::Array(marks), Value::Array(items)) => {
            for (index, (item, marks)) in items.iter_mut().zip(marks).enumerate() {
                mark(item, marks, format!("{pointer}/{index}"), unknown);
            }
        }
        _ => {}
    }
}
