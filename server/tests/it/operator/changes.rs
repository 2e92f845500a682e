//! Which changes start a run, and where values and outputs go.

use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::sha256_hex;

use super::*;
use crate::engine::gate::Gate;

fn outputs(names: &[&str]) -> Value {
    names.iter().map(|name| json!({ "key": name, "moduleOutputName": name })).collect()
}

async fn variable(scene: &Scene, key: &str) -> Value {
    let all = scene.lockhouse("app", "/variables").await.ok();
    all.as_array().unwrap().iter().find(|it| it["key"] == key).cloned().unwrap_or_default()
}

#[tokio::test]
async fn each_change_starts_one_run_whoever_leads() {
    let (scene, gate) = (Scene::start("").await, Gate::start().await);
    let mut first = scene.operator();
    first.until_logged("leading").await;
    let mut second = scene.operator();
    let variables =
        |note| json!([inline("name", "a"), inline("note", note), inline("on_create", &gate.command("hold"))]);
    scene.create("app", variables("A"), json!({ "outputs": outputs(&["note"]) })).await;

    // The leader dies during the apply, and even the status is lost.
    gate.until_holding(1).await;
    assert!(!second.log().contains("app"), "{}", second.log());
    first.child.kill().await.unwrap();
    scene.call("PATCH", "workspaces/app/status", json!({ "status": null })).await.ok();
    let running = scene.until("app", "Running").await;
    assert_eq!(condition(&running, "Progressing")["status"], "True");
    gate.open();
    scene.until("app", "Applied").await;
    assert_eq!((scene.runs("app").await.len(), gate.count("hold")), (1, 1));

    second.terminate().await;
    assert!(scene.namespace.get("lease/lockhouse-operator").await["spec"]["holderIdentity"].is_null());
    let _third = scene.operator();
    for (note, count) in [("B", 2), ("A", 3)] {
        scene.edit("app", json!({ "variables": variables(note) })).await;
        let applied = scene.until("app", "Applied").await;
        assert_eq!(applied["status"]["outputs"], json!([{ "key": "note", "value": note }]));
        assert_eq!(scene.runs("app").await.len(), count);
    }
    assert_eq!(scene.audited("variable.set").await.len(), 3 + 2);

    let mut reordered = variables("A");
    reordered.as_array_mut().unwrap().reverse();
    scene.edit("app", json!({ "variables": reordered })).await;
    let same = scene.until("app", "Applied").await;
    assert_eq!(scene.runs("app").await.len(), 3);
    scene.annotate("app", "run", "again").await;
    assert_eq!(scene.until_next("app", "Applied", &same).await["status"]["runStatus"], "no_changes");

    let source = scene.publish("next", include_str!("module.tf")).await;
    scene.edit("app", json!({ "module": { "source": source } })).await;
    let last = scene.until("app", "Applied").await;
    assert_eq!(scene.runs("app").await.len(), 5);
    let listed = scene.kubectl("get workspaces").await.ok().stdout.clone();
    assert_says(&listed, &["READY", "True", "Applied", &text(&last["status"]["runID"]), "no_changes"]);
    assert_says(&scene.kubectl("describe workspace app").await.ok().stdout, &["Created the workspace", "RunStarted"]);
    let mark = json!({ "namespace": scene.namespace.name, "name": "app", "uid": last["metadata"]["uid"] });
    assert_eq!(scene.lockhouse("app", "").await.ok()["managed_by"], mark);
}

#[tokio::test]
async fn values_from_outside_start_a_run_only_on_request_and_secrets_reach_only_the_secret() {
    let scene = Scene::start("").await;
    let operator = scene.operator();
    let note = "\"${file(\"/etc/passwd\")}\"\n%{ if";
    scene.write("tmp/secrets/password", "first-password\n");
    scene.config_map("settings", json!({ "region": "north" })).await;
    let variables = json!([
        inline("name", "a"),
        inline("note", note),
        { "key": "tags", "value": "{ team = \"payments\" }", "hcl": true },
        { "key": "region", "valueFrom": { "configMapKeyRef": { "name": "settings", "key": "region" } } },
        { "key": "password", "sensitive": true },
    ]);
    let more = json!({ "terraformVersion": "1.5.7", "outputs": outputs(&["note", "tags", "region", "login", "key"]) });
    scene.create("app", variables, more).await;

    let check = async |resource: &Value, engine: &str, region: &str, password: &str| {
        assert_eq!(scene.runs("app").await[0]["engine_version"], engine);
        let plain = json!({ "note": note, "region": region, "tags": "{\"team\":\"payments\"}" });
        assert_eq!(scene.get("configmaps/app-outputs").await["data"], plain);
        let listed = resource["status"]["outputs"].as_array().unwrap().iter();
        assert_eq!(listed.map(|it| (text(&it["key"]), it["value"].clone())).collect::<Value>(), plain);

        let secret = scene.get("secrets/app-outputs").await["data"].clone();
        let [key, login] =
            ["key", "login"].map(|it| String::from_utf8(BASE64_STANDARD.decode(text(&secret[it])).unwrap()).unwrap());
        assert_eq!(serde_json::from_str::<Value>(&login).unwrap(), json!({ "password": password, "user": "app-user" }));
        assert!(key.starts_with("key-") && secret.as_object().unwrap().len() == 2);
        let log = scene.cli(&format!("run logs {}", text(&resource["status"]["runID"]))).await;
        let elsewhere =
            json!([resource, scene.get("configmaps").await, scene.get("events").await, scene.runs("app").await]);
        let elsewhere = format!("{elsewhere} {} {log:?}", operator.log());
        for hidden in [&*key, password, &sha256_hex(password.as_bytes())[..12], &scene.robot.token] {
            assert!(!elsewhere.contains(hidden), "{hidden}");
        }
    };
    check(&scene.until("app", "Applied").await, "1.5.7", "north", "first-password").await;

    // The pass that writes the new password has seen both changes.
    let before = variable(&scene, "password").await;
    scene.call("PATCH", "configmaps/settings", json!({ "data": { "region": "south" } })).await.ok();
    scene.write("tmp/secrets/password", "second-password");
    eventually("the new password", || async { (variable(&scene, "password").await != before).then_some(()) }).await;
    scene.call("DELETE", "configmaps/app-outputs", Value::Null).await.ok();
    let is_back =
        || async { (scene.call("GET", "configmaps/app-outputs", Value::Null).await.status == 200).then_some(()) };
    eventually("the ConfigMap to be back", is_back).await;
    assert_eq!((scene.runs("app").await.len(), scene.audited("variable.set").await.len()), (1, 6));
    assert_eq!(scene.audited("state.outputs_revealed").await.len(), 1);

    scene.edit("app", json!({ "runOnValueChange": true, "terraformVersion": "1.15.5" })).await;
    let second = scene.until("app", "Applied").await;
    check(&second, "1.15.5", "south", "second-password").await;
    scene.write("tmp/secrets/password", "third-password");
    let third = scene.until_next("app", "Applied", &second).await;
    scene.call("PATCH", "configmaps/settings", json!({ "data": { "region": "east" } })).await.ok();
    scene.until_next("app", "Applied", &third).await;
    scene.edit("app", json!({ "terraformVersion": null })).await;
    check(&scene.until("app", "Applied").await, "1.11.5", "east", "third-password").await;
    assert_eq!(scene.runs("app").await.len(), 5);

    scene.cli(&format!("var set {} BY_HAND kept --env", scene.workspace("app"))).await.ok();
    scene
        .edit(
            "app",
            json!({ "variables": [inline("name", "a"), inline("password", "open")], "outputs": outputs(&["id"]) }),
        )
        .await;
    scene.until("app", "Applied").await;
    let left = scene.lockhouse("app", "/variables").await.ok();
    let left: Value = left.as_array().unwrap().iter().map(|it| (text(&it["key"]), it["value"].clone())).collect();
    assert_eq!(left, json!({ "BY_HAND": "kept", "name": "a", "password": "open" }));
    assert_eq!(scene.call("GET", "secrets/app-outputs", Value::Null).await.status, 404);
}
