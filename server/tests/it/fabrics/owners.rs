//! A fabric that spans services, each with its own people.

use super::*;
use crate::{
    harness::rig,
    notices::slack::Slack,
    workflow::forges::{Forge, Gitea},
};

#[tokio::test]
async fn each_service_approves_confirms_and_destroys_its_own_members() {
    let slack = Slack::start().await;
    let modules: [(_, &[_]); 3] = [("network", &[]), ("ledger", &["network"]), ("edge", &["ledger"])];
    let scene = Scene::start(&slack.webhook("all", "events = ['fabric']"), &modules).await;
    let (builder, payer) =
        (scene.app.user("builder", &["platform"]).await, scene.app.user("payer", &["payments"]).await);
    let (reader, outsider) = (scene.app.user("reader", &["support"]).await, scene.app.user("outsider", &[]).await);
    let ledger = scene.member("ledger", "variables.size = 'of-payments'").replace("'platform'", "'payments'");
    let local = [scene.member("network", ""), ledger, scene.member("edge", "")].concat();
    let build = "fabric build site.toml --name site --yes";
    scene.write_text(&local);
    scene.refuses(&builder, build, "local path").await;

    let (gitea, token) = (Gitea::start().await, rig("LOCKHOUSE_TEST_GITEA_TOKEN"));
    gitea.push(&scene.repository, "main").await;
    let file =
        local.replace(scene.repository.path(), &gitea.repository_url().replace("//", &format!("//bot:{token}@")));
    scene.write_text(&file);
    scene.refuses(&reader, build, "manage").await;
    let paused = scene.ends_for(&builder, build, 3).await;
    assert_eq!(statuses(&paused), "edge: waiting, ledger: needs_owner, network: done");
    assert_eq!(members(&paused)["edge"]["blocked_by"], json!(["ledger"]));
    assert_eq!(members(&paused)["ledger"]["workspace"], Value::Null);

    assert_eq!(scene.ends_for(&outsider, "fabric list", 0).await, json!([]));
    for (person, line, words) in [
        (&outsider, "fabric show site", "read permission"),
        (&reader, "fabric approve site", "manage permission"),
        (&reader, "fabric resume site", "apply permission"),
        (&reader, "fabric teardown site", "apply permission"),
        (&builder, "fabric approve site", "waits for your approval"),
        (&builder, "fabric show site ledger", "payments"),
        (&payer, "fabric stop site", "only builder"),
        (&payer, "fabric teardown site", "only builder"),
        (&payer, build, "only builder"),
        (&payer, "fabric approve site --revision 7", "now at revision 1"),
    ] {
        scene.refuses(person, line, words).await;
    }
    let asked = scene.ends_for(&payer, "fabric show site ledger", 0).await;
    assert_eq!(
        (&asked["repo"], &asked["variables"][0]["value"]),
        (&json!(gitea.repository_url()), &json!("of-payments"))
    );
    payer.browser().await.get("/fabrics/site").await.shows(200, "Approve 1 member");

    // A member that only changes its service is a change that its new owners must see.
    scene.app.service("id = 'search'\nowners = ['group:search']").await;
    for file in [file.replace("'payments'", "'search'"), file.clone()] {
        scene.write_text(&file);
        scene.ends_for(&builder, build, 3).await;
    }
    scene.refuses(&payer, "fabric approve site --revision 1", "now at revision 3").await;

    let planned = scene.ends_for(&payer, "fabric approve site --revision 3", 3).await;
    let run = text(&members(&planned)["ledger"]["run"]);
    let again = scene.ends_for(&builder, build, 3).await;
    assert_eq!(statuses(&again), "edge: waiting, ledger: needs_confirmation, network: done");
    assert_eq!(members(&again)["ledger"]["run"], Value::Null);
    scene.ends_for(&payer, &format!("run confirm {run}"), 0).await;
    scene.ends_for(&builder, "fabric watch site", 0).await;
    assert_eq!(
        [&scene.runs("site-ledger").await[0]["author"], &scene.runs("site-edge").await[0]["author"]],
        ["payer", "builder"]
    );

    // A change to another service's member does not reach its workspace unasked.
    scene.write_text(&file.replace("of-payments", "of-the-builder"));
    assert_eq!(members(&scene.ends_for(&builder, build, 3).await)["ledger"]["status"], "needs_owner");
    assert_says(&scene.ends("var list site-ledger", 0).await.to_string(), &["of-payments"]);

    let code = text(&scene.ends_for(&builder, "fabric teardown site", 3).await["destroy_code"]);
    let half = scene.ends_for(&builder, &format!("fabric teardown site --code {code}"), 3).await;
    assert_eq!(statuses(&half), "edge: done, ledger: needs_owner, network: waiting");
    scene.refuses(&payer, &format!("fabric teardown site --code {code}"), "not the destroy code").await;
    assert_eq!(scene.destroy(&payer, "teardown site", 0).await["status"], "destroyed");

    scene.app.jobs_idle().await;
    let told = json!(slack.messages()).to_string();
    assert_says(&told, &["waits for an owner of payments to approve", "site is built", "site is destroyed"]);
    let shown = [told, scene.get("audit?limit=1000").await.to_string(), scene.get("workspaces").await.to_string()];
    assert!(!shown.iter().any(|shown| shown.contains(&token)));
}

#[tokio::test]
async fn yes_stands_in_for_a_confirmation_but_not_for_a_second_person() {
    let scene = Scene::start("", &[("a", &[]), ("b", &["a"])]).await;
    scene.write("", &[("a", ""), ("b", "")]);
    let unconfirmed = scene.ends("fabric build site.toml --name site", 3).await;
    assert_eq!(statuses(&unconfirmed), "a: needs_confirmation, b: waiting");

    scene.ends("workspace update site-b --require-other-confirmer", 0).await;
    let paused = scene.build(3).await;
    assert_eq!(statuses(&paused), "a: done, b: needs_confirmation");
    let confirm = format!("run confirm {}", text(&members(&paused)["b"]["run"]));
    let said = scene.app.cli(&scene.app.admin(), &["fabric", "watch", "site"]).await;
    assert_says(&said.stdout, &["1 of 2 members done", "waits for an owner of platform", &confirm]);
    scene.ends_for(&scene.app.user("colleague", &["platform"]).await, &confirm, 0).await;
    scene.ends("fabric watch site", 0).await;

    // The builder is not one of the two people for a run that a contract starts later.
    scene.ends("var set site-a size large", 0).await;
    scene.ends("apply site-a --yes", 0).await;
    assert_eq!(statuses(&scene.until("waiting").await), "a: done, b: needs_owner");
}
