//! Who may ask, review, release and revoke, and what is checked when they do.

use lockhouse_access::requests::{self, Approval};
use lockhouse_domain::Period;
use lockhouse_kernel::sql;

use super::*;

async fn listed(person: &Person, query: &str) -> Vec<String> {
    let found = person.get(&format!("{REQUESTS}?{query}")).await.ok();
    found.as_array().unwrap().iter().map(|request| text(&request["id"])).collect()
}

#[tokio::test]
async fn nobody_reviews_their_own_request_but_a_peer_or_an_admin_may() {
    let scene = Scene::start().await;
    let (admin, lead) = (scene.app.admin(), scene.app.user("lead", &["payments", "payments-leads"]).await);
    for (person, other) in [(&lead, &scene.reviewer), (&admin, &lead), (&lead, &admin)] {
        let id = ask(person, &["k8s-edit"], "1h").await;
        assert!(!show(person, &id).await["approvers"].as_array().unwrap().contains(&json!(person.name)));
        assert_eq!(requests::to_review(&person.ctx().await).await, Ok(vec![]));
        assert_eq!(listed(other, "to_review=true").await, [id.as_str()]);
        for verb in ["approve", "deny"] {
            act(person, &id, verb).await.shows(403, "nobody may review their own request");
        }
        assert_eq!(trail(&admin, &id).await, ["access.requested", "access.approved refused", "access.denied refused"]);
        act(other, &id, "approve").await.ok();
    }
}

#[tokio::test]
async fn an_address_names_one_person_whatever_its_case() {
    let scene = Scene::start().await;
    let reviewers = r#"["user:LEAD@example.COM"]"#;
    scene.app.service(&service(&scene.namespace).replace(r#"["group:payments-leads"]"#, reviewers)).await;
    let local_account = scene.app.user("Lead@Example.com", &[]).await;
    let others = ask(&scene.developer, &["k8s-view"], "1h").await;
    act(&local_account, &others, "approve").await.ok();

    // As a sign-in with a verified address would leave it.
    let second_account = scene.app.user("lead", &["payments"]).await;
    let address = sql("UPDATE users SET email = 'lead@EXAMPLE.com' WHERE name = 'lead'");
    address.execute(scene.app.kernel().db()).await.unwrap();
    let own = try_to_ask(&second_account, &["k8s-edit"], "1h", "an incident").await.ok();
    assert_eq!(own["approvers"], json!([]));
    assert!(text(&own["warning"]).starts_with("no reviewer of payments other than lead"));
    assert!(listed(&local_account, "to_review=true").await.is_empty());
    act(&local_account, &text(&own["id"]), "approve").await.shows(403, "their own request");
}

#[tokio::test]
async fn a_reviewer_may_shorten_and_never_lengthen() {
    let scene = Scene::start().await;
    let id = ask(&scene.developer, &["k8s-edit"], "1h").await;
    let path = format!("{REQUESTS}/{id}/approve");
    scene.reviewer.post(&path, json!({ "period": "61m" })).await.shows(422, "not lengthen it");
    let approved = scene.reviewer.post(&path, json!({ "period": "10m", "comment": "enough" })).await.ok();
    assert_eq!((&approved["period"], &approved["asked_period"]), (&json!("10m"), &json!("1h")));
    until_status(&scene.developer, &id, "active").await;
    scene.app.clock.advance(Period::minutes(10));
    until_status(&scene.developer, &id, "expired").await;
}

#[tokio::test]
async fn a_request_that_was_denied_canceled_or_left_waiting_cannot_be_approved() {
    let config = format!("[access]\npending_limit = \"30m\"\n{}", target("cluster", &least_privilege()));
    let scene = Scene::with(Namespace::new().await, &config).await;
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(ask(&scene.developer, &["k8s-edit"], "8h").await);
    }
    assert_eq!(act(&scene.reviewer, &ids[0], "deny").await.ok()["status"], "denied");
    assert_eq!(act(&scene.developer, &ids[1], "release").await.ok()["status"], "released");
    scene.app.clock.advance(Period::minutes(30));
    for (id, status) in ids.iter().zip(["denied", "released", "expired"]) {
        act(&scene.reviewer, id, "approve").await.shows(409, &format!("already {status}"));
        assert_eq!(listed(&scene.developer, &format!("status={status}")).await, [id.as_str()]);
    }
    scene.app.jobs_idle().await;
    assert!(scene.namespace.bindings().await.is_empty());
}

#[tokio::test]
async fn a_requester_needs_no_other_right_and_has_none() {
    let scene = Scene::start().await;
    let file = service(&scene.namespace).replace("[access]", "[access]\nrequesters = [\"group:sre\"]");
    scene.app.service(&file).await;
    let (requester, peer) = (scene.app.user("requester", &["sre"]).await, scene.app.user("peer", &["sre"]).await);
    let outsider = scene.app.user("outsider", &["search"]).await;
    for person in [&outsider, &scene.developer] {
        try_to_ask(person, &["k8s-edit"], "1h", "curious").await.shows(403, "may not request access");
    }

    let id = ask(&requester, &["k8s-edit"], "1h").await;
    assert_eq!(show(&requester, &id).await["approvers"], json!(["reviewer"]));
    assert_eq!(listed(&requester, "service=payments").await, [id.as_str()]);
    for person in [&peer, &outsider] {
        assert_eq!(person.get(&format!("{REQUESTS}/{id}")).await.status, 403);
        assert!(listed(person, "").await.is_empty());
        for verb in ["approve", "deny", "release", "revoke"] {
            assert_eq!(act(person, &id, verb).await.status, 403, "{verb}");
        }
    }
    assert_eq!(act(&scene.developer, &id, "approve").await.status, 403, "an owner is not a reviewer");

    act(&scene.reviewer, &id, "approve").await.ok();
    until_status(&requester, &id, "active").await;
    assert_eq!(act(&scene.app.admin(), &id, "release").await.status, 403);
    act(&requester, &id, "release").await.ok();
    until_status(&requester, &id, "released").await;
    assert!(!scene.namespace.allows("requester", "get").await);

    for revoker in [&scene.developer, &scene.reviewer, &scene.app.admin()] {
        let id = ask(&requester, &["k8s-edit"], "1h").await;
        act(&scene.reviewer, &id, "approve").await.ok();
        act(revoker, &id, "revoke").await.ok();
        assert_eq!(until_status(&requester, &id, "revoked").await["end"]["by"], json!(revoker.name));
    }
    assert!(scene.namespace.bindings().await.is_empty());
}

#[tokio::test]
async fn approval_holds_to_the_limit_as_it_is_now() {
    let scene = Scene::start().await;
    let id = ask(&scene.developer, &["k8s-edit"], "8h").await;
    scene.app.service(&service(&scene.namespace).replace("\"8h\"", "\"2h\"")).await;
    act(&scene.reviewer, &id, "approve").await.shows(422, "8h is longer than the 2h that payments allows");
    scene.reviewer.post(&format!("{REQUESTS}/{id}/approve"), json!({ "period": "2h" })).await.ok();
}

/// The edits go straight to the database and raise no event, as if their job had not run yet.
#[tokio::test]
async fn approval_does_not_rely_on_a_job_to_notice_a_change() {
    for (edit, why) in [
        ("UPDATE users SET disabled = TRUE WHERE name = 'developer'", "the account developer is disabled"),
        ("UPDATE users SET group_names = '[]' WHERE name = 'developer'", "developer may no longer request"),
        ("UPDATE users SET name = 'Developer' WHERE name = 'developer'", "is now named Developer"),
        (r#"UPDATE services SET spec = REPLACE(spec, '"role":"view"', '"role":"edit"')"#, "changed after it was asked"),
        ("UPDATE services SET spec = REPLACE(spec, 'access-', 'other-')", "changed after it was asked"),
    ] {
        let scene = Scene::with(Namespace::missing(), &target("cluster", &least_privilege())).await;
        let id = ask(&scene.developer, &["k8s-view"], "1h").await.parse().unwrap();
        sql(edit).execute(scene.app.kernel().db()).await.unwrap();
        let refusal = requests::approve(&scene.reviewer.ctx().await, &id, Approval::default()).await.unwrap_err();
        assert!(refusal.message.contains(why), "{refusal:?}");
    }
}

#[tokio::test]
async fn bad_input_is_named_and_stores_nothing() {
    let scene = Scene::start().await;
    let long = "é".repeat(1_001);
    for (roles, period, reason, field, message) in [
        (&["k8s-admin"][..], "1h", "why", "roles", "payments offers: read-state, k8s-view, k8s-edit"),
        (&[], "1h", "why", "roles", "at least one role"),
        (&["k8s-edit"], "8h1s", "why", "period", "longer than the 8h"),
        (&["k8s-edit"], "0s", "why", "period", "too short"),
        (&["k8s-edit"], "soon", "why", "period", "not a duration"),
        (&["k8s-edit"], "1h", " \r\n", "reason", "the reason is empty"),
        (&["k8s-edit"], "1h", &long, "reason", "the limit is 1000"),
        (&["k8s-edit"], "1h", "a\u{1b}[2J", "reason", "control character"),
    ] {
        let reply = try_to_ask(&scene.developer, roles, period, reason).await;
        assert_eq!(reply.shows(422, message).json()["error"]["field"], field);
    }
    assert!(listed(&scene.app.admin(), "").await.is_empty());
    assert_eq!(act(&scene.reviewer, "req-0000000000000000", "approve").await.status, 404);
}

#[tokio::test]
async fn open_requests_are_limited_and_listed_a_page_at_a_time() {
    let scene = Scene::start().await;
    let mut ids = Vec::new();
    for _ in 0..100 {
        ids.insert(0, ask(&scene.developer, &["read-state"], "1h").await);
    }
    try_to_ask(&scene.developer, &["read-state"], "1h", "one more").await.shows(409, "which is the limit");
    assert_eq!(listed(&scene.reviewer, &format!("limit=3&before={}", ids[9])).await, ids[10..13]);
    let page = scene.developer.browser().await.get("/access").await;
    assert!(page.shows(200, &format!("before={}", ids[49])).text.contains(&ids[0]) && !page.text.contains(&ids[50]));

    act(&scene.developer, &ids[0], "release").await.ok();
    ask(&scene.developer, &["read-state"], "1h").await;
}
