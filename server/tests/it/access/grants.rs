//! What a grant gives on the cluster, and what its end takes away.

use futures_util::future::join_all;
use lockhouse_domain::Period;

use super::{cluster::binding_name, *};

#[tokio::test]
async fn access_comes_with_approval_and_goes_at_expiry() {
    let (scene, elsewhere) = (Scene::start().await, Namespace::new().await);
    let id = ask(&scene.developer, &["k8s-edit"], "1h").await;
    scene.app.jobs_idle().await;
    assert!(!scene.developer_can_edit().await);

    assert_eq!(act(&scene.reviewer, &id, "approve").await.ok()["status"], "approved");
    let request = until_status(&scene.developer, &id, "active").await;
    assert!(scene.developer_can_edit().await);
    assert!(!elsewhere.allows("developer", "get").await && !scene.namespace.allows("reviewer", "get").await);
    let [binding] = scene.namespace.bindings().await.try_into().unwrap();
    assert_eq!(binding["metadata"]["labels"]["lockhouse.dev/grant"], request["grants"][0]["id"]);
    assert_eq!(binding["metadata"]["annotations"]["lockhouse.dev/expires-at"], request["expires_at"]);

    scene.app.clock.advance(Period::minutes(50));
    scene.app.jobs_idle().await;
    assert!(scene.developer_can_edit().await);
    scene.app.clock.advance(Period::minutes(10));
    until_status(&scene.developer, &id, "expired").await;
    assert!(!scene.developer_can_edit().await && scene.namespace.bindings().await.is_empty());
    let steps = ["requested", "approved", "granted", "active", "expired", "removed", "ended"];
    assert_eq!(trail(&scene.app.admin(), &id).await, steps.map(|step| format!("access.{step}")));
}

#[tokio::test]
async fn the_period_starts_at_approval() {
    let scene = Scene::start().await;
    let id = ask(&scene.developer, &["k8s-edit"], "1h").await;
    scene.app.clock.advance(Period::hours(3));
    let approved = act(&scene.reviewer, &id, "approve").await.ok();
    assert_eq!(time(&approved["expires_at"]), time(&approved["reviews"][0]["at"]) + Period::hours(1));
    until_status(&scene.developer, &id, "active").await;
}

#[tokio::test]
async fn overlapping_and_back_to_back_grants_end_on_their_own() {
    let scene = Scene::start().await;
    let short = scene.active(&["k8s-edit"], "1h").await;
    let long = scene.active(&["k8s-edit"], "2h").await;
    scene.app.clock.advance(Period::hours(1));
    until_status(&scene.developer, &short, "expired").await;
    assert!(scene.developer_can_edit().await);

    // The next one is approved while the removal of the last is under way.
    let next = ask(&scene.developer, &["k8s-edit"], "1h").await;
    scene.app.jobs_idle().await;
    scene.app.clock.advance(Period::hours(1));
    act(&scene.reviewer, &next, "approve").await.ok();
    until_status(&scene.developer, &long, "expired").await;
    until_status(&scene.developer, &next, "active").await;
    assert!(scene.developer_can_edit().await);

    act(&scene.developer, &next, "release").await.ok();
    until_status(&scene.developer, &next, "released").await;
    assert!(!scene.developer_can_edit().await);
}

#[tokio::test]
async fn a_standing_binding_outlives_a_grant_of_the_same_role() {
    let scene = Scene::start().await;
    scene.namespace.bind("standing", "view", "developer").await;
    let before = scene.namespace.bindings().await;
    let id = scene.active(&["k8s-view", "k8s-edit", "k8s-view"], "1h").await;
    assert_eq!(scene.namespace.bindings().await.len(), 3);

    act(&scene.reviewer, &id, "revoke").await.ok();
    until_status(&scene.developer, &id, "revoked").await;
    assert_eq!(scene.namespace.bindings().await, before);
    assert!(scene.namespace.allows("developer", "get").await && !scene.developer_can_edit().await);
}

#[tokio::test]
async fn approvals_that_land_together_all_take_effect_once() {
    let scene = Scene::start().await;
    let admin = scene.app.admin();
    let ids = join_all((0..30).map(|_| ask(&scene.developer, &["k8s-edit"], "1h"))).await;
    let race = |id| join_all([act(&scene.reviewer, id, "approve"), act(&admin, id, "approve")]);
    for replies in join_all(ids.iter().map(|id| race(id))).await {
        let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
        statuses.sort();
        assert_eq!(statuses, [200, 409]);
    }
    for id in &ids {
        until_status(&admin, id, "active").await;
    }
    assert_eq!(scene.namespace.bindings().await.len(), 30);

    scene.app.jobs_idle().await;
    scene.app.clock.advance(Period::hours(1));
    for id in &ids {
        until_status(&admin, id, "expired").await;
    }
    assert!(scene.namespace.bindings().await.is_empty());
}

#[tokio::test]
async fn the_subject_keeps_its_case_and_takes_the_prefix() {
    let config = target("cluster", &least_privilege()) + "user_prefix = \"oidc:\"\n";
    let scene = Scene::with(Namespace::new().await, &config).await;
    let holder = scene.app.user("Developer@Example.com", &["payments"]).await;
    let id = ask(&holder, &["k8s-view"], "1h").await;
    act(&scene.reviewer, &id, "approve").await.ok();
    until_status(&holder, &id, "active").await;
    assert!(scene.namespace.allows("oidc:Developer@Example.com", "get").await);
    assert!(!scene.namespace.allows("Developer@Example.com", "get").await);
}

#[tokio::test]
async fn a_binding_that_already_has_the_name_is_replaced() {
    let scene = Scene::start().await;
    let id = ask(&scene.developer, &["k8s-view"], "1h").await;
    scene.namespace.bind(&binding_name(&show(&scene.developer, &id).await), "edit", "outsider").await;
    act(&scene.reviewer, &id, "approve").await.ok();
    until_status(&scene.developer, &id, "active").await;
    assert!(scene.namespace.allows("developer", "get").await && !scene.namespace.allows("outsider", "get").await);
}

#[tokio::test]
async fn a_finalizer_keeps_the_request_from_saying_that_access_is_gone() {
    let scene = Scene::start().await;
    let id = scene.active(&["k8s-edit"], "1h").await;
    let name = binding_name(&show(&scene.developer, &id).await);
    scene.namespace.patch_binding(&name, json!({ "metadata": { "finalizers": ["example.com/hold"] } })).await;
    act(&scene.developer, &id, "release").await.ok();
    let request = until_failing(&scene.developer, &id, 1).await;
    assert_eq!((&request["status"], &request["ending"]), (&json!("active"), &json!("released")));
    assert!(text(&request["grants"][0]["failure"]["cause"]).contains("example.com/hold"));
    assert!(scene.developer_can_edit().await);

    scene.namespace.patch_binding(&name, json!({ "metadata": { "finalizers": null } })).await;
    until_status(&scene.developer, &id, "released").await;
}

#[tokio::test]
async fn access_ends_with_its_role_and_with_its_holder() {
    let scene = Scene::start().await;
    let admin = scene.app.admin();
    let (edit, view) = (scene.active(&["k8s-edit"], "1h").await, scene.active(&["k8s-view"], "1h").await);
    scene.app.service(&service(&scene.namespace).replace("k8s-edit", "renamed")).await;
    let ended = until_status(&admin, &edit, "revoked").await;
    assert_eq!(ended["end"]["comment"], "payments no longer offers the role k8s-edit");
    assert!(!scene.developer_can_edit().await && scene.namespace.allows("developer", "get").await);

    admin.patch("/api/v1/users/developer", json!({ "disabled": true })).await.ok();
    assert_eq!(until_status(&admin, &view, "revoked").await["end"]["comment"], "the account developer is disabled");
    assert!(scene.namespace.bindings().await.is_empty());
}

#[tokio::test]
async fn access_ends_when_its_holder_leaves_the_team() {
    let scene = Scene::start().await;
    let id = scene.active(&["k8s-edit"], "1h").await;
    scene.app.admin().patch("/api/v1/users/developer", json!({ "groups": ["search"] })).await.ok();
    until_status(&scene.developer, &id, "revoked").await;
    assert!(!scene.developer_can_edit().await);
}
