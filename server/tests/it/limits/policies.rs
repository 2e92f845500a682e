//! Policy sets and drafts.

use super::*;

const SILENT: &str = "package main\ndeny contains 1 if false";

#[tokio::test]
async fn a_set_has_4_mib_and_a_draft_256_kib() {
    let scene = Scene::start("").await;
    let draft = |size: usize| json!({ "policy": padded(SILENT, size) });
    scene.post("policy-trial", draft(256 * KIB + 1)).await.shows(413, "the limit of 256 KiB");
    scene.post("policy-trial", draft(256 * KIB)).await.ok();

    // Neither file is too large by itself.
    let data = |size: usize| format!("{{}}{}", " ".repeat(size - SILENT.len() - 2));
    let repository = scene.repository("policies", &[("a.rego", SILENT), ("data.json", &data(4 * MIB + 1))]);
    let save = || scene.post("policy-sets", json!({ "name": "set", "level": "warn", "repo": repository.path() }));
    save().await.shows(422, "the limit of 4 MiB");
    repository.commit(&[("data.json", &data(4 * MIB))]);
    save().await.ok();
}

#[tokio::test]
async fn a_policy_gives_200_messages_of_each_kind_with_1000_characters() {
    let scene = Scene::start("").await;
    scene.workspace("app", &[("main.tf", RESOURCE)]).await;
    scene.plan("app").await;
    let (whole, long) = ("a".repeat(1_000), "b".repeat(1_001));
    let rules = |kind| {
        format!(
            "{kind} contains \"{whole}\"\n{kind} contains \"{long}\"\n\
             {kind} contains sprintf(\"c%d\", [n]) if some n in numbers.range(3, 201)\n"
        )
    };
    let policy = format!("package main\n{}{}", rules("deny"), rules("warn"));
    let tried = scene.post("policy-trial", json!({ "policy": policy })).await.ok();
    for messages in [&tried[0]["denials"], &tried[0]["warnings"]] {
        assert_eq!(length(messages), 200);
        assert_eq!((text(&messages[0]), text(&messages[1])), (whole.clone(), format!("{}…", &long[..1_000])));
    }
}

#[tokio::test]
async fn a_workspace_keeps_5_plans_and_a_draft_is_tried_on_20() {
    let scene = Scene::start("").await;
    scene.workspace("app", &[("main.tf", RESOURCE)]).await;
    let oldest = text(&scene.plan("app").await["id"]);
    scene.fill_runs(20).await;
    scene.execute("UPDATE runs SET json_blob = (SELECT MAX(json_blob) FROM runs)".to_owned()).await;
    assert_eq!(length(&scene.post("policy-trial", json!({ "policy": SILENT })).await.ok()), 20);

    scene.execute("DELETE FROM runs WHERE seq NOT IN (SELECT seq FROM runs ORDER BY seq LIMIT 4)".to_owned()).await;
    let path = format!("/api/v2/runs/{oldest}/plan/json-output");
    scene.plan("app").await;
    scene.admin.get(&path).await.ok();
    scene.plan("app").await;
    scene.admin.get(&path).await.shows(409, "newest five");
}
