//! Upgrades of states that the real old engines wrote, and campaigns.

mod campaigns;
mod engines;
mod merges;

use std::{path::Path, process::Command};

use super::*;

/// Terraform 0.12 takes it, and no later engine that Lockhouse can run does.
const QUOTED: &str = "variable \"word\" {\n  type    = \"string\" # any\n  default = \"a\"\n}\n\nresource \"null_resource\" \"it\" {\n  triggers = map(\"word\", var.word)\n}\n";
const TERRAFORM: &str = "--engine terraform --engine-version 1.5.7";

/// Terraform 1.5 takes it, and OpenTofu only after an edit.
fn pinned(input: &str) -> String {
    format!("terraform {{\n  required_version = \"~> 1.5.0\" # for now\n}}\n\n{}", resource(input))
}

impl Scene {
    /// Applies a copy of the repository with that Terraform, outside Lockhouse. Returns the copy's folder.
    async fn apply_outside(&self, version: &str) -> String {
        let folder = self.app.dir().join(format!("outside-{version}"));
        if !folder.exists() {
            self.repository.git(&["clone", "--quiet", ".", folder.to_str().unwrap()]);
        }
        let engines = rig("LOCKHOUSE_TEST_ENGINES");
        // With a folder of plugins, an engine asks no registry.
        let plugins = match version.starts_with("0.12") {
            true => Path::new(&engines).with_file_name("old-providers"),
            false => rig("LOCKHOUSE_TEST_MIRROR").into(),
        };
        for args in [["init", &format!("-plugin-dir={}", plugins.display())], ["apply", "-auto-approve"]] {
            let mut engine = Command::new(format!("{engines}/terraform-{version}/bin/terraform"));
            engine.args(args).current_dir(&folder).env_clear().env("HOME", &folder).env("CHECKPOINT_DISABLE", "1");
            let output = tokio::process::Command::from(engine).output().await.unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        folder.to_str().unwrap().to_owned()
    }

    async fn bring_in(&self, workspace: &str, version: &str) -> String {
        let folder = self.apply_outside(version).await;
        self.as_admin(&format!("state push {workspace} {folder}/terraform.tfstate")).await;
        folder
    }

    async fn state(&self, workspace: &str) -> Value {
        self.as_admin(&format!("state pull {workspace}")).await
    }

    async fn engine(&self, workspace: &str) -> String {
        let found = self.get(&format!("workspaces/{workspace}")).await;
        format!("{} {}", text(&found["engine"]), text(&found["engine_version"]))
    }

    /// Returns the id of a verified proposal.
    async fn propose(&self, workspace: &str) -> String {
        let proposal = self.exits(0, &format!("upgrade {workspace} --to 1.11.5")).await;
        assert_eq!((&proposal["verified"], &proposal["unresolved"]), (&json!(true), &json!([])), "{proposal:#}");
        text(&proposal["id"])
    }
}

fn instances(state: &Value) -> Vec<&Value> {
    state["resources"].as_array().unwrap().iter().map(|resource| &resource["instances"]).collect()
}
