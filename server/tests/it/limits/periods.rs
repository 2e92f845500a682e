//! The longest and shortest periods that a person may ask for.

use lockhouse_domain::Period;

use super::*;

#[tokio::test]
async fn a_second_beyond_is_refused() {
    let scene = Scene::start(NO_WORKERS).await;
    scene.workspace("app", &[]).await;
    for (method, path, field, bound, beyond, words) in [
        ("POST", "pools/default/tokens", "expires_in", "365d", "365d1s", "at most 365d"),
        ("PATCH", "workspaces/app", "timeout", "1d", "1d1s", "1d"),
        ("PATCH", "workspaces/app", "drift_every", "90d", "90d1s", "90d"),
        ("PATCH", "workspaces/app", "drift_every", "5m", "4m59s", "5m"),
        ("POST", "workspaces/app/sandboxes", "ttl", "14d", "14d1s", "at most 14d"),
        ("POST", "workspaces/app/sandboxes", "grace", "7d", "7d1s", "at most 7d"),
    ] {
        let path = format!("/api/v1/{path}");
        let ask = |period: &str| Reply::of(scene.admin.request(method, &path).json(&json!({ field: period })));
        ask(beyond).await.shows(422, words);
        ask(bound).await.ok();
    }
    scene.post("tokens", json!({ "name": "long", "expires_in": "365d1s" })).await.shows(422, "365d");

    let owner = scene.user("owner", &["payments"]).await;
    let ask = |start: Period| {
        let start = scene.clock.now() + start;
        let new = json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": "why", "start": start });
        owner.post("/api/v1/access/requests", new)
    };
    // The clock goes on while the request travels.
    ask(Period::minutes(30 * 24 * 60 + 10)).await.shows(422, "at most 30d away");
    ask(Period::days(30)).await.ok();

    let run = text(&scene.post("workspaces/app/runs", json!({})).await.ok()["id"]);
    scene.post(&format!("runs/{run}/cancel"), json!({})).await.ok();
    scene.get(&format!("runs/{run}/log?wait=31s")).await.shows(422, "the most is 30s");
    scene.get(&format!("runs/{run}/log?wait=30s")).await.ok();
}
