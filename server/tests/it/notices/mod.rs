//! Notices: what is sent, where, and what happens while a channel is down.

mod buttons;
mod email;
pub mod slack;
mod webhook;

use hmac::{Hmac, KeyInit, Mac};
use lockhouse_domain::Period;
use serde_json::{Value, json};

use self::slack::Slack;
use crate::harness::{Person, TestApp, Trouble, text};

const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\n[access]\nreviewers = ['group:leads']\nenable_breakglass = true\n\
    mention = ['U0000001', 'pager@example.com']\nroles = [{ name = 'look', target = 'lockhouse', role = 'read' }]";
const HOSTILE: &str = "<!channel> <@U0000009> & <b>bold</b> =SUM(A1) {{7*7}}\nBcc: other@example.com";

struct Scene {
    app: TestApp,
    developer: Person,
    reviewer: Person,
}

impl Scene {
    async fn start(config: &str) -> Self {
        let app = TestApp::start_with(config).await;
        app.service(PAYMENTS).await;
        Self {
            developer: app.user("developer@example.com", &["payments"]).await,
            reviewer: app.user("Reviewer@example.com", &["leads"]).await,
            app,
        }
    }

    /// Returns once every channel has had its turn.
    async fn ask(&self, reason: &str, break_glass: bool) -> String {
        let new = json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": reason, "break_glass": break_glass });
        let id = text(&self.developer.post("/api/v1/access/requests", new).await.ok()["id"]);
        self.app.jobs_idle().await;
        id
    }

    async fn act(&self, person: &Person, id: &str, verb: &str, body: Value) {
        person.post(&format!("/api/v1/access/requests/{id}/{verb}"), body).await.ok();
        self.app.jobs_idle().await;
    }

    async fn health(&self) -> Value {
        self.app.cli(&self.app.admin(), &["channel", "list", "--json"]).await.ok().json()[0].take()
    }
}

fn hmac_sha256(key: &str, text: &str) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(text).finalize().into_bytes().to_vec()
}

#[tokio::test]
async fn a_channel_that_is_down_is_shown_reported_elsewhere_and_catches_up() {
    let (down, up) = (Slack::start().await, Slack::start().await);
    let mut scene = Scene::start(&(down.webhook("down", "") + &up.webhook("up", ""))).await;
    down.fake.set_trouble(Some(Trouble::Status(502)));
    scene.ask("first", false).await;
    for _ in 0..4 {
        scene.app.pass(Period::minutes(1)).await;
    }
    let health = scene.health().await;
    assert_eq!(json!([health["waiting"], health["error"]]), json!([1, "it answered with status 502"]));
    assert!(up.texts().len() == 2 && up.texts()[1].contains("Notices are not reaching down"), "{:?}", up.texts());
    let admin = scene.app.admin().browser().await;
    admin.get("/admin").await.shows(200, "calls to down are failing");
    assert!(
        !admin
            .submit("/admin/channels/down/test", &[])
            .await
            .shows(200, "down failed the test")
            .text
            .contains(slack::HOOK)
    );

    scene.app.restart().await;
    down.fake.set_trouble(None);
    scene.app.pass(Period::minutes(5)).await;
    assert_eq!((down.texts().len(), &scene.health().await["waiting"]), (1, &json!(0)));
}

#[tokio::test]
async fn retry_after_quiets_the_whole_channel_and_alerts_then_go_first() {
    let slack = Slack::start().await;
    let scene = Scene::start(&slack.bot("events = ['access.requested', 'break_glass']")).await;
    slack.fake.set_trouble(Some(Trouble::Throttled(600)));
    scene.ask("first", false).await;
    slack.fake.set_trouble(None);
    scene.ask("second", false).await;
    scene.ask("urgent", true).await;
    scene.app.pass(Period::minutes(9)).await;
    assert_eq!(slack.texts().len(), 0);
    scene.app.pass(Period::minutes(1)).await;
    assert!(slack.texts().len() == 3 && slack.texts()[0].contains("Break-glass"), "{:?}", slack.texts());
}

#[tokio::test]
async fn a_notice_is_given_up_after_a_week_and_that_is_recorded() {
    let slack = Slack::start().await;
    let scene = Scene::start(&slack.webhook("chat", "events = ['access.requested']")).await;
    slack.fake.set_trouble(Some(Trouble::Status(404)));
    let id = scene.ask("first", false).await;
    scene.app.pass(Period::days(8)).await;
    assert_eq!(scene.health().await["given_up"], 1);
    scene.app.admin().get("/api/v1/audit?action=channel.gave_up").await.shows(200, &id);
}

#[tokio::test]
async fn the_holder_is_warned_before_each_end() {
    let slack = Slack::start().await;
    let scene = Scene::start(&slack.webhook("chat", "events = ['access.expiring']\nservices = ['payments']")).await;
    let id = scene.ask("why", true).await;
    scene.act(&scene.developer, &id, "extend", json!({ "by": "1h" })).await;
    for (minutes, warnings) in [(55, 0), (50, 0), (6, 1), (20, 1)] {
        scene.app.pass(Period::minutes(minutes)).await;
        assert_eq!(slack.texts().len(), warnings);
    }
}

#[tokio::test]
async fn a_failing_target_is_alerted_once_for_many_grants() {
    let (slack, closed) = (Slack::start().await, crate::harness::closed_url().replace("http", "postgres"));
    let target = format!(
        "[[targets]]\nname = 'ledger'\nkind = 'postgres'\nallowed_roles = ['reader']\nurl = '{}'\n",
        closed.replace("//", "//keeper:hunter2@")
    );
    let scene = Scene::start(&(target + &slack.webhook("chat", "events = ['target']\nservices = ['payments']"))).await;
    scene
        .app
        .service(
            &PAYMENTS
                .replace("target = 'lockhouse', role = 'read'", "target = 'ledger', role = 'reader', scope = 'ledger'"),
        )
        .await;
    for _ in 0..3 {
        scene.ask("why", true).await;
        scene.app.pass(Period::minutes(1)).await;
    }
    let [alert] = slack.messages().try_into().unwrap();
    assert!(
        alert.to_string().contains("ledger is failing: look on payments is not in force")
            && !alert.to_string().contains("hunter2"),
        "{alert}"
    );
}

#[tokio::test]
async fn an_alert_follows_a_channel_that_is_replaced() {
    let (old, new) = (Slack::start().await, Slack::start().await);
    let mut scene = Scene::start(&old.webhook("old", "events = ['break_glass']")).await;
    old.fake.set_trouble(Some(Trouble::Status(404)));
    scene.ask("urgent", true).await;
    scene.app.configure(&new.webhook("new", "events = ['break_glass']"));
    scene.app.restart().await;
    scene.app.pass(Period::minutes(1)).await;
    assert!(new.texts().len() == 1 && new.texts()[0].contains("Break-glass"), "{:?}", new.texts());
}

#[tokio::test]
async fn once_a_role_has_changed_only_an_admin_signs_its_break_glass_off() {
    let scene = Scene::start("").await;
    let id = scene.ask("urgent", true).await;
    scene.app.service(&PAYMENTS.replace("'look'", "'peek'")).await;
    scene.app.jobs_idle().await;
    scene.reviewer.post(&format!("/api/v1/access/requests/{id}/sign-off"), json!({})).await.shows(403, "only an admin");
    scene.act(&scene.app.admin(), &id, "sign-off", json!({})).await;
}
