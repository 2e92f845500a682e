//! The steps of docs/migrate.md, from the dry run to a clean plan.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tokio::process::Command;

use super::{
    Scene,
    hcp::{Organization, resource, variable},
    omitted,
};
use crate::{
    harness::{Repository, assert_says, rig, run},
    workflow::forges::{Forge, Gitea},
};

const CODE: &str = r#"
variable "region" {}
variable "size" {}
variable "tier" {}
variable "zones" {}
variable "password" { sensitive = true }
resource "terraform_data" "app" { input = [var.region, var.size, var.tier, var.zones, sha1(var.password)] }
"#;
const CLOUD_BLOCK: &str = r#"
terraform {
  cloud {
    hostname     = "tfe.invalid"
    organization = "acme"
    workspaces { name = "app" }
  }
}
"#;
/// What a run at the source gets, once its variable sets have been weighed.
const IN_FORCE: &str = r#"
region   = "eu-west-1"
size     = "$${large} \"é\""
tier     = "gold"
zones    = ["a", "b"]
password = "hunter2"
"#;

async fn applied_by_terraform(dir: &Path) -> String {
    fs::create_dir(dir).unwrap();
    fs::write(dir.join("main.tf"), CODE).unwrap();
    fs::write(dir.join("terraform.tfvars"), IN_FORCE).unwrap();
    let mut terraform = Command::new(Path::new(&rig("LOCKHOUSE_TEST_ENGINES")).join("terraform-1.5.7/bin/terraform"));
    terraform.current_dir(dir).env_clear().env("HOME", dir).env("CHECKPOINT_DISABLE", "1");
    run(terraform.env("AWS_EC2_METADATA_DISABLED", "true").args(["apply", "-auto-approve"])).await.ok();
    fs::read_to_string(dir.join("terraform.tfstate")).unwrap()
}

fn furnish(acme: &mut Organization, repository: &str, state: &str) {
    let named = |id: &str, name: &str| resource(id, json!({ "name": name }), json!({}));
    let settings = json!({
        "description": "The shop", "working-directory": "/envs/prod/", "terraform-version": "~> 1.5.0",
        "tag-names": ["web"], "auto-apply": true, "trigger-patterns": ["/shared/**"], "execution-mode": "agent",
        "vcs-repo": { "identifier": "acme/shop", "repository-http-url": repository, "branch": "main" },
    });
    let relationships = &mut acme.add("app", settings)["relationships"];
    relationships["project"] = json!({ "data": { "id": "prj-1" } });
    relationships["ssh-key"] = json!({ "data": { "id": "sshkey-1" } });
    acme.add("dns", json!({ "execution-mode": "local", "global-remote-state": true, "description": "a\x1b[2J" }));
    acme.add("edge", json!({ "terraform-version": "0.13.7" }));
    acme.save_state("app", super::state("older", 0, ""));
    acme.save_state("app", state);

    let own = [
        variable("region", "loses to a priority set", ""),
        variable("size", "${large} \"é\"", ""),
        variable("zones", "[\"a\", \"b\"]", "hcl"),
        variable("password", "", "sensitive"),
        variable("TF_CLI_ARGS_plan", "-refresh=false", "env"),
        variable("bad name\x1b[2J\n  forged", "x", ""),
        variable("TFC_AWS_PROVIDER_AUTH", "true", "env"),
    ];
    acme.list("workspaces/ws-app/vars", own);
    let applied = json!({ "workspaces": { "data": [{ "id": "ws-app" }] } });
    let sets = [
        resource("all", json!({ "name": "A global", "global": true }), json!({})),
        resource("late", json!({ "name": "Z" }), applied.clone()),
        resource("early", json!({ "name": "B" }), applied),
        resource("forced", json!({ "name": "Rules", "global": true, "priority": true }), json!({})),
    ];
    acme.list("workspaces/ws-app/varsets", sets);
    let global = [variable("tier", "bronze", ""), variable("size", "small", ""), variable("API_KEY", "hidden", "env")];
    acme.list("varsets/all/relationships/vars", global);
    acme.list("varsets/late/relationships/vars", [variable("tier", "silver", "")]);
    acme.list(
        "varsets/early/relationships/vars",
        [variable("tier", "gold", ""), variable("API_KEY", "", "env sensitive")],
    );
    acme.list("varsets/forced/relationships/vars", [variable("region", "eu-west-1", "")]);

    let binding = resource("tb-1", json!({ "key": "team", "value": "shop" }), json!({}));
    acme.list("workspaces/ws-app/effective-tag-bindings", [binding]);
    acme.list("workspaces/ws-app/relationships/remote-state-consumers", [named("ws-edge", "edge")]);
    acme.list("workspaces/ws-app/runs", vec![named("run-1", ""); 5]);
    acme.list("workspaces/ws-app/run-triggers", [resource("rt-1", json!({ "sourceable-name": "dns" }), json!({}))]);
    acme.list("workspaces/ws-app/notification-configurations", [named("nc-1", "Slack")]);
    acme.list("team-workspaces/ws-app", [named("tws-1", "")]);
    acme.list("organizations/acme/projects", [named("prj-1", "Web Shop")]);
    let policies =
        resource("polset-1", json!({ "name": "cis" }), json!({ "projects": { "data": [{ "id": "prj-1" }] } }));
    acme.list("organizations/acme/policy-sets", [policies]);
    let module = json!({ "name": "queue", "provider": "aws", "registry-name": "private" });
    acme.list("organizations/acme/registry-modules", [resource("mod-1", module, json!({}))]);
    acme.faults.insert("workspaces/ws-app/tasks".into(), (404, ""));
    acme.throttled = 3;
}

#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[field], value, "{field} of {actual:#}");
    }
}

#[tokio::test]
async fn a_workspace_moves_and_plans_no_change() {
    let (scene, gitea) = (Scene::start().await, Gitea::start().await);
    let dir = scene.server.dir();
    let code = [("envs/prod/main.tf", CODE), ("envs/prod/cloud.tf", CLOUD_BLOCK)];
    gitea.push(&Repository::new(dir.join("repository"), &code), "main").await;
    let state = applied_by_terraform(&dir.join("earlier")).await;
    furnish(&mut scene.hcp.lock(), &gitea.repository_url(), &state);

    let told = scene.migrate("--dry-run").await;
    let lines = ["app: created", "1 resource", "modules \"queue/aws\"", "3 workspaces: 3 created", "changed nothing"];
    assert_says(&told.ok().stdout, &lines);
    assert!(!told.stdout.contains("\n  forged"), "{}", told.stdout);
    let foreseen = scene.reports("--dry-run --lock --environment test", 0).await;
    assert_eq!(scene.cli("workspace list").await, json!([]));
    assert!(scene.hcp.lock().calls.iter().all(|call| call.starts_with("GET ")));

    scene.hcp.lock().calls.clear();
    let reports = scene.reports("--lock --environment test", 0).await;
    assert_eq!(reports, foreseen);
    let calls = scene.hcp.lock().calls.clone();
    let turn = |call: &str| calls.iter().position(|made| made == call).unwrap();
    assert!(turn("POST workspaces/ws-app/actions/lock") < turn("GET workspaces/ws-app/current-state-version"));
    assert_eq!(scene.hcp.lock().workspace("app")["attributes"]["locked"], true);

    let expected = json!({
        "description": "The shop", "dir": "envs/prod", "engine": "terraform", "engine_version": "1.5.7",
        "repo": gitea.repository_url(), "branch": "main", "environment": "test", "state_readers": ["payments/edge"],
        "tags": ["migrated-from=ws-app", "project=Web Shop", "team=shop", "web"],
        "on_push": "nothing", "plan_pull_requests": false, "check_drift": false, "state_only": false,
    });
    assert_has(&scene.cli("workspace show app").await, expected);
    let expected = json!({ "state_only": true, "state_readers": ["payments/*"], "description": "a [2J" });
    assert_has(&scene.cli("workspace show dns").await, expected);
    let expected = json!({
        "region": "eu-west-1", "size": "${large} \"é\"", "tier": "gold", "zones": "[\"a\", \"b\"]",
        "TFC_AWS_PROVIDER_AUTH": "true",
    });
    assert_eq!(scene.values("app").await, expected);
    assert_eq!(scene.cli("state pull app").await, serde_json::from_str::<Value>(&state).unwrap());
    assert_eq!(scene.cli("run list app").await, json!([]));

    let switch_on = "workspace update app --on-push apply --plan-pull-requests on --also-watch='/shared/**'";
    for (kind, words) in [
        ("sensitive_variable", "of the set \"B\" -> lockhouse var set app API_KEY --env --sensitive"),
        ("sensitive_variable", "lockhouse var set app password --sensitive"),
        ("refused_variable", "TF_CLI_ARGS_plan is reserved"),
        ("refused_variable", "bad name"),
        ("dynamic_credentials", "LOCKHOUSE_AWS_ROLE_ARN"),
        ("version_constraint", "stays on 1.5.7"),
        ("repository_credential", "--token-file"),
        ("automation", switch_on),
        ("state_history", "1 older state version"),
        ("run_history", "5 past runs"),
        ("run_triggers", "\"dns\""),
        ("notifications", "\"Slack\""),
        ("policy_sets", "\"cis\""),
        ("team_access", "1 team"),
        ("ssh_key", "SSH key"),
        ("agent_pool", "agent pool"),
        ("unchecked", "run tasks"),
    ] {
        assert_says(&omitted(&reports["app"], kind).join("\n"), &[words]);
    }
    assert_says(&omitted(&reports["edge"], "old_version")[0], &["lockhouse upgrade edge"]);
    assert_eq!(reports["edge"]["not_copied"].as_array().unwrap().len(), 1, "{reports:#}");

    fs::write(dir.join("git-token"), rig("LOCKHOUSE_TEST_GITEA_TOKEN")).unwrap();
    scene.cli("workspace update app --token-file git-token").await;
    scene.cli("var set app password hunter2 --sensitive").await;
    let plan = scene.cli("plan app").await;
    assert_eq!(plan["changes"], json!({ "add": 0, "change": 0, "destroy": 0 }), "{plan:#}");
    scene.cli(&switch_on.replace('\'', "")).await;

    let again = &scene.reports("--lock --workspace app", 0).await["app"];
    assert_has(again, json!({ "outcome": "unchanged", "source_locked": true }));
    let left = ["sensitive_variable", "repository_credential", "automation", "changed_settings"];
    assert_eq!(left.map(|kind| omitted(again, kind).len()), [1, 0, 0, 0], "{again:#}");
}
