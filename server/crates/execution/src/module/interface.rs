//! The variables and outputs of a module, as its page shows them.

use std::collections::BTreeMap;

use hcl_edit::{Span, expr::Expression, structure::Body};
use lockhouse_domain::text::shortened;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    declarations::{fields, first_label, named},
    with_deep_stack,
};

const LONGEST_TEXT: usize = 10_000;
const MOST_ENTRIES: usize = 2_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interface {
    pub inputs: Vec<Declared>,
    pub outputs: Vec<Declared>,
    /// The places that did not parse, so that more may be declared. The engine has the last word on syntax.
    pub unread: Vec<String>,
}

/// A variable or an output.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declared {
    pub name: String,
    pub description: String,
    /// As it is written.
    pub kind: Option<String>,
    /// As it is written. That of a sensitive variable is left out.
    pub default: Option<String>,
    pub is_required: bool,
    pub is_sensitive: bool,
}

/// The attributes of each block, by its keyword and label.
type Blocks = BTreeMap<(&'static str, String), BTreeMap<&'static str, String>>;

const KEYWORDS: [&str; 2] = ["variable", "output"];
const ATTRIBUTES: [&str; 4] = ["description", "type", "default", "sensitive"];

impl Interface {
    /// Takes names and texts in the engine's order, in which later files override earlier ones.
    pub(super) fn read<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let (mut blocks, mut interface) = (Blocks::new(), Self::default());
        for (name, text) in files {
            let read = match name.ends_with(".json") {
                true => read_json(text, &mut blocks),
                false => with_deep_stack(|| Some(read_hcl(text, &mut blocks))).unwrap_or(Err(1)),
            };
            interface.unread.extend(read.err().map(|line| format!("{name} line {line}")));
        }
        for ((keyword, name), attributes) in blocks {
            let text = |key: &str| attributes.get(key).map(|text| shortened(text.trim(), LONGEST_TEXT));
            let (is_input, is_sensitive) = (keyword == "variable", text("sensitive").is_some_and(|it| it == "true"));
            let list = if is_input { &mut interface.inputs } else { &mut interface.outputs };
            if list.len() < MOST_ENTRIES {
                list.push(Declared {
                    name: shortened(&name, 200),
                    description: text("description").unwrap_or_default(),
                    kind: text("type"),
                    default: text("default").filter(|_| !is_sensitive),
                    is_required: is_input && !attributes.contains_key("default"),
                    is_sensitive,
                });
            }
        }
        interface
    }
}

/// The error is the line at fault.
fn read_hcl(text: &str, blocks: &mut Blocks) -> Result<(), usize> {
    let text = text.replace("\r\n", "\n");
    let body = text.parse::<Body>().map_err(|error| error.location().line())?;
    for keyword in KEYWORDS {
        for block in body.get_blocks(keyword) {
            let known = blocks.entry((keyword, first_label(block).to_owned())).or_default();
            for key in ATTRIBUTES {
                let Some(attribute) = block.body.get_attribute(key) else { continue };
                let value = match &attribute.value {
                    Expression::String(string) if key != "default" => string.as_str().to_owned(),
                    Expression::HeredocTemplate(heredoc) if key != "default" => heredoc.template.to_string(),
                    // An attribute is indented once, and so is each further line of its value.
                    other => other.span().and_then(|span| text.get(span)).unwrap_or_default().replace("\n  ", "\n"),
                };
                known.insert(key, value);
            }
        }
    }
    Ok(())
}

fn read_json(text: &str, blocks: &mut Blocks) -> Result<(), usize> {
    let json: Value = serde_json::from_str(text).map_err(|error| error.line())?;
    for keyword in KEYWORDS {
        for (name, body) in named(&json, keyword).into_iter().flat_map(fields).filter(|(name, _)| *name != "//") {
            let known = blocks.entry((keyword, name.to_owned())).or_default();
            for key in ATTRIBUTES {
                let Some(value) = named(body, key).pop() else { continue };
                let string = value.as_str().filter(|_| key != "default");
                known.insert(key, string.map_or_else(|| value.to_string(), str::to_owned));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "# sizes\r\nvariable \"size\" {\r\n  type = object({\r\n    a = number\r\n  }) # é\r\n  \
        description = <<-E\r\n    How large.\r\n  E\r\n}\r\nvariable key {\r\n default = \"hunter2\"\r\n}\r\n\
        output \"id\" {\r\n value = 1\r\n description = \"Its \\\"id\\\"\"\r\n}\r\n";

    #[test]
    fn both_syntaxes_are_read_and_overrides_apply() {
        let json =
            r#"{"variable": {"//": "note", "zone": {"type": "string", "default": null}, "key": {"sensitive": true}}}"#;
        let read = Interface::read([("a.tf", CODE), ("broken.tf", "\n\n}"), ("override.tf.json", json)]);
        let [key, size, zone] = &read.inputs[..] else { panic!("{read:?}") };
        assert_eq!((key.is_sensitive, key.is_required, &key.default), (true, false, &None));
        assert_eq!((size.kind.as_deref(), size.is_required), (Some("object({\n  a = number\n})"), true));
        assert_eq!((size.description.as_str(), zone.default.as_deref()), ("How large.", Some("null")));
        assert_eq!((read.outputs[0].description.as_str(), read.outputs[0].is_required), ("Its \"id\"", false));
        assert_eq!(read.unread, ["broken.tf line 3"]);
    }

    #[test]
    fn a_damaged_file_is_read_or_named() {
        let mut rng = fastrand::Rng::with_seed(11);
        for _ in 0..300 {
            let text: String = CODE.chars().filter(|_| rng.usize(..80) != 0).collect();
            let read = Interface::read([("a.tf", text.as_str())]);
            assert_eq!(read.unread.is_empty(), !read.inputs.is_empty() || !read.outputs.is_empty(), "{text}");
        }
    }
}
