//! Where the interpreter would give up on a function in silence, and so let a plan pass.

use std::collections::BTreeSet;

use regorus::{
    Value,
    unstable::{BUILTINS, Lexer, Module, Rule, RuleHead, Token, TokenKind},
};

/// These can stand before a parenthesis without being called.
const NOT_CALLS: &[&str] = &["contains", "else", "every", "if", "in", "not", "print", "set", "some", "with"];

/// Refuses a call of a function that does not exist. Inside another function, it would only be undefined.
pub(crate) fn check_calls<'a>(modules: impl Iterator<Item = &'a Module> + Clone) -> Result<(), String> {
    let last_word = |text: &str| text.rsplit('.').next().unwrap_or(text).to_owned();
    let mut known = BTreeSet::new();
    for module in modules.clone() {
        known.extend(module.imports.iter().filter_map(|import| Some(import.r#as.as_ref()?.text().to_owned())));
        for rule in &module.policy {
            if let Rule::Spec { head: RuleHead::Func { refr, .. }, .. } | Rule::Default { refr, .. } = &**rule {
                known.insert(last_word(refr.span().text()));
            }
        }
    }
    for module in modules {
        let (mut lexer, mut name, mut end) = (Lexer::new(&module.package.span.source), String::new(), 0);
        while let Ok(Token(kind, span)) = lexer.next_token() {
            let (word, is_joined) = (span.text(), span.start == end && !name.is_empty());
            let is_known =
                || BUILTINS.contains_key(&*name) || NOT_CALLS.contains(&&*name) || known.contains(&last_word(&name));
            match kind {
                TokenKind::Eof => break,
                TokenKind::Symbol if word == "(" && is_joined && !is_known() => {
                    return Err(span.message("error", &format!("there is no function {name}")).trim().to_owned());
                }
                TokenKind::Ident | TokenKind::Symbol if is_joined && (word == "." || name.ends_with('.')) => {
                    name += word
                }
                TokenKind::Ident => name = word.to_owned(),
                _ => name.clear(),
            }
            end = span.end;
        }
    }
    Ok(())
}

/// The interpreter's own is undefined when it does not fit in memory. This one ends the process, like any other excess.
pub(crate) fn range(from: &Value, to: &Value) -> Value {
    let (Ok(from), Ok(to)) = (from.as_i128(), to.as_i128()) else { return Value::Undefined };
    let mut all: Vec<_> = (from.min(to)..=from.max(to)).map(Value::from).collect();
    if from > to {
        all.reverse();
    }
    all.into()
}

/// As in Go, a wrong verb or count of arguments shows in the text. The interpreter's own is undefined then.
pub(crate) fn sprintf(format: &Value, arguments: &Value) -> Value {
    let (Ok(format), Ok(arguments)) = (format.as_string(), arguments.as_array()) else { return Value::Undefined };
    let (mut text, mut rest, mut arguments) = (String::new(), &**format, arguments.iter());
    while let Some((plain, after)) = rest.split_once('%') {
        let (shape, after) = after.split_at(after.find(|c| !"-+# .0123456789".contains(c)).unwrap_or(after.len()));
        let verb = after.chars().next().unwrap_or('%');
        text += plain;
        text += &match verb {
            '%' => "%".to_owned(),
            _ => arguments.next().map_or_else(|| format!("%!{verb}(MISSING)"), |it| formatted(shape, verb, it)),
        };
        rest = after.get(verb.len_utf8()..).unwrap_or_default();
    }
    text += rest;
    text.extend(arguments.map(|extra| format!("%!(EXTRA {})", formatted("", 'v', extra))));
    Value::from(text)
}

fn formatted(shape: &str, verb: char, value: &Value) -> String {
    let size = |digits: &str| digits.parse::<usize>().ok().map(|size| size.min(1_000));
    let (width, precision) = shape.split_once('.').map_or((shape, None), |(width, digits)| (width, size(digits)));
    let (flags, width) = width.split_at(width.find(|c| matches!(c, '1'..='9')).unwrap_or(width.len()));
    let text = match (verb, value, value.as_i64(), value.as_f64()) {
        ('q', Value::String(_), ..) => value.to_string(),
        (_, Value::String(text), ..) => text.chars().take(precision.unwrap_or(usize::MAX)).collect(),
        ('f' | 'F', _, _, Ok(number)) => format!("{number:.*}", precision.unwrap_or(6)),
        ('x', _, Ok(number), _) => format!("{number:x}"),
        ('X', _, Ok(number), _) => format!("{number:X}"),
        ('o', _, Ok(number), _) => format!("{number:o}"),
        ('b', _, Ok(number), _) => format!("{number:b}"),
        _ => written(value),
    };
    match size(width).unwrap_or(0) {
        width if flags.contains('-') => format!("{text:<width$}"),
        width if flags.contains('0') => format!("{text:0>width$}"),
        width => format!("{text:>width$}"),
    }
}

/// In Rego's own syntax.
fn written(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Array(items) => format!("[{}]", joined(items.iter().map(written).collect())),
        Value::Set(items) if items.is_empty() => "set()".to_owned(),
        Value::Set(items) => format!("{{{}}}", joined(items.iter().map(written).collect())),
        Value::Object(fields) => {
            let pairs = fields.iter().map(|(key, value)| format!("{}: {}", written(key), written(value)));
            format!("{{{}}}", joined(pairs.collect()))
        }
        other => other.to_string(),
    }
}
