//! Access with no review.

use lockhouse_domain::Period;

use super::*;
use crate::{harness::Trouble, notices::slack::Slack};

async fn break_glass(person: &Person, roles: &[&str]) -> Reply {
    try_with(person, roles, json!({ "break_glass": true })).await
}

async fn start() -> (Scene, Slack) {
    let slack = Slack::start().await;
    let config = target("cluster", &least_privilege()) + &slack.webhook("security", "events = ['break_glass']");
    let scene = Scene::with(Namespace::new().await, &config).await;
    scene.set("enable_breakglass = true\nmention = ['S0000001']", "").await;
    (scene, slack)
}

#[tokio::test]
async fn it_is_off_until_the_service_opts_in_and_a_role_can_stay_out() {
    let scene = Scene::start().await;
    let browser = scene.developer.browser().await;
    break_glass(&scene.developer, &["k8s-view"]).await.shows(403, "has not turned break-glass on");
    assert!(!browser.get("/access/new?service=payments").await.text.contains("break_glass"));

    scene.set("", "enable_breakglass = false").await;
    scene.run(&scene.developer, "service configure payments --break-glass on").await.ok();
    browser
        .get("/access/new?service=payments")
        .await
        .shows(200, "name=\"break_glass\"")
        .shows(200, "No channel is set up");
    scene
        .app
        .admin()
        .browser()
        .await
        .get("/admin/channels")
        .await
        .shows(200, "Break-glass on payments alerts no channel");
    break_glass(&scene.developer, &["k8s-view", "k8s-edit"])
        .await
        .shows(403, "k8s-edit cannot be taken by break-glass");
    break_glass(&scene.reviewer, &["k8s-view"]).await.shows(403, "may not request access");
    try_with(&scene.developer, &["k8s-view"], json!({ "break_glass": true, "period": "9h" }))
        .await
        .shows(422, "longer than the 8h");
    assert!(scene.namespace.bindings().await.is_empty());

    let id = text(&break_glass(&scene.developer, &["k8s-view"]).await.ok()["id"]);
    until_status(&scene.developer, &id, "active").await;
    scene.run(&scene.developer, "service configure payments --break-glass off").await.ok();
    extend(&scene.developer, &id, "1h").await.shows(403, "has not turned break-glass on");
}

#[tokio::test]
async fn it_grants_at_once_alerts_shows_a_banner_and_waits_for_a_sign_off() {
    let (scene, slack) = start().await;
    ask(&scene.developer, &["k8s-view"], "1h").await;
    let line = "access request --service payments --role k8s-edit --for 1h --reason outage --break-glass --json";
    let request = scene.run(&scene.developer, line).await.ok().json();
    assert!(request["status"] == "active" && scene.developer_can_edit().await, "{request:#}");
    let id = text(&request["id"]);
    scene.app.jobs_idle().await;
    let [alert] = slack.texts().try_into().unwrap();
    assert!(
        alert.starts_with("<!subteam^S0000001> ")
            && alert.contains(&format!("/access/{id}|Break-glass: developer took k8s-edit")),
        "{alert}"
    );

    let (reviewer, outsider) = (scene.reviewer.browser().await, scene.app.user("outsider", &[]).await.browser().await);
    reviewer.get("/services").await.shows(200, "glass-bar").shows(200, "developer holds");
    assert!(!outsider.get("/services").await.text.contains("glass-bar"));
    act(&scene.reviewer, &id, "sign-off").await.shows(409, "still in force");
    extend(&scene.developer, &id, "1h").await.ok();
    scene.app.pass(Period::days(400)).await;
    assert!(slack.texts()[1].contains("developer extended"));

    let (admin, reviewer) = (scene.app.admin().browser().await, scene.app.user("lead", &["payments-leads"]).await);
    assert!(!admin.get("/audit/break-glass").await.shows(200, &id).text.contains("glass-bar"));
    admin.get("/").await.shows(200, "developer broke glass");
    assert_eq!(scene.run(&reviewer, "access list --unsigned --json").await.ok().json()[0]["id"], id);
    scene.run(&reviewer, &format!("access sign-off {id} --comment justified")).await.ok();
    act(&reviewer, &id, "sign-off").await.shows(409, "already signed");
    assert!(!admin.get("/audit/break-glass").await.text.contains(&id));
    admin.get("/audit/break-glass?view=signed").await.shows(200, &id);
    let actions = trail(&reviewer, &id).await;
    assert!(
        ["access.break_glass", "access.signed_off"].iter().all(|action| actions.contains(&(*action).to_owned())),
        "{actions:?}"
    );
}

#[tokio::test]
async fn nobody_signs_off_their_own() {
    let (scene, _slack) = start().await;
    let admin = scene.app.admin();
    let id = text(&break_glass(&admin, &["k8s-edit"]).await.ok()["id"]);
    act(&admin, &id, "release").await.ok();
    act(&admin, &id, "sign-off").await.shows(403, "their own");
    assert_eq!(act(&scene.developer, &id, "sign-off").await.status, 403, "an owner is not a reviewer");
}

#[tokio::test]
async fn an_outage_of_slack_delays_the_alert_and_nothing_else() {
    let (mut scene, slack) = start().await;
    slack.fake.set_trouble(Some(Trouble::Silent));
    let id = text(&break_glass(&scene.developer, &["k8s-edit"]).await.ok()["id"]);
    assert_eq!(until_status(&scene.developer, &id, "active").await["alerts"][0]["status"], "waiting");
    act(&scene.developer, &id, "release").await.ok();
    until_status(&scene.developer, &id, "released").await;

    slack.fake.set_trouble(Some(Trouble::Status(503)));
    scene.app.restart().await;
    scene.app.pass(Period::days(10)).await;
    scene
        .reviewer
        .browser()
        .await
        .get(&format!("/access/{id}"))
        .await
        .shows(200, "has not reached security")
        .shows(200, "status 503");
    slack.fake.set_trouble(None);
    scene.app.pass(Period::seconds(30)).await;
    assert_eq!(
        (slack.texts().len(), &show(&scene.developer, &id).await["alerts"][0]["status"]),
        (1, &json!("delivered"))
    );
}
