//! `lockhouse doctor`, on parts that work and on parts that do not.

use serde_json::{Value, json};

use crate::{
    access::{least_privilege, target},
    harness::{TestApp, assert_says, closed_url, eventually, rig, text},
    workflow::forges::{Forge, Gitea},
};

fn areas(checkup: &Value, verdict: &str) -> Vec<String> {
    let checks = checkup["checks"].as_array().unwrap().iter();
    checks.filter(|check| check["verdict"] == verdict).map(|check| text(&check["area"])).collect()
}

#[tokio::test]
async fn a_sound_installation_passes() {
    let gitea = Gitea::start().await;
    let app = TestApp::start_with(&format!("{}\n{}", gitea.config(), target("cluster", &least_privilege()))).await;
    let admin = app.admin();
    assert_says(&app.cli(&admin, &["doctor"]).await.ok().stdout, &["accepts the token"]);
    app.service("id = 'payments'\nowners = ['user:admin']").await;
    let workspace = json!({ "name": "app", "service": "payments", "settings": { "repo": gitea.repository_url() } });
    admin.post("/api/v1/workspaces", workspace).await.ok();
    let checkup = app.cli(&admin, &["doctor", "--json"]).await.ok().json();
    for area in ["database", "keys", "engines", "workers", "forge", "target"] {
        assert!(areas(&checkup, "ok").contains(&area.to_owned()), "{area}: {checkup:#}");
    }
    assert!(areas(&checkup, "warning").contains(&"backups".to_owned()));
    admin.browser().await.submit("/admin/doctor", &[]).await.shows(200, "see the webhooks of");
}

#[tokio::test]
async fn each_broken_part_is_named() {
    let (closed, gitea) = (closed_url(), rig("LOCKHOUSE_TEST_GITEA"));
    let config = format!(
        "[execution]\nworkers = 0\n[backups]\ndir = 'absent'\n[oidc]\nissuer = '{closed}'\nclient_id = 'lockhouse'
         [storage]\nbucket = 'none'\nregion = 'us-east-1'\nendpoint = '{closed}'\naccess_key_id = 'a'\nsecret_access_key = 'hunter2'
         [[forges]]\nkind = 'gitea'\nurl = '{gitea}'\ntoken = 'hunter2'
         [[targets]]\nname = 'ledger'\nkind = 'postgres'\nurl = '{}/none'\nallowed_roles = ['reader']",
        closed.replace("http://", "postgres://a:hunter2@")
    );
    let app = TestApp::start_with(&config).await;
    app.service("id = 'payments'\nowners = ['user:admin']").await;
    app.admin().post("/api/v1/workspaces", json!({ "name": "app", "service": "payments" })).await.ok();
    std::fs::write(app.data_dir().join("master.key"), "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=").unwrap();
    let has_failed =
        || async { app.admin().get("/api/v1/status").await.ok()["backups"]["error"].is_string().then_some(()) };
    eventually("the backup", has_failed).await;

    let output = app.cli(&app.admin(), &["doctor", "--json"]).await;
    assert_eq!(areas(&output.json(), "failed"), ["keys", "storage", "backups", "workers", "forge", "oidc", "target"]);
    assert!(output.code == 1 && !output.stdout.contains("hunter2"), "{output:#?}");
}
