//! A plan, or the difference between two states, as text.

use std::fmt::Write;

use lockhouse_api::changes::{AttributeChange, Differences, ResourceChange, ShownValue};

pub fn describe(differences: &Differences) -> String {
    let mut text: String = differences.resources.iter().map(resource).collect();
    if !differences.outputs.is_empty() {
        text.push_str("Outputs\n");
        text.extend(differences.outputs.iter().map(attribute));
    }
    text
}

pub fn destroys(change: &ResourceChange) -> bool {
    matches!(change.action.as_str(), "delete" | "replace")
}

pub fn headline(change: &ResourceChange) -> String {
    let (sign, verb) = match change.action.as_str() {
        "delete" => ("-", "destroy"),
        "replace" => ("-/+", "replace"),
        "create" => ("+", "create"),
        other => ("~", other),
    };
    let mut line = format!("{sign} {verb} {}", change.address.replace('\n', " "));
    for note in change.previous_address.iter().map(|address| format!("was {address}")).chain(change.reason.clone()) {
        let _ = write!(line, " ({note})");
    }
    line
}

fn resource(change: &ResourceChange) -> String {
    let changed: String = change.attributes.iter().filter(|attribute| attribute.changed).map(attribute).collect();
    format!("{}\n{changed}\n", headline(change))
}

fn attribute(change: &AttributeChange) -> String {
    let values = match (change.before.kind.as_str(), change.after.kind.as_str()) {
        ("absent", _) => value(&change.after),
        _ => format!("{} -> {}", value(&change.before), value(&change.after)),
    };
    let forces = if change.forces_replacement { "  # forces replacement" } else { "" };
    // Indented, so that no value can pass for a line of the plan.
    format!("    {}\n", format!("{} = {values}{forces}", change.path).replace('\n', "\n        "))
}

pub fn value(shown: &ShownValue) -> String {
    match (&shown.text, shown.kind.as_str()) {
        (Some(text), _) => text.clone(),
        (None, "absent") => "null".to_owned(),
        (None, "unknown") => "(known after apply)".to_owned(),
        (None, kind) => format!("({kind})"),
    }
}
