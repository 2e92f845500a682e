//! The output of `show -json`, reduced to what differs between code and reality.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use serde::Deserialize;
use serde_json::Value as Json;

use crate::{
    eval::Real,
    value::{Change, Op, Step, Value, alike, changes, digest},
};

/// Whether a text is a secret or holds one, given the name of its field, which may be empty.
pub type IsSecret = Arc<dyn Fn(&str, &str) -> bool + Send + Sync>;

/// By address and argument, the values on which code and reality agree although the state has older ones.
///
/// A plan with no changes writes no state, so without these a second drift would look like a change to the code.
pub type Settled = BTreeMap<String, BTreeMap<String, Json>>;

/// Stands for a value that only the apply will tell. Any other unknown value in a plan is a secret's digest.
const LATER: Value = Value::Unknown(0);

#[derive(Clone)]
pub struct Plan {
    pub(crate) real: Arc<Real>,
    /// Every object that an apply would add, change or destroy.
    pub(crate) pending: Vec<Pending>,
    /// Every object that it would import, as it is now.
    pub(crate) imports: BTreeMap<String, Value>,
    pub(crate) secrets: HashMap<u64, Value>,
    pub(crate) is_secret: IsSecret,
    /// Those that it was given, and those that it shows.
    pub settled: Settled,
}

#[derive(Clone)]
pub(crate) struct Pending {
    pub address: String,
    pub kind: String,
    pub was_deleted: bool,
    /// The engine replaces it whatever its values are.
    pub is_tainted: bool,
    /// Null for an object that the code has dropped.
    pub planned: Value,
    /// Null for an object that does not exist.
    pub real: Value,
    /// What was real when code and reality last agreed.
    saved: Value,
}

/// One argument on which code and reality disagree.
pub(crate) struct Disagreement {
    pub name: String,
    /// The parts that somebody changed outside the code.
    pub outside: Vec<Change>,
    /// The parts that the code has changed since the last apply.
    pub not_applied: Vec<Change>,
    /// `Some(true)` if a secret in it was changed outside.
    pub secret: Option<bool>,
    /// Code and reality have both moved, at one place.
    pub conflicts: bool,
}

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    resource_changes: Vec<Entry>,
    #[serde(default)]
    resource_drift: Vec<Entry>,
    #[serde(default)]
    prior_state: Json,
}

#[derive(Deserialize)]
struct Entry {
    address: String,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    deposed: Option<String>,
    action_reason: Option<String>,
    change: Json,
}

impl Entry {
    fn does(&self, action: &str) -> bool {
        self.change["actions"].as_array().is_some_and(|actions| actions.iter().any(|it| it == action))
    }
}

impl Plan {
    pub fn parse(json: &[u8], is_secret: IsSecret, settled: &Settled) -> Option<Self> {
        let document: Document = serde_json::from_slice(json).ok()?;
        let (mut real, mut modules) = (Real::new(), vec![&document.prior_state["values"]["root_module"]]);
        while let Some(module) = modules.pop() {
            let resources =
                module["resources"].as_array().into_iter().flatten().filter(|it| it["deposed_key"].is_null());
            real.extend(
                resources.filter_map(|it| Some((it["address"].as_str()?.to_owned(), Value::from(&it["values"])))),
            );
            modules.extend(module["child_modules"].as_array().into_iter().flatten());
        }
        let (pending, imports, secrets) = Default::default();
        let mut plan = Self { real: Arc::new(real), pending, imports, secrets, is_secret, settled: settled.clone() };

        let drift: HashMap<_, _> = document.resource_drift.iter().map(|it| ((&it.address, &it.deposed), it)).collect();
        for entry in document.resource_changes.iter().filter(|entry| entry.mode == "managed") {
            let (is_import, change) = (!entry.change["importing"].is_null(), &entry.change);
            let is_pending = ["create", "update", "delete"].iter().any(|action| entry.does(action));
            let drift = drift.get(&(&entry.address, &entry.deposed));
            if !is_pending && !is_import && drift.is_none() {
                continue;
            }
            let (before, after) = (&change["before_sensitive"], &change["after_sensitive"]);
            let real = plan.masked("", &change["before"], [before, after], &Json::Null);
            plan.imports.extend(is_import.then(|| (entry.address.clone(), real.clone())));
            let planned = plan.masked("", &change["after"], [after, before], &change["after_unknown"]);
            let saved = drift
                .map(|it| plan.masked("", &it.change["before"], [&it.change["before_sensitive"], after], &Json::Null));
            let saved = plan.settle(&entry.address, saved.unwrap_or_else(|| real.clone()), &planned, &real);
            let (address, kind) = (entry.address.clone(), entry.kind.clone());
            let was_deleted = drift.is_some_and(|it| it.does("delete"));
            let is_tainted = entry.action_reason.as_deref() == Some("replace_because_tainted");
            let pending = Pending { address, kind, was_deleted, is_tainted, planned, real, saved };
            plan.pending.extend(is_pending.then_some(pending));
        }
        Some(plan)
    }

    /// Brings what the state has saved up to date.
    fn settle(&mut self, address: &str, saved: Value, planned: &Value, real: &Value) -> Value {
        let mut fields = saved.fields().cloned().unwrap_or_default();
        fields
            .extend(self.settled.get(address).into_iter().flatten().map(|(name, it)| (name.clone(), Value::from(it))));
        for (name, value) in real.fields().into_iter().flatten().filter(|(_, value)| !value.has_unknown()) {
            let is_agreed = !planned.field(name).has_unknown() && alike(planned.field(name), value);
            if is_agreed && fields.get(name).is_some_and(|old| !alike(old, value)) {
                self.settled.entry(address.to_owned()).or_default().insert(name.clone(), value.to_json());
            }
        }
        Value::map(fields)
    }

    /// The first marks are the value's own. The second are of its other side, and hold until a list is entered.
    fn masked(&mut self, name: &str, value: &Json, marks: [&Json; 2], unknown: &Json) -> Value {
        let is_marked =
            marks.iter().any(|mark| **mark == true) || value.as_str().is_some_and(|it| (self.is_secret)(name, it));
        match value {
            _ if *unknown == true => LATER,
            _ if is_marked && !Value::from(value).is_zero() => {
                let secret = Value::from(value);
                let key = digest(&secret) | 1;
                self.secrets.insert(key, secret);
                Value::Unknown(key)
            }
            Json::Array(items) => Value::list(
                items.iter().enumerate().map(|(n, it)| self.masked(name, it, [&marks[0][n], &Json::Null], &unknown[n])),
            ),
            Json::Object(fields) => {
                let later = unknown.as_object().into_iter().flatten().filter(|(_, mark)| **mark == true);
                let keys: BTreeSet<&String> = fields.keys().chain(later.map(|(key, _)| key)).collect();
                // What stands under a name such as `secrets` is one, whatever its own key is.
                let above = if (self.is_secret)(name, "") { name } else { "" };
                let field = |key: &String| {
                    let name = format!("{above}{key}");
                    (key.clone(), self.masked(&name, &value[key], marks.map(|it| &it[key]), &unknown[key]))
                };
                Value::map(keys.into_iter().map(field))
            }
            _ => Value::from(value),
        }
    }
}

fn secrets_in(value: &Value) -> BTreeSet<u64> {
    match value {
        Value::Unknown(key) if *value != LATER => BTreeSet::from([*key]),
        _ => value.children().flat_map(secrets_in).collect(),
    }
}

/// The part of a path that means the same in any version of a value.
pub(crate) fn stable(path: &[Step]) -> &[Step] {
    &path[..path.iter().take_while(|step| matches!(step, Step::Key(_) | Step::Document)).count()]
}

/// The changes that mean something.
fn differences(from: &Value, to: &Value) -> Vec<Change> {
    let matters = |change: &Change| match &change.op {
        Op::Set(new) => !alike(&from.get(&change.path), new),
        Op::Insert(_) => true,
        Op::Remove => {
            matches!(change.path.last(), Some(Step::Index(_))) || !alike(&from.get(&change.path), &Value::Null)
        }
    };
    if alike(from, to) { Vec::new() } else { changes(from, to).into_iter().filter(matters).collect() }
}

impl Pending {
    pub fn disagreements(&self) -> Vec<Disagreement> {
        let names =
            self.planned.fields().zip(self.real.fields()).into_iter().flat_map(|(a, b)| a.keys().chain(b.keys()));
        let mut all: Vec<_> =
            names.collect::<BTreeSet<_>>().into_iter().filter_map(|it| self.disagreement(it)).collect();
        // Providers keep such sums of an argument and their own defaults, and they only echo the argument.
        for (echo, argument) in [("tags_all", "tags"), ("effective_labels", "labels"), ("terraform_labels", "labels")] {
            if all.iter().any(|it| it.name == argument) {
                all.retain(|it| it.name != echo);
            }
        }
        all
    }

    fn disagreement(&self, name: &str) -> Option<Disagreement> {
        let (planned, real) = (self.planned.field(name), self.real.field(name));
        let saved = self.saved.field(name);
        let has_moved = |change: &Change| !alike(&saved.get(stable(&change.path)), &real.get(stable(&change.path)));
        let (outside, not_applied): (Vec<_>, Vec<_>) = differences(planned, real).into_iter().partition(has_moved);
        let conflicts = outside.iter().any(|change| {
            let [planned, saved] = [planned, saved].map(|it| it.get(stable(&change.path)));
            // A provider may leave out of its plan what it fills in later.
            let is_left_out =
                |it: &Change| !it.path.is_empty() && matches!(it.op, Op::Set(_)) && planned.get(&it.path).is_zero();
            !differences(&planned, &saved).iter().all(is_left_out)
        });
        let secret = (*planned != LATER && secrets_in(planned) != secrets_in(real))
            .then(|| secrets_in(saved) != secrets_in(real));
        let disagrees = !outside.is_empty() || !not_applied.is_empty() || secret.is_some();
        disagrees.then(|| Disagreement { name: name.to_owned(), outside, not_applied, secret, conflicts })
    }
}

impl Disagreement {
    pub fn is_drift(&self) -> bool {
        !self.outside.is_empty() || self.secret == Some(true)
    }

    /// What will be real once the parts that the code has changed are applied.
    pub fn settled(&self, pending: &Pending) -> Value {
        let planned = pending.planned.field(&self.name);
        self.not_applied.iter().fold(pending.real.field(&self.name).clone(), |real, change| {
            let path = stable(&change.path);
            Op::Set(planned.get(path)).applied(&real, path).unwrap_or(real)
        })
    }
}
