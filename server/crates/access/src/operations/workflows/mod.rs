//! A workflow is one file here and one name in the list below. Its pages, routes and command come from its description.

use lockhouse_domain::{Error, Result, text::quoted};
use serde_json::Value;

use super::{Facts, Inputs, Operation};

macro_rules! workflows {
    ($($module:ident),+) => {
        $(mod $module;)+
        pub const WORKFLOWS: &[&Workflow] = &[$(&$module::WORKFLOW),+];
    };
}

workflows!(restart_pod, restart_deployment, scale_deployment, autoscaler_bounds);

pub struct Workflow {
    pub name: &'static str,
    pub title: &'static str,
    /// Comes before an object's name on the button, as in "Restart api".
    pub verb: &'static str,
    /// What will happen, for whoever is about to do it.
    pub about: &'static str,
    pub inputs: &'static [Input],
    /// As in an object's `apiVersion`.
    pub(super) api_version: &'static str,
    pub(super) plural: &'static str,
    /// What is shown and audited of an object. It must leave out whatever could be secret.
    pub(super) observe: fn(&Value) -> Facts,
    /// Why it should not be done to this object with these inputs.
    pub(super) objection: fn(&Value, &Inputs) -> Option<String>,
    pub(super) action: Action,
}

/// A number of replicas.
pub struct Input {
    pub name: &'static str,
    pub label: &'static str,
    pub least: i64,
    /// A JSON pointer to the object's present value.
    pub(super) present: &'static str,
}

/// Doing one twice must come to the same as doing it once.
pub(super) enum Action {
    Evict,
    Patch { subresource: Option<&'static str>, body: fn(&Operation) -> Value },
}

pub fn workflow(name: &str) -> Result<&'static Workflow> {
    WORKFLOWS.iter().copied().find(|workflow| workflow.name == name).ok_or_else(|| {
        let names: Vec<_> = WORKFLOWS.iter().map(|workflow| workflow.name).collect();
        Error::not_found(format_args!("the workflow {}", quoted(name)))
            .field("workflow")
            .hint(format!("there are: {}", names.join(", ")))
    })
}

/// The values at these JSON pointers, each under its label. An absent one reads as its default.
fn facts(object: &Value, wanted: &[(&str, &str, &str)]) -> Facts {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    wanted
        .iter()
        .map(|(label, pointer, absent)| {
            ((*label).to_owned(), object.pointer(pointer).map_or((*absent).to_owned(), text))
        })
        .collect()
}
