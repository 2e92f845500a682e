//! What a resource may not have: others' workspaces, ConfigMaps and Secrets, and files outside its folders.

use std::os::unix::fs::symlink;

use super::*;
use crate::harness::Daemon;

async fn refused(scene: &Scene, name: &str, reason: &str, words: &[&str]) -> Value {
    let resource = scene.until(name, reason).await;
    assert_eq!(condition(&resource, "Ready")["status"], "False");
    assert_says(&text(&condition(&resource, "Ready")["message"]), words);
    resource
}

#[tokio::test]
async fn a_refused_resource_says_why_and_leaves_nothing_behind() {
    let scene = Scene::start("[execution]\nworkers = 0").await;
    let operator = scene.operator();
    scene.write("tmp/secrets/password", "fine");
    scene.write("elsewhere/password", "not-for-workspaces");
    symlink(scene.path("elsewhere"), scene.path("tmp/secrets/door")).unwrap();
    fs::hard_link(scene.path("kubeconfig"), scene.path("tmp/secrets/account")).unwrap();
    let secret = |folder: &str, key: &str| json!({ "secretsMountPath": scene.path(folder), "variables": [{ "key": key, "sensitive": true }] });
    let from_map = json!([{ "key": "name", "valueFrom": { "configMapKeyRef": { "name": "later", "key": "name" } } }]);
    let cases = [
        ("outside", secret("elsewhere", "password"), "SecretRefused", "--secrets-dir"),
        ("climbs", secret("tmp/secrets/../../etc/terraform", "credentials"), "SecretRefused", "--secrets-dir"),
        ("link", secret("tmp/secrets/door", "password"), "SecretRefused", "--secrets-dir"),
        ("account", secret("tmp/secrets", "account"), "SecretRefused", "own credentials"),
        ("key", secret("tmp/secrets", "../../elsewhere/password"), "InvalidSpec", "spec.variables[0].key"),
        ("absent", secret("tmp/secrets", "other"), "ValueMissing", "the variable other"),
        ("local", json!({ "module": { "source": "../module" } }), "InvalidSpec", "local path"),
        ("vcs", json!({ "vcs": { "repo_identifier": "a/b" }, "module": null }), "Unsupported", "spec.vcs"),
        ("typo", json!({ "organization": "paymnets" }), "LockhouseRefused", "paymnets"),
        ("early", json!({ "variables": from_map }), "ValueMissing", "ConfigMap later does not exist"),
    ];
    for (name, spec, reason, words) in cases {
        scene.create(name, json!([]), spec).await;
        refused(&scene, name, reason, &[words]).await;
    }
    assert_eq!(scene.cli("workspace list").await.ok().json(), json!([]));
    assert_says(&scene.kubectl("get events --field-selector type=Warning").await.ok().stdout, &["SecretRefused"]);

    let pauses = || {
        let lines = operator.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect::<Vec<Value>>();
        let tries = lines.iter().filter(|line| line["resource"] == "outside" && line["message"] == "trying again");
        tries.map(|line| text(&line["pause"])).take(3).collect::<Vec<_>>()
    };
    let pauses = eventually("three tries", || async { Some(pauses()).filter(|all| all.len() == 3) }).await;
    assert_eq!(pauses, ["500ms", "1s", "2s"]);

    // A replaced token is used without a restart.
    let credentials = |token: &str| json!({ "credentials": { "any": { "token": token } } }).to_string();
    scene.write("etc/terraform/credentials", &credentials("expired"));
    scene.edit("typo", json!({ "organization": "payments" })).await;
    refused(&scene, "typo", "LockhouseRefused", &["token"]).await;
    scene.write("etc/terraform/credentials", &credentials(&scene.robot.token));
    scene.until("typo", "Running").await;
    scene.config_map("later", json!({ "name": "a" })).await;
    scene.until("early", "Running").await;
    let long = "long-".repeat(14) + "name";
    scene.create(&long, json!([]), json!({})).await;
    assert_eq!(text(&scene.until(&long, "Running").await["status"]["workspaceName"]).len(), 63);
    scene.kubectl("delete workspaces --all").await.ok();
    assert_eq!(scene.cli("workspace list").await.ok().json(), json!([]));
}

#[tokio::test]
async fn only_what_a_resource_owns_is_changed_or_destroyed() {
    let scene = Scene::start("").await;
    let mut bare = scene.bare_command();
    bare.args(["operator", "--namespace", &scene.namespace.name]);
    bare.env("LOCKHOUSE_URL", &scene.server.url).env("LOCKHOUSE_TOKEN", &scene.robot.token);
    let _operator = Daemon::spawn(bare, scene.server.dir());
    let variables = json!([inline("name", "a"), confirm_destroy()]);

    let by_hand = json!({ "name": "theirs", "service": "payments", "settings": {} });
    let by_hand = scene.developer.post("/api/v1/workspaces", by_hand).await.ok();
    scene.create("theirs", variables.clone(), json!({ "omitNamespacePrefix": true })).await;
    scene.annotate("theirs", "adopt", "anything").await;
    refused(&scene, "theirs", "NotOwned", &["theirs exists, and is not managed from Kubernetes"]).await;
    scene.delete("theirs").await;
    scene.until_gone("theirs").await;
    assert_eq!(scene.developer.get("/api/v1/workspaces/theirs").await.ok(), by_hand);

    scene.config_map("app", json!({ "mine": "yes" })).await;
    scene
        .call("POST", "secrets", json!({ "metadata": { "name": "app-outputs" }, "data": { "mine": "eWVz" } }))
        .await
        .ok();
    let outputs =
        json!({ "outputs": [{ "key": "id", "moduleOutputName": "id" }, { "key": "key", "moduleOutputName": "key" }] });
    scene.create("app", variables.clone(), outputs.clone()).await;
    refused(&scene, "app", "NameTaken", &["the Secret app-outputs is not this resource's"]).await;
    assert_eq!(scene.get("secrets/app-outputs").await["data"], json!({ "mine": "eWVz" }));
    assert_eq!(scene.get("configmaps/app").await["data"], json!({ "mine": "yes" }));
    scene.kubectl("delete secret/app-outputs configmap/app").await.ok();
    let first = scene.until("app", "Applied").await;

    for change in
        [json!({ "organization": "search" }), json!({ "organization": "payments", "omitNamespacePrefix": true })]
    {
        scene.edit("app", change).await;
        refused(&scene, "app", "CannotMove", &[&scene.workspace("app"), "payments"]).await;
    }

    // As when the cluster is lost: the resource and all that it owns go without a finalizer.
    scene.annotate("app", "abandon", "true").await;
    scene.delete("app").await;
    scene.until_gone("app").await;
    scene.kubectl("delete --ignore-not-found secret/app-outputs configmap/app configmap/app-outputs").await.ok();
    let uid = text(&first["metadata"]["uid"]);
    let mark = json!({ "managed_by": { "namespace": scene.namespace.name, "name": "app", "uid": uid } });
    scene.developer.patch(&format!("/api/v1/workspaces/{}", scene.workspace("app")), mark).await.ok();

    scene.create("app", variables, outputs).await;
    refused(&scene, "app", "NotOwned", &[&format!("lockhouse.dev/adopt={uid}")]).await;
    assert_eq!(scene.runs("app").await.len(), 1);
    scene.annotate("app", "adopt", &uid).await;
    let adopted = scene.until("app", "Applied").await["status"].clone();
    assert_eq!((&adopted["runStatus"], &adopted["outputs"]), (&json!("no_changes"), &first["status"]["outputs"]));

    // A name that was changed and not changed back still leads to the workspace's end.
    scene.edit("app", json!({ "omitNamespacePrefix": true })).await;
    scene.delete("app").await;
    scene.until_gone("app").await;
    assert_eq!(scene.cli("workspace list").await.ok().json(), json!([by_hand]));
}
