//! A second migration adds what is missing, and overwrites nothing.

use std::fs;

use serde_json::json;

use super::{
    Scene, assert_stopped,
    hcp::{resource, variable},
    omitted, state,
};
use crate::harness::assert_says;

#[tokio::test]
async fn a_newer_state_is_copied_unless_lockhouse_has_moved_on() {
    let scene = Scene::start().await;
    scene.hcp.lock().add("app", json!({}));
    scene.hcp.lock().list("workspaces/ws-app/vars", [variable("size", "small", "")]);
    let first = &scene.reports("", 0).await["app"];
    assert!(first["outcome"] == "created" && first["state"].is_null() && first["source_locked"] == false, "{first:#}");

    scene.hcp.lock().save_state("app", format!("\u{feff}{}\r\n", state("one", 1, "source")));
    assert_eq!(scene.reports("", 0).await["app"]["outcome"], "updated");
    assert_eq!(scene.reports("", 0).await["app"]["outcome"], "unchanged");
    assert_eq!(scene.cli("state versions app").await.as_array().unwrap().len(), 1);

    scene.cli("var set app size adapted").await;
    {
        let mut acme = scene.hcp.lock();
        (2..=5).for_each(|serial| acme.save_state("app", state("one", serial, "source")));
        acme.list("workspaces/ws-app/vars", [variable("size", "small", ""), variable("added", "1", "")]);
        acme.workspace("app")["attributes"]["terraform-version"] = "1.15.5".into();
    }
    let foreseen = scene.reports("--dry-run", 0).await;
    assert_eq!(scene.cli("state pull app").await["serial"], 1);
    let reports = scene.reports("", 0).await;
    assert_eq!(reports, foreseen);
    assert_eq!(scene.cli("state pull app").await, state("one", 5, "source"));
    assert_eq!(scene.values("app").await, json!({ "size": "adapted", "added": "1" }));
    assert_says(&omitted(&reports["app"], "changed_variable")[0], &["lockhouse var delete app size"]);
    assert_says(&omitted(&reports["app"], "changed_settings")[0], &["update app --engine-version=1.15.5"]);

    let ours = state("one", 6, "lockhouse");
    fs::write(scene.server.dir().join("ours.json"), ours.to_string()).unwrap();
    scene.cli("state push app ours.json").await;
    scene.cli("var delete app added").await;
    assert_eq!(scene.reports("", 0).await["app"]["outcome"], "moved_on");
    assert_eq!(scene.values("app").await, json!({ "size": "adapted" }));

    // The server would take serial 7 as a push: only the source's history shows that it does not follow.
    for serial in [6, 7] {
        scene.hcp.lock().save_state("app", state("one", serial, "source"));
        assert_stopped(&scene.reports("", 1).await["app"], "failed", "the states have parted");
    }
    assert_stopped(&scene.reports("--prefix second-", 1).await["app"], "failed", "copied before, as app");
    assert_eq!(scene.cli("state pull app").await, ours);
}

#[tokio::test]
async fn one_workspace_stops_no_other_and_is_taken_up_later() {
    let scene = Scene::start().await;
    let (admin, long) = (scene.server.admin(), "x".repeat(64));
    scene.server.service("id = 'search'\nowners = ['group:search']\n").await;
    scene.server.cli(&admin, &["workspace", "create", "theirs", "--service", "search"]).await.ok();
    scene.cli("workspace create Ours --service payments").await;
    {
        let mut acme = scene.hcp.lock();
        for name in ["busy", "down", "fine", "hidden", "ours", "theirs", &long] {
            acme.add(name, json!({}));
            acme.save_state(name, state(name, 1, "source"));
        }
        acme.set_lock("busy", Some("runs"));
        acme.faults.insert("workspaces/ws-down/vars".into(), (503, ""));
        acme.faults.insert("workspaces/ws-hidden/current-state-version".into(), (404, ""));
        for (name, file) in [("damaged", "{\"version\": 4, \"serial\": \"hunter2\"}"), ("gone", "")] {
            acme.add(name, json!({}));
            acme.save_state(name, file);
        }
        acme.add("blind", json!({ "permissions": { "can-read-variable": false } }));
        acme.workspace("fine")["attributes"]["vcs-repo"] =
            json!({ "identifier": "acme/fine", "repository-http-url": "file:///no/such/repository" });
        acme.workspace("theirs")["attributes"]["tag-names"] = json!(["web"]);
        acme.workspace("theirs")["relationships"]["project"] = json!({ "data": { "id": "prj-1" } });
        acme.list("organizations/acme/projects", [resource("prj-1", json!({ "name": "Shop" }), json!({}))]);
    }
    let foreseen = scene.reports("--dry-run --lock", 1).await;
    let reports = scene.reports("--lock", 1).await;
    assert_eq!(reports, foreseen);
    assert_stopped(&reports["busy"], "skipped", "is in progress");
    for (name, reason) in [
        ("blind", "may not read its variables"),
        ("damaged", "serial"),
        ("down", "503"),
        ("gone", "404"),
        ("hidden", "lacks the right"),
        ("ours", "no copy of this one"),
        ("theirs", "another service"),
        (&long, "not a valid name"),
    ] {
        assert_stopped(&reports[name], "failed", reason);
    }
    assert!(!reports.to_string().contains("hunter2"));
    assert_says(&omitted(&reports["fine"], "repository")[0], &["no web address"]);
    assert_eq!(scene.cli("workspace list").await.as_array().unwrap().len(), 2);
    assert_eq!(scene.cli("state show Ours").await["current"], json!(null));
    assert_eq!(scene.hcp.lock().workspace("theirs")["attributes"]["locked"], false);

    scene.hcp.lock().faults.clear();
    scene.hcp.lock().set_lock("busy", None);
    for (flags, outcomes) in [
        ("--workspace busy --workspace do* --workspace FINE", "busy created, down created, fine unchanged"),
        ("--tag web --prefix shop-", "theirs created"),
        ("--project shop --prefix shop-", "theirs unchanged"),
    ] {
        let reports = scene.reports(flags, 0).await;
        let all = reports.as_object().unwrap().iter();
        let all: Vec<_> = all.map(|(name, it)| format!("{name} {}", it["outcome"].as_str().unwrap())).collect();
        assert_eq!(all.join(", "), outcomes);
    }
    assert_eq!(scene.cli("state pull shop-theirs").await["lineage"], "theirs");
}
