//! Signed webhooks.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;
use crate::harness::{Answer, Fake};

#[tokio::test]
async fn each_step_of_a_request_arrives_signed_and_a_repeat_keeps_its_id() {
    let fails_once =
        |has_failed: &mut bool, _: &_| Answer::Text(if std::mem::replace(has_failed, true) { 204 } else { 500 }, "");
    let receiver = Fake::start(false, fails_once).await;
    let scene = Scene::start(&format!(
        "[[channels]]\nname = 'hook'\nkind = 'webhook'\nurl = '{}/in'\nsecret = 'shared'",
        receiver.url
    ))
    .await;
    let id = scene.ask(HOSTILE, false).await;
    scene.app.pass(Period::seconds(1)).await;
    scene.act(&scene.reviewer, &id, "approve", json!({})).await;
    scene.act(&scene.developer, &id, "extend", json!({ "by": "1h" })).await;
    scene.act(&scene.developer, &id, "release", json!({})).await;

    let calls = receiver.calls_to("/in");
    let events: Vec<_> = calls.iter().map(|call| text(&call.json()["type"])).collect();
    assert_eq!(events, ["access.requested", "access.requested", "access.active", "access.extended", "access.ended"]);
    for call in &calls {
        let signed = format!("{}.{}.{}", call.header("webhook-id"), call.header("webhook-timestamp"), call.body);
        assert_eq!(
            call.header("webhook-signature"),
            format!("v1,{}", BASE64_STANDARD.encode(hmac_sha256("shared", &signed)))
        );
    }
    let ids: Vec<_> = calls.iter().map(|call| call.header("webhook-id")).collect();
    assert!(ids[0] == ids[1] && ids[1] != ids[2]);
    let data = calls[0].json()["data"].take();
    assert_eq!(
        json!([data["service"], data["subject"], data["text"], data["facts"]]),
        json!(["payments", id, HOSTILE, { "period": "1h" }])
    );
}
