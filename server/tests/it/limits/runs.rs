//! What a run reads, and how many of its kind are kept.

use lockhouse_infra::runs::{self, NewRun, Options};

use super::*;

#[tokio::test]
async fn a_tf_file_has_16_mib() {
    let scene = Scene::start("").await;
    scene.workspace("app", &[("main.tf", &padded(RESOURCE, 16 * MIB + 1))]).await;
    let failure = scene.plan("app").await["failure"].to_string();
    assert_says(&failure, &["main.tf", "too large", "at most 16 MiB"]);
}

#[tokio::test]
async fn a_workspace_keeps_10_saved_plans() {
    let scene = Scene::start("").await;
    scene.workspace("app", &[("main.tf", RESOURCE)]).await;
    let save = async || {
        let new = NewRun { plan_only: false, options: Options { saved: true, ..Options::default() } };
        let run = runs::create(&scene.admin.ctx().await, &"app".parse().unwrap(), new).await.unwrap();
        assert_eq!(scene.settled(run.id.as_str()).await["status"], "needs_confirmation");
        run.id.to_string()
    };
    let oldest = save().await;
    scene.fill_runs(8).await;
    save().await;
    assert_eq!(scene.settled(&oldest).await["status"], "needs_confirmation");
    save().await;
    assert_eq!(scene.settled(&oldest).await["status"], "discarded");
    assert_eq!(scene.get("workspaces/app/runs").await.text.matches("\"discarded\"").count(), 1);
}

#[tokio::test]
async fn the_last_20_checks_for_drift_are_kept() {
    let scene = Scene::start("").await;
    // With no code, each check fails at once.
    scene.workspace("app", &[]).await;
    let check = async || {
        let id = text(&scene.post("workspaces/app/drift/check", json!({})).await.ok()["id"]);
        assert_eq!(scene.settled(&id).await["status"], "failed");
        format!("runs/{id}/log")
    };
    let oldest = check().await;
    scene.fill_runs(18).await;
    check().await;
    scene.get(&oldest).await.ok();
    check().await;
    scene.get(&oldest).await.shows(404, "not found");
}

#[tokio::test]
async fn there_are_500_failure_rules_and_they_are_tried_on_1000_failures() {
    let scene = Scene::start("").await;
    let apply = |numbers: std::ops::Range<usize>| {
        let rules = numbers.map(|n| format!("[[rules]]\nname = 'r{n}'\npattern = 'a'\nmessage = 'b'\n"));
        scene.post("failures/rules", json!({ "toml": rules.collect::<String>() }))
    };
    scene.workspace("app", &[]).await;
    assert_eq!(scene.plan("app").await["status"], "failed");
    scene.fill_runs(1_000).await;
    assert_eq!(scene.post("failures/trial", json!({ "pattern": "a" })).await.ok()["looked_at"], 1_000);

    apply(0..500).await.ok();
    apply(500..501).await.shows(409, "at most 500 failure rules");
}
