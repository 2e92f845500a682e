//! The service catalogue, and the bounds in which owners configure their service.

use serde_json::json;

use crate::harness::*;

const PAYMENTS: &str = r#"id = "payments"
owners = ["group:payments"]

[access]
reviewers = ["group:payments-leads"]
max_period = "4h"

[[access.roles]]
name = "read-state"
target = "lockhouse"
role = "read-state"
"#;

async fn apply(person: &Person, toml: &str) -> Reply {
    person.post("/api/v1/services", json!({"toml": toml, "file_name": "payments.toml"})).await
}

#[tokio::test]
async fn applying_a_file_twice_changes_nothing_however_it_was_saved() {
    let app = TestApp::start().await;
    let first = apply(&app.admin(), PAYMENTS).await.ok();
    assert_eq!((&first["created"], &first["access"]["requesters"]), (&json!(true), &json!(["group:payments"])));

    let from_windows = format!("\u{feff}# payments\r\n{}", PAYMENTS.replace('\n', "  \r\n"));
    for same in [PAYMENTS, &from_windows, first["toml"].as_str().unwrap()] {
        assert_eq!(apply(&app.admin(), same).await.ok()["changed"], false, "{same}");
    }
    assert_eq!(app.admin().get("/api/v1/audit?action=service").await.ok().as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_wrong_file_names_the_key_and_line_and_stores_nothing() {
    let app = TestApp::start().await;
    for (right, wrong, place) in [
        ("reviewers", "reveiwers", "line 5: access.reveiwers"),
        ("\"4h\"", "\"four hours\"", "line 6: access.max_period"),
        ("\"group:payments\"", "\"payments\"", "line 2: owners[0]"),
        ("\"lockhouse\"", "\"nowhere\"", "line 10: access.roles[0].target"),
        ("role = \"read-state\"", "role = \"manage\"", "line 11: access.roles[0].role"),
        ("\"4h\"", "\"4h", "line 6: max_period"),
    ] {
        let reply = apply(&app.admin(), &PAYMENTS.replace(right, wrong)).await;
        assert_eq!(reply.status, 422);
        assert!(reply.message().starts_with(&format!("payments.toml, {place}: ")), "{}", reply.message());
    }
    assert_eq!(app.admin().get("/api/v1/services").await.ok(), json!([]));
}

#[tokio::test]
async fn an_owner_may_narrow_the_service_but_not_widen_it() {
    let app = TestApp::start().await;
    let (owner, outsider) = (app.user("owner", &["payments"]).await, app.user("outsider", &[]).await);
    assert_eq!(apply(&owner, PAYMENTS).await.message(), "only an admin may add a service");
    apply(&app.admin(), PAYMENTS).await.ok();
    assert_eq!(apply(&outsider, &PAYMENTS.replace("group:payments\"", "user:outsider\"")).await.status, 403);

    let one_more_role = format!("{PAYMENTS}[[access.roles]]\nname = 'w'\ntarget = 'lockhouse'\nrole = 'write-state'");
    let without_role = PAYMENTS.split("[[").next().unwrap();
    let other_requesters = PAYMENTS.replace("[access]", "[access]\nrequesters = []");
    for wider in [&PAYMENTS.replace("4h", "5h"), &one_more_role, without_role, &other_requesters] {
        let reply = apply(&owner, wider).await;
        assert!(reply.status == 403 && reply.message().contains("only an admin may"), "{wider}\n{}", reply.text);
    }
    for period in ["1h", "4h"] {
        assert_eq!(apply(&owner, &PAYMENTS.replace("4h", period)).await.ok()["access"]["max_period"], period);
    }
}

#[tokio::test]
async fn a_service_says_what_the_caller_may_do() {
    let app = TestApp::start().await;
    app.service(PAYMENTS).await;
    for (name, group, permissions) in [
        ("owner", "payments", json!(["read", "plan", "apply", "write-state", "manage", "request", "read-audit"])),
        ("reviewer", "payments-leads", json!(["read", "review", "read-audit"])),
        ("outsider", "search", json!([])),
    ] {
        let service = app.user(name, &[group]).await.get("/api/v1/services/payments").await.ok();
        assert_eq!(service["permissions"], permissions, "{name}");
    }
}

#[tokio::test]
async fn turning_the_destroy_code_off_is_for_owners_and_is_audited() {
    let app = TestApp::start().await;
    app.service(PAYMENTS).await;
    let (owner, reviewer) = (app.user("owner", &["payments"]).await, app.user("reviewer", &["payments-leads"]).await);
    let (path, off) = ("/api/v1/services/payments/destroy-code", json!({"required": false}));
    assert_eq!(reviewer.put(path, off.clone()).await.status, 403);
    assert_eq!(owner.put(path, off).await.ok()["runs"]["destroy_code"], false);
    assert_eq!(owner.get("/api/v1/audit?action=service.destroy_code_disabled").await.ok()[0]["actor"], "owner");
}

#[tokio::test]
async fn two_environments_exist_and_an_admin_adds_more() {
    let app = TestApp::start().await;
    let (developer, staging) = (app.user("developer", &[]).await, json!({"name": "staging", "class": "test"}));
    assert_eq!(developer.post("/api/v1/environments", staging.clone()).await.status, 403);
    assert_eq!(app.admin().post("/api/v1/environments", staging.clone()).await.status, 201);
    assert_eq!(app.admin().post("/api/v1/environments", staging.clone()).await.status, 409);
    assert_eq!(
        developer.get("/api/v1/environments").await.ok(),
        json!([{"name": "production", "class": "production"}, staging, {"name": "test", "class": "test"}])
    );
}
