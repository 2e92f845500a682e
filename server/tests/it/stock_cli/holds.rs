//! A CLI's runs are ordinary runs: whatever holds another holds them, and the CLI says so.

use serde_json::json;

use super::{Scene, TERRAFORM, TOFU, Terminal};
use crate::{
    engine::gate::Gate,
    harness::{Repository, assert_says, text},
};

const ONE: &str = "resource \"terraform_data\" \"a\" {}\n";

#[tokio::test]
async fn policies_a_second_person_and_a_lock_hold_a_run() {
    let scene = Scene::start().await;
    let (admin, terminal) = (scene.server.admin(), scene.initialized(TERRAFORM, "app", ONE).await);
    let rule = "package main\ndeny contains \"no names of one letter\" if input.resource_changes[_].name == \"a\"";
    let rules = Repository::new(scene.server.dir().join("rules"), &[("rules.rego", rule)]);
    for (level, words) in [("mandatory", "failed"), ("overridable", "nothing was applied")] {
        admin.post("/api/v1/policy-sets", json!({ "name": "names", "level": level, "repo": rules.path() })).await.ok();
        terminal.says("apply -auto-approve", 1, &["no names of one letter", words]).await;
        admin.delete("/api/v1/policy-sets/names").await.ok();
    }
    assert!(scene.addresses("app").await.is_empty());

    scene.lockhouse("workspace update app --require-other-confirmer").await.ok();
    let lock = format!("{}/actions", scene.path_of("app").await);
    admin.post(&format!("{lock}/lock"), json!({})).await.ok();
    let mut apply = terminal.start("apply");
    apply.until_it_says("Waiting for the manually locked workspace").await;
    scene.developer.post(&format!("{lock}/unlock"), json!({})).await.shows(403, "locked by admin");
    admin.post(&format!("{lock}/unlock"), json!({})).await.ok();
    apply.until_it_says("Enter a value").await;
    let id = text(&scene.newest_run("app").await["id"]);
    scene.developer.post(&format!("/api/v2/runs/{id}/actions/apply"), json!({})).await.shows(403, "someone other than");
    admin.post(&format!("/api/v1/runs/{id}/confirm"), json!({})).await.ok();
    assert_says(&apply.exits(0).await, &["approved using the UI or API", "Apply complete! Resources: 1 added"]);

    let trail = scene.lockhouse(&format!("audit list --subject {id}")).await.ok().json();
    let queued = trail.as_array().unwrap().last().unwrap();
    assert_says(&queued.to_string(), &["run.queued", "developer", "cloud API"]);
}

#[tokio::test]
async fn a_workspace_with_a_repository_plans_an_upload_and_goes_on_with_its_own_code() {
    let scene = Scene::start().await;
    let backend = scene.backend("cloud", "name = \"app\"");
    let code = format!(
        "{backend}module \"x\" {{ source = \"../modules/x\" }}\noutput \"where\" {{ value = terraform.workspace }}\n\
         resource \"terraform_data\" \"named\" {{ input = terraform.workspace }}"
    );
    let repository =
        Repository::new(scene.server.dir().join("repository"), &[("env/main.tf", &code), ("modules/x/main.tf", ONE)]);
    let create = format!(
        "workspace create app --service payments --dir /env/ --engine-version 1.9.1 --repo {}",
        repository.path()
    );
    scene.server.cli(&scene.server.admin(), &create.split(' ').collect::<Vec<_>>()).await.ok();

    let terminal = Terminal::open(&scene.server, super::ENGINES[0], "app").in_folder("copy/env");
    terminal.sign_in(scene.host(), &scene.developer);
    terminal.write("main.tf", code);
    terminal.in_folder("copy/modules/x").write("main.tf", ONE.replace("\"a\"", "\"unmerged\""));
    terminal.ok("init").await;
    terminal.says("plan", 0, &["module.x.terraform_data.unmerged will be created"]).await;
    terminal.says("apply -auto-approve", 1, &["VCS connection"]).await;
    let announce = format!("{}/configuration-versions", scene.path_of("app").await);
    scene.developer.post(&announce, super::data(json!({}))).await.shows(409, "applies only what is in Git");

    scene.lockhouse("apply app --yes").await.ok();
    assert_eq!(scene.addresses("app").await, ["named", "module.x.a"]);
    assert_eq!(scene.lockhouse("output app").await.ok().json()["where"]["value"], "app");

    // A proof on a copy of the state sees the same name.
    let upgrade = scene.lockhouse("upgrade app --to 1.11.5").await;
    assert_eq!(upgrade.ok().json()["verified"], true);

    let reader = scene.server.user("reader", &["support"]).await;
    terminal.sign_in(scene.host(), &reader);
    terminal.says("plan", 1, &["Insufficient rights"]).await;
    terminal.says("state pull", 1, &["may not read state"]).await;
    terminal.says("output", 0, &["where = \"app\""]).await;
}

#[tokio::test]
async fn a_cli_whose_plan_is_not_applied_never_reports_success_and_prints_no_secret() {
    let scene = Scene::start().await;
    let code = "variable \"key\" {}\nresource \"terraform_data\" \"a\" { input = { password = \"hush-by-its-name\" } }";
    let terminal = scene.initialized(TOFU, "app", code).await;
    scene.lockhouse("var set app key hush-of-a-provider --sensitive").await.ok();
    let said = terminal.ok("plan -out=saved").await;
    assert!(said.contains("password = \"(sensitive)\"") && !said.contains("hush"), "{said}");
    let json = terminal.ok("show -json saved").await;
    assert!(json.contains("resource_changes") && !json.contains("hush-of-a-provider"), "{json}");
    assert!(!scene.developer.browser().await.get("/").await.text.contains(&text(&scene.newest_run("app").await["id"])));
    terminal.says("apply -auto-approve saved", 1, &["nothing was applied", "without -auto-approve"]).await;

    let gate = Gate::start().await;
    terminal.write("held.tf", gate.holding_plan());
    let overtaken = terminal.start("apply");
    gate.until_holding(1).await;
    let mut newer = terminal.start("apply");
    newer.until_it_says("Waiting for 1 run(s) to finish").await;
    gate.open();
    overtaken.exits(1).await;
    let runs = scene.developer.get("/api/v1/workspaces/app/runs").await.ok();
    assert_eq!(runs[1]["status"], "discarded");
    assert!(scene.addresses("app").await.is_empty());
}

#[tokio::test]
async fn later_runs_take_the_upload_that_was_applied_and_contracts_flow_from_it() {
    let scene = Scene::start().await;
    let code = "variable \"size\" {}\nresource \"terraform_data\" \"a\" { input = var.size }\noutput \"base\" { value = var.size }";
    let terminal = scene.initialized(TOFU, "app", code).await;
    assert_says(&scene.lockhouse("plan app").await.stderr, &["no upload has been applied"]);
    terminal.write("lockhouse.toml", "[[publish]]\nname = 'base'");
    terminal.ok("apply -auto-approve -var size=large").await;
    assert_eq!(scene.lockhouse("contract list").await.ok().json()[0]["producer"], "app");

    terminal.write("declined.tf", "resource \"terraform_data\" \"declined\" {}");
    assert_says(&terminal.answering("apply -var size=small", "no").await.exits(1).await, &["Apply discarded"]);
    // Only the right to plan stands behind this, and it finds nothing to change.
    terminal.ok("plan -out=nothing -var size=large -target=terraform_data.a").await;
    terminal.write("broken.tf", "output \"broken\" { value = var.missing }");
    terminal.says("plan -var size=small", 1, &["broken.tf line 1", "undeclared input variable"]).await;
    assert_eq!(scene.lockhouse("apply app").await.ok().json()["status"], "no_changes");
    assert_eq!(scene.lockhouse("drift check app").await.ok().json()["drifted"], false);

    scene.lockhouse("var set app size huge").await.ok();
    scene.lockhouse("apply app --yes").await.ok();
    assert_eq!(scene.lockhouse("output app").await.ok().json()["base"]["value"], "huge");
    assert_says(&scene.lockhouse("drift fix app --to code").await.stderr, &["no repository"]);
}
