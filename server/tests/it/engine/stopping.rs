//! Cancel, discard, time limits and shutdown.

use super::*;

async fn held_in_an_apply() -> (Gate, Scene, String) {
    let gate = Gate::start().await;
    let scene = Scene::start(&[gate.resource("first", &[]), gate.resource("hold", &["first"])].concat()).await;
    let id = scene.in_background("apply app --yes").await;
    gate.until_holding(1).await;
    (gate, scene, id)
}

#[tokio::test]
async fn a_canceled_apply_saves_its_state_and_frees_the_lock() {
    let (gate, scene, id) = held_in_an_apply().await;
    let queued = scene.in_background("plan app").await;
    scene.run(&format!("run cancel {queued}"), 0, "canceled").await;
    assert_eq!(
        scene.run(&format!("run cancel {id} --comment enough"), 0, "canceled").await["stop"]["comment"],
        "enough"
    );
    assert!(scene.addresses().await.contains(&"terraform_data.first".to_owned()));

    let waiting = scene.waiting().await;
    scene.run(&format!("run discard {waiting}"), 0, "discarded").await;
    assert_says(&scene.refusal(&format!("run confirm {waiting}")).await, &["discarded"]);
    assert_eq!((gate.count("first"), gate.count("hold")), (1, 1));
}

#[tokio::test]
async fn a_run_ends_at_the_workspaces_time_limit() {
    let gate = Gate::start().await;
    let scene = Scene::start(&gate.holding_plan()).await;
    scene.cli("workspace update app --timeout 1s").await.ok();
    assert_eq!(scene.run("plan app", 1, "failed").await["failure"]["class"], "timeout");
}

#[tokio::test]
async fn a_shutdown_waits_until_the_apply_has_saved_its_state() {
    let (gate, mut scene, id) = held_in_an_apply().await;
    assert!(scene.server.terminate().await.success());
    scene.server.restart().await;
    let run = scene.show(&id).await;
    assert_eq!((&run["status"], &run["interruption"]["recovery_version"]), (&json!("interrupted"), &Value::Null));
    assert!(scene.addresses().await.contains(&"terraform_data.first".to_owned()));
    scene.run(&format!("run resolve {id}"), 0, "interrupted").await;
    scene.waiting().await;
    assert_eq!(gate.count("first"), 1);
}
