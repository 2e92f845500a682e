//! The backend, the variables and the module calls that a module declares, in HCL or in JSON.

use std::collections::BTreeMap;

use hcl_edit::{
    Span,
    expr::Expression,
    structure::{Block, Body},
};
use serde_json::Value;

use super::{Backend, with_deep_stack};

/// Backend settings that say where the state is. Others may be credentials.
const LOCATION_KEYS: &[&str] = &[
    "address",
    "bucket",
    "container_name",
    "hostname",
    "key",
    "organization",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
];

#[derive(Debug, Clone, Default)]
pub(super) struct Declarations {
    pub backend: Option<Backend>,
    /// For each variable, whether its type is a collection, an object or a tuple.
    pub variables: BTreeMap<String, bool>,
    /// The sources of the modules that it calls by a relative path.
    pub calls: Vec<String>,
    /// It calls one whose source is computed.
    pub has_unknown_call: bool,
    /// A file did not parse, so it may declare more. The engine has the last word on its syntax.
    pub incomplete: bool,
}

impl Declarations {
    /// Later files override earlier ones.
    pub fn read(&mut self, file: &str, text: &str) {
        let parsed = if file.ends_with(".json") {
            serde_json::from_str(text).ok().map(|json| self.read_json(file, &json))
        } else {
            with_deep_stack(|| text.parse().ok().map(|body| self.read_hcl(file, text, &body)))
        };
        if parsed.is_none() {
            self.incomplete = true;
            self.guess_backend(file, text);
        }
    }

    fn read_hcl(&mut self, file: &str, text: &str, body: &Body) {
        for block in body.get_blocks("module") {
            block.body.get_attribute("source").into_iter().for_each(|source| self.call(source.value.as_str()));
        }
        for block in body.get_blocks("variable") {
            let kind = block.body.get_attribute("type").map(|attribute| is_structured(&attribute.value));
            self.declare(first_label(block), kind);
        }
        for block in body.get_blocks("terraform").flat_map(|settings| settings.body.blocks()) {
            let kind = match block.ident.as_str() {
                "backend" => first_label(block),
                "cloud" => "cloud",
                _ => continue,
            };
            let start = block.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
            let setting = |key: &str| block.body.get_attribute(key)?.value.as_str();
            self.set_backend(kind, format!("{file} line {line}"), setting);
        }
    }

    fn read_json(&mut self, file: &str, json: &Value) {
        for (name, body) in named(json, "variable").into_iter().flat_map(fields) {
            let kind = named(body, "type").first().and_then(|kind| kind.as_str()).map(is_structured_name);
            self.declare(name, kind);
        }
        for source in named(json, "module").into_iter().flat_map(fields).flat_map(|(_, body)| named(body, "source")) {
            self.call(source.as_str().filter(|source| !source.contains("${")));
        }
        for settings in named(json, "terraform") {
            let backends = named(settings, "backend").into_iter().flat_map(fields);
            for (kind, body) in backends.chain(named(settings, "cloud").into_iter().map(|body| ("cloud", body))) {
                self.set_backend(kind, file.to_owned(), |key| named(body, key).first()?.as_str());
            }
        }
    }

    /// To miss a backend would mean a plan to create everything again, so look for one in what did not parse too.
    fn guess_backend(&mut self, file: &str, text: &str) {
        for (line, number) in text.lines().zip(1..) {
            let mut words = line.split(|c: char| c.is_whitespace() || c == '"' || c == '{').filter(|w| !w.is_empty());
            let kind = match (words.next(), words.next(), words.next()) {
                (Some("backend"), Some(kind), None | Some("}")) if line.contains('{') && kind != "=" => kind,
                (Some("cloud"), None | Some("}"), None) if line.contains('{') => "cloud",
                _ => continue,
            };
            self.set_backend(kind, format!("{file} line {number}"), |_| None);
        }
    }

    fn call(&mut self, source: Option<&str>) {
        self.has_unknown_call |= source.is_none();
        let source = source.unwrap_or_default().replace('\\', "/");
        if source.starts_with("./") || source.starts_with("../") {
            self.calls.push(source);
        }
    }

    fn declare(&mut self, name: &str, is_structured: Option<bool>) {
        let known = self.variables.entry(name.to_owned()).or_default();
        *known = is_structured.unwrap_or(*known);
    }

    fn set_backend<'a>(&mut self, kind: &str, place: String, setting: impl Fn(&str) -> Option<&'a str>) {
        let location = LOCATION_KEYS.iter().filter_map(|key| {
            // A URL may carry a password or a token.
            let value = setting(key).filter(|value| !value.contains(['@', '?']))?;
            Some(((*key).to_owned(), value.to_owned()))
        });
        self.backend = Some(Backend { kind: kind.to_owned(), declared_at: Some(place), location: location.collect() });
    }
}

fn first_label(block: &Block) -> &str {
    block.labels.first().map_or("", |label| label.as_str())
}

fn is_structured(kind: &Expression) -> bool {
    match kind {
        Expression::FuncCall(_) => true,
        Expression::Parenthesis(inner) => is_structured(inner.inner()),
        Expression::Variable(name) => is_structured_name(name.as_str()),
        _ => false,
    }
}

fn is_structured_name(kind: &str) -> bool {
    !matches!(kind.trim(), "string" | "number" | "bool" | "any")
}

/// In HCL's JSON syntax, an array of objects may stand wherever an object does.
fn fields(json: &Value) -> Vec<(&str, &Value)> {
    match json {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.as_str(), value)).collect(),
        Value::Array(items) => items.iter().flat_map(fields).collect(),
        _ => Vec::new(),
    }
}

fn named<'a>(json: &'a Value, name: &str) -> Vec<&'a Value> {
    fields(json).into_iter().filter(|(key, _)| *key == name).map(|(_, value)| value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: &str, text: &str) -> Declarations {
        let mut declarations = Declarations::default();
        declarations.read(file, text);
        declarations
    }

    fn backend(file: &str, text: &str) -> Option<String> {
        read(file, text).backend.map(|backend| backend.describe())
    }

    #[test]
    fn a_backend_is_found_in_every_syntax() {
        let hcl = "# é\r\nterraform {\r\n  backend s3 {\r\n bucket = \"b\"\r\n secret_key = \"x\"\r\n }\r\n}\r\n";
        assert_eq!(backend("a.tf", hcl).unwrap(), r#"the "s3" backend (a.tf line 3, bucket "b")"#);
        assert_eq!(backend("a.tf", "terraform {\ncloud {}\n}").unwrap(), r#"the "cloud" backend (a.tf line 2)"#);
        let json = r#"{"terraform": [{"backend": {"http": [{"address": "https://u:p@example.test"}]}}]}"#;
        assert_eq!(backend("a.tf.json", json).unwrap(), r#"the "http" backend (a.tf.json)"#);
        let broken = "terraform {\n  backend \"gcs\" {\n  }\n}\n???";
        assert_eq!(backend("a.tf", broken).unwrap(), r#"the "gcs" backend (a.tf line 2)"#);
    }

    #[test]
    fn comments_and_other_blocks_name_no_backend() {
        let text = "terraform {\n/*\nbackend \"s3\" {}\n*/\n}\nresource a b {\n  backend \"x\" {}\n}\n";
        assert_eq!(backend("a.tf", text), None);
    }

    #[test]
    fn an_override_keeps_a_type_that_it_does_not_name() {
        let mut declarations = read("a.tf", "variable a { type = list(string) }\nvariable \"b\" { type = any }\n");
        declarations.read("override.tf.json", r#"{"variable": {"a": {"default": []}, "c": {"type": "map(any)"}}}"#);
        let variables: Vec<_> = declarations.variables.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
        assert_eq!(variables, [("a", true), ("b", false), ("c", true)]);
    }

    #[test]
    fn endless_nesting_is_left_to_the_engine() {
        assert!(read("a.tf", &format!("a = {}", "[".repeat(100_000))).incomplete);
    }
}
