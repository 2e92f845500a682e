//! The `http` backend, for a workspace that only stores state.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{ENGINES, Scene, Terminal};
use crate::{
    engine::gate::Gate,
    harness::{Reply, assert_says},
};

#[tokio::test]
async fn every_release_stores_locks_and_force_unlocks() {
    let scene = &Scene::start().await;
    let column = async |engine: &str| {
        let name = engine.split('/').next().unwrap();
        let (mut terminal, gate) = (Terminal::open(&scene.server, engine, name), Gate::start().await);
        let address = format!("{}/tfstate/{name}", scene.server.url);
        terminal.env = ["TF_HTTP_ADDRESS", "TF_HTTP_LOCK_ADDRESS", "TF_HTTP_UNLOCK_ADDRESS"]
            .map(|key| (key, address.clone()))
            .into();
        terminal
            .env
            .extend([("TF_HTTP_USERNAME", "token".to_owned()), ("TF_HTTP_PASSWORD", scene.developer.token.clone())]);
        terminal.write("main.tf", "terraform {\n  backend \"http\" {}\n}\nresource \"terraform_data\" \"a\" {}");
        // A misspelt name must not read as an empty state.
        terminal.says("init", 1, &["422"]).await;
        scene.lockhouse(&format!("workspace create {name} --service payments --state-only")).await.ok();
        terminal.ok("init").await;
        terminal.ok("apply -auto-approve").await;
        assert_eq!(scene.addresses(name).await, ["a"]);
        assert_says(&scene.lockhouse(&format!("plan {name}")).await.stderr, &["only stores state"]);

        terminal.write("held.tf", gate.holding_plan());
        let dies = terminal.start("plan");
        gate.until_holding(1).await;
        drop(dies);
        let said = terminal.exits("state rm terraform_data.a", 1).await;
        assert_says(&said, &["Error acquiring the state lock"]);
        let summary = async || scene.developer.get(&format!("/api/v1/workspaces/{name}/state")).await.ok();
        assert_eq!(
            (&summary().await["lock"]["who"], &summary().await["lock"]["run"]),
            (&json!("developer"), &Value::Null)
        );
        let other = scene.server.admin().put(&format!("/api/v1/workspaces/{name}/state/file"), json!({})).await;
        other.shows(423, "locked by developer");

        let id = said.split_once("ID=").unwrap().1.split(' ').next().unwrap();
        terminal.ok(&format!("force-unlock -force {id}")).await;
        assert_eq!(summary().await["lock"], Value::Null);
        terminal.ok("state rm terraform_data.a").await;
        assert!(scene.addresses(name).await.is_empty());
    };
    join_all(ENGINES.map(column)).await;
}

#[tokio::test]
async fn a_lock_is_one_command_s_and_damaged_state_is_refused() {
    let scene = Scene::start().await;
    scene.lockhouse("workspace create app --service payments --state-only").await.ok();
    let request = |method: &str, query: &str| {
        let request = scene.server.anonymous().request(method, &format!("/tfstate/app{query}"));
        request.basic_auth("token", Some(&scene.developer.token))
    };
    let state = |serial: u32| json!({ "version": 4, "serial": serial, "lineage": "a", "resources": [] });
    for slip in ["/", "/more"] {
        Reply::of(request("GET", slip)).await.shows(422, "is not /tfstate/WORKSPACE");
    }
    for _repeated in 0..2 {
        Reply::of(request("LOCK", "").json(&json!({ "ID": "first" }))).await.ok();
    }
    Reply::of(request("LOCK", "").json(&json!({ "ID": "second" }))).await.shows(423, "\"ID\":\"first\"");
    Reply::of(request("UNLOCK", "").json(&json!({ "ID": "second" }))).await.shows(423, "first");
    Reply::of(request("POST", "?ID=second").json(&state(2))).await.shows(423, "first");
    Reply::of(request("POST", "?ID=first").header("content-md5", "AAAA").json(&state(2)))
        .await
        .shows(422, "Content-MD5");
    Reply::of(request("POST", "?ID=first").json(&state(2))).await.ok();
    Reply::of(request("POST", "?ID=first").json(&state(1))).await.shows(409, "not newer");
    assert_says(&scene.lockhouse("workspace delete app").await.stderr, &["locked by developer"]);

    let browser = scene.server.admin().browser().await;
    browser.get("/workspaces/app/state").await.shows(200, "Force unlock");
    browser.submit("/workspaces/app/state/unlock", &[("lock_id", "first")]).await;
    Reply::of(request("LOCK", "").json(&json!({ "ID": "second" }))).await.ok();
    assert_eq!(Reply::of(request("GET", "")).await.ok(), state(2));
}
