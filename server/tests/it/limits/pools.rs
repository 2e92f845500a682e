//! Pools, their workers, and the queue.

use super::*;

async fn poll(scene: &Scene, id: &str, slots: usize) -> Reply {
    let poll = json!({
        "version": env!("CARGO_PKG_VERSION"), "pool": "default", "id": id, "name": id, "kind": "remote", "slots": slots,
        "wants_a_run": true, "is_draining": false, "starting": [], "waits": false,
    });
    scene.post("worker/poll", poll).await
}

#[tokio::test]
async fn there_are_200_pools_with_100_tokens_each() {
    let scene = Scene::start("").await;
    scene.fill("pools", 198, "services, environments", &[("name", "'p' || n")]).await;
    scene.post("pools", json!({ "name": "last" })).await.ok();
    scene.post("pools", json!({ "name": "more" })).await.shows(409, "at most 200 pools");

    let token = || scene.post("pools/last/tokens", json!({}));
    token().await.ok();
    let own = [("id", &*format!("'tok-' || {ID}")), ("digest", "'d' || n")];
    scene.fill("pool_tokens", 98, "pool, created_by, created_at, expires_at", &own).await;
    token().await.ok();
    token().await.shows(409, "already has 100 tokens");
}

#[tokio::test]
async fn a_pool_has_1000_workers_with_1000_slots_each() {
    let scene = Scene::start(NO_WORKERS).await;
    poll(&scene, "first", 1_001).await.shows(422, "at most 1000 slots");
    let started = scene.cli(&scene.admin, &["worker", "--slots", "1001"]).await;
    assert!(started.code == 2 && started.stderr.contains("1..=1000"), "{started:?}");
    poll(&scene, "first", 1_000).await.ok();

    scene.fill("workers", 998, "pool, name, kind, slots, draining, seen_at, alive_until", &[("id", "'w' || n")]).await;
    poll(&scene, "last", 1).await.ok();
    poll(&scene, "more", 1).await.shows(503, "already has 1000 workers");
}

#[tokio::test]
async fn a_workspace_holds_50_unfinished_runs() {
    let scene = Scene::start(NO_WORKERS).await;
    scene.workspace("app", &[]).await;
    let queue = || scene.post("workspaces/app/runs", json!({ "plan_only": true }));
    queue().await.ok();
    scene.fill_runs(48).await;
    queue().await.ok();
    queue().await.shows(429, "already has 50 runs waiting");
}

#[tokio::test]
async fn scheduled_checks_get_half_of_a_pool_and_at_least_one_slot() {
    let scene = Scene::start(&format!("{NO_WORKERS}\nlease = '10m'")).await;
    for name in ["a", "b", "c"] {
        scene.workspace(name, &[]).await;
        scene.post(&format!("workspaces/{name}/drift/check"), json!({})).await.ok();
    }
    // A scheduled check is one that has no author.
    scene.execute("UPDATE runs SET author_id = NULL".to_owned()).await;
    for (slots, is_offered) in [(1, true), (3, false), (4, true), (5, false)] {
        assert_eq!(poll(&scene, "one", slots).await.ok()["offer"].is_object(), is_offered, "{slots} slots");
    }
    scene.get("queue").await.shows(200, "share_of_checks");
}
