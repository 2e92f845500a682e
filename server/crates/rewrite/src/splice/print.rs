//! Values as HCL.

use std::fmt::Write as _;

use crate::{schema::Shape, value::Value};

const WIDEST_INLINE: usize = 72;

/// Given an argument's name and a text in it, the expression to write in place of that text.
pub(crate) type Substitute<'a> = &'a dyn Fn(&str, &str) -> Option<String>;

#[derive(Clone, Copy, Default)]
pub(crate) struct Printer<'a> {
    pub is_json: bool,
    pub takes_no_calls: bool,
    /// Objects take a line for each field, however short.
    pub is_tall: bool,
    pub substitute: Option<Substitute<'a>>,
    pub argument: &'a str,
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

pub(crate) fn key(text: &str) -> String {
    let is_bare = is_identifier(text) && !["for", "null", "true", "false"].contains(&text);
    if is_bare { text.to_owned() } else { scalar(&Value::text(text)) }
}

pub(crate) fn without_templates(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

/// The inside of a quoted string.
pub(crate) fn escaped(text: &str) -> String {
    let (mut escaped, mut chars, mut previous) = (String::new(), text.chars().peekable(), None);
    while let Some(c) = chars.next() {
        let next = chars.peek().copied();
        match c {
            '"' | '\\' => escaped.extend(['\\', c]),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            '$' | '%' if next == Some('{') && previous != Some(c) => escaped.extend([c, c]),
            // Doubling a sign goes wrong beside another, and a numeric escape never does.
            _ if c.is_control() || (matches!(c, '$' | '%') && (next == Some(c) || previous == Some(c))) => {
                write!(escaped, "\\u{:04x}", u32::from(c)).ok();
            }
            _ => escaped.push(c),
        }
        previous = Some(c);
    }
    escaped
}

pub(crate) fn scalar(value: &Value) -> String {
    match value {
        Value::Text(text) => format!("\"{}\"", escaped(text)),
        _ => value.to_text().unwrap_or_else(|| "null".to_owned()),
    }
}

/// What names a thing comes first, and its labels last.
fn in_order(value: &Value) -> Vec<(&String, &Value)> {
    let mut fields: Vec<_> = value.fields().into_iter().flatten().collect();
    fields.sort_by_key(|(key, _)| match key.as_str() {
        "name" | "bucket" | "id" | "Version" | "Sid" => 0,
        "description" | "Effect" => 1,
        "tags" | "labels" => 3,
        _ => 2,
    });
    fields
}

impl Printer<'_> {
    /// `indent` is that of the line on which the value begins.
    pub fn value(&self, value: &Value, indent: &str) -> String {
        if let Some(text) = self.substitute.zip(value.as_str()).and_then(|(find, text)| find(self.argument, text)) {
            return text;
        }
        let inner = format!("{indent}  ");
        let (open, close, items): (_, _, Vec<String>) = match value {
            Value::List(items) | Value::Set(items) => {
                ('[', ']', items.iter().map(|it| self.value(it, &inner)).collect())
            }
            Value::Map(_) => {
                let field = |(name, it): (&String, &Value)| match self.is_json {
                    true => format!("{}: {}", serde_json::Value::from(name.as_str()), self.value(it, &inner)),
                    false => format!("{} = {}", key(name), self.value(it, &inner)),
                };
                ('{', '}', in_order(value).into_iter().map(field).collect())
            }
            _ if self.is_json => return value.to_json().to_string(),
            _ => {
                let document = value.as_document().filter(|document| !document.is_empty() && !self.takes_no_calls);
                let tall = Self { is_tall: true, ..*self };
                return document.map_or_else(|| scalar(value), |it| format!("jsonencode({})", tall.value(&it, indent)));
            }
        };
        let (is_object, inline) = (open == '{', items.join(", "));
        if items.is_empty() || (inline.len() <= WIDEST_INLINE && !inline.contains('\n') && !(is_object && self.is_tall))
        {
            let pad = if is_object && !self.is_json && !items.is_empty() { " " } else { "" };
            return format!("{open}{pad}{inline}{pad}{close}");
        }
        let comma = if is_object && !self.is_json { "" } else { "," };
        let lines = items.join(&format!("{comma}\n{inner}"));
        format!("{open}\n{inner}{lines}{}\n{indent}{close}", if self.is_json { "" } else { comma })
    }

    /// An argument, or as many blocks as the value has elements.
    pub fn member(&self, name: &str, value: &Value, shape: &Shape, indent: &str) -> String {
        match value.items().filter(|items| shape.is_block && !items.is_empty()) {
            Some(items) => {
                let blocks: Vec<_> = items.iter().map(|item| self.block(name, item, shape.element(), indent)).collect();
                blocks.join(&format!("\n\n{indent}"))
            }
            None => format!("{name} = {}", Printer { argument: name, ..*self }.value(value, indent)),
        }
    }

    pub fn block(&self, header: &str, body: &Value, shape: &Shape, indent: &str) -> String {
        let inner = format!("{indent}  ");
        let members = in_order(body).into_iter().filter(|(_, value)| **value != Value::Null);
        let members = members.filter(|(name, value)| !(shape.field(name).is_block && value.is_empty()));
        let mut members: Vec<String> =
            members.map(|(name, it)| self.member(name, it, shape.field(name), &inner)).collect();
        members.sort_by_key(|member| member.contains('\n'));
        let mut text = format!("{header} {{");
        for (index, member) in members.iter().enumerate() {
            let gap = if index > 0 && member.contains('\n') { "\n" } else { "" };
            write!(text, "\n{gap}{inner}{member}").ok();
        }
        if members.is_empty() { text + "}" } else { format!("{text}\n{indent}}}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse_expression;

    #[test]
    fn any_text_reads_back_as_itself() {
        let mut rng = fastrand::Rng::with_seed(3);
        let signs = ["$", "%", "{", "}", "\"", "\\", "\n", "\r", "\0", "é", "a", "~"];
        for _ in 0..5_000 {
            let text: String = (0..rng.usize(..8)).map(|_| signs[rng.usize(..signs.len())]).collect();
            let written = scalar(&Value::text(&text));
            assert_eq!(parse_expression(&written, 0).unwrap().as_text(), Some(&*text), "{written}");
        }
    }
}
