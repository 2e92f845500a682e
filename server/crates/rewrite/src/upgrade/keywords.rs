//! Types, references and keywords that Terraform 0.11 wanted in quotes.

use hcl_edit::{
    expr::{Expression, ObjectKey},
    parser::parse_expr,
    structure::{Attribute, Block},
};

use super::file::{File, address, range};

pub(super) fn rewrite(file: &File, block: &Block) {
    let (kind, address) = (block.ident.as_str(), address(block));
    let unquote_all = |attribute: &Attribute| unquote(file, &address, attribute);
    for attribute in block.body.attributes() {
        match (kind, attribute.key.as_str()) {
            ("variable", "type") => rewrite_type(file, &address, &attribute.value),
            ("resource" | "data" | "module" | "output", "depends_on")
            | ("resource" | "data", "provider")
            | ("module", "providers") => unquote_all(attribute),
            _ => {}
        }
    }
    for inner in block.body.blocks().filter(|_| kind == "resource") {
        for attribute in inner.body.attributes() {
            match (inner.ident.as_str(), attribute.key.as_str()) {
                ("lifecycle", "ignore_changes") if rewrite_wildcard(file, &address, &attribute.value) => {}
                ("lifecycle", "ignore_changes") | ("provisioner", "when" | "on_failure") => unquote_all(attribute),
                _ => {}
            }
        }
    }
}

/// A quoted collection took elements of any type, so `any` keeps every value as it was.
fn rewrite_type(file: &File, address: &str, value: &Expression) {
    let bare = match value.as_str() {
        Some("string") => "string",
        Some("list") => "list(any)",
        Some("map") => "map(any)",
        _ => return,
    };
    file.replace(range(value), bare);
    file.say(address, "type", range(value).start, format!("is {bare}, without quotes"));
}

fn rewrite_wildcard(file: &File, address: &str, value: &Expression) -> bool {
    let items = value.as_array().filter(|items| items.len() == 1);
    let Some(star) = items.and_then(|items| items.iter().find(|item| item.as_str() == Some("*"))) else { return false };
    let whole = range(value);
    let around = [whole.start + 1..range(star).start, range(star).end..whole.end - 1];
    if around.iter().all(|gap| file.text[gap.clone()].trim().trim_matches(',').is_empty()) {
        file.replace(whole.clone(), "all");
    } else {
        // The comments in the list stay, on lines of their own.
        file.replace(whole.start..whole.start + 1, "all");
        file.replace(range(star), "");
        file.find(',', range(star).end).into_iter().for_each(|comma| file.replace(comma..comma + 1, ""));
        file.replace(whole.end - 1..whole.end, "");
    }
    file.say(address, "ignore_changes", whole.start, "says all in place of [\"*\"]");
    true
}

fn unquote(file: &File, address: &str, attribute: &Attribute) {
    let items: Vec<&Expression> = match &attribute.value {
        Expression::Array(items) => items.iter().collect(),
        Expression::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| {
                let key = if let ObjectKey::Expression(key) = key { Some(key) } else { None };
                key.into_iter().chain([value.expr()])
            })
            .collect(),
        one => vec![one],
    };
    let (name, mut has_changed) = (attribute.key.as_str(), false);
    for (item, text) in items.into_iter().filter_map(|item| Some((item, item.as_str()?))) {
        // `null` is also a provider's name.
        if matches!(parse_expr(text), Ok(Expression::Variable(_) | Expression::Traversal(_) | Expression::Null(_))) {
            file.replace(range(item), text);
            has_changed = true;
        } else {
            let reason = "This text is no reference. Name the whole argument, or one key as in tags[\"Name\"]";
            file.leave_to_a_person(address, name, range(item).start, reason);
        }
    }
    if has_changed {
        file.say(address, name, range(&attribute.key).start, "is written without quotes");
    }
}
