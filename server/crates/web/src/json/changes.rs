//! Maps the differences of a plan, or of two states, to their wire types.

use lockhouse_api::changes as wire;
use lockhouse_execution::{AttributeChange, OutputChange, ResourceChange, Shown};

pub fn differences(resources: Vec<ResourceChange>, outputs: Vec<OutputChange>) -> wire::Differences {
    let output = |OutputChange { name, before, after, .. }| {
        attribute(AttributeChange { path: name, before, after, changed: true, forces_replacement: false })
    };
    wire::Differences {
        resources: resources.into_iter().map(resource).collect(),
        outputs: outputs.into_iter().map(output).collect(),
    }
}

pub fn resource(change: ResourceChange) -> wire::ResourceChange {
    wire::ResourceChange {
        address: change.address,
        previous_address: change.previous_address,
        action: change.action.to_string(),
        reason: change.reason,
        attributes: change.attributes.into_iter().map(attribute).collect(),
    }
}

fn attribute(
    AttributeChange { path, before, after, changed, forces_replacement }: AttributeChange,
) -> wire::AttributeChange {
    wire::AttributeChange { path, before: value(before), after: value(after), changed, forces_replacement }
}

pub fn value(shown: Shown) -> wire::ShownValue {
    let (kind, text) = match shown {
        Shown::Absent => ("absent", None),
        Shown::Unknown => ("unknown", None),
        Shown::Sensitive => ("sensitive", None),
        Shown::Value(text) => ("value", Some(text)),
    };
    wire::ShownValue { kind: kind.to_owned(), text }
}
