//! `lockhouse access`.

use super::{
    relay::{Mode, Relay},
    *,
};
use crate::harness::Output;

async fn access(scene: &Scene, person: &Person, line: &str) -> Output {
    scene.app.cli(person, &["access"].into_iter().chain(line.split(' ')).collect::<Vec<_>>()).await
}

async fn request(scene: &Scene, roles: &str) -> Value {
    let line = format!("request --service payments {roles} --for 90m --reason incident --json");
    access(scene, &scene.developer, &line).await.ok().json()
}

#[tokio::test]
async fn the_commands_follow_a_request_to_each_end() {
    let scene = Scene::start().await;
    for (roles, person, verb, end) in [
        ("--role k8s-view --role k8s-edit", &scene.developer, "release", "released"),
        ("--role k8s-view k8s-edit", &scene.reviewer, "revoke", "revoked"),
    ] {
        let asked = request(&scene, roles).await;
        assert_eq!((&asked["status"], &asked["expires_at"]), (&json!("pending"), &Value::Null));
        assert_eq!(asked["roles"], json!(["k8s-view", "k8s-edit"]));
        let id = text(&asked["id"]);
        let refused = access(&scene, &scene.developer, &format!("approve {id} --json")).await;
        assert_eq!((refused.code, &refused.json()["error"]["code"]), (1, &json!("forbidden")));

        let approved = access(&scene, &scene.reviewer, &format!("approve {id} --for 1h --json")).await.ok().json();
        assert_eq!((&approved["status"], &approved["period"]), (&json!("active"), &json!("1h")));
        assert!(scene.developer_can_edit().await);
        let shown = access(&scene, &scene.developer, &format!("show {id}")).await;
        assert!(shown.ok().stdout.contains("developer holds k8s-view, k8s-edit on payments until"), "{shown:?}");

        assert_eq!(access(&scene, person, &format!("{verb} {id} --json")).await.ok().json()["status"], end);
        assert!(!scene.developer_can_edit().await);
    }
    let id = text(&request(&scene, "--role read-state").await["id"]);
    access(&scene, &scene.reviewer, &format!("deny {id} --comment no")).await.ok();
    let listed = access(&scene, &scene.developer, "list --json").await.ok().json();
    let statuses: Vec<_> = listed.as_array().unwrap().iter().map(|request| text(&request["status"])).collect();
    assert_eq!(statuses, ["denied", "revoked", "released"]);
    assert_eq!(access(&scene, &scene.developer, "request --service payments --for 1h --reason x").await.code, 2);
}

#[tokio::test]
async fn a_confirmation_that_has_not_come_is_said_plainly() {
    let relay = Relay::start().await;
    let scene = Scene::with(Namespace::new().await, &relay.target("cluster")).await;
    let (held, waiting) = (scene.active(&["k8s-edit"], "1h").await, ask(&scene.developer, &["k8s-view"], "1h").await);
    relay.set(Mode::Down);

    let approved = access(&scene, &scene.reviewer, &format!("approve {waiting} --json")).await;
    assert_eq!(approved.ok().json()["status"], "approved");
    assert!(approved.stderr.contains("not in force yet") && approved.stderr.contains("cannot reach"), "{approved:?}");
    let revoked = access(&scene, &scene.reviewer, &format!("revoke {held}")).await;
    assert!(revoked.ok().stderr.contains("the access may still work") && !revoked.stdout.contains("gone"));
    assert!(access(&scene, &scene.reviewer, "list").await.ok().stdout.contains("active (ending)"));
}

#[tokio::test]
async fn a_request_that_no_reviewer_can_approve_says_so_at_once() {
    let scene = Scene::start().await;
    let line = "request --service payments --role k8s-view --for 1h --reason incident";
    let normal = access(&scene, &scene.developer, line).await;
    assert!(normal.ok().stdout.contains("waits for reviewer or an admin") && normal.stderr.is_empty(), "{normal:?}");

    scene.app.service(&service(&scene.namespace).replace("group:payments-leads", "user:developer")).await;
    let alone = access(&scene, &scene.developer, line).await;
    assert!(alone.ok().stderr.contains("it takes an admin other than developer"), "{alone:?}");
}

#[tokio::test]
async fn a_change_of_the_service_names_the_access_that_it_ends_and_a_test_finds_a_missing_namespace() {
    let scene = Scene::start().await;
    let (kept, ended) = (scene.active(&["read-state"], "1h").await, scene.active(&["k8s-edit"], "1h").await);
    let moved = service(&scene.namespace).replace(&scene.namespace.name, "mistyped");
    std::fs::write(scene.app.dir().join("service.toml"), moved).unwrap();
    let said = scene.run(&scene.app.admin(), "service apply service.toml").await.stdout;
    assert!(said.contains(&format!("this ends {ended} of developer")) && !said.contains(&kept), "{said}");
    let tested = scene.run(&scene.app.admin(), "target test cluster").await;
    assert!(tested.code == 1 && tested.stdout.contains("find the namespace mistyped"), "{tested:?}");
}
