//! What channels hear of runs.

use super::*;
use crate::notices::slack::Slack;

#[tokio::test]
async fn a_waiting_plan_and_a_failure_are_told_without_the_engines_words() {
    let slack = Slack::start().await;
    let scene = Scene::on(Process::start_with(&slack.webhook("runs", "events = ['run']")).await, TWO_RESOURCES).await;
    scene.run("plan app", 0, "planned").await;
    let waiting = scene.waiting().await;
    scene.run("apply app --yes", 0, "applied").await;
    scene.repository.commit(&[("main.tf", "output \"a\" { value = var.named_only_in_the_code }")]);
    let failed = text(&scene.run("apply app", 1, "failed").await["id"]);

    let messages = eventually("both notices", || async {
        Some(slack.messages()).filter(|all| json!(all).to_string().contains(&failed))
    })
    .await;
    let [first, second] = &messages[..] else { panic!("{messages:#?}") };
    assert_says(&first.to_string(), &[&waiting, "A plan of app waits for confirmation", "2 to add"]);
    assert!(
        second.to_string().contains("A run of app failed") && !second.to_string().contains("named_only"),
        "{second}"
    );
}
