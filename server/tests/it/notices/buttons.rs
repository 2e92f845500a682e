//! Approve and Deny in Slack.

use super::{slack::TEAM, *};
use crate::harness::Reply;

const SECRET: &str = "signing-secret-of-the-test-suite";

async fn start() -> (Scene, Slack) {
    let slack = Slack::start().await;
    let member =
        |id, team, name| json!({ "id": id, "team_id": team, "profile": { "email": format!("{name}@EXAMPLE.com") } });
    slack.fake.lock().state.members = vec![
        member("UDEVELOPER", TEAM, "developer"),
        member("UREVIEWER", TEAM, "reviewer"),
        member("UBYSTANDER", TEAM, "bystander"),
        member("UUNKNOWN", TEAM, "unknown"),
        member("UVISITOR", "T0000002", "reviewer"),
    ];
    (Scene::start(&slack.bot(&format!("signing_secret = '{SECRET}'\nteam_id = '{TEAM}'"))).await, slack)
}

/// Presses a button of the newest message that has any.
fn click(slack: &Slack, member: &str, label: &str) -> String {
    let blocks: Vec<_> =
        slack.messages().iter().flat_map(|message| message["blocks"].as_array().unwrap().clone()).collect();
    let buttons = blocks.iter().rfind(|block| block["type"] == "actions").unwrap()["elements"].as_array().unwrap();
    let button = buttons.iter().find(|button| button["text"]["text"] == label).unwrap();
    let payload = json!({ "type": "block_actions", "team": { "id": TEAM }, "user": { "id": member }, "channel": { "id": "C0000001" }, "actions": [button] });
    url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &payload.to_string()).finish()
}

async fn send(scene: &Scene, body: &str, signed: &str, secret: &str, age: i64) -> u16 {
    let timestamp = lockhouse_kernel::Clock::default().now().as_millis() / 1_000 - age;
    let signature = format!("v0={}", hex::encode(hmac_sha256(secret, &format!("v0:{timestamp}:{signed}"))));
    let request = scene
        .app
        .anonymous()
        .request("POST", "/hooks/slack")
        .header("x-slack-request-timestamp", timestamp)
        .header("x-slack-signature", signature);
    let status = Reply::of(request.body(body.to_owned())).await.status;
    scene.app.jobs_idle().await;
    status
}

/// Returns what the member is told.
async fn press(scene: &Scene, slack: &Slack, member: &str, label: &str) -> String {
    let body = click(slack, member, label);
    assert_eq!(send(scene, &body, &body, SECRET, 0).await, 200);
    let told = slack.fake.calls_to("chat.postEphemeral").pop().unwrap().json();
    assert_eq!(told["user"], member);
    text(&told["text"])
}

async fn request(scene: &Scene, id: &str) -> Value {
    scene.developer.get(&format!("/api/v1/access/requests/{id}")).await.ok()
}

#[tokio::test]
async fn a_click_is_held_to_the_rights_of_whoever_clicked() {
    let (scene, slack) = start().await;
    scene.app.user("bystander@example.com", &[]).await;
    let id = scene.ask("why", false).await;
    for (member, why) in [
        ("UDEVELOPER", "their own request"),
        ("UBYSTANDER", "may not review"),
        ("UUNKNOWN", "no Lockhouse account"),
        ("UVISITOR", "no confirmed e-mail"),
    ] {
        let told = press(&scene, &slack, member, "Approve").await;
        assert!(told.starts_with("Nothing was done") && told.contains(why), "{told}");
    }
    assert_eq!(request(&scene, &id).await["status"], "pending");

    for _ in 0..2 {
        assert!(press(&scene, &slack, "UREVIEWER", "Approve").await.starts_with("You approved look on payments"));
    }
    let approved = request(&scene, &id).await;
    let [review] = &approved["reviews"].as_array().unwrap()[..] else { panic!("{approved:#}") };
    assert_eq!(
        json!([approved["status"], review["reviewer"], review["via"]]),
        json!(["active", "Reviewer@example.com", "Slack member UREVIEWER"])
    );
    let trail = scene.app.admin().get(&format!("/api/v1/audit?subject={id}")).await;
    trail
        .shows(200, "Slack member UREVIEWER")
        .shows(200, "Slack member UVISITOR")
        .shows(200, "Slack member UBYSTANDER");

    let id = scene.ask("why", false).await;
    press(&scene, &slack, "UREVIEWER", "Deny").await;
    assert_eq!(request(&scene, &id).await["status"], "denied");
}

#[tokio::test]
async fn only_a_fresh_signature_over_the_very_body_counts() {
    let (scene, slack) = start().await;
    let id = scene.ask("why", false).await;
    let (body, other) = (click(&slack, "UREVIEWER", "Approve"), click(&slack, "UDEVELOPER", "Approve"));
    for (signed, secret, age) in [(&other, SECRET, 0), (&body, "", 0), (&body, SECRET, 400), (&body, SECRET, -400)] {
        assert_eq!(send(&scene, &body, signed, secret, age).await, 401);
    }
    let foreign = body.replace(TEAM, "T0000002");
    assert_eq!(send(&scene, &foreign, &foreign, SECRET, 0).await, 403);

    // A click that had to wait too long no longer says what its author wants.
    slack.fake.set_trouble(Some(Trouble::Status(500)));
    assert_eq!(send(&scene, &body, &body, SECRET, 0).await, 200);
    scene.app.pass(Period::minutes(6)).await;
    slack.fake.set_trouble(None);
    scene.app.pass(Period::minutes(1)).await;
    assert_eq!(request(&scene, &id).await["status"], "pending");
}
