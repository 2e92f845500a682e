//! A fake of Slack's incoming webhooks and of three methods of its Web API, built from their documentation.

use super::*;
use crate::harness::{Answer, Call, Fake};

pub const HOOK: &str = "secret-part-of-the-address";
pub const TEAM: &str = "T0000001";
const TOKEN: &str = "xoxb-of-the-test-suite";

#[derive(Default)]
pub struct Workspace {
    pub members: Vec<Value>,
    messages: Vec<Value>,
}

pub struct Slack {
    pub fake: Fake<Workspace>,
}

fn fits(message: &Value) -> bool {
    let blocks = message["blocks"].as_array().cloned().unwrap_or_default();
    let is_sound = |block: &Value| {
        block["type"] != "section" || (1..=3_000).contains(&text(&block["text"]["text"]).chars().count())
    };
    message["text"].is_string() && blocks.len() <= 50 && blocks.iter().all(is_sound)
}

fn answer(workspace: &mut Workspace, call: &Call) -> Answer {
    let (body, refusal) = (call.json(), |error| Answer::Json(200, json!({ "ok": false, "error": error })));
    let answer = match call.uri.path() {
        path if path.ends_with(HOOK) && !fits(&body) => return Answer::Text(400, "invalid_blocks"),
        path if path.ends_with(HOOK) => Answer::Text(200, "ok"),
        _ if call.header("authorization") != format!("Bearer {TOKEN}") => return refusal("invalid_auth"),
        "/api/users.info" => {
            let member = workspace.members.iter().find(|member| member["id"] == call.fields("user").concat());
            return member
                .map_or(refusal("user_not_found"), |member| Answer::Json(200, json!({ "ok": true, "user": member })));
        }
        _ if body["channel"] != "C0000001" => return refusal("channel_not_found"),
        _ if !fits(&body) => return refusal("invalid_blocks"),
        "/api/chat.postEphemeral" => return Answer::Json(200, json!({ "ok": true })),
        "/api/chat.postMessage" => Answer::Json(200, json!({ "ok": true, "ts": "1.1" })),
        _ => return refusal("unknown_method"),
    };
    workspace.messages.push(body);
    answer
}

impl Slack {
    pub async fn start() -> Self {
        Self { fake: Fake::start(Workspace::default(), answer).await }
    }

    pub fn webhook(&self, name: &str, more: &str) -> String {
        format!("[[channels]]\nname = '{name}'\nkind = 'slack'\nurl = '{}/services/{HOOK}'\n{more}\n", self.fake.url)
    }

    pub fn bot(&self, more: &str) -> String {
        format!(
            "[[channels]]\nname = 'bot'\nkind = 'slack'\napi_url = '{}/api'\ntoken = '{TOKEN}'\nchannel = 'C0000001'\n{more}\n",
            self.fake.url
        )
    }

    pub fn messages(&self) -> Vec<Value> {
        self.fake.lock().state.messages.clone()
    }

    pub fn texts(&self) -> Vec<String> {
        self.messages().iter().map(|message| text(&message["text"])).collect()
    }
}

#[tokio::test]
async fn a_reason_stays_text_and_only_the_service_mentions_anyone() {
    let slack = Slack::start().await;
    let scene = Scene::start(&(slack.webhook("hook", "") + &slack.bot(""))).await;
    scene.ask(HOSTILE, false).await;
    scene.ask(&"&".repeat(1_000), false).await;
    let messages = slack.messages();
    assert_eq!(messages.len(), 4);
    for message in &messages[..2] {
        let whole = message.to_string();
        assert!(
            whole.contains("&lt;!channel&gt; &lt;@U0000009&gt; &amp;")
                && !whole.contains("<!")
                && !whole.contains("button"),
            "{whole}"
        );
        assert!(text(&message["text"]).starts_with("<@U0000001> <http://127.0.0.1:"));
        assert_eq!(
            json!([message["blocks"][0]["text"]["verbatim"], message["blocks"][1]["text"]["type"]]),
            json!([true, "plain_text"])
        );
    }
}

#[tokio::test]
async fn a_refusal_with_status_200_is_a_failure() {
    let slack = Slack::start().await;
    let scene = Scene::start(&slack.bot("").replace("C0000001", "C0000002")).await;
    let tested = scene.app.cli(&scene.app.admin(), &["channel", "test", "bot"]).await;
    assert!(tested.code == 1 && tested.stdout.contains("channel_not_found"), "{tested:?}");
    scene.ask("why", false).await;
    assert_eq!(scene.health().await["waiting"], 1);
}
