use std::collections::BTreeSet;

use lockhouse_domain::text::without_bom;
use regorus::{
    Engine,
    unstable::{Expr, Rule, RuleHead},
};
use serde_json::{Value, json};

use crate::{Files, Findings, Outcome, Said, functions};

const MOST_FINDINGS: usize = 200;
const EXCEPTION: &str = "exception";

/// The package and name of each rule that gives findings or exceptions.
pub(crate) type Rules = BTreeSet<(String, String)>;

pub(crate) fn said(error: impl std::fmt::Display) -> String {
    error.to_string().trim().to_owned()
}

pub(crate) fn evaluate(files: &Files, input: &str, facts: &Value) -> Outcome {
    let (mut engine, rules) = load(files)?;
    let mut input = regorus::Value::from_json_str(input).map_err(|_| "the input is not JSON")?;
    let facts = regorus::Value::from_json_str(&facts.to_string()).map_err(said)?;
    input.as_object_mut().map_err(said)?.insert("lockhouse".into(), facts);
    engine.set_input(input);
    let mut findings = Findings::default();
    for Said { is_warning, message, .. } in ask(&mut engine, &rules)? {
        if is_warning { &mut findings.warnings } else { &mut findings.denials }.push(message);
    }
    Ok(findings)
}

/// What the rules say of the engine's input.
pub(crate) fn ask(engine: &mut Engine, rules: &Rules) -> Result<Vec<Said>, String> {
    let mut value_of = |package: &str, name: &str| match engine.eval_rule(format!("{package}.{name}")).map_err(said)? {
        regorus::Value::Undefined => Ok(Value::Null),
        value => serde_json::to_value(value).map_err(said),
    };
    let mut found: Vec<Said> = Vec::new();
    for (package, name) in rules.iter().filter(|(_, name)| name != EXCEPTION) {
        let (kind, suffix) = name.split_once('_').unwrap_or((name, ""));
        let has_exceptions = rules.contains(&(package.clone(), EXCEPTION.to_owned()));
        let exceptions = if has_exceptions { value_of(package, EXCEPTION)? } else { Value::Null };
        if exceptions
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_array)
            .flatten()
            .any(|excepted| excepted == suffix)
        {
            continue;
        }
        let is_warning = kind == "warn";
        let room = MOST_FINDINGS - found.iter().filter(|it| it.is_warning == is_warning).count();
        let said = |message| Said { package: package.trim_start_matches("data.").to_owned(), is_warning, message };
        found.extend(messages(name, value_of(package, name)?).into_iter().take(room).map(said));
    }
    Ok(found)
}

pub(crate) fn load(files: &Files) -> Result<(Engine, Rules), String> {
    let (mut engine, mut rules) = (Engine::new(), BTreeSet::new());
    // As in OPA and Conftest, a built-in that gets the wrong type is undefined.
    engine.set_strict_builtin_errors(false);
    let sprintf = |given: Vec<regorus::Value>| Ok(functions::sprintf(&given[0], &given[1]));
    engine.add_extension("sprintf".to_owned(), 2, Box::new(sprintf)).map_err(said)?;
    let range = |given: Vec<regorus::Value>| Ok(functions::range(&given[0], &given[1]));
    engine.add_extension("numbers.range".to_owned(), 2, Box::new(range)).map_err(said)?;
    for (path, text) in files {
        let text = without_bom(text).replace("\r\n", "\n");
        if [".json", ".yaml", ".yml"].iter().any(|ending| path.ends_with(ending)) {
            let data = if path.ends_with(".json") {
                serde_json::from_str(&text).map_err(said)
            } else {
                serde_saphyr::from_str(&text).map_err(said)
            };
            let data: Value = data.map_err(|cause| format!("{path}: {cause}"))?;
            let data = path.rsplit('/').skip(1).fold(data, |inner, folder| json!({ folder: inner }));
            engine.add_data_json(&data.to_string()).map_err(|error| format!("{path}: {error}"))?;
            continue;
        }
        let package = add(&mut engine, path, &text)?;
        let names =
            engine.get_modules().last().into_iter().flat_map(|module| &module.policy).filter_map(|rule| name_of(rule));
        let counts =
            |name: &String| name == EXCEPTION || matches!(name.split('_').next(), Some("deny" | "violation" | "warn"));
        rules.extend(names.filter(counts).map(|name| (package.clone(), name)));
    }
    functions::check_calls(engine.get_modules().iter().map(|module| &**module))?;
    if rules.iter().all(|(_, name)| name == EXCEPTION) {
        return Err("there is no deny, violation or warn rule".to_owned());
    }
    Ok((engine, rules))
}

/// Takes both of Rego's syntaxes, and returns the file's package.
fn add(engine: &mut Engine, path: &str, text: &str) -> Result<String, String> {
    let mut attempt = |is_older| {
        engine.set_rego_v0(is_older);
        engine.add_policy(path.to_owned(), text.to_owned()).map_err(said)
    };
    attempt(false).or_else(|newer| {
        attempt(true).map_err(|older| if newer.contains("keyword is required") { older } else { newer })
    })
}

/// `None` for a function.
fn name_of(rule: &Rule) -> Option<String> {
    let mut head: &Expr = match rule {
        Rule::Spec { head: RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. }, .. } => refr,
        Rule::Default { refr, args, .. } if args.is_empty() => refr,
        _ => return None,
    };
    while let Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } = head {
        head = refr;
    }
    Some(head.span().text().to_owned())
}

/// Whatever shape a rule has, a value that is not empty or false is a finding.
fn messages(rule: &str, value: Value) -> Vec<String> {
    match value {
        Value::Null | Value::Bool(false) => Vec::new(),
        Value::Bool(true) => vec![format!("the rule {rule} holds")],
        Value::String(message) => vec![message],
        Value::Array(items) => {
            let message =
                |item: Value| item.as_str().or(item["msg"].as_str()).map_or_else(|| item.to_string(), str::to_owned);
            items.into_iter().map(message).collect()
        }
        Value::Object(fields) if fields.contains_key("msg") => messages(rule, json!([fields])),
        // The newer syntax reads `deny[msg] if` as an object with the messages as its keys.
        Value::Object(fields) => fields.into_iter().filter(|(_, holds)| holds != false).map(|(key, _)| key).collect(),
        Value::Number(number) => vec![format!("the rule {rule} gave {number}")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(files: &[(&str, &str)], input: Value) -> Outcome {
        let files = files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        let facts =
            json!({ "environment": "production", "environment_class": "production", "weekday": "Friday", "hour": 16 });
        evaluate(&files, &input.to_string(), &facts)
    }

    fn denials(rules: &str) -> Vec<String> {
        outcome(&[("p.rego", &format!("\u{feff}package main\r\n{rules}"))], json!({ "n": 2 })).unwrap().denials
    }

    #[test]
    fn every_shape_of_rule_in_either_syntax_denies() {
        for rules in [
            "deny[msg] { input.n > 1; msg := \"no\" }",
            "deny contains \"no\" if input.n > 1",
            "import rego.v1\ndeny[msg] if msg := \"no\"",
            "import future.keywords\ndeny_big contains \"no\" if 2 in [input.n]",
            "violation[{\"msg\": \"no\", \"details\": {}}] { input.lockhouse.environment == \"production\" }",
            "deny := \"no\" if input.n > 1",
            "deny_x(a) := a\ndeny contains deny_x(\"no\")\ndenying contains \"other\"",
            "deny_a contains \"no\"\ndeny_b contains \"excepted\"\nexception contains [\"b\"]",
        ] {
            assert_eq!(denials(rules), ["no"], "{rules}");
        }
        assert_eq!(denials("default deny := false\ndeny if input.n > 1"), ["the rule deny holds"]);
        assert!(denials("deny contains \"no\" if count(input.absent) > 0\ndeny_too if input.n > 2").is_empty());
    }

    #[test]
    fn a_message_with_an_odd_format_still_denies() {
        for (call, message) in [
            (r#""%-4s|%03d|%.1f|%v%%", ["a", 7, 2.26, ["b", 1]]"#, r#"a   |007|2.3|["b", 1]%"#),
            (r#""%s and %s", ["a"]"#, "a and %!s(MISSING)"),
            (r#""%d", ["a", 1]"#, "a%!(EXTRA 1)"),
        ] {
            assert_eq!(denials(&format!("deny contains sprintf({call})")), [message]);
        }
    }

    #[test]
    fn packages_and_data_work_together() {
        let files = [
            ("lib/limits/data.yaml", "most: 1"),
            ("data.json", "{}"),
            ("lib.rego", "package util\nover(n) if n > data.lib.limits.most"),
            ("a.rego", "package acme.size\nimport data.util\nwarn contains \"large\" if util.over(input.n)"),
        ];
        assert_eq!(outcome(&files, json!({ "n": 2 })).unwrap().warnings, ["large"]);
    }

    #[test]
    fn what_gives_no_answer_is_an_error_with_its_place() {
        for (text, words) in [
            ("package main\n\ndeny contains msg if {", "p.rego:3"),
            ("package main\ndeny contains nothing(1)", "nothing"),
            ("package main\nf(x) if crypto.md4(x)\ndeny if f(1)", "no function crypto.md4"),
            ("package main\nallow := true", "no deny"),
        ] {
            let error = outcome(&[("p.rego", text)], json!({})).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }

    #[test]
    fn each_example_objects_to_its_case_and_to_nothing_else() {
        let change = |kind: &str, action: &str, after: Value| json!({ "resource_changes": [{ "address": "it", "mode": "managed", "type": kind, "change": { "actions": [action], "after": after } }] });
        let called = json!({ "configuration": { "root_module": { "module_calls": { "net": { "source": "git::https://git.example.com/net" } } } } });
        let cases = [
            (
                include_str!("../../../../deploy/policies/keep_data.rego"),
                change("aws_db_instance", "delete", Value::Null),
            ),
            (
                include_str!("../../../../deploy/policies/no_open_ports.rego"),
                change(
                    "aws_vpc_security_group_ingress_rule",
                    "create",
                    json!({ "cidr_ipv4": "0.0.0.0/0", "from_port": 22, "to_port": 22 }),
                ),
            ),
            (
                include_str!("../../../../deploy/policies/owner_tag.rego"),
                change("aws_vpc", "create", json!({ "tags_all": { "Name": "a" } })),
            ),
            (include_str!("../../../../deploy/policies/pinned_modules.rego"), called),
            (include_str!("../../../../deploy/policies/quiet_weekend.rego"), change("aws_vpc", "update", json!({}))),
        ];
        for (policy, plan) in cases {
            let count =
                |plan| outcome(&[("p.rego", policy)], plan).map(|found| found.denials.len() + found.warnings.len());
            assert_eq!((count(plan), count(change("aws_db_instance", "no-op", json!({})))), (Ok(1), Ok(0)), "{policy}");
        }
    }

    #[test]
    fn a_range_runs_either_way_and_only_between_whole_numbers() {
        let range = |ends: &str| denials(&format!("deny contains json.marshal(numbers.range({ends}))")).concat();
        assert_eq!(["-1, 1", "3, 2.0", "1, 1", "1, 2.5", "1, \"2\""].map(range), ["[-1,0,1]", "[3,2]", "[1]", "", ""]);
    }
}
