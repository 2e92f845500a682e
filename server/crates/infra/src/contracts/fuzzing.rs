//! Opens this folder's private parsers to `fuzz/`, and to nothing else.

use lockhouse_domain::Result;
use serde_json::Value;

use super::{Manifest, schema};

/// For each `[[consume]]`, what it would miss if the file's own contracts were all that is published.
pub fn manifest(text: &str) -> Result<Vec<Vec<String>>> {
    let manifest = Manifest::parse("lockhouse.toml", text)?;
    Ok(manifest.consume.iter().map(|it| it.missing(manifest.publish.iter().map(|it| it.name.as_str()))).collect())
}

pub fn load_schema(file: &str, read: &impl Fn(&str) -> Result<Option<String>>) -> Result<Value> {
    schema::load(".", file, read)
}

pub fn schema_faults(schema: &Value, data: &Value) -> Vec<String> {
    schema::faults(schema, data, &[])
}

pub fn lost_promise(old: &Value, new: &Value) -> Option<String> {
    schema::lost_promise(old, new)
}
