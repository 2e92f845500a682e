//! Building again after the file, the code or a contract has changed.

use super::*;

const SECRET: &str = "a-secret-that-nothing-shows";

async fn run_counts(scene: &Scene, names: &[&str]) -> Vec<usize> {
    let mut counts = Vec::new();
    for name in names {
        counts.push(scene.runs(&format!("site-{name}")).await.len());
    }
    counts
}

#[tokio::test]
async fn a_changed_file_runs_what_it_touches_and_destroys_only_under_a_code() {
    let scene = Scene::start("", &[("a", &[]), ("b", &["a"]), ("old", &[]), ("new", &[])]).await;
    let head = |size: &str| format!("sensitive = ['KEY']\nvariables.size = '{size}'\nenv.KEY = '{SECRET}'");
    scene.write(&head("medium"), &[("a", ""), ("b", ""), ("old", "variables.size = 'tiny'")]);
    scene.build(0).await;
    assert_eq!([&scene.output("site-b").await["size"], &scene.output("site-old").await["size"]], ["medium", "tiny"]);
    assert_eq!(scene.build(0).await["revision"], 1);
    assert_eq!(run_counts(&scene, &["a", "b", "old"]).await, [1, 1, 1]);

    let renamed = scene.member("a", "").replace("name = 'a'", "name = 'first'") + &scene.member("b", "");
    scene.write_text(&format!("environment = 'test'\n{renamed}"));
    scene.refuses(&scene.app.admin(), "fabric build site.toml --name site", "which others read from site-a").await;

    // The folder goes with the member, as it usually does.
    scene.repository.git(&["rm", "--quiet", "-r", "old"]);
    scene.repository.commit(&[]);
    let forgetful = head("medium").replace("sensitive = ['KEY']", "");
    scene.write(&forgetful, &[("a", "variables.size = 'large'"), ("b", ""), ("new", "after = ['b']")]);
    let outline = scene.ends("fabric check site.toml --name site", 0).await;
    assert_eq!(
        [&outline["added"], &outline["changed"], &outline["removed"], &outline["waves"]],
        [&json!(["new"]), &json!(["a"]), &json!(["old"]), &json!([["a"], ["b"], ["new"]])]
    );
    assert_eq!(statuses(&scene.build(3).await), "a: done, b: done, new: done, old: needs_owner");
    assert_eq!(scene.output("site-b").await["size"], "large");
    assert_eq!(run_counts(&scene, &["a", "b", "new", "old"]).await, [2, 2, 1, 1]);

    let admin = scene.app.admin();
    scene.refuses(&admin, "workspace delete site-new --force", "is a member of the fabric site").await;
    scene.refuses(&admin, "workspace update site-new --environment production", "stays in the environment").await;
    assert_eq!(scene.destroy(&admin, "prune site", 0).await["status"], "built");
    scene.app.jobs_idle().await;
    assert_eq!(statuses(&scene.get("fabrics/site").await), "a: done, b: done, new: done");
    assert_eq!(admin.get("/api/v1/workspaces/site-old").await.status, 404);

    let browser = admin.browser().await;
    let page = browser.get("/fabrics/site/members/a").await;
    page.shows(200, "large").shows(200, "Sensitive");
    let (member, trail) = (scene.ends("fabric show site a", 0).await, scene.get("audit?limit=1000").await);
    assert!(![page.text, member.to_string(), trail.to_string()].iter().any(|shown| shown.contains(SECRET)));
    assert_says(&trail.to_string(), &["fabric.started", "fabric.built", "fabric.destroy_confirmed", "member_removed"]);
}

#[tokio::test]
async fn a_contract_that_changes_by_hand_queues_its_readers_in_order_and_once() {
    let scene = Scene::start("", &[("a", &[]), ("z", &["a"]), ("b", &["a", "z"])]).await;
    scene.write("", &[("a", ""), ("b", ""), ("z", "")]);
    scene.build(0).await;
    scene.ends("var set site-a size large", 0).await;
    scene.ends("apply site-a --yes", 0).await;

    let waiting = scene.until("waiting").await;
    assert_eq!(statuses(&waiting), "a: done, b: waiting, z: needs_confirmation");
    scene.ends(&format!("run confirm {}", text(&members(&waiting)["z"]["run"])), 0).await;
    let waiting = scene.ends("fabric watch site", 3).await;
    scene.ends(&format!("run confirm {}", text(&members(&waiting)["b"]["run"])), 0).await;
    scene.ends("fabric watch site", 0).await;
    assert_eq!(scene.output("site-b").await["size"], "large");
    assert_eq!(run_counts(&scene, &["a", "b", "z"]).await, [2, 2, 2]);
}

#[tokio::test]
async fn a_destroy_that_fails_holds_what_it_needs_until_a_fix_is_pushed() {
    let scene = Scene::start("", &[("a", &[]), ("b", &["a"])]).await;
    let kept = "resource \"terraform_data\" \"kept\" {\n  lifecycle { prevent_destroy = true }\n}\n";
    scene.repository.commit(&[("b/kept.tf", kept)]);
    scene.write("", &[("a", ""), ("b", "")]);
    scene.build(0).await;
    assert_eq!(statuses(&scene.destroy(&scene.app.admin(), "teardown site", 1).await), "a: waiting, b: failed");
    scene.refuses(&scene.app.admin(), "fabric delete site", "is not destroyed").await;

    scene.repository.commit(&[("b/kept.tf", "")]);
    assert_eq!(scene.ends("fabric resume site", 0).await["status"], "destroyed");
    assert_eq!(scene.build(0).await["status"], "built");
    assert_eq!(scene.output("site-b").await["depth"], 2);
}
