//! JSON Schema: reading one from the code, checking data against it, and comparing two.

mod loading;
mod promises;
#[cfg(test)]
mod tests;

use jsonschema::{Draft, ValidationError, Validator, error::ValidationErrorKind as Kind};
pub(super) use loading::load;
use lockhouse_domain::text::shortened;
pub(super) use promises::lost_promise;
use serde_json::Value;

const MOST_FAULTS: usize = 10;

fn validator(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options().with_draft(Draft::Draft202012).offline().build(schema)
}

/// One line, of a bounded length.
fn printable(text: &str) -> String {
    shortened(&text.replace(char::is_control, " "), 300)
}

fn place(pointer: &str) -> String {
    if pointer.is_empty() { "at the top".to_owned() } else { format!("at {}", printable(pointer)) }
}

/// Each place where the data does not fit, whatever the `unknown` places turn out to hold. No value is quoted.
pub(super) fn faults(schema: &Value, data: &Value, unknown: &[String]) -> Vec<String> {
    let validator = match validator(schema) {
        Ok(validator) => validator,
        Err(cause) => return vec![format!("(which cannot be used: {})", printable(&cause.to_string()))],
    };
    let certain = validator.iter_errors(data).filter(|error| is_certain(error, unknown)).take(MOST_FAULTS);
    certain
        .map(|error| format!("{}: {}", place(error.instance_path().as_str()), printable(&error.masked().to_string())))
        .collect()
}

fn is_certain(error: &ValidationError, unknown: &[String]) -> bool {
    let within = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let at = error.instance_path().as_str();
    let is_conditional = error
        .evaluation_path()
        .as_str()
        .split('/')
        .any(|step| matches!(step, "then" | "else" | "unevaluatedProperties" | "unevaluatedItems"));
    // A set's unknown members may turn out equal, so it can only shrink.
    let is_about_shape = matches!(
        error.kind(),
        Kind::Type { .. }
            | Kind::Required { .. }
            | Kind::AdditionalProperties { .. }
            | Kind::PropertyNames { .. }
            | Kind::MinItems { .. }
            | Kind::MinProperties { .. }
            | Kind::MaxProperties { .. }
    );
    !unknown.iter().any(|place| is_conditional || within(at, place) || within(place, at) && !is_about_shape)
}

/// What a `$ref` of a loaded schema leads to.
fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let fragment = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    if fragment.is_empty() || fragment.starts_with('/') { root.pointer(&fragment) } else { anchored(root, &fragment) }
}

fn anchored<'a>(schema: &'a Value, anchor: &str) -> Option<&'a Value> {
    match schema {
        Value::Object(fields) if fields.get("$anchor").is_some_and(|name| name == anchor) => Some(schema),
        Value::Object(fields) => fields.values().find_map(|inner| anchored(inner, anchor)),
        Value::Array(items) => items.iter().find_map(|inner| anchored(inner, anchor)),
        _ => None,
    }
}

/// How a keyword holds schemas.
#[derive(PartialEq)]
enum Holds {
    One,
    List,
    Map,
    Data,
}

fn holds(keyword: &str) -> Holds {
    match keyword {
        "items"
        | "contains"
        | "additionalProperties"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "contentSchema" => Holds::One,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Holds::List,
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Holds::Map,
        _ => Holds::Data,
    }
}

fn inner<'a>(keyword: &str, value: &'a Value) -> Vec<&'a Value> {
    match (holds(keyword), value) {
        (Holds::One, _) => vec![value],
        (Holds::List, Value::Array(items)) => items.iter().collect(),
        (Holds::Map, Value::Object(fields)) => fields.values().collect(),
        _ => Vec::new(),
    }
}
