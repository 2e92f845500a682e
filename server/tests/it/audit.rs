//! The audit trail: who sees what, exports, and what `verify` catches.

use lockhouse_domain::Period;
use lockhouse_kernel::{Audit, Ctx, sql};
use serde_json::{Value, json};

use crate::harness::*;

async fn two_services() -> TestApp {
    let app = TestApp::start().await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    app.service("id = 'search'\nowners = ['group:search']").await;
    app
}

/// Each event as "action subject".
async fn listed(person: &Person, query: &str) -> Vec<String> {
    let events = person.get(&format!("/api/v1/audit?{query}")).await.ok();
    let line = |event: &Value| format!("{} {}", event["action"].as_str().unwrap(), event["subject"].as_str().unwrap());
    events.as_array().unwrap().iter().map(line).collect()
}

async fn record(app: &TestApp, subjects: impl IntoIterator<Item = String>) {
    let mut tx = Ctx::system(app.kernel(), None).begin().await.unwrap();
    subjects.into_iter().for_each(|subject| tx.audit(Audit::new("sample.noted", subject)));
    tx.commit_bookkeeping().await.unwrap();
}

#[tokio::test]
async fn filters_narrow_the_list() {
    let app = two_services().await;
    app.clock.advance(Period::hours(2));
    let between = app.clock.now() - Period::hours(1);
    let owner = app.user("Owner", &["payments"]).await;
    owner.put("/api/v1/services/payments/destroy-code", json!({"required": false})).await.ok();

    let (payments, search) = ("service.created payments", "service.created search");
    let (updated, disabled) = ("service.updated payments", "service.destroy_code_disabled payments");
    for (query, expected) in [
        ("service=payments", vec![disabled, updated, payments]),
        ("actor=owner", vec![disabled, updated]),
        ("action=service.created", vec![search, payments]),
        ("action=service&limit=1", vec![disabled]),
        ("action=serv%25", vec![]),
        ("subject=search", vec![search]),
        (&format!("action=service&since={between}"), vec![disabled, updated]),
        (&format!("action=service&until={between}"), vec![search, payments]),
    ] {
        assert_eq!(listed(&app.admin(), query).await, expected, "{query}");
    }
    for (query, field) in [("since=yesterday", "since"), ("limit=1001", "limit"), ("sevice=payments", "sevice")] {
        assert_eq!(app.admin().get(&format!("/api/v1/audit?{query}")).await.json()["error"]["field"], field);
    }
}

#[tokio::test]
async fn people_see_their_own_services_and_a_refusal_is_recorded() {
    let app = two_services().await;
    let owner = app.user("owner", &["payments"]).await;
    assert_eq!(listed(&owner, "").await, ["service.created payments"]);
    assert_eq!(owner.get("/api/v1/audit/export").await.ok().as_array().unwrap().len(), 2);

    for path in ["/api/v1/audit?service=search", "/api/v1/audit/export?service=search"] {
        assert_eq!(owner.get(path).await.status, 403);
    }
    assert_eq!(owner.get("/api/v1/audit/verify").await.status, 403);
    let events = app.admin().get("/api/v1/audit?service=search&actor=owner").await.ok();
    assert_eq!(events.as_array().unwrap().len(), 2);
    assert_eq!((&events[0]["outcome"], &events[0]["details"]["permission"]), (&json!("refused"), &json!("read-audit")));
}

#[tokio::test]
async fn a_csv_export_holds_no_formula() {
    let app = TestApp::start().await;
    record(&app, ["=SUM(A1)", "+1", "@x", "a,\"b\"\n=c"].map(str::to_owned)).await;
    let reply = app.admin().get("/api/v1/audit/export?format=csv&action=sample").await;
    assert_eq!(reply.headers["content-type"], "text/csv; charset=utf-8");
    let rows: Vec<_> = csv::Reader::from_reader(reply.text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.iter().map(|row| &row[6]).collect::<Vec<_>>(), ["'=SUM(A1)", "'+1", "'@x", "a,\"b\"\n=c"]);
}

#[tokio::test]
async fn the_cli_lists_and_exports_more_than_one_page() {
    let app = TestApp::start().await;
    record(&app, (0..1_200).map(|n| n.to_string())).await;
    let subjects = async |arguments: &[&str]| -> Vec<u32> {
        let events = app.cli(&app.admin(), arguments).await.json();
        events.as_array().unwrap().iter().map(|event| event["subject"].as_str().unwrap().parse().unwrap()).collect()
    };
    assert_eq!(subjects(&["audit", "export", "--action", "sample"]).await, Vec::from_iter(0..1_200));
    assert_eq!(subjects(&["audit", "list", "--action", "sample", "--json"]).await, Vec::from_iter((0..1_200).rev()));
    assert_eq!(subjects(&["audit", "list", "--action", "sample", "--json", "--limit", "2"]).await, [1_199, 1_198]);
}

#[tokio::test]
async fn the_database_refuses_to_change_or_delete_an_event() {
    let app = two_services().await;
    for statement in ["UPDATE audit_events SET actor = 'outsider'", "DELETE FROM audit_events"] {
        let error = sql(statement).execute(app.kernel().db()).await.unwrap_err();
        assert!(error.message.contains("append-only"), "{error}");
    }
    assert_eq!(app.admin().get("/api/v1/audit/verify").await.ok()["ok"], true);
}

#[tokio::test]
async fn verify_catches_an_edited_a_removed_and_a_cut_off_event() {
    for (damage, problem) in [
        ("UPDATE audit_events SET actor = 'outsider' WHERE seq = 2", "event 2 was changed"),
        ("DELETE FROM audit_events WHERE seq = 2", "event 2 is missing"),
        ("DELETE FROM audit_events WHERE seq > 2", "events 3 to 4 are missing from the end"),
        ("DELETE FROM audit_events", "events 1 to 4 are missing from the end"),
    ] {
        let app = two_services().await;
        let verify = async || app.cli(&app.admin(), &["audit", "verify", "--json"]).await;
        let intact = verify().await;
        assert_eq!((intact.code, &intact.json()["events"]), (0, &json!(4)));

        let db = app.kernel().db();
        let unguard: &[_] = match db.kind() {
            "SQLite" => &["DROP TRIGGER audit_events_no_update", "DROP TRIGGER audit_events_no_delete"],
            _ => &["DROP TRIGGER audit_events_append_only ON audit_events"],
        };
        for statement in unguard.iter().chain([&damage]) {
            sql(statement).execute(db).await.unwrap();
        }
        let broken = verify().await;
        assert_eq!((broken.code, &broken.json()["ok"]), (1, &json!(false)));
        assert!(broken.json()["problem"].as_str().unwrap().starts_with(problem), "{}", broken.stdout);
    }
}
