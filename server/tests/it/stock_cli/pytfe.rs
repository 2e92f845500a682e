//! HashiCorp's Python client.

use std::fs;

use serde_json::json;
use tokio::process::Command;

use super::Scene;
use crate::harness::run;

#[tokio::test]
async fn pytfe_makes_a_workspace_sets_a_variable_and_reads_a_run_and_its_outputs() {
    let scene = Scene::start().await;
    let code = scene.server.dir().join("code");
    fs::create_dir(&code).unwrap();
    let main = "variable \"size\" {}\nresource \"terraform_data\" \"a\" { input = var.size }\noutput \"sizes\" { value = [terraform_data.a.output] }";
    fs::write(code.join("main.tf"), main).unwrap();

    let mut python = Command::new("pytfe-python");
    python
        .args(["-c", include_str!("pytfe_client.py")])
        .arg(code)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    python.env("TFE_ADDRESS", &scene.server.url).env("TFE_TOKEN", &scene.developer.token);
    let seen = run(python.env("SSL_CERT_FILE", scene.server.dir().join("trusted.pem"))).await.ok().json();

    let run = scene.newest_run("scripted").await;
    assert_eq!(run["status"], "applied");
    let expected = json!({
        "workspaces": ["scripted"], "variables": { "size": "large", "TOKEN": null },
        "run": run["id"], "status": "applied", "additions": 1, "outputs": { "sizes": ["large"] }, "resources": 1,
    });
    assert_eq!(seen, expected);
}
