//! Reports, against a history that the test makes.

use lockhouse_domain::Period;

use super::*;

const FORMULA: &str = "=HYPERLINK(\"x\"), <b>\nnext";

async fn report(person: &Person, query: &str, columns: &[&str]) -> Value {
    let rows = person.get(&format!("/api/v1/reports/{query}")).await.ok()["rows"].take();
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| columns.iter().map(|column| row[column].clone()).collect::<Value>())
        .collect()
}

#[tokio::test]
async fn each_report_gives_what_happened() {
    let scene = Scene::start().await;
    scene.set("enable_breakglass = true", "").await;
    let (peer, auditor) = (scene.app.user("peer", &["payments"]).await, &scene.reviewer);
    let (quick, slow) =
        (ask(&scene.developer, &["k8s-view", "k8s-edit"], "2h").await, ask(&peer, &["k8s-view"], "30m").await);
    act(auditor, &ask(&peer, &["k8s-edit"], "1h").await, "deny").await.ok();
    for id in [&quick, &slow] {
        scene.app.pass(Period::minutes(10)).await;
        act(auditor, id, "approve").await.ok();
    }
    scene.app.pass(Period::minutes(30)).await;
    try_with(&peer, &["k8s-edit"], json!({ "break_glass": true, "reason": FORMULA })).await.ok();
    scene.app.jobs_idle().await;
    let then = scene.app.clock.now();
    scene.app.pass(Period::hours(1)).await;
    scene.app.admin().patch("/api/v1/users/peer", json!({ "groups": [] })).await.ok();
    scene.app.pass(Period::minutes(20)).await;

    let given =
        async |query: &str| report(auditor, &format!("history?{query}"), &["person", "basis", "approved_by"]).await;
    let [glass, of_peer, of_developer] =
        [["peer", "break-glass", ""], ["peer", "reviewed", &auditor.name], ["developer", "reviewed", &auditor.name]];
    assert_eq!(given("").await, json!([glass, of_peer, of_developer, of_developer]));
    assert_eq!(
        given(&format!("since={}", then + Period::minutes(1))).await,
        json!([glass, of_developer, of_developer])
    );
    assert_eq!(given(&format!("until={}", then - Period::minutes(35))).await, json!([of_developer, of_developer]));

    let holders = async |query: &str| report(auditor, query, &["person", "basis", "target"]).await;
    let (admin, developer) = (json!(["admin", "admin", "lockhouse"]), json!(["developer", "standing", "lockhouse"]));
    let granted = json!(["developer", "reviewed", "cluster"]);
    assert_eq!(
        holders(&format!("access?at={then}")).await,
        json!([
            granted,
            granted,
            ["peer", "break-glass", "cluster"],
            admin,
            developer,
            ["peer", "standing", "lockhouse"]
        ])
    );
    assert_eq!(holders("access").await, json!([admin, developer]));

    assert_eq!(
        report(auditor, "grants?by=person", &["person", "grants", "break_glass"]).await,
        json!([["developer", 2, 0], ["peer", 2, 1]])
    );
    assert_eq!(
        report(auditor, "grants?by=role", &["role", "people"]).await,
        json!([["payments/k8s-edit", 2], ["payments/k8s-view", 2]])
    );
    let hours = report(auditor, "grants", &["hours_held"]).await[0][0].as_f64().unwrap();
    assert_eq!((hours * 2.0).round() / 2.0, 2.0 + 2.0 + 0.5 + 1.0);
    assert_eq!(
        report(auditor, "break-glass?by=day", &["day", "uses", "not_signed_off"]).await,
        json!([[then.to_string()[..10], 1, 1]])
    );
    assert_eq!(report(auditor, "approvals", &["requests", "approved", "denied"]).await, json!([[3, 2, 1]]));
    let waits = report(auditor, "approvals", &["median_seconds", "longest_seconds"]).await;
    assert_eq!([0, 1].map(|column| waits[0][column].as_u64().unwrap() / 600), [1, 2]);

    let csv = scene.run(auditor, &format!("report access --at {then} --person PEER --format csv")).await;
    let rows: Vec<_> =
        csv::Reader::from_reader(csv.ok().stdout.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][9]), (2, format!("'{FORMULA}").as_str()));
    assert_eq!(
        scene.run(auditor, &format!("report access --at {then} --format json")).await.ok().json()[2]["reason"],
        FORMULA
    );
    let browser = auditor.browser().await;
    browser.get(&format!("/audit/reports?at={then}")).await.shows(200, "&lt;b&gt;");
    browser.get("/audit/reports/export?report=approvals&format=csv").await.shows(200, "service,requests,approved");
    browser
        .get("/audit/reports?report=grants&since=lately")
        .await
        .shows(422, "is not a time")
        .shows(422, "value=\"lately\"");

    assert_eq!(report(&peer, "grants", &["service"]).await, json!([]));
    assert_eq!(peer.get("/api/v1/reports/grants?service=payments").await.status, 403);
}
