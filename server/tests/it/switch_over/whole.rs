//! A site that was built with nothing around it keeps its history, state and permissions.

use super::*;
use crate::{
    fabrics::modules::{borrowed, module},
    harness::{Answer, Fake, command, rig, run},
};

const PLATFORM: &str = "id = 'platform'\nowners = ['group:payments', 'user:ci']\nreaders = ['user:Auditor']";
const ACCOUNTS: &str = "
[[accounts]]
name = 'builder'
identity = 'Developer@example.com'
forge_login = 'author'

[[accounts]]
name = 'auditor'
identity = 'misspelt@example.com'

[[accounts]]
name = 'ci'
automation = true

[[accounts]]
name = 'leaver'
disable = true
";

impl Scene {
    async fn sign_in(&self, name: &str) -> Browser {
        let browser = Browser::new(&self.server.url);
        let callback = self.provider.callback(&browser, name, "/account").await;
        browser.open(&callback).await.shows(200, &format!("{name}@example.com"));
        browser
    }

    async fn history(&self) -> Vec<Value> {
        let mut all = Vec::new();
        for line in ["run list site-base", "run list site-app", "state pull site-base", "state pull site-app"] {
            all.push(self.as_admin(line).await);
        }
        let run = text(&all[0][0]["id"]);
        for path in [format!("runs/{run}/log"), "workspaces/site-app/state/versions".to_owned()] {
            all.push(self.server.admin().get(&format!("/api/v1/{path}")).await.ok());
        }
        all
    }

    async fn trail(&self) -> Vec<Value> {
        self.server.admin().get("/api/v1/audit?limit=1000").await.ok().as_array().unwrap().clone()
    }
}

#[tokio::test]
async fn an_empty_folder_becomes_a_managed_site() {
    let mut files = [module("base", &[""; 0]), module("app", &["base"])].concat();
    files.push(("policies/quiet.rego".into(), "package main\ndeny contains \"never\" if false\n".into()));
    let mut scene = Scene::start(&borrowed(&files)).await;
    let (admin, path) = (scene.server.admin(), scene.repository.path().to_owned());
    scene.repository.git(&["tag", "v1.0.0"]);
    scene.server.service(PLATFORM).await;
    let (builder, auditor) =
        (scene.server.user("builder", &["payments"]).await, scene.server.user("auditor", &[]).await);
    let (ci, leaver) = (scene.server.user("ci", &[]).await, scene.server.user("leaver", &["payments"]).await);
    let member =
        |name| format!("[[members]]\nname = '{name}'\nservice = 'platform'\nrepo = '{path}'\ndir = '{name}'\n");
    let site = format!("environment = 'test'\n{}{}", member("base"), member("app"));
    fs::write(scene.server.dir().join("site.toml"), &site).unwrap();
    scene.as_admin("fabric build site.toml --name site --yes").await;
    scene.as_admin(&format!("workspace create follower --service platform --repo {path} --dir base")).await;
    scene.by(&builder, "var set site-base PASSWORD hunter2-hunter2 --env --sensitive").await.ok();
    scene.by(&builder, "apply site-base --yes").await.ok();
    admin.post("/api/v1/modules", json!({ "address": "platform/base/null", "repo": path, "dir": "base" })).await.ok();
    admin
        .post("/api/v1/policy-sets", json!({ "name": "quiet", "level": "warn", "repo": path, "dir": "policies" }))
        .await
        .ok();
    let (session, unused_link) = (builder.browser().await, auditor.link().await);

    let draft = text(&scene.as_admin("switch-over draft").await["draft"]);
    assert_says(
        &draft,
        &["name = \"leaver\"", &format!("from = \"{path}\""), "fabric site, module platform/base/null"],
    );
    scene.gitea.push(&scene.repository, "main").await;
    scene.push_tags().await;
    let alerts = Fake::start((), |(), _| Answer::Text(204, "")).await;
    let channel =
        format!("[[channels]]\nname = 'security'\nkind = 'webhook'\nurl = '{}/in'\nsecret = 'shared'", alerts.url);
    scene.managed.configure(&(scene.managed_config() + &channel));
    let token = format!("://bot:{}@", rig("LOCKHOUSE_TEST_GITEA_TOKEN"));
    let plan = format!("\u{feff}{ACCOUNTS}{}", scene.moving().replace("://", &token)).replace('\n', "\r\n");
    assert_says(
        &found(scene.switch("check", &plan).await.ok(), "warning"),
        &["\"payments\"", "fabric site", "1 API token"],
    );
    let (history, trail) = (scene.history().await, scene.trail().await);

    scene.server.terminate().await;
    assert_eq!(scene.switch("run", &plan).await.ok().json()["switched"]["repositories"], 1);
    assert_says(&scene.switch("run", &plan).await.stderr, &["in managed mode already"]);
    let stale = run(command(scene.server.dir()).args("serve --listen 127.0.0.1:0 --data-dir data".split(' '))).await;
    assert_says(&stale.stderr, &["has moved to PostgreSQL"]);
    fs::remove_file(scene.server.data_dir().join("lockhouse.db")).unwrap();
    fs::rename(&path, scene.server.dir().join("gone")).unwrap();
    fs::copy(scene.managed.config_file(), scene.server.config_file()).unwrap();
    scene.server.restart().await;

    assert_eq!(scene.as_admin("status").await["database"], "PostgreSQL");
    assert_eq!(scene.history().await, history);
    assert!(scene.trail().await.ends_with(&trail));
    scene.as_admin("audit verify").await;
    scene.as_admin("doctor").await;

    // The code now comes from Gitea: for runs with their policies, for modules, and for the fabric as it is stored.
    assert_eq!(scene.by(&ci, "apply site-base --yes").await.ok().json()["status"], "no_changes");
    scene.as_admin("module sync platform/base/null").await;
    let definition = admin.get("/api/v1/fabrics/site/members/app").await.ok();
    assert_eq!(definition["repo"], scene.gitea.repository_url());
    fs::write(scene.server.dir().join("site.toml"), site.replace(&path, &scene.gitea.repository_url())).unwrap();
    scene.as_admin("fabric build site.toml --name site --yes").await;
    assert_eq!(scene.as_admin("workspace show site-app").await["credential"], "token");
    eventually("the webhook", || async { (scene.gitea.hook_count().await == 1).then_some(()) }).await;
    assert_eq!(scene.as_admin("forge list").await["links"][0]["user"], "builder");

    // Local sign-in is off.
    assert!(session.get("/account").await.location().starts_with("/sign-in"));
    Browser::new(&scene.server.url).get(&unused_link).await.shows(401, "already used");
    assert_says(&scene.by(&builder, "user link").await.stderr, &["local sign-in is off"]);
    assert_says(&scene.by(&admin, "user link builder").await.stderr, &["local sign-in is off"]);
    assert_eq!(scene.as_admin("user add robot").await["sign_in_url"], Value::Null);
    leaver.get("/api/v1/me").await.shows(401, "revoked");

    // People keep their accounts, and what service files give them by group or by their old names.
    let id = builder.get("/api/v1/me").await.ok()["id"].clone();
    scene.sign_in("developer").await.get("/workspaces/site-base").await.shows(200, "builder");
    let me = builder.get("/api/v1/me").await.ok();
    assert!(id.is_string() && me["id"] == id && me["name"] == "developer@example.com", "{me}");
    builder.get("/api/v1/workspaces/site-base/state/file").await.ok();
    assert_eq!(scene.sign_in("outsider").await.get("/workspaces/site-base").await.status, 403);
    let correction = "switch-over link auditor outsider@example.com";
    assert_says(&scene.by(&admin, correction).await.stderr, &["outsider@example.com --disable"]);
    scene.as_admin("user edit outsider@example.com --disable").await;
    scene.as_admin(correction).await;
    scene.sign_in("outsider").await.get("/workspaces/site-base").await.shows(200, "site-base");
    assert_eq!(auditor.get("/api/v1/workspaces/site-base/state/file").await.status, 403);
    assert_eq!(scene.sign_in("misspelt").await.get("/workspaces/site-base").await.status, 403);
    assert_says(&scene.by(&admin, "user add auditor").await.stderr, &["already a user"]);
    let standings = scene.as_admin("switch-over status").await["local_accounts"].clone();
    let standings: Vec<_> = standings.as_array().unwrap().iter().map(|it| text(&it["standing"])).collect();
    assert_eq!(standings, ["emergency", "automation", "disabled", "disabled", "automation"]);
    let report = scene.as_admin("report access").await.to_string();
    assert!(report.contains("developer@example.com") && !report.contains("builder"), "{report}");

    // No other admin can act as the emergency admin, whose every sign-in is an alert.
    let link = json!({ "login": "stranger", "user": "admin" });
    admin.post("/api/v1/forges/links", link).await.shows(422, "emergency admin");
    let operator = scene.sign_in("operator").await;
    operator.submit("/admin/users/admin/link", &[]).await.shows(409, "--admin-link");
    operator.submit("/admin/users/admin/disable", &[]).await;
    scene.server.flags.push("--admin-link");
    scene.server.restart().await;
    let link = scene.server.log().rsplit("one-time link: ").next().unwrap().lines().next().unwrap().to_owned();
    let rescuer = Browser::new(&scene.server.url);
    rescuer.submit(&link, &[]).await;
    rescuer.get("/admin/switch-over").await.shows(200, "Emergency admin");
    let is_alert = |call: &crate::harness::Call| call.json()["type"] == "emergency_admin.used";
    eventually("the alert", || async { alerts.calls_to("/in").iter().any(is_alert).then_some(()) }).await;
    operator.get("/audit?actor=admin&action=user.signed_in").await.shows(200, "emergency_admin");
}
