//! Reads a schema and the files that it refers to into one document that needs nothing else.

use std::collections::HashMap;

use lockhouse_domain::{
    Error, Result,
    text::{quoted, without_bom},
};
use lockhouse_execution::joined;
use serde_json::{Value, json};

use super::{Holds, holds, inner, place, printable, target, validator};

const DRAFT: &str = "json-schema.org/draft/2020-12/schema";
const MOST_FILES: usize = 20;
/// With every `$ref` written out. It bounds the time that a check takes.
const MOST_PARTS: u64 = 20_000;
const DEEPEST: usize = 100;

fn invalid(message: String) -> Error {
    Error::invalid("schema", message)
}

/// `read` gives a file's text by its path from the top of the repository.
pub fn load(folder: &str, file: &str, read: &impl Fn(&str) -> Result<Option<String>>) -> Result<Value> {
    let (mut paths, mut documents) = (vec![resolved(folder, file)?], Vec::new());
    while let Some(path) = paths.get(documents.len()).cloned() {
        if paths.len() > MOST_FILES {
            return Err(invalid(format!("it is spread over more than the limit of {MOST_FILES} files")));
        }
        let text = read(&path)?.ok_or_else(|| invalid(format!("{} is not in the repository", quoted(&path))))?;
        let mut document = parse(&path, &text)?;
        let id = document.as_object_mut().and_then(|fields| fields.remove("$id"));
        let own = Own { index: documents.len(), path: &path, id: id.as_ref().and_then(Value::as_str) };
        relink(&mut document, &own, &mut paths)?;
        documents.push(document);
    }
    let mut root = documents.remove(0);
    for (index, document) in documents.into_iter().enumerate() {
        root["$defs"][format!("file-{}", index + 1)] = document;
    }
    let weight = weight(&root, &root, &mut HashMap::new(), &mut Vec::new(), 0)?;
    if weight > MOST_PARTS {
        return Err(invalid(format!("with each $ref written out, it has more than the limit of {MOST_PARTS} parts")));
    }
    validator(&root)
        .map_err(|cause| invalid(format!("{} cannot be used: {}", quoted(&paths[0]), printable(&cause.to_string()))))?;
    Ok(root)
}

fn resolved(folder: &str, file: &str) -> Result<String> {
    if file.contains(':') || file.starts_with("//") {
        return Err(
            invalid(format!("{} is not a local file", quoted(file))).hint("copy that schema into the repository")
        );
    }
    joined(folder, file).ok_or_else(|| invalid(format!("{} leads out of the repository", quoted(file))))
}

fn parse(path: &str, text: &str) -> Result<Value> {
    let path = quoted(path);
    let mut document: Value =
        serde_json::from_str(without_bom(text)).map_err(|cause| invalid(format!("{path} is not JSON: {cause}")))?;
    let draft = document.as_object_mut().and_then(|fields| fields.remove("$schema"));
    if draft.is_some_and(|draft| !draft.as_str().is_some_and(|url| url.trim_end_matches('#').ends_with(DRAFT))) {
        return Err(invalid(format!("{path} names a draft other than 2020-12 in $schema"))
            .hint(format!("set it to https://{DRAFT}, or leave it out")));
    }
    if let Err(cause) = jsonschema::draft202012::meta::validate(&document) {
        let (at, why) = (place(cause.instance_path().as_str()), printable(&cause.to_string()));
        return Err(invalid(format!("{path} is not a valid schema {at}: {why}")));
    }
    Ok(document)
}

/// The file that a schema is in.
struct Own<'a> {
    index: usize,
    path: &'a str,
    id: Option<&'a str>,
}

/// Makes each `$ref` point into the one document. A file that is new joins `paths`.
fn relink(schema: &mut Value, own: &Own, paths: &mut Vec<String>) -> Result<()> {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), holds(keyword), value) {
            ("$ref", _, reference) => *reference = json!(linked(reference.as_str().unwrap_or_default(), own, paths)?),
            ("$id" | "$dynamicRef", ..) => {
                return Err(invalid(format!(
                    "{} has {keyword} inside it, which Lockhouse cannot follow",
                    quoted(own.path)
                ))
                .hint("refer to that part with $ref and a path, such as #/$defs/name"));
            }
            (_, Holds::One, one) => relink(one, own, paths)?,
            (_, Holds::List, Value::Array(all)) => all.iter_mut().try_for_each(|it| relink(it, own, paths))?,
            (_, Holds::Map, Value::Object(all)) => all.values_mut().try_for_each(|it| relink(it, own, paths))?,
            _ => {}
        }
    }
    Ok(())
}

fn linked(reference: &str, own: &Own, paths: &mut Vec<String>) -> Result<String> {
    let (file, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    let index = if file.is_empty() || own.id.is_some_and(|id| id.trim_end_matches('#') == file) {
        own.index
    } else {
        let path = resolved(own.path.rsplit_once('/').map_or(".", |(folder, _)| folder), file)?;
        paths.iter().position(|known| *known == path).unwrap_or_else(|| {
            paths.push(path);
            paths.len() - 1
        })
    };
    let is_anchor = !fragment.is_empty() && !fragment.starts_with('/');
    Ok(if index == 0 || is_anchor { format!("#{fragment}") } else { format!("#/$defs/file-{index}{fragment}") })
}

/// How many schemas a check may visit. `in_place` holds the references followed without stepping into the data.
fn weight<'a>(
    root: &'a Value,
    schema: &'a Value,
    known: &mut HashMap<&'a str, u64>,
    in_place: &mut Vec<&'a str>,
    depth: usize,
) -> Result<u64> {
    if depth > DEEPEST {
        return Err(invalid(format!("it nests deeper than the limit of {DEEPEST}")));
    }
    let mut total: u64 = 1;
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        if let ("$ref", Some(reference)) = (keyword.as_str(), value.as_str()) {
            if in_place.contains(&reference) {
                return Err(invalid(format!("the $ref {} leads back to itself", quoted(reference))));
            }
            if !known.contains_key(reference) {
                let found = target(root, reference)
                    .ok_or_else(|| invalid(format!("the $ref {} leads nowhere", quoted(reference))))?;
                known.insert(reference, 1);
                in_place.push(reference);
                let own = weight(root, found, known, in_place, depth + 1)?;
                in_place.pop();
                known.insert(reference, own);
            }
            total = total.saturating_add(known[reference]);
        }
        let stays = matches!(keyword.as_str(), "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else");
        for part in inner(keyword, value).into_iter().filter(|_| keyword != "$defs" && keyword != "definitions") {
            let mut deeper = Vec::new();
            total =
                total.saturating_add(weight(root, part, known, if stays { in_place } else { &mut deeper }, depth + 1)?);
        }
    }
    Ok(total)
}
