//! An upgrade whose engine always has one more complaint.

use std::{fs, os::unix::fs::PermissionsExt};

use lockhouse_execution::*;

use crate::support::*;

/// A real engine names all such providers at once.
const ENGINE: &str = r#"#!/bin/sh
echo "Error: Failed to query available provider packages

For provider acme/p$(grep -c '"1.0.0"' main.tf): no available releases match the given constraints" >&2
exit 1
"#;

#[tokio::test]
async fn it_tries_10_drafts() {
    let entries: String =
        (1..=12).map(|n| format!("p{n} = {{ source = \"acme/p{n}\", version = \"1.0.0\" }}\n")).collect();
    let mut rig = Rig::tofu(&format!("terraform {{\nrequired_providers {{\n{entries}}}\n}}\n")).await;
    let folder = tempfile::tempdir().unwrap();
    rig.engine.path = folder.path().join("tofu");
    fs::write(&rig.engine.path, ENGINE).unwrap();
    fs::set_permissions(&rig.engine.path, fs::Permissions::from_mode(0o755)).unwrap();

    let task = Task::Upgrade(UpgradeJob { from: "1.5.7".into(), state: StateCopy { bytes: None } });
    rig.plan(&PlanJob { task, ..rig.request() }).await.unwrap();
    assert_eq!(rig.log().matches("Trying draft").count(), 10);
}
