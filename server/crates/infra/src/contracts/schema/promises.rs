//! Whether a new schema keeps all that an old one promised its readers. Where that cannot be shown, it does not.
//!
//! More properties are no break: Terraform drops the attributes that a reader's type does not name.

use std::{collections::HashSet, ptr};

use serde_json::{Map, Value};

use super::{Holds, holds, inner, place, printable, target};

const MOST_STEPS: usize = 100_000;
const DEEPEST: usize = 100;
const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// These promise something only while they, and the keywords that they work with, stay as they are.
const KEPT_AS_THEY_ARE: [&[&str]; 13] = [
    &["pattern"],
    &["format"],
    &["multipleOf"],
    &["uniqueItems"],
    &["not"],
    &["if", "then", "else"],
    &["contains", "minContains", "maxContains"],
    &["dependentRequired"],
    &["dependentSchemas"],
    &["propertyNames"],
    &["patternProperties"],
    &["unevaluatedItems"],
    &["unevaluatedProperties"],
];
const ANNOTATIONS: [&str; 7] = ["title", "description", "$comment", "examples", "default", "deprecated", "$defs"];

/// Schemas that all hold of one value.
type All<'a> = Vec<&'a Value>;
type Kept = Result<(), String>;

/// The first promise that is lost, with its place in the data.
pub fn lost_promise(old: &Value, new: &Value) -> Option<String> {
    if old == new {
        return None;
    }
    Comparison { old, new, assumed: HashSet::new(), steps: 0 }.keeps(old, vec![new], "").err()
}

struct Comparison<'a> {
    old: &'a Value,
    new: &'a Value,
    /// The pairs that are being compared. Meeting one again is recursion, which loses nothing by itself.
    assumed: HashSet<Vec<*const Value>>,
    steps: usize,
}

/// Adds what `$ref` and `allOf` bring in.
fn spread<'a>(root: &'a Value, mut all: All<'a>) -> All<'a> {
    let mut index = 0;
    while let Some(schema) = all.get(index).copied() {
        let referred = schema["$ref"].as_str().and_then(|reference| target(root, reference));
        for more in referred.into_iter().chain(inner("allOf", &schema["allOf"])) {
            if !all.iter().any(|known| ptr::eq(*known, more)) {
                all.push(more);
            }
        }
        index += 1;
    }
    all
}

fn values(schema: &Value) -> Option<Vec<&Value>> {
    schema.get("const").map(|only| vec![only]).or_else(|| Some(schema["enum"].as_array()?.iter().collect()))
}

fn types(schema: &Value) -> Option<Vec<&str>> {
    let of = |value: &Value| match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    match &schema["type"] {
        Value::String(name) => Some(vec![name]),
        Value::Array(names) => Some(names.iter().filter_map(Value::as_str).collect()),
        _ => Some(values(schema)?.into_iter().map(of).collect()),
    }
}

/// Keywords about objects say nothing of a value that can be no object, and so on.
fn may_be(all: &[&Value], kind: &str) -> bool {
    all.iter().filter_map(|it| types(it)).all(|types| types.contains(&kind))
}

impl<'a> Comparison<'a> {
    fn keeps(&mut self, old: &'a Value, new: All<'a>, path: &str) -> Kept {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.assumed.len() > DEEPEST {
            return Err(format!("{}: the schemas are too intricate to compare", place(path)));
        }
        let new = spread(self.new, new);
        let pair: Vec<_> = [old].iter().chain(&new).map(|it| ptr::from_ref(*it)).collect();
        if new.iter().any(|it| **it == false) || !self.assumed.insert(pair.clone()) {
            return Ok(());
        }
        let direct = spread(self.old, vec![old]).into_iter().try_for_each(|old| self.keeps_one(old, &new, path));
        let kept = direct.or_else(|loss| self.keeps_in_each_case(old, &new, path).ok_or(loss));
        self.assumed.remove(&pair);
        kept
    }

    fn keeps_in_each_case(&mut self, old: &'a Value, new: &All<'a>, path: &str) -> Option<()> {
        let choices = new.iter().flat_map(|it| ["anyOf", "oneOf"].map(|keyword| inner(keyword, &it[keyword])));
        let is_chosen = |case: &&Value| new.iter().any(|it| ptr::eq(*it, *case));
        let cases = choices.into_iter().find(|cases| !cases.is_empty() && !cases.iter().any(is_chosen))?;
        cases.into_iter().try_for_each(|case| self.keeps(old, [&new[..], &[case]].concat(), path)).ok()
    }

    fn keeps_one(&mut self, old: &'a Value, new: &All<'a>, path: &str) -> Kept {
        let lost = |what: String| Err(format!("{}: {}", place(path), printable(&what)));
        if old.get("type").is_some()
            && let Some(allowed) = types(old)
        {
            let fits = |kind: &&str| allowed.contains(kind) || *kind == "integer" && allowed.contains(&"number");
            if !new.iter().filter_map(|it| types(it)).any(|types| types.iter().all(fits)) {
                return lost(format!("the type is no longer only {}", allowed.join(" or ")));
            }
        }
        if let Some(allowed) = values(old)
            && !new.iter().filter_map(|it| values(it)).any(|values| values.iter().all(|it| allowed.contains(it)))
        {
            return lost("other values are now allowed".to_owned());
        }
        for (keywords, sign) in [(LOWER_BOUNDS, 1.0), (UPPER_BOUNDS, -1.0)] {
            for (keyword, bound) in keywords.iter().filter_map(|keyword| Some((keyword, old[keyword].as_f64()?))) {
                if !new.iter().filter_map(|it| it[keyword].as_f64()).any(|now| now * sign >= bound * sign) {
                    return lost(format!("{keyword} is looser than {bound}"));
                }
            }
        }
        for group in KEPT_AS_THEY_ARE
            .iter()
            .filter(|group| old.get(group[0]).is_some_and(|it| *it != false || group[0] == "not"))
        {
            let mut is_same =
                |new: &'a Value| group.iter().all(|key| self.is_same_keyword(key, &old[key], &new[key], 0));
            if !new.iter().any(|it| is_same(it)) {
                return lost(format!("{} has changed", group[0]));
            }
        }
        for keyword in ["anyOf", "oneOf"] {
            let cases = inner(keyword, &old[keyword]);
            if !cases.is_empty() && !cases.into_iter().any(|case| self.keeps(case, new.clone(), path).is_ok()) {
                return lost(format!("it may now fit no case of the old {keyword}"));
            }
        }
        if may_be(new, "object") {
            self.keeps_properties(old, new, path)?;
        }
        if may_be(new, "array") { self.keeps_items(old, new, path) } else { Ok(()) }
    }

    fn keeps_properties(&mut self, old: &'a Value, new: &All<'a>, path: &str) -> Kept {
        let names = |schema: &'a Value| schema["properties"].as_object().into_iter().flatten();
        for name in old["required"].as_array().into_iter().flatten() {
            if !new.iter().any(|it| it["required"].as_array().is_some_and(|required| required.contains(name))) {
                return Err(format!(
                    "{}: it is no longer required",
                    place(&format!("{path}/{}", name.as_str().unwrap_or_default()))
                ));
            }
        }
        for (name, promised) in names(old) {
            let path = format!("{path}/{name}");
            let now: All = new.iter().filter_map(|it| it["properties"].get(name)).collect();
            if now.is_empty() {
                return Err(format!("{}: it is gone from the schema", place(&path)));
            }
            self.keeps(promised, now, &path)?;
        }
        let Some(promised) = old.get("additionalProperties").filter(|it| it.is_object()) else { return Ok(()) };
        for (name, _) in new.iter().flat_map(|it| names(it)).filter(|(name, _)| old["properties"].get(name).is_none()) {
            let others =
                |it: &'a Value| it.get("additionalProperties").filter(|_| it.get("patternProperties").is_none());
            let now = new.iter().filter_map(|it| it["properties"].get(name).or_else(|| others(it)));
            self.keeps(promised, now.collect(), &format!("{path}/{name}"))?;
        }
        let patterns = new.iter().filter_map(|it| it["patternProperties"].as_object()).flatten();
        for (_, added) in patterns.filter(|(pattern, _)| old["patternProperties"].get(pattern).is_none()) {
            self.keeps(promised, vec![added], &format!("{path}/*"))?;
        }
        self.keeps(promised, new.iter().filter_map(|it| it.get("additionalProperties")).collect(), &format!("{path}/*"))
    }

    fn keeps_items(&mut self, old: &'a Value, new: &All<'a>, path: &str) -> Kept {
        let item = |schema: &'a Value, index: usize| schema["prefixItems"].get(index).or(schema.get("items"));
        let leading =
            new.iter().chain([&old]).map(|it| inner("prefixItems", &it["prefixItems"]).len()).max().unwrap_or(0);
        for index in 0..=leading {
            let path = if index < leading { format!("{path}/{index}") } else { format!("{path}/*") };
            let now: All = new.iter().filter_map(|it| item(it, index)).collect();
            match item(old, index) {
                Some(Value::Bool(false)) if !now.iter().any(|it| **it == false) => {
                    return Err(format!("{}: more items are now allowed", place(&path)));
                }
                Some(promised) => self.keeps(promised, now, &path)?,
                None => {}
            }
        }
        Ok(())
    }

    fn is_same_keyword(&mut self, keyword: &str, old: &'a Value, new: &'a Value, depth: usize) -> bool {
        let keys = |value: &'a Value| value.as_object().map(|fields| fields.keys().collect::<Vec<_>>());
        let (old_parts, new_parts) = match holds(keyword) {
            Holds::Data if keyword == "$ref" => {
                let of = |root, reference: &Value| reference.as_str().and_then(|it| target(root, it));
                (Vec::from_iter(of(self.old, old)), Vec::from_iter(of(self.new, new)))
            }
            Holds::Data => return old == new,
            Holds::Map if keys(old) != keys(new) => return false,
            _ => (inner(keyword, old), inner(keyword, new)),
        };
        old_parts.len() == new_parts.len()
            && old_parts.into_iter().zip(new_parts).all(|(old, new)| self.is_same(old, new, depth + 1))
    }

    fn is_same(&mut self, old: &'a Value, new: &'a Value, depth: usize) -> bool {
        self.steps += 1;
        let (Some(old_fields), Some(new_fields)) = (old.as_object(), new.as_object()) else { return old == new };
        let keywords =
            |fields: &'a Map<String, Value>| fields.keys().filter(|key| !ANNOTATIONS.contains(&key.as_str()));
        // A null pointer tells these pairs from those of `keeps`.
        let pair = vec![ptr::null(), ptr::from_ref(old), ptr::from_ref(new)];
        if self.steps > MOST_STEPS || depth > DEEPEST || !keywords(old_fields).eq(keywords(new_fields)) {
            return false;
        }
        if !self.assumed.insert(pair.clone()) {
            return true;
        }
        let is_same = keywords(old_fields).all(|key| self.is_same_keyword(key, &old[key], &new[key], depth));
        self.assumed.remove(&pair);
        is_same
    }
}
