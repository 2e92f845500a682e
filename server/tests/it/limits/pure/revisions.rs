//! How many plans Lockhouse spends on code that it writes, when each plan finds something more to change.

use std::sync::Arc;

use lockhouse_execution::rewrite::{Complaint, Fix, Import, Plan, Reviser, Schemas, Sources, Verdict, Wanted};
use serde_json::json;

use crate::limits::numbered;

const OBJECTS: usize = 12;

fn address(number: usize) -> String {
    format!("terraform_data.r{number}")
}

fn sources(code: String) -> Sources {
    Sources { files: [("main.tf".to_owned(), code)].into(), root: ".".to_owned(), ..Sources::default() }
}

fn plans(mut reviser: impl Reviser, plan: impl Fn(usize) -> Result<Plan, Vec<Complaint>>) -> usize {
    let is_last = |&number: &usize| reviser.next(Verdict { plan: plan(number), generated: String::new() }).is_none();
    (0..OBJECTS).find(is_last).expect("it gives up") + 1
}

#[test]
fn keeping_drift_takes_6() {
    let code = numbered(OBJECTS, |n| format!("resource \"terraform_data\" \"r{n}\" {{\n  input = \"code\"\n}}\n"));
    let drifted = |number| {
        let update = |before: &str, after: &str| {
            let change = json!({ "actions": ["update"], "before": { "input": before }, "after": { "input": after } });
            json!([{ "address": address(number), "mode": "managed", "type": "terraform_data", "change": change }])
        };
        let plan = json!({ "resource_drift": update("code", "real"), "resource_changes": update("real", "code") });
        Ok(Plan::parse(plan.to_string().as_bytes(), Arc::new(|_, _| false), &Default::default()).unwrap())
    };
    assert_eq!(plans(Fix::new(sources(code.concat()), Schemas::default(), Vec::new()), drifted), 6);
}

#[test]
fn an_import_takes_8() {
    let wanted: Vec<_> = (0..OBJECTS).map(|n| Wanted { address: address(n), id: n.to_string() }).collect();
    let mut import = Import::new(sources(String::new()), &wanted);
    import.first_draft();
    let refused = |number| Err(vec![Complaint { address: Some(address(number)), ..Complaint::default() }]);
    assert_eq!(plans(import, refused), 8);
}
