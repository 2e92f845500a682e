//! A target that is down, slow or refuses.

use lockhouse_access::requests;
use lockhouse_domain::Period;

use super::{
    relay::{Mode, Relay},
    *,
};

async fn start() -> (Scene, Relay) {
    let relay = Relay::start().await;
    (Scene::with(Namespace::new().await, &relay.target("cluster")).await, relay)
}

async fn approved(scene: &Scene, roles: &[&str], period: &str) -> String {
    let id = ask(&scene.developer, roles, period).await;
    act(&scene.reviewer, &id, "approve").await.ok();
    id
}

async fn alerts(person: &Person) -> usize {
    requests::failing(&person.ctx().await).await.unwrap().len()
}

#[tokio::test]
async fn a_grant_waits_out_an_outage_and_alerts_once() {
    let (scene, relay) = start().await;
    let admin = scene.app.admin();
    relay.set(Mode::Down);
    let id = approved(&scene, &["k8s-edit", "read-state"], "1h").await;
    let request = until_failing(&scene.developer, &id, 2).await;
    let failure = &request["grants"][0]["failure"];
    assert!(text(&failure["cause"]).starts_with("cannot reach cluster: ") && failure["next_retry"].is_string());
    assert_eq!((&request["status"], &request["grants"][1]["state"]), (&json!("approved"), &json!("in_force")));
    assert_eq!([alerts(&scene.developer).await, alerts(&admin).await, alerts(&scene.reviewer).await], [1, 1, 0]);
    extend(&scene.developer, &id, "10m").await.ok();
    let inbox = scene.developer.browser().await.get("/").await;
    inbox.shows(200, ">k8s-edit on payments could not be granted").shows(200, "min left");
    admin.get("/api/v1/targets").await.shows(200, "cannot reach cluster");

    relay.set(Mode::Pass);
    until_status(&scene.developer, &id, "active").await;
    assert!(scene.developer_can_edit().await);
    assert_eq!(alerts(&admin).await, 0);
    assert_eq!(trail(&admin, &id).await.iter().filter(|action| *action == "access.target_failing").count(), 1);
}

#[tokio::test]
async fn an_end_is_not_claimed_until_the_removal_is_confirmed() {
    let (scene, relay) = start().await;
    let ids = [
        (scene.active(&["k8s-edit"], "3h").await, "released"),
        (scene.active(&["k8s-edit"], "3h").await, "revoked"),
        (scene.active(&["k8s-edit"], "1h").await, "expired"),
    ];
    relay.set(Mode::Down);
    act(&scene.developer, &ids[0].0, "release").await.ok();
    act(&scene.reviewer, &ids[1].0, "revoke").await.ok();
    // Long past every period: a removal is never given up.
    for _ in 0..3 {
        scene.app.jobs_idle().await;
        scene.app.clock.advance(Period::days(1));
    }
    for (id, end) in &ids {
        let request = until_failing(&scene.developer, id, 3).await;
        assert_eq!((&request["status"], &request["ending"]), (&json!("active"), &json!(end)));
    }
    assert!(scene.developer_can_edit().await);

    relay.set(Mode::Pass);
    scene.app.clock.advance(Period::seconds(30));
    for (id, end) in &ids {
        assert_eq!(until_status(&scene.developer, id, end).await["ending"], Value::Null);
    }
    assert!(!scene.developer_can_edit().await);
}

#[tokio::test]
async fn a_request_that_never_came_into_force_fails_and_leaves_nothing() {
    let (scene, missing) = (Scene::start().await, Namespace::missing());
    scene.app.service(&(service(&scene.namespace) + &role("nowhere", "cluster", "view", &missing.name))).await;
    let id = approved(&scene, &["nowhere", "k8s-edit"], "1h").await;
    until_failing(&scene.developer, &id, 1).await;
    scene.namespace.until_bindings(1).await;

    scene.app.jobs_idle().await;
    scene.app.clock.advance(Period::hours(1));
    let failed = until_status(&scene.developer, &id, "failed").await;
    assert!(text(&failed["end"]["comment"]).contains(&format!("namespaces \"{}\" not found", missing.name)));
    assert!(scene.namespace.bindings().await.is_empty());
}

#[tokio::test]
async fn a_role_that_the_account_may_not_bind_says_so() {
    let config = target("cluster", &least_privilege()).replace("\"view\"", "\"admin\", \"view\"");
    let scene = Scene::with(Namespace::new().await, &config).await;
    scene
        .app
        .service(&(service(&scene.namespace) + &role("k8s-admin", "cluster", "admin", &scene.namespace.name)))
        .await;
    let id = approved(&scene, &["k8s-admin"], "1h").await;
    let cause = text(&until_failing(&scene.developer, &id, 1).await["grants"][0]["failure"]["cause"]);
    assert!(cause.contains("permissions not currently held") && cause.ends_with("on the cluster may do"), "{cause}");
}

#[tokio::test]
async fn a_write_whose_answer_was_lost_is_still_removed() {
    let (scene, relay) = start().await;
    relay.set(Mode::LoseAnswer("POST"));
    let id = approved(&scene, &["k8s-edit"], "1h").await;
    relay.caught().await;
    let released = act(&scene.developer, &id, "release").await.ok();
    assert_eq!((&released["status"], &released["ending"]), (&json!("approved"), &json!("released")));
    until_status(&scene.developer, &id, "released").await;
    assert!(scene.namespace.bindings().await.is_empty());
}

#[tokio::test]
async fn a_write_that_lands_after_the_removal_is_swept_up() {
    let (scene, relay) = start().await;
    relay.set(Mode::Delay("POST"));
    let id = approved(&scene, &["k8s-edit"], "1h").await;
    relay.caught().await;
    act(&scene.developer, &id, "release").await.ok();
    until_status(&scene.developer, &id, "released").await;

    relay.set(Mode::Pass);
    scene.namespace.until_bindings(1).await;
    scene.app.clock.advance(Period::seconds(10));
    scene.app.jobs_idle().await;
    assert!(scene.namespace.bindings().await.is_empty());
}

#[tokio::test]
async fn a_removal_passes_grants_that_hang() {
    let (scene, relay) = start().await;
    let held = scene.active(&["k8s-edit"], "1h").await;
    relay.set(Mode::Swallow("POST"));
    let mut stuck = Vec::new();
    for _ in 0..10 {
        stuck.push(approved(&scene, &["k8s-view"], "1h").await);
    }
    act(&scene.developer, &held, "release").await.ok();
    until_status(&scene.developer, &held, "released").await;

    let last = until_failing(&scene.developer, &stuck[9], 0).await;
    let failure = &last["grants"][0]["failure"];
    assert_eq!((&failure["attempts"], &failure["cause"]), (&json!(0), &json!("cluster did not answer in 5 seconds")));
    relay.set(Mode::Pass);
    for id in &stuck {
        until_status(&scene.developer, id, "active").await;
    }
}

#[tokio::test]
async fn a_dead_target_does_not_hold_up_another() {
    let relay = Relay::start().await;
    let scene =
        Scene::with(Namespace::new().await, &(relay.target("dead") + &target("cluster", &least_privilege()))).await;
    scene.app.service(&(service(&scene.namespace) + &role("stuck", "dead", "view", &scene.namespace.name))).await;
    relay.set(Mode::Swallow("GET"));
    let mut last = String::new();
    for _ in 0..20 {
        last = approved(&scene, &["stuck"], "1h").await;
    }
    scene.active(&["k8s-edit"], "1h").await;
    let attempts = &show(&scene.developer, &last).await["grants"][0]["failure"]["attempts"];
    assert_eq!(attempts.as_i64().unwrap_or(0), 0, "the healthy target waited for the dead one's queue");
}

#[tokio::test]
async fn bad_credentials_are_never_quoted_and_a_repair_needs_no_restart() {
    const SECRET: &str = "token-that-must-stay-hidden";
    let (namespace, file) = (Namespace::new().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, format!("users: {SECRET}\n")).unwrap();
    let scene = Scene::with(namespace, &target("cluster", file.path().to_str().unwrap())).await;
    let id = approved(&scene, &["k8s-edit"], "1h").await;
    let shown = until_failing(&scene.developer, &id, 1).await.to_string();
    assert!(shown.contains("the kubeconfig is not valid") && !shown.contains(SECRET), "{shown}");

    scene.namespace.write_kubeconfig(file.path(), SECRET).await;
    let is_refused = |request: &Value| request.to_string().contains("must renew the credentials");
    assert!(!until(&scene.developer, &id, "a refusal", is_refused).await.to_string().contains(SECRET));

    std::fs::copy(least_privilege(), &file).unwrap();
    until_status(&scene.developer, &id, "active").await;
}
