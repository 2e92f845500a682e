//! Versions of state, pushing and rolling back, and state that the code keeps elsewhere.

use super::*;
use crate::harness::{Site, rig, run};

#[tokio::test]
async fn versions_can_be_compared_and_rolled_back_to() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.run("apply app --yes", 0, "applied").await;
    let first = scene.state().await;
    scene.cli("var set app size large").await.ok();
    scene.run("apply app --yes", 0, "applied").await;
    let second = scene.state().await;
    assert_says(
        &scene.for_people("state diff app 1 2").await.stdout,
        &["update terraform_data.a", "\"small\" -> \"large\""],
    );

    assert_eq!(scene.cli("state rollback app 1").await.ok().json()["version"], 3);
    let restored = scene.state().await;
    assert!(restored["resources"] == first["resources"] && restored["serial"].as_i64() > second["serial"].as_i64());
    assert_eq!(scene.cli("state pull app --version 2").await.json(), second);
    assert_eq!(scene.run("apply app --yes", 0, "applied").await["changes"], changes(0, 1, 0));
}

#[tokio::test]
async fn a_push_must_continue_the_state_unless_it_is_forced() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.run("apply app --yes", 0, "applied").await;
    let state = scene.state().await;
    let with = |key: &str, value: Value| {
        let mut changed = state.clone();
        changed[key] = value;
        format!("{changed:#}")
    };
    for (file, words) in [
        (with("lineage", json!("another")), "belongs to other infrastructure"),
        (with("resources", json!([])), "not newer"),
        (with("version", json!(99)), "99"),
        (format!("{state:#}")[..200].to_owned(), "line"),
        (with("resources", json!([{}])), "in resources[0]"),
        ("{}".to_owned(), "state"),
        (String::new(), "empty"),
    ] {
        scene.write("state.json", file);
        assert_says(&scene.refusal("state push app state.json").await, &[words]);
    }
    scene.write("state.json", format!("\u{feff}{state:#}").replace('\n', "\r\n"));
    scene.cli("state push app state.json").await.ok();
    assert_eq!((scene.version_count().await, &scene.state().await), (1, &state));

    scene.write("state.json", with("lineage", json!("another")));
    assert_eq!(scene.cli("state push app state.json --force").await.ok().json()["lineage"], "another");
    scene.run("apply app", 0, "no_changes").await;

    scene.write(
        "state.json",
        json!({ "serial": 90, "lineage": "another", "encryption_version": "v0", "encrypted_data": "AA==" }),
    );
    scene.cli("state push app state.json").await.ok();
    assert_says(&scene.refusal("workspace delete app").await, &["may still list resources"]);
}

#[tokio::test]
async fn state_in_another_backend_is_taken_over_and_never_created_again() {
    let elsewhere = Site::on(true, "").await;
    let url = format!("{}?sslmode=disable", elsewhere.database_url().unwrap().split('?').next().unwrap());
    let scene =
        Scene::start(&format!("terraform {{\n backend \"pg\" {{ conn_str = {url:?} }}\n}}\n{TWO_RESOURCES}")).await;
    fs::copy(format!("{}/main.tf", scene.repository.path()), elsewhere.dir().join("main.tf")).unwrap();
    for arguments in [&["init"][..], &["apply", "-auto-approve"]] {
        let mut tofu =
            tokio::process::Command::new(format!("{}/opentofu-1.11.5/bin/tofu", rig("LOCKHOUSE_TEST_ENGINES")));
        run(tofu.args(arguments).current_dir(elsewhere.dir()).env_remove("TF_CLI_CONFIG_FILE")).await.ok();
    }

    let stopped = scene.run("apply app --yes", 1, "failed").await;
    assert_eq!(stopped["failure"]["class"], "foreign_backend");
    let take_over = format!("run take-over {}", text(&stopped["id"]));
    assert_says(&text(&stopped["failure"]["next_step"]), &[&take_over]);
    scene.run(&take_over, 0, "no_changes").await;
    assert_eq!(scene.cli("state versions app").await.json()[0]["origin"], "take_over");
    scene.cli("var set app size large").await.ok();
    assert_eq!(scene.run("apply app --yes", 0, "applied").await["changes"], changes(0, 1, 0));

    scene.add_workspace("fresh", "").await;
    let stopped = scene.run("plan fresh", 1, "failed").await;
    let started = scene.run(&format!("run start-empty {}", text(&stopped["id"])), 0, "planned").await;
    assert_eq!(started["changes"], changes(2, 0, 0));
}

#[tokio::test]
async fn the_lock_names_its_holder_and_only_an_admin_takes_it_from_a_live_apply() {
    let gate = Gate::start().await;
    let scene = Scene::start(&gate.resource("hold", &[])).await;
    assert_eq!(scene.cli("state unlock app").await.ok().json()["was"], Value::Null);
    let id = scene.in_background("apply app --yes").await;
    gate.until_holding(1).await;
    let lock = &scene.cli("state show app").await.json()["lock"];
    assert_eq!([&lock["run"], &lock["who"]], [&id, "developer"]);
    scene.write("state.json", json!({ "version": 4, "serial": 9, "lineage": "x", "resources": [] }));
    for line in ["state unlock app", "state push app state.json"] {
        assert_says(&scene.refusal(line).await, &["locked by", &id, "run cancel"]);
    }

    scene.by(&scene.server.admin(), "state unlock app").await.ok();
    assert_eq!(scene.show(&id).await["status"], "interrupted");
    let late_state = || async { scene.cli("state versions app").await.json().get(0).cloned() };
    assert_eq!(eventually("the engine's last state", late_state).await["origin"], "recovery");
    assert_eq!(
        scene.cli("state show app").await.json(),
        json!({ "current": null, "lock": null, "recovery_version": 1 })
    );
    assert_says(&scene.refusal("workspace delete app").await, &["still lists 1 resource"]);
    let again = scene.cli("apply app --yes").await;
    assert!(again.code == 3 && again.stderr.contains("lockhouse state rollback app 1"), "{again:#?}");
    assert!(scene.trail("app").await.contains(&"state.unlocked".to_owned()));
}
