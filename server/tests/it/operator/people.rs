//! What the operator leaves to people, and how it goes on after them.

use super::*;
use crate::{engine::gate::Gate, harness::Repository};

const NO_B: &str = "package main\ndeny[msg] {\n  input.resource_changes[_].change.after.triggers_replace == \"b\"\n  msg := \"not b\"\n}\n";

async fn waiting(scene: &Scene, words: &[&str]) -> Value {
    let resource = scene.until("app", "NeedsConfirmation").await;
    let (asked, id) = (condition(&resource, "NeedsPerson"), text(&resource["status"]["runID"]));
    assert_eq!((&asked["status"], &resource["status"]["runStatus"]), (&json!("True"), &json!("needs_confirmation")));
    assert_says(&text(&asked["message"]), &[words, &[&*format!("lockhouse run confirm {id}")]].concat());
    resource
}

#[tokio::test]
async fn without_confirm_destroy_a_person_confirms_what_destroys() {
    let scene = Scene::start("").await;
    let _operator = scene.operator();
    scene.create("app", json!([inline("name", "a")]), json!({})).await;
    scene.until("app", "Applied").await;
    scene.edit("app", json!({ "variables": [inline("name", "b")] })).await;
    let first = waiting(&scene, &["destroys 1 resource", "CONFIRM_DESTROY=1", "--code"]).await;

    // A plan that nobody can confirm any more is made again.
    scene.cli(&format!("var set {} BY_HAND 1 --env", scene.workspace("app"))).await.ok();
    scene.confirm(&scene.until_next("app", "NeedsConfirmation", &first).await).await;
    scene.until("app", "Applied").await;
    assert_eq!(scene.runs("app").await[0]["confirmation"]["by"], "developer");

    // It holds even where the service asks for no code.
    scene.cli("service destroy-code payments off").await.ok();
    scene.edit("app", json!({ "variables": [inline("name", "b"), inline("note", "harmless")] })).await;
    scene.until("app", "Applied").await;
    scene.delete("app").await;
    let asked = waiting(&scene, &["destroys 2 resources"]).await;
    scene.cli(&format!("run discard {}", text(&asked["status"]["runID"]))).await.ok();
    let stopped = scene.until("app", "RunStopped").await;
    assert_says(&text(&condition(&stopped, "Ready")["message"]), &["lockhouse.dev/run=", "lockhouse.dev/abandon=true"]);
    scene.annotate("app", "run", "1").await;
    scene.confirm(&scene.until_next("app", "NeedsConfirmation", &stopped).await).await;
    scene.until_gone("app").await;
    assert_eq!(scene.lockhouse("app", "").await.status, 404);
}

#[tokio::test]
async fn confirm_destroy_gets_past_no_policy_second_person_or_interruption() {
    let (mut scene, gate) = (Scene::start("").await, Gate::start().await);
    let _operator = scene.operator();
    let variables = |name| json!([inline("name", name), inline("on_create", &gate.command("hold")), confirm_destroy()]);
    scene.create("app", variables("a"), json!({})).await;

    gate.until_holding(1).await;
    scene.server.terminate().await;
    assert_eq!(condition(&scene.until("app", "Unavailable").await, "Ready")["status"], "Unknown");
    scene.server.restart().await;
    let held = scene.until("app", "Interrupted").await;
    let resolve = format!("run resolve {}", text(&held["status"]["runID"]));
    assert_says(&text(&condition(&held, "NeedsPerson")["message"]), &[&resolve]);
    gate.open();
    scene.cli(&resolve).await.ok();
    scene.until("app", "RunStopped").await;
    assert_eq!((scene.runs("app").await.len(), gate.count("hold")), (1, 1));

    let (admin, policies) = (scene.server.admin(), Repository::new(scene.path("policies"), &[("rules.rego", NO_B)]));
    scene
        .server
        .cli(&admin, &["policy", "set", "names", "--level", "overridable", "--repo", policies.path()])
        .await
        .ok();
    scene.edit("app", json!({ "variables": variables("b") })).await;
    let id = text(&waiting(&scene, &["policy denies"]).await["status"]["runID"]);
    scene.server.cli(&admin, &["run", "override", &id, "--reason", "agreed"]).await;
    scene.until("app", "Applied").await;
    assert_eq!(scene.runs("app").await[0]["confirmation"]["by"], "robot");

    scene
        .developer
        .patch(&format!("/api/v1/workspaces/{}", scene.workspace("app")), json!({ "require_other_confirmer": true }))
        .await
        .ok();
    scene.delete("app").await;
    scene.confirm(&waiting(&scene, &["someone other than"]).await).await;
    scene.until_gone("app").await;
}
