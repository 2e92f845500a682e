//! The comparison of each target with the grants, at start and every few minutes.

use lockhouse_domain::Period;
use lockhouse_kernel::jobs;

use super::{cluster::binding_name, *};

async fn next_comparison(scene: &Scene) {
    scene.app.jobs_idle().await;
    scene.app.clock.advance(Period::minutes(3));
    scene.app.jobs_idle().await;
}

/// A binding with this installation's labels that no grant explains.
async fn plant_leftover(namespace: &Namespace, like: &Value) {
    namespace.bind("leftover", "edit", "outsider").await;
    namespace.patch_binding("leftover", json!({ "metadata": { "labels": like["metadata"]["labels"] } })).await;
}

#[tokio::test]
async fn a_start_repairs_what_happened_while_the_server_was_down() {
    let mut scene = Scene::start().await;
    let (lapsed, kept) = (scene.active(&["k8s-edit"], "1m").await, scene.active(&["k8s-view"], "8h").await);
    let lost = binding_name(&show(&scene.developer, &kept).await);
    scene.app.stop().await;

    plant_leftover(&scene.namespace, &scene.namespace.bindings().await[0]).await;
    scene.namespace.bind("standing", "view", "reviewer").await;
    scene.namespace.kubectl(&["delete", "rolebinding", &lost]).await.ok();
    // Less than the time between comparisons, so that only the start explains this one.
    scene.app.clock.advance(Period::minutes(1));
    scene.app.restart().await;
    scene.app.jobs_idle().await;

    assert_eq!(show(&scene.developer, &lapsed).await["status"], "expired");
    let names: Vec<_> = scene.namespace.bindings().await.iter().map(|found| text(&found["metadata"]["name"])).collect();
    assert_eq!(names, [lost.as_str(), "standing"]);
    assert!(scene.namespace.allows("developer", "get").await && !scene.developer_can_edit().await);
    let admin = scene.app.admin();
    assert!(trail(&admin, &kept).await.ends_with(&["access.binding_missing".into(), "access.restored".into()]));
    assert_eq!(trail(&admin, "leftover").await, ["access.leftover_removed"]);
}

#[tokio::test]
async fn an_edited_binding_is_put_right_and_an_intact_one_is_left_alone() {
    let scene = Scene::start().await;
    let id = scene.active(&["k8s-edit"], "8h").await;
    let before = scene.namespace.bindings().await;
    next_comparison(&scene).await;
    assert_eq!(scene.namespace.bindings().await, before);

    let name = binding_name(&show(&scene.developer, &id).await);
    let subjects = json!([before[0]["subjects"][0], { "kind": "User", "name": "outsider" }]);
    for patch in [json!({ "subjects": subjects }), json!({ "metadata": { "labels": null } })] {
        scene.namespace.patch_binding(&name, patch).await;
        next_comparison(&scene).await;
        let [after] = scene.namespace.bindings().await.try_into().unwrap();
        assert_eq!(after["subjects"], before[0]["subjects"]);
        assert_eq!(after["metadata"]["labels"], before[0]["metadata"]["labels"]);
    }
}

#[tokio::test]
async fn installations_and_targets_that_share_a_cluster_keep_each_others_bindings() {
    let config = target("cluster", &least_privilege()) + &target("same-cluster", &least_privilege());
    let (first, second) = (Scene::with(Namespace::new().await, &config).await, Scene::start().await);
    second.app.service(&service(&first.namespace)).await;
    first.active(&["k8s-edit"], "8h").await;
    second.active(&["k8s-edit"], "8h").await;
    let before = first.namespace.until_bindings(2).await;
    next_comparison(&first).await;
    next_comparison(&second).await;
    assert_eq!(first.namespace.bindings().await, before);
}

#[tokio::test]
async fn an_account_that_is_confined_to_one_namespace_is_enough() {
    let (namespace, file) = (Namespace::new().await, tempfile::NamedTempFile::new().unwrap());
    namespace.confined_kubeconfig(file.path()).await;
    let scene = Scene::with(namespace, &target("cluster", file.path().to_str().unwrap())).await;
    let beyond = Namespace::new().await;
    scene.app.service(&(service(&scene.namespace) + &role("beyond", "cluster", "view", &beyond.name))).await;

    let id = scene.active(&["k8s-edit"], "8h").await;
    plant_leftover(&scene.namespace, &scene.namespace.bindings().await[1]).await;
    next_comparison(&scene).await;
    assert!(scene.developer_can_edit().await && !scene.namespace.allows("outsider", "get").await);
    let targets = lockhouse_access::health::list(&scene.app.admin().ctx().await, scene.app.access()).await.unwrap();
    assert!(targets.iter().all(|target| target.checked_at.is_some() && target.error.is_none()), "{targets:?}");

    // Where the account may do nothing, nothing was written, so the request can end without a removal.
    let refused = ask(&scene.developer, &["beyond"], "1h").await;
    act(&scene.reviewer, &refused, "approve").await.ok();
    until_failing(&scene.developer, &refused, 1).await;
    for id in [&refused, &id] {
        act(&scene.developer, id, "release").await.ok();
        until_status(&scene.developer, id, "released").await;
    }
    assert!(!scene.developer_can_edit().await);
}

#[tokio::test]
async fn a_role_that_the_configuration_drops_ends_at_the_next_start() {
    let mut scene = Scene::start().await;
    let (active, pending) = (scene.active(&["k8s-edit"], "1h").await, ask(&scene.developer, &["k8s-edit"], "1h").await);
    scene.app.configure(&target("cluster", &least_privilege()).replace(", \"edit\"", ""));
    scene.app.restart().await;
    assert_eq!(act(&scene.reviewer, &pending, "approve").await.status, 409);
    try_to_ask(&scene.developer, &["k8s-edit"], "1h", "again").await.shows(422, "no longer allows edit on cluster");
    until_status(&scene.developer, &active, "revoked").await;
    assert!(!scene.developer_can_edit().await);
}

#[tokio::test]
async fn a_target_that_leaves_the_configuration_keeps_its_removals_waiting() {
    let mut scene = Scene::start().await;
    let id = scene.active(&["k8s-edit"], "1h").await;
    scene.app.configure("");
    scene.app.restart().await;
    let request = until_failing(&scene.developer, &id, 1).await;
    assert_eq!(request["ending"], "revoked");
    assert!(text(&request["grants"][0]["failure"]["cause"]).contains("no longer in the server's configuration"));

    scene.app.configure(&target("cluster", &least_privilege()));
    scene.app.restart().await;
    until_status(&scene.developer, &id, "revoked").await;
    assert!(!scene.developer_can_edit().await);
}

#[tokio::test]
async fn restarts_do_not_multiply_the_comparisons() {
    let mut scene = Scene::start().await;
    for _ in 0..3 {
        scene.app.restart().await;
        scene.app.jobs_idle().await;
    }
    next_comparison(&scene).await;
    let kernel = scene.app.kernel().clone();
    scene.app.jobs_idle().await;
    let queued = lockhouse_kernel::sql("SELECT COUNT(*) FROM jobs WHERE kind LIKE 'access.%'");
    assert_eq!(queued.scalar::<i64>(kernel.db()).await, Ok(2), "one for each target");
    assert_eq!(jobs::counts(&kernel).await.unwrap().1, 0);
}
