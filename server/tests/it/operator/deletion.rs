//! The finalizer, after everything that can have gone wrong before.

use super::*;

async fn assert_deleted(scene: &Scene, name: &str) {
    scene.delete(name).await;
    scene.until_gone(name).await;
    assert_eq!(scene.lockhouse(name, "").await.status, 404);
}

async fn assert_nothing_abandoned(scene: &Scene, deleted: usize) {
    let events = scene.audited("workspace.deleted").await;
    assert_eq!(
        events.iter().map(|it| &it["details"]["abandoned_resources"]).collect::<Vec<_>>(),
        vec![&json!(0); deleted]
    );
}

#[tokio::test]
async fn deleting_works_after_a_failed_apply_a_broken_spec_and_with_nothing_to_destroy() {
    let scene = Scene::start("").await;
    let _operator = scene.operator();
    let failed_apply = async {
        scene
            .create("half", json!([inline("name", "a"), inline("on_create", "false"), confirm_destroy()]), json!({}))
            .await;
        let failed = scene.until("half", "RunFailed").await;
        assert_says(&text(&condition(&failed, "Ready")["message"]), &["local-exec", "lockhouse.dev/run="]);
        assert_eq!(scene.lockhouse("half", "/state").await.ok()["current"]["resources"], 2);
        assert_eq!(scene.runs("half").await.len(), 1);
        assert_deleted(&scene, "half").await;
    };
    let failed_plan = async {
        scene.create("none", json!([inline("name", "bad")]), json!({})).await;
        scene.until("none", "RunFailed").await;
        assert_deleted(&scene, "none").await;
    };
    let broken_later = async {
        let from = |key| json!({ "configMapKeyRef": { "name": "settings", "key": key } });
        scene.config_map("settings", json!({ "name": "a", "confirm": "1" })).await;
        let consent = json!({ "key": "CONFIRM_DESTROY", "valueFrom": from("confirm"), "environmentVariable": true });
        scene.create("later", json!([{ "key": "name", "valueFrom": from("name") }, consent]), json!({})).await;
        scene.until("later", "Applied").await;
        let absent = json!({ "source": format!("{}/absent.tar.gz", scene.files) });
        scene.edit("later", json!({ "module": absent, "variables": [consent], "terraformVersion": "0.12.31" })).await;
        scene.until("later", "RunFailed").await;
        scene.edit("later", json!({ "organization": "other", "module": { "source": "./local" } })).await;
        scene.until("later", "InvalidSpec").await;
        scene.call("DELETE", "configmaps/settings", Value::Null).await.ok();
        assert_deleted(&scene, "later").await;
    };
    tokio::join!(failed_apply, failed_plan, broken_later);
    assert_nothing_abandoned(&scene, 3).await;
}

#[tokio::test]
async fn deleting_works_before_any_run_and_after_a_person_deleted_the_workspace() {
    let scene = Scene::start("[execution]\nworkers = 0").await;
    let _operator = scene.operator();
    scene.create("queued", json!([inline("name", "a")]), json!({ "environment": "test" })).await;
    assert_eq!(scene.until("queued", "Running").await["status"]["runStatus"], "queued");
    assert_eq!(scene.lockhouse("queued", "").await.ok()["environment"], "test");
    assert_deleted(&scene, "queued").await;

    scene.create("lost", json!([]), json!({})).await;
    let first = scene.until("lost", "Running").await;
    scene.cli(&format!("run cancel {}", text(&first["status"]["runID"]))).await;
    scene.developer.delete(&format!("/api/v1/workspaces/{}", scene.workspace("lost"))).await.shows(204, "");
    scene.until("lost", "WorkspaceGone").await;
    scene.annotate("lost", "run", "1").await;
    assert_ne!(scene.until("lost", "Running").await["status"]["workspaceID"], first["status"]["workspaceID"]);
    assert_deleted(&scene, "lost").await;
    assert_nothing_abandoned(&scene, 3).await;
}

#[tokio::test]
async fn a_failed_destroy_is_explained_and_retried_mended_or_abandoned() {
    let scene = Scene::start("").await;
    let _operator = scene.operator();
    let stuck = async |name: &str| {
        let on_destroy = inline("on_destroy", &format!("curl -sf --noproxy '*' {}/{name}", scene.files));
        scene.create(name, json!([inline("name", "a"), on_destroy, confirm_destroy()]), json!({})).await;
        scene.until(name, "Applied").await;
        scene.delete(name).await;
        let failed = scene.until(name, "DestroyFailed").await;
        assert_says(&text(&condition(&failed, "Ready")["message"]), &["local-exec", "lockhouse.dev/abandon=true"]);
    };
    let retried = async {
        stuck("retried").await;
        scene.write("public/retried", "now it works");
        scene.until_gone("retried").await;
    };
    let abandoned = async {
        stuck("kept").await;
        scene.annotate("kept", "abandon", "true").await;
        scene.until_gone("kept").await;
    };
    let mended = async {
        stuck("mended").await;
        let source = scene.publish("bare", "variable \"name\" {}\nvariable \"on_destroy\" {}\n").await;
        scene.edit("mended", json!({ "module": { "source": source } })).await;
        scene.until_gone("mended").await;
    };
    tokio::join!(retried, abandoned, mended);
    assert_nothing_abandoned(&scene, 2).await;
    assert!(scene.lockhouse("kept", "").await.ok()["managed_by"].is_null());
    assert_eq!(scene.lockhouse("kept", "/state").await.ok()["current"]["resources"], 1);
}
