//! How many modules and versions there may be.

use super::*;

async fn add(scene: &Scene, name: &str, repository: &Repository) -> Reply {
    scene.post("modules", json!({ "address": format!("payments/{name}/aws"), "repo": repository.path() })).await
}

#[tokio::test]
async fn a_module_has_1000_versions_and_a_service_500_modules() {
    let scene = Scene::start("").await;
    let repository = scene.repository("module", &[("main.tf", RESOURCE)]);
    repository.git(&["tag", "v1.0.0"]);
    add(&scene, "first", &repository).await.ok();
    let same = "module_id, git_commit, blob_id, size, sha256, published_at, contents";
    scene.fill("module_versions", 998, same, &[("version", "'0.0.' || n"), ("tag", "'v0.0.' || n")]).await;
    let release = async |tag: &str| {
        repository.git(&["tag", tag]);
        scene.post("modules/payments/first/aws/sync", json!({})).await
    };
    assert_eq!(release("v2.0.0").await.ok()["published"], json!(["2.0.0"]));
    assert_eq!(release("v3.0.0").await.shows(200, "its limit of 1,000 versions").json()["published"], json!([]));

    let address = "'payments/m' || n || '/aws'";
    let own = [("id", "'m' || n"), ("address", address), ("folded_address", address)];
    scene.fill("modules", 498, "service, repo, dir, tag_prefix, added_by, due_at, problems", &own).await;
    add(&scene, "last", &repository).await.ok();
    add(&scene, "more", &repository).await.shows(409, "its limit of 500 modules");
}
