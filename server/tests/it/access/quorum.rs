//! Reviewers, quorum and the longest period, for each role.

use super::*;

const STRICT: &str = "reviewers = ['group:payments-leads', 'group:security']\nquorum = 2\nmax_period = '2h'\n";

#[tokio::test]
async fn a_quorum_counts_different_people_from_all_the_groups() {
    let scene = Scene::start().await;
    scene.set("", STRICT).await;
    let (both, officer) =
        (scene.app.user("both", &["payments-leads", "security"]).await, scene.app.user("officer", &["security"]).await);
    let id = ask(&scene.developer, &["k8s-edit"], "1h").await;
    assert_eq!(show(&scene.developer, &id).await["approvers"], json!(["both", "officer", "reviewer"]));

    let first = both.post(&format!("{REQUESTS}/{id}/approve"), json!({ "period": "30m" })).await.ok();
    assert_eq!(
        json!([first["status"], first["quorums"]]),
        json!(["pending", [{ "role": "k8s-edit", "needed": 2, "approved_by": ["both"] }]])
    );
    act(&both, &id, "approve").await.shows(409, "already approved");
    officer.browser().await.get(&format!("/access/{id}")).await.shows(200, "1 of 2 approvals");
    scene.app.jobs_idle().await;
    assert!(!scene.developer_can_edit().await);

    act(&officer, &id, "approve").await.ok();
    assert_eq!(until_status(&scene.developer, &id, "active").await["period"], "30m");
}

#[tokio::test]
async fn each_role_needs_its_own_reviewers_and_keeps_its_own_limit() {
    let scene = Scene::start().await;
    scene.set("", "reviewers = ['group:security']\nmax_period = '2h'\n").await;
    let officer = scene.app.user("officer", &["security"]).await;
    try_to_ask(&scene.developer, &["k8s-view", "k8s-edit"], "3h", "why")
        .await
        .shows(422, "the 2h that payments allows for k8s-edit");
    let view = ask(&scene.developer, &["k8s-view"], "3h").await;
    act(&officer, &view, "approve").await.shows(403, "not a reviewer of k8s-view");

    let id = ask(&scene.developer, &["k8s-view", "k8s-edit"], "90m").await;
    assert_eq!(act(&scene.reviewer, &id, "approve").await.ok()["approvers"], json!(["officer"]));
    act(&officer, &id, "approve").await.ok();
    assert_eq!(until_status(&scene.developer, &id, "active").await["extendable_by"], "30m");
}

#[tokio::test]
async fn too_few_reviewers_is_said_at_once_and_one_who_has_left_does_not_count() {
    let scene = Scene::start().await;
    scene.set("", STRICT).await;
    let asked = try_to_ask(&scene.developer, &["k8s-edit"], "1h", "why").await;
    let id = text(&asked.shows(201, "needs 2 approvals, and has only 1 reviewer").json()["id"]);
    act(&scene.reviewer, &id, "approve").await.ok();
    scene.app.admin().patch("/api/v1/users/reviewer", json!({ "disabled": true })).await.ok();
    let officer = scene.app.user("officer", &["security"]).await;
    assert_eq!(act(&officer, &id, "approve").await.ok()["status"], "pending");
    assert_eq!(act(&scene.app.admin(), &id, "deny").await.ok()["status"], "denied");
}

#[tokio::test]
async fn a_role_is_paired_with_its_own_namespace() {
    let (scene, other) = (Scene::start().await, Namespace::new().await);
    scene.set("", &role("other-view", "cluster", "view", &other.name)).await;
    scene.active(&["k8s-edit", "other-view"], "1h").await;
    assert!(
        scene.developer_can_edit().await
            && other.allows("developer", "get").await
            && !other.allows("developer", "delete").await
    );
}
