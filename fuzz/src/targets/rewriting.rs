//! Whatever the code and the real objects are, code that parsed still parses once it is rewritten.

use std::collections::BTreeMap;

use lockhouse_execution::{
    fuzzing::{drift_plan, with_deep_stack},
    rewrite::{
        Choice, Complaint, Fix, Goal, Import, Reviser, Schemas, Sources, Treatment, Upgrade, Verdict, Version, findings,
    },
};
use lockhouse_infra::proposals::import::parse_list;
use serde_json::{Value, json};

use crate::input::{assert_inside, files, is_hcl, json};

const ADDRESS: &str = "thing_a.it";

fn sources(input: &[u8]) -> Option<Sources> {
    Some(Sources { files: files(input)?, root: ".".to_owned(), ..Sources::default() })
}

fn json_in(sources: &Sources, file: &str) -> Option<Value> {
    json(sources.files.get(file)?.as_bytes())
}

fn schemas(sources: &Sources) -> Schemas {
    let types = json!({ "thing_a": { "block": json_in(sources, "schema") } });
    Schemas::parse(json!({ "provider_schemas": { "thing": { "resource_schemas": types } } }).to_string().as_bytes())
        .unwrap()
}

fn verdict(change: Value, drift: Option<Value>, generated: &str) -> Verdict {
    let entry = |change| json!({ "address": ADDRESS, "mode": "managed", "type": "thing_a", "change": change });
    let plan = json!({
        "prior_state": { "values": { "root_module": { "resources": [{ "address": ADDRESS, "values": change["before"] }] } } },
        "resource_changes": [entry(change)],
        "resource_drift": Vec::from_iter(drift.map(entry)),
    });
    Verdict { plan: drift_plan(plan.to_string().as_bytes()).ok_or_else(Vec::new), generated: generated.to_owned() }
}

/// `None` if nothing was rewritten.
fn assert_sound(sources: &Sources, draft: &BTreeMap<String, String>) -> Option<()> {
    for (path, text) in draft {
        assert_inside(path);
        if path.ends_with(".tf") || path.ends_with(".tfvars") {
            assert!(is_hcl(text) || sources.files.get(path).is_some_and(|old| !is_hcl(old)), "{path} is now:\n{text}");
        } else if path.ends_with(".json") && json_in(sources, path).is_some() {
            assert!(json(text.as_bytes()).is_some(), "{path} is now:\n{text}");
        }
    }
    (!draft.is_empty()).then_some(())
}

/// The files `planned` and `real` hold the arguments of one object. A file `ignore` asks to ignore its drift.
pub fn drift(input: &[u8]) -> Option<()> {
    let sources = sources(input)?;
    let (planned, real) = (json_in(&sources, "planned")?, json_in(&sources, "real")?);
    let update = |before: &Value, after: &Value| {
        let action = if before.is_null() {
            "create"
        } else if after.is_null() {
            "delete"
        } else {
            "update"
        };
        json!({ "actions": [action], "before": before, "after": after })
    };
    let first = verdict(update(&real, &planned), Some(update(&planned, &real)), "");
    let ignored = Choice { address: ADDRESS.to_owned(), attribute: None, treatment: Treatment::Ignore };
    let choices = Vec::from_iter(sources.files.contains_key("ignore").then_some(ignored));
    with_deep_stack(|| {
        findings(first.plan.as_ref().ok()?, &sources);
        let mut fix = Fix::new(sources.clone(), schemas(&sources), choices);
        let draft = fix.next(first);
        fix.finish();
        assert_sound(&sources, &draft?.files)
    })
    .unwrap()
}

/// The file `list` is what somebody typed, `generated` what the engine wrote, and `real` the object.
pub fn import(input: &[u8]) -> Option<()> {
    let sources = sources(input)?;
    let wanted = parse_list(Some("thing_a"), sources.files.get("list")?).ok()?;
    let (real, generated) = (json_in(&sources, "real")?, sources.files.get("generated")?);
    let change = json!({ "actions": ["no-op"], "importing": {}, "before": real, "after": real });
    with_deep_stack(|| {
        let mut import = Import::new(sources.clone(), &wanted);
        import.learn(schemas(&sources));
        assert_sound(&sources, &import.first_draft().files)?;
        let draft = import.next(verdict(change, None, generated));
        import.finish();
        assert_sound(&sources, &draft?.files)
    })
    .unwrap()
}

/// The file `complaint` is an error of the new engine.
pub fn upgrade(input: &[u8]) -> Option<()> {
    let sources = sources(input)?;
    let (from, to) = (Version(0, 12, 31), Version(1, 11, 5));
    let goal = Goal { from, to, oldest_allowed: Version(1, 6, 0), in_state: vec!["example.com/team/thing".to_owned()] };
    let detail = sources.files.get("complaint").cloned();
    let complaints = Vec::from_iter(detail.map(|detail| Complaint { detail, ..Complaint::default() }));
    with_deep_stack(|| {
        let mut upgrade = Upgrade::new(sources.clone(), goal);
        if !complaints.is_empty() {
            upgrade.learn(&complaints);
        }
        upgrade.lock_file().map(|text| upgrade.accept_lock_file(text));
        assert_sound(&sources, &upgrade.finish(&complaints, Vec::new()).draft.files)
    })
    .unwrap()
}
