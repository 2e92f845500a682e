//! Ephemeral fabrics.

use super::*;
use crate::notices::slack::Slack;

#[tokio::test]
async fn an_ephemeral_fabric_expires_and_destroys_itself_after_its_branch_is_gone() {
    let slack = Slack::start().await;
    let config = format!("sandboxes.max_ttl = '1d'\n{}", slack.webhook("all", "events = ['fabric']"));
    let mut scene = Scene::start(&config, &[("a", &[]), ("b", &["a"])]).await;
    let (admin, build) = (scene.app.admin(), "fabric build site.toml --name site --yes");
    scene.repository.git(&["branch", "try"]);
    let members = [("a", "branch = 'try'"), ("b", "branch = 'try'")];
    scene.write("ttl = '1h'\ngrace = '2h'", &members);
    scene.build(0).await;
    for (head, words) in [("ttl = '2d'", "at most 1d"), ("ttl = '5m'", "can only move later"), ("", "keeps a ttl")] {
        scene.write(head, &members);
        scene.refuses(&admin, build, words).await;
    }
    scene.write("ttl = '2h'\ngrace = '2h'", &members);
    scene.build(0).await;

    scene.app.pass(Period::minutes(90)).await;
    scene.ends("plan site-a", 0).await;
    scene.app.pass(Period::hours(1)).await;
    for line in [build, "fabric resume site", "apply site-a --yes"] {
        scene.refuses(&admin, line, "has expired").await;
    }
    assert_eq!(scene.get("fabrics/site").await["status"], "built");

    scene.repository.git(&["branch", "--delete", "--force", "try"]);
    scene.app.stop().await;
    scene.app.clock.advance(Period::hours(2));
    scene.app.restart().await;
    scene.until("destroyed").await;
    for name in ["site-a", "site-b"] {
        assert_eq!(scene.ends(&format!("state list {name}"), 0).await, json!([]));
    }
    scene.app.pass(Period::days(8)).await;
    assert_eq!([scene.get("fabrics").await, scene.get("workspaces").await], [json!([]), json!([])]);
    let told = json!(slack.messages()).to_string();
    assert_says(&told, &["is built", "is about to expire", "has expired", "is destroyed"]);
    assert_eq!(slack.messages().len(), 4, "{told}");
}

#[tokio::test]
async fn a_clean_up_that_fails_is_alerted_and_tried_again() {
    let slack = Slack::start().await;
    let scene = Scene::start(&slack.webhook("all", "events = ['fabric.stopped']"), &[("a", &[])]).await;
    scene.write("ttl = '1h'\ngrace = '1h'", &[("a", "")]);
    scene.build(0).await;
    let (place, elsewhere) = (scene.repository.path(), scene.app.dir().join("elsewhere"));
    fs::rename(place, &elsewhere).unwrap();
    scene.app.pass(Period::hours(3)).await;
    eventually("the alert", || async { slack.messages().pop() }).await;
    assert_says(&json!(slack.messages()).to_string(), &["could not destroy itself"]);
    assert_eq!(scene.ends("state list site-a", 0).await.as_array().unwrap().len(), 1);

    fs::rename(&elsewhere, place).unwrap();
    scene.app.pass(Period::minutes(1)).await;
    scene.until("destroyed").await;
    assert_eq!(scene.ends("state list site-a", 0).await, json!([]));
}

#[tokio::test]
async fn a_teardown_neither_adds_a_time_limit_nor_takes_it_away() {
    let scene = Scene::start("", &[("a", &[])]).await;
    let admin = scene.app.admin();
    scene.write("", &[("a", "")]);
    scene.ends("fabric build site.toml --name lasting --yes", 0).await;
    scene.destroy(&admin, "teardown lasting", 0).await;
    scene.write("ttl = '1h'\ngrace = '1h'", &[("a", "")]);
    scene.refuses(&admin, "fabric build site.toml --name lasting", "cannot gain one").await;

    scene.build(0).await;
    scene.destroy(&admin, "teardown site", 0).await;
    scene.ends("apply site-a --yes", 0).await;
    scene.app.pass(Period::hours(3)).await;
    eventually("the clean-up", || async { (scene.ends("state list site-a", 0).await == json!([])).then_some(()) })
        .await;
}
