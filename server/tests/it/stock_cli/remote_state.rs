//! `terraform_remote_state` inside a run.

use std::fs;

use serde_json::json;

use super::Scene;
use crate::harness::{assert_says, text};

const SECRET: &str = "hush-of-the-network";

#[tokio::test]
async fn a_run_reads_the_outputs_that_are_shared_with_it_and_masks_the_sensitive_ones() {
    let scene = Scene::start().await;
    scene.lockhouse("workspace create network --service payments --state-only").await.ok();
    let outputs = json!({
        "zones": { "value": ["a", "b"], "type": ["list", "string"] },
        "key": { "value": SECRET, "type": "string", "sensitive": true },
    });
    let state = json!({ "version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "n", "outputs": outputs, "resources": [] });
    scene.developer.put("/api/v1/workspaces/network/state/file", state).await.ok();
    let code = format!(
        r#"data "terraform_remote_state" "network" {{
             backend = "remote"
             config  = {{ hostname = "{}", organization = "payments", workspaces = {{ name = "network" }} }}
           }}
           resource "terraform_data" "a" {{
             input = data.terraform_remote_state.network.outputs
             provisioner "local-exec" {{ command = "echo ${{self.input.key}}" }}
           }}
           output "zones" {{ value = terraform_data.a.output.zones }}
           output "key" {{ value = terraform_data.a.output.key }}"#,
        scene.host()
    );
    fs::create_dir(scene.server.dir().join("code")).unwrap();
    fs::write(scene.server.dir().join("code/main.tf"), code).unwrap();

    for (name, settings) in [("one", "--engine-version 1.5.7"), ("two", "--engine-version 1.11.5 --environment test")] {
        scene.lockhouse(&format!("workspace create {name} --service payments {settings}")).await.ok();
        let apply = format!("apply {name} --yes --upload code");
        let refused = scene.lockhouse(&apply).await;
        assert_eq!(refused.code, 1, "{refused:?}");
        assert_says(
            &refused.stderr,
            &["no workspace that shares its outputs", &format!("--state-reader payments/{name}")],
        );

        // The first is let in by the star, which stops at the environment and so does not cover the second.
        let reader = if name == "one" { "*" } else { name };
        scene.lockhouse(&format!("workspace update network --state-reader payments/{reader}")).await.ok();
        let applied = scene.lockhouse(&apply).await;
        let plan = scene.developer.get(&format!("/api/v1/runs/{}/plan", text(&applied.ok().json()["id"]))).await;
        let outputs = scene.developer.get(&format!("/api/v1/workspaces/{name}/outputs")).await;
        assert_eq!(outputs.ok()["zones"]["value"], json!(["a", "b"]));
        assert_says(&applied.stderr, &["(local-exec): (sensitive)"]);
        assert!([&applied.stderr, &plan.text, &outputs.text].iter().all(|shown| !shown.contains(SECRET)));
    }
    let trail = scene.lockhouse("audit list --subject network").await.ok().json();
    let outcomes: Vec<_> = trail
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["action"] == "state.outputs_shared")
        .map(|it| text(&it["outcome"]))
        .collect();
    assert_eq!(outcomes, ["done", "refused", "done", "refused"]);
    assert_says(&scene.lockhouse("workspace update network --state-reader one").await.stderr, &["SERVICE/WORKSPACE"]);
}
