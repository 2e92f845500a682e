//! What a workspace holds, and how many workspaces one command takes.

use super::*;

#[tokio::test]
async fn a_workspace_has_50_tags_and_500_variables_of_120_kib() {
    let scene = Scene::start("").await;
    scene.workspace("app", &[]).await;
    let tag = |count| {
        let tags = numbered(count, |n| format!("t{n}"));
        scene.admin.patch("/api/v1/workspaces/app", json!({ "tags": tags }))
    };
    tag(50).await.ok();
    tag(51).await.shows(422, "at most 50 tags");

    let set = |key: &str, kind: &str, size: usize| {
        scene.post("workspaces/app/variables", json!({ "key": key, "kind": kind, "value": "x".repeat(size) }))
    };
    for kind in ["terraform", "env"] {
        set("large", kind, 120 * KIB + 1).await.shows(413, "the limit of 120 KiB");
    }
    set("large", "env", 120 * KIB).await.ok();
    let same = "workspace_id, kind, hcl, sensitive, updated_by, updated_at";
    scene.fill("variables", 498, same, &[("key", "'v' || n"), ("sealed", "substr(sealed, 1, 1)")]).await;
    set("last", "terraform", 1).await.ok();
    set("more", "terraform", 1).await.shows(409, "already has 500 variables");
}

#[tokio::test]
async fn a_person_has_5_sandboxes() {
    let scene = Scene::start(NO_WORKERS).await;
    scene.workspace("app", &[]).await;
    for _ in 0..5 {
        scene.post("workspaces/app/sandboxes", json!({})).await.ok();
    }
    scene.post("workspaces/app/sandboxes", json!({})).await.shows(409, "at most 5 sandboxes");
}

#[tokio::test]
async fn an_import_takes_200_objects() {
    let scene = Scene::start(NO_WORKERS).await;
    scene.workspace("app", &[("main.tf", RESOURCE)]).await;
    let import = |count| {
        let list = numbered(count, |n| format!("terraform_data.r{n} id{n}\n")).concat();
        scene.post("workspaces/app/imports", json!({ "list": format!("# This does not count.\n{list}") }))
    };
    import(201).await.shows(422, "at most 200 objects");
    import(200).await.ok();
}

#[tokio::test]
async fn onboarding_offers_300_workspaces() {
    let scene = Scene::start("").await;
    let paths = numbered(300, |n| format!("m{n}/main.tf"));
    let repository = scene.repository("all", &paths.iter().map(|path| (&**path, RESOURCE)).collect::<Vec<_>>());
    let survey = || scene.post("surveys", json!({ "service": "payments", "repo": repository.path() }));
    survey().await.shows(200, "m299");
    repository.commit(&[("more/main.tf", RESOURCE)]);
    survey().await.shows(422, "more than 300 root modules");
}

#[tokio::test]
async fn a_campaign_takes_2000_workspaces_and_100_in_a_batch() {
    let scene = Scene::start(NO_WORKERS).await;
    let named = |count| {
        let names = numbered(count, |n| format!("w{n}"));
        scene.post("campaigns", json!({ "to": "1.11.5", "workspaces": names }))
    };
    named(2_001).await.shows(422, "at most 2000 workspaces");
    // These get as far as the next check.
    named(2_000).await.shows(404, "w0");
    let in_batches = |size: usize| scene.post("campaigns", json!({ "to": "1.11.5", "batch": size }));
    in_batches(101).await.shows(422, "a batch has 1 to 100 workspaces");
    in_batches(100).await.shows(409, "no such workspace");
}
