//! Workspace variables as a variables file.

use std::collections::BTreeMap;

use hcl_edit::{expr::Expression, structure::Body};
use lockhouse_domain::{Error, text::without_bom};

use super::{declarations::Declarations, with_deep_stack};
use crate::{Failure, Variable, VariableKind, class};

/// The inside of an HCL string that means exactly `text`.
pub fn hcl_escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' | '\\' => escaped.extend(['\\', c]),
            '\n' => escaped.push_str("\\n"),
            // Doubling the sign goes wrong after another sign, and a numeric escape never does.
            '$' | '%' if chars.peek().is_some_and(|next| *next == '{' || *next == c) => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ if c.is_control() => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn hcl_source(value: &str) -> &str {
    without_bom(value).trim()
}

/// Reads `value` as exactly one expression. The error is the line at fault, since the text may be a secret.
fn with_expression<T: Send>(value: &str, read: impl FnOnce(&Expression) -> T + Send) -> Result<T, usize> {
    let parse = || {
        Some(match format!("value = {}\n", hcl_source(value)).parse::<Body>() {
            Ok(body) => body.get_attribute("value").filter(|_| body.len() == 1).map(|only| read(&only.value)).ok_or(1),
            Err(error) => Err(error.location().line().min(value.lines().count()).max(1)),
        })
    };
    with_deep_stack(parse).unwrap_or(Err(1))
}

/// Checks the value of a variable that is marked as HCL. The refusal never quotes it.
pub fn check_hcl_value(value: &str) -> lockhouse_domain::Result<()> {
    with_expression(value, |_| ()).map_err(|line| {
        Error::invalid("value", format!("the value is not one HCL expression (line {line})"))
            .hint("Write it as in a .tfvars file, such as [\"a\", \"b\"] or { size = 2 }, or do not mark it as HCL.")
    })
}

/// The strings and numbers in `value`, if it is HCL.
pub(crate) fn hcl_texts(value: &str) -> Vec<String> {
    fn texts(expression: &Expression) -> Vec<String> {
        match expression {
            Expression::String(text) => vec![text.as_str().to_owned()],
            Expression::Number(number) => vec![number.value().to_string()],
            Expression::Array(items) => items.iter().flat_map(texts).collect(),
            Expression::Object(fields) => fields.iter().flat_map(|(_, field)| texts(field.expr())).collect(),
            Expression::Parenthesis(inner) => texts(inner.inner()),
            Expression::HeredocTemplate(heredoc) => vec![heredoc.template.to_string()],
            _ => Vec::new(),
        }
    }
    with_expression(value, texts).unwrap_or_default()
}

/// The file's text, and the keys that were left out because nothing declares them.
pub(super) fn tfvars(variables: &[Variable], declared: &Declarations) -> Result<(String, Vec<String>), Failure> {
    let terraform = variables.iter().filter(|variable| variable.kind == VariableKind::Terraform);
    let by_key: BTreeMap<&str, &Variable> = terraform.map(|variable| (variable.key.as_str(), variable)).collect();
    let (mut text, mut undeclared) = (String::new(), Vec::new());
    for (key, variable) in by_key {
        let is_structured = declared.variables.get(key).copied();
        if hcl_edit::Ident::try_new(key).is_err() || (is_structured.is_none() && !declared.incomplete) {
            undeclared.push(key.to_owned());
            continue;
        }
        let value = variable.value.expose();
        if !variable.hcl && is_structured != Some(true) {
            text.push_str(&format!("{key} = \"{}\"\n", hcl_escaped(value)));
            continue;
        }
        check_hcl_value(value).map_err(|error| {
            let why = if variable.hcl { "is marked as HCL" } else { "is declared as a collection or an object" };
            Failure::new(
                class::CONFIGURATION,
                format!("The variable {key} {why}, but {error}."),
                "Write its value as in a .tfvars file, such as [\"a\", \"b\"] or { size = 2 }, then start a new run.",
            )
        })?;
        text.push_str(&format!("{key} = {}\n", hcl_source(value)));
    }
    Ok((text, undeclared))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back_as_itself() {
        let mut rng = fastrand::Rng::with_seed(6);
        let pieces = ["$", "%", "{", "}", "\"", "\\", "\n", "\r", "\0", "n", "é", "${a}", "\\u0024"];
        for _ in 0..500 {
            let text: String = (0..rng.usize(..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            assert_eq!(hcl_texts(&format!("\"{}\"", hcl_escaped(&text))), [text]);
        }
    }

    #[test]
    fn an_hcl_value_is_one_expression() {
        for value in ["[1] # note", "\u{feff}{\r\n a = 1\r\n}\r\n", "<<E\ntext\nE"] {
            assert_eq!(check_hcl_value(value), Ok(()), "{value}");
        }
        for value in ["", "1\nother = 2", "[\"hunter2\"", "two words"] {
            assert!(!check_hcl_value(value).expect_err(value).message.contains("hunter2"));
        }
        assert_eq!(hcl_texts("{ a = [\"x\", 12], b = true }"), ["x", "12"]);
    }
}
