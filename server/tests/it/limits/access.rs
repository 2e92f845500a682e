//! Requests for access, and reports on them.

use super::*;

const REQUESTS: &str = "/api/v1/access/requests";

async fn ask(owner: &Person, reason: &str) -> Reply {
    owner.post(REQUESTS, json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": reason })).await
}

#[tokio::test]
async fn a_reason_and_a_comment_have_1000_characters() {
    let scene = Scene::start("").await;
    let owner = scene.user("owner", &["payments"]).await;
    let [at, above] = [1_000, 1_001].map(|length| "é".repeat(length));
    ask(&owner, &above).await.shows(422, "reason has 1001 characters; the limit is 1000");
    let id = text(&ask(&owner, &at).await.ok()["id"]);
    for (person, verb) in [(&scene.admin, "approve"), (&owner, "release")] {
        let path = format!("{REQUESTS}/{id}/{verb}");
        let refused = person.post(&path, json!({ "comment": above })).await;
        refused.shows(422, "comment has 1001 characters; the limit is 1000");
        person.post(&path, json!({ "comment": at })).await.ok();
    }
}

#[tokio::test]
async fn a_report_covers_100000_requests() {
    let scene = Scene::start("").await;
    let id = text(&ask(&scene.user("owner", &["payments"]).await, "why").await.ok()["id"]);
    scene.post(&format!("access/requests/{id}/deny"), json!({ "comment": "no" })).await.ok();
    let same = "service_id, requester_id, requester, reason, asked_period, period, status, created_at, review_by, \
                break_glass, signed_off, note, end_cause, ended_at";
    scene.fill("access_requests", 100_000, same, &[("id", &format!("'req-' || {ID}"))]).await;
    scene.get("reports/approvals").await.shows(413, "more than 100000 requests");
}
