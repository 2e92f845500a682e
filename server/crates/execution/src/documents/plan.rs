//! The output of `show -json` for a plan file.

use std::collections::BTreeMap;

use lockhouse_domain::Secret;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::change::{
    AttributeChange, ChangeAction, OutputChange, ResourceChange, Shown, Side, attribute_changes, collect_marked,
    shown_pair,
};
use crate::{
    Failure,
    mask::{Masker, collect_texts},
};

/// A replacement counts in both `add` and `destroy`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub add: u32,
    pub change: u32,
    pub destroy: u32,
    pub import: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanSummary {
    pub counts: Counts,
    /// Deletions and replacements come first.
    pub resources: Vec<ResourceChange>,
    /// Changes made outside the engine.
    pub drift: Vec<ResourceChange>,
    /// The part of that which an apply would take back.
    #[serde(default)]
    pub undoes: Vec<super::Undone>,
    pub outputs: Vec<OutputChange>,
    /// The engine's own verdict, in which outputs and moves count too.
    pub has_changes: bool,
}

#[derive(Deserialize)]
struct Plan {
    #[serde(default)]
    resource_changes: Vec<Resource>,
    #[serde(default)]
    resource_drift: Vec<Resource>,
    #[serde(default)]
    output_changes: BTreeMap<String, Change>,
    #[serde(default)]
    variables: BTreeMap<String, Value>,
    #[serde(default)]
    configuration: Root<Declarations>,
    #[serde(default)]
    prior_state: PriorState,
}

#[derive(Default, Deserialize)]
struct Root<T> {
    #[serde(default)]
    root_module: T,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declarations {
    variables: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorState {
    values: Root<PriorModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorModule {
    resources: Vec<PriorResource>,
    child_modules: Vec<PriorModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorResource {
    values: Value,
    sensitive_values: Value,
}

#[derive(Deserialize)]
struct Resource {
    address: String,
    previous_address: Option<String>,
    deposed: Option<String>,
    action_reason: Option<String>,
    change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    actions: Vec<String>,
    before: Value,
    after: Value,
    before_sensitive: Value,
    after_sensitive: Value,
    after_unknown: Value,
    replace_paths: Vec<Vec<Value>>,
    importing: Option<Value>,
}

/// The summary, and the values that the plan marks sensitive.
pub(crate) fn read_plan(
    json: &[u8],
    secrets: &[Secret],
    has_changes: bool,
) -> Result<(PlanSummary, Vec<String>), Failure> {
    // Serde's own message may quote a value.
    let mut plan: Plan = serde_json::from_slice(json).map_err(|cause| {
        Failure::internal("read the engine's plan", format_args!("unexpected JSON at column {}", cause.column()))
    })?;
    let (marked, named) = (plan.marked_values(), plan.mark_by_name());
    let masker = Masker::new(secrets.iter().map(Secret::expose).chain(marked.iter().chain(&named).map(String::as_str)));
    let described = |resources: &[Resource]| {
        let mut changes: Vec<_> = resources.iter().filter_map(|resource| resource.describe(&masker)).collect();
        changes.sort_by_key(|change| change.action);
        changes
    };
    let outputs = plan.output_changes.iter().filter_map(|(name, change)| {
        let (before, after) = change.sides();
        let (before, after) = shown_pair(before, after, &masker);
        Some(OutputChange { name: name.clone(), action: change.action()?, before, after })
    });
    let summary = PlanSummary {
        counts: plan.counts(),
        resources: described(&plan.resource_changes),
        drift: described(&plan.resource_drift).into_iter().filter_map(meaningful_drift).collect(),
        undoes: Vec::new(),
        outputs: outputs.collect(),
        has_changes,
    };
    Ok((summary, marked))
}

/// Every value that a summary of this plan would hide.
pub fn sensitive_in_plan(json: &[u8]) -> Vec<Secret> {
    let Ok(mut plan) = serde_json::from_slice::<Plan>(json) else { return Vec::new() };
    plan.marked_values().into_iter().chain(plan.mark_by_name()).map(Secret::new).collect()
}

impl Plan {
    /// People who may not read the state can read a plan, so it must hide at least what the state's pages do.
    fn mark_by_name(&mut self) -> Vec<String> {
        let mut named = Vec::new();
        for Resource { change, .. } in self.resource_changes.iter_mut().chain(&mut self.resource_drift) {
            super::state::mark_by_name(&change.before, &mut change.before_sensitive, &mut named);
            super::state::mark_by_name(&change.after, &mut change.after_sensitive, &mut named);
        }
        named
    }

    fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for Resource { change, .. } in &self.resource_changes {
            counts.add += u32::from(change.does("create"));
            counts.change += u32::from(change.does("update"));
            counts.destroy += u32::from(change.does("delete"));
            counts.import += u32::from(change.importing.is_some());
        }
        counts
    }

    fn marked_values(&self) -> Vec<String> {
        let mut texts = Vec::new();
        let resources = self.resource_changes.iter().chain(&self.resource_drift).map(|resource| &resource.change);
        for change in resources.chain(self.output_changes.values()) {
            collect_marked(&change.before, &change.before_sensitive, &mut texts);
            collect_marked(&change.after, &change.after_sensitive, &mut texts);
        }
        for (name, declaration) in &self.configuration.root_module.variables {
            if let Some(variable) = self.variables.get(name).filter(|_| declaration["sensitive"] == true) {
                collect_texts(&variable["value"], &mut texts);
            }
        }
        // Data sources that were read during the plan appear only here.
        let mut modules = vec![&self.prior_state.values.root_module];
        while let Some(module) = modules.pop() {
            for resource in &module.resources {
                collect_marked(&resource.values, &resource.sensitive_values, &mut texts);
            }
            modules.extend(&module.child_modules);
        }
        texts.sort_unstable();
        texts.dedup();
        texts
    }
}

impl Change {
    fn does(&self, action: &str) -> bool {
        self.actions.iter().any(|word| word == action)
    }

    fn sides(&self) -> (Side<'_>, Side<'_>) {
        let after = Side { value: &self.after, sensitive: &self.after_sensitive, unknown: &self.after_unknown };
        (Side::known(&self.before, &self.before_sensitive), after)
    }

    fn action(&self) -> Option<ChangeAction> {
        Some(match () {
            () if self.does("delete") && self.does("create") => ChangeAction::Replace,
            () if self.does("delete") => ChangeAction::Delete,
            () if self.does("create") => ChangeAction::Create,
            () if self.does("update") => ChangeAction::Update,
            () if self.does("forget") => ChangeAction::Forget,
            () if self.does("read") => ChangeAction::Read,
            () if self.importing.is_some() => ChangeAction::Import,
            () => return None,
        })
    }
}

impl Resource {
    fn describe(&self, masker: &Masker) -> Option<ResourceChange> {
        let previous_address = self.previous_address.as_ref().filter(|previous| **previous != self.address);
        let action = self.change.action().or(previous_address.map(|_| ChangeAction::Move))?;
        let (before, after) = self.change.sides();
        Some(ResourceChange {
            address: masker.mask_address(&self.address),
            previous_address: previous_address.map(|address| masker.mask_address(address)),
            action,
            reason: self.reason(action),
            attributes: attribute_changes(before, after, &self.change.replace_paths, masker),
        })
    }

    fn reason(&self, action: ChangeAction) -> Option<String> {
        let words = match self.action_reason.as_deref() {
            _ if self.deposed.is_some() => "it is left over from an earlier replacement",
            _ if action == ChangeAction::Create && self.change.does("forget") => {
                "it takes the place of an object that is forgotten, not destroyed"
            }
            None if action != ChangeAction::Import && self.change.importing.is_some() => "it is imported first",
            None => return None,
            Some("replace_because_tainted") => "it is tainted",
            Some("replace_because_cannot_update") => "an attribute cannot be changed in place",
            Some("replace_by_request") => "the run asks for its replacement",
            Some("replace_by_triggers") => "something in its replace_triggered_by changed",
            Some("delete_because_no_resource_config") => "it is no longer in the code",
            Some("delete_because_no_module") => "its module is no longer in the code",
            Some("delete_because_wrong_repetition") => "its use of count or for_each changed",
            Some("delete_because_count_index") => "its index is beyond count",
            Some("delete_because_each_key") => "its key is no longer in for_each",
            Some("delete_because_no_move_target") => "it was moved to an address that is not in the code",
            Some("read_because_config_unknown") => "its arguments are known only during the apply",
            Some("read_because_dependency_pending") => "it depends on something that is about to change",
            Some("read_because_check_nested") => "it belongs to a check block",
            Some(other) => return Some(other.split_once("because_").map_or(other, |(_, why)| why).replace('_', " ")),
        };
        Some(words.to_owned())
    }
}

/// Providers turn null into an empty collection when they first refresh a resource. That is no drift.
fn meaningful_drift(mut drift: ResourceChange) -> Option<ResourceChange> {
    if drift.action != ChangeAction::Update {
        return Some(drift);
    }
    let is_empty = |shown: &Shown| match shown {
        Shown::Value(text) => text == "{}" || text == "[]",
        other => *other == Shown::Absent,
    };
    let is_noise = |row: &AttributeChange| row.before != row.after && is_empty(&row.before) && is_empty(&row.after);
    drift.attributes.retain(|row| !is_noise(row));
    drift.attributes.iter().any(|row| row.changed).then_some(drift)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn summary(plan: &Value) -> PlanSummary {
        read_plan(plan.to_string().as_bytes(), &[], true).unwrap().0
    }

    #[test]
    fn actions_are_counted_and_destruction_comes_first() {
        let summary = summary(&json!({"resource_changes": [
            {"address": "a.same", "change": {"actions": ["no-op"]}},
            {"address": "a.moved", "previous_address": "a.old", "change": {"actions": ["no-op"]}},
            {"address": "a.imported", "change": {"actions": ["no-op"], "importing": {"id": "1"}}},
            {"address": "a.kept", "change": {"actions": ["forget", "create"]}},
            {"address": "a.replaced", "change": {"actions": ["create", "delete"]}},
            {"address": "a.gone", "action_reason": "delete_because_each_key", "change": {"actions": ["delete"]}},
        ]}));
        assert_eq!(summary.counts, Counts { add: 2, change: 0, destroy: 2, import: 1 });
        let actions: Vec<_> = summary.resources.iter().map(|change| change.action.as_str()).collect();
        assert_eq!(actions, ["delete", "replace", "create", "import", "move"]);
        assert_eq!(summary.resources[0].reason.as_deref(), Some("its key is no longer in for_each"));
        assert_eq!(serde_json::from_value::<PlanSummary>(json!(summary)).unwrap(), summary);
    }

    #[test]
    fn a_value_marked_anywhere_is_hidden_everywhere() {
        let summary = summary(&json!({
            "variables": {"v": {"value": "from-variable"}},
            "configuration": {"root_module": {"variables": {"v": {"sensitive": true}}}},
            "prior_state": {"values": {"root_module": {"child_modules": [{"resources": [
                {"values": {"x": "from-data"}, "sensitive_values": {"x": true}}]}]}}},
            "resource_changes": [{"address": "a.b[\"from-data\"]", "change": {
                "actions": ["update"], "before": {"x": "earlier"}, "after": {"x": "=from-variable", "y": "plain"}}}],
            "output_changes": {"o": {"actions": ["create"], "after": ["from-data"]}},
        }));
        let text = format!("{summary:?}");
        assert!(!text.contains("from-") && !text.contains("earlier") && text.contains("plain"), "{text}");
        assert_eq!(summary.outputs[0].after, Shown::Sensitive);
    }

    #[test]
    fn null_against_empty_is_no_drift() {
        let drift = |address, after| json!({"address": address, "change": {"actions": ["update"], "before": {"tags": null}, "after": after}});
        let drifts = [drift("a.noise", json!({"tags": {}})), drift("a.real", json!({"tags": {"a": "b"}}))];
        let summary = summary(&json!({"resource_drift": drifts}));
        assert_eq!(summary.drift.iter().map(|change| &*change.address).collect::<Vec<_>>(), ["a.real"]);
    }

    #[test]
    fn a_value_whose_marks_have_another_shape_is_hidden() {
        for (after, marks) in [
            (json!({"a": "private"}), json!([true])),
            (json!(["private"]), json!({"a": true})),
            (json!({"a": {"b": "private"}}), json!({"a": "yes"})),
        ] {
            let change = json!({"actions": ["create"], "after": after, "after_sensitive": marks});
            let summary = summary(&json!({"resource_changes": [{"address": "a.b", "change": change}]}));
            assert_eq!(summary.resources[0].attributes[0].after, Shown::Sensitive, "{marks}");
        }
    }
}
