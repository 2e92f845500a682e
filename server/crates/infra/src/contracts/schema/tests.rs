use fastrand::Rng;
use serde_json::{Value, json};

use super::*;

fn loaded(files: &[(&str, &str)]) -> Result<Value, String> {
    let read = |path: &str| Ok(files.iter().find(|(name, _)| *name == path).map(|(_, text)| text.to_string()));
    load("app", "schemas/main.json", &read).map_err(|error| error.message)
}

fn alone(text: &str) -> Result<Value, String> {
    loaded(&[("app/schemas/main.json", text)])
}

#[test]
fn references_lead_through_files_anchors_and_the_own_id() {
    let main = r##"{"$id": "https://example.com/main.json", "$schema": "https://json-schema.org/draft/2020-12/schema",
        "properties": {"port": {"$ref": "../../common/types.json#/$defs/port"}, "name": {"$ref": "#name"},
                       "next": {"$ref": "https://example.com/main.json"}, "$ref": {"type": "boolean"}},
        "$defs": {"name": {"$anchor": "name", "type": "string"}}}"##;
    let common =
        "\u{feff}{\"$defs\": {\"port\": {\"$ref\": \"#/$defs/whole\"},\r\n\"whole\": {\"type\": \"integer\"}}}\r\n";
    let schema = loaded(&[("app/schemas/main.json", main), ("common/types.json", common)]).unwrap();
    assert_eq!(faults(&schema, &json!({"port": 1, "name": "a", "next": {"port": 2}}), &[]), [""; 0]);
    let found = faults(&schema, &json!({"name": 1, "next": {"port": "hunter2"}}), &[]).join("\n");
    assert!(found.contains("at /name: ") && found.contains("at /next/port: ") && !found.contains("hunter2"), "{found}");
}

#[test]
fn a_bad_schema_is_refused_with_its_place() {
    let doubling: Vec<_> = (0..40)
        .map(|n| format!(r##""d{n}": {{"allOf": [{{"$ref": "#/$defs/d{0}"}}, {{"$ref": "#/$defs/d{0}"}}]}}"##, n + 1))
        .collect();
    let doubling = format!(r##"{{"$ref": "#/$defs/d0", "$defs": {{{}, "d40": true}}}}"##, doubling.join(","));
    for (text, wanted) in [
        ("{\n\"type\": }", "line 2"),
        (r#"{"properties": {"a": {"type": "text"}}}"#, "at /properties/a/type"),
        (r#"{"$ref": "https://example.com/other.json"}"#, "is not a local file"),
        (r#"{"$ref": "../../../etc/other.json"}"#, "leads out of the repository"),
        (r#"{"$ref": "other.json"}"#, "\"app/schemas/other.json\" is not in the repository"),
        (r##"{"$ref": "#/$defs/absent"}"##, "leads nowhere"),
        (r##"{"allOf": [{"$ref": "#"}]}"##, "leads back to itself"),
        (r#"{"$schema": "http://json-schema.org/draft-07/schema#"}"#, "other than 2020-12"),
        (r#"{"pattern": "("}"#, "main.json"),
        ("[]", "is not a valid schema"),
        (&doubling, "more than the limit"),
    ] {
        let message = alone(text).unwrap_err();
        assert!(message.contains(wanted), "{text}: {message}");
    }
}

#[test]
fn what_is_unknown_is_no_fault_and_hides_none() {
    let schema = json!({"type": "object", "required": ["id", "port", "zone"], "properties": {
        "id": {"type": "string"}, "port": {"type": "number"}, "list": {"uniqueItems": true, "items": {"type": "string"}}}});
    let unknown = ["/id", "/list/0", "/list/1"].map(String::from);
    assert!(faults(&schema, &json!({"id": null, "port": 1, "zone": "a", "list": [null, null]}), &unknown).is_empty());
    let found = faults(&schema, &json!({"id": null, "port": "1", "list": [null, null, 3]}), &unknown);
    assert_eq!(found.len(), 3, "{found:?}");
    assert!(faults(&schema, &Value::Null, &[String::new()]).is_empty());
}

#[test]
fn a_change_breaks_only_if_a_promise_is_lost() {
    let with = |port: Value| json!({"type": "object", "required": ["port"], "properties": {"port": port}});
    let number = with(json!({"type": "number"}));
    let map = |of: Value| json!({"additionalProperties": {"$ref": "#/$defs/entry"}, "$defs": {"entry": of}});
    let tree = |name: Value| json!({"properties": {"name": name, "children": {"items": {"$ref": "#"}}}});
    let either = |more: Value| json!({"anyOf": [{"type": "string"}, {"type": "null"}, more]});
    let harmless = [
        (number.clone(), with(json!({"type": "integer", "minimum": 1, "description": "a port"}))),
        (
            number.clone(),
            json!({"type": "object", "required": ["port", "host"], "properties": {"port": {"$ref": "#/$defs/p"}, "host": {}}, "$defs": {"p": {"type": "number"}}}),
        ),
        (json!({"additionalProperties": false}), json!({"additionalProperties": false, "properties": {"more": {}}})),
        (json!({"enum": [1, 2]}), json!({"const": 2})),
        (tree(json!({"type": "string"})), tree(json!({"type": "string", "minLength": 1}))),
        (either(json!({"type": "number"})), either(json!({"type": "integer"}))),
        (json!({"not": {"type": "null"}}), json!({"not": {"type": "null", "title": "nothing"}})),
    ];
    for (old, new) in harmless {
        assert_eq!(lost_promise(&old, &new), None, "{new}");
    }
    let breaking = [
        (number.clone(), with(json!({"type": "string"})), "at /port: the type is no longer only number"),
        (number.clone(), with(json!({"type": ["number", "null"]})), "at /port: the type"),
        (
            number.clone(),
            json!({"type": "object", "properties": {"port": {"type": "number"}}}),
            "at /port: it is no longer required",
        ),
        (json!({"properties": {"a": {}}}), json!({"properties": {"b": {}}}), "at /a: it is gone"),
        (number.clone(), json!(true), "at the top: the type"),
        (map(number.clone()), map(with(json!({}))), "at /*/port: the type"),
        (json!({"enum": [1, 2]}), json!({"enum": [1, 2, 3]}), "other values"),
        (json!({"minItems": 1}), json!({}), "minItems is looser"),
        (json!({"pattern": "^a"}), json!({"pattern": "^b"}), "pattern has changed"),
        (tree(json!({"type": "string"})), tree(json!({})), "name: the type"),
        (either(json!({"type": "integer"})), either(json!({"type": "number"})), "no case of the old anyOf"),
    ];
    for (old, new, wanted) in breaking {
        let loss = lost_promise(&old, &new).unwrap_or_default();
        assert!(loss.contains(wanted), "{new}: {loss}");
    }
}

fn any_schema(rng: &mut Rng, depth: u8) -> Value {
    let mut schema = json!({});
    for _ in 0..rng.u8(..3) {
        let (keyword, value) = match rng.u8(..if depth == 0 { 5 } else { 11 }) {
            0 | 1 => ("type", json!(rng.choice(["integer", "number", "string", "object", "array"]))),
            2 => (rng.choice(["minimum", "maximum", "minItems"]).unwrap(), json!(rng.u8(..3))),
            3 => ("enum", json!([rng.u8(..3), "a"])),
            4 => ("required", json!([rng.choice(["a", "b"])])),
            5 | 6 => ("properties", json!({rng.choice(["a", "b"]).unwrap(): any_schema(rng, depth - 1)})),
            7 | 8 => (rng.choice(["items", "additionalProperties", "not"]).unwrap(), any_schema(rng, depth - 1)),
            _ => (
                rng.choice(["anyOf", "allOf", "prefixItems"]).unwrap(),
                json!([any_schema(rng, depth - 1), any_schema(rng, depth - 1)]),
            ),
        };
        schema[keyword] = value;
    }
    schema
}

fn any_data(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 3 } else { 6 }) {
        0 => json!(rng.u8(..4)),
        1 => json!(1.5),
        2 => json!("a"),
        3 => (0..rng.u8(..4)).map(|_| any_data(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (rng.choice(["a", "b", "c"]).unwrap(), any_data(rng, depth - 1))).collect(),
    }
}

#[test]
fn data_that_fits_a_harmless_successor_fits_the_old_schema() {
    let (mut rng, mut tried) = (Rng::with_seed(8), 0);
    for _ in 0..3_000 {
        let old = any_schema(&mut rng, 2);
        let mut new = old.clone();
        new.as_object_mut().unwrap().retain(|_, _| rng.u8(..4) > 0);
        new.as_object_mut().unwrap().append(any_schema(&mut rng, 2).as_object_mut().unwrap());
        assert_eq!(lost_promise(&old, &json!({"title": "the same", "allOf": [old]})), None, "{old}");
        if lost_promise(&old, &new).is_some() {
            continue;
        }
        let (was, is) = (validator(&old).unwrap(), validator(&new).unwrap());
        for data in (0..20).map(|_| any_data(&mut rng, 2)).filter(|data| is.is_valid(data)) {
            tried += 1;
            assert!(was.is_valid(&data), "{data} fits {new} but not {old}");
        }
    }
    assert!(tried > 10_000, "{tried}");
}
