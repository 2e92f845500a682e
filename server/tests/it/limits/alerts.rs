//! How often people are told of something that keeps failing.

use lockhouse_domain::Period;

use super::*;
use crate::harness::{Answer, Fake, closed_url};

fn webhook(url: &str, events: &str) -> String {
    format!(
        "[[channels]]\nname = 'hook'\nkind = 'webhook'\nurl = '{url}'\n\
         secret = 'secret-of-the-test-suite-webhook'\nevents = ['{events}']\n"
    )
}

async fn ask(scene: &Scene) -> String {
    let new = json!({ "service": "payments", "roles": ["look"], "period": "8h", "reason": "why" });
    text(&scene.user("owner", &["payments"]).await.post("/api/v1/access/requests", new).await.ok()["id"])
}

#[tokio::test]
async fn a_failing_target_is_alerted_every_15_minutes() {
    let hook = Fake::start((), |(), _| Answer::Text(200, "")).await;
    let url = closed_url().replace("http://", "postgres://keeper@");
    let target =
        format!("[[targets]]\nname = 'ledger'\nkind = 'postgres'\nallowed_roles = ['reader']\nurl = '{url}'\n");
    let scene = Scene::start(&format!("{target}{}services = ['payments']", webhook(&hook.url, "target"))).await;
    scene.service(&PAYMENTS.replace("'lockhouse', role = 'read'", "'ledger', role = 'reader', scope = 'ledger'")).await;
    scene.post(&format!("access/requests/{}/approve", ask(&scene).await), json!({})).await.ok();
    for (minutes, alerts) in [(1, 1), (14, 1), (1, 2)] {
        scene.pass(Period::minutes(minutes)).await;
        assert_eq!(hook.lock().calls.len(), alerts, "after {minutes} more minutes");
    }
}

#[tokio::test]
async fn a_failing_channel_is_reported_from_its_third_failure_and_then_hourly() {
    let scene = Scene::start(&webhook(&closed_url(), "access.requested")).await;
    ask(&scene).await;
    // Each step is long enough for the next try.
    for (minutes, reports) in [(5, 0), (5, 1), (55, 1), (5, 2)] {
        scene.pass(Period::minutes(minutes)).await;
        let events = scene.get("audit?action=channel.failing").await.ok();
        assert_eq!(length(&events), reports, "after {minutes} more minutes");
    }
}
