//! A fake of PagerDuty's `GET /oncalls`, built from its API schema.

use super::*;
use crate::harness::{Answer, Call, Fake, Trouble};

const TOKEN: &str = "token-for-pagerduty";

fn answer(shifts: &[Value], call: &Call) -> Answer {
    if call.header("authorization") != format!("Token token={TOKEN}") || !call.header("accept").ends_with("version=2") {
        return Answer::Json(401, json!({ "error": { "code": 2006 } }));
    }
    let passes = |shift: &&Value, kind: &str| {
        let ids = call.fields(&format!("{kind}_ids[]"));
        ids.is_empty() || ids.iter().any(|id| shift[kind]["id"] == id.as_str())
    };
    let all: Vec<_> =
        shifts.iter().filter(|it| passes(it, "schedule") && passes(it, "escalation_policy")).cloned().collect();
    let [offset, limit] = ["offset", "limit"].map(|name| call.fields(name).concat().parse::<usize>().unwrap());
    let mut page: Vec<_> = all.iter().skip(offset).take(limit.min(100)).cloned().collect();
    if call.fields("include[]") != ["users"] {
        page.iter_mut().for_each(|shift| shift["user"] = json!({ "id": "PUSER", "type": "user_reference" }));
    }
    Answer::Json(200, json!({ "more": offset + page.len() < all.len(), "oncalls": page }))
}

fn shift(name: &str, schedule: Option<&str>, policy: &str, level: u8) -> Value {
    json!({
        "user": { "email": format!("{name}@example.com") }, "escalation_level": level, "start": null, "end": null,
        "schedule": schedule.map(|id| json!({ "id": id, "summary": "Payments primary" })), "escalation_policy": { "id": policy },
    })
}

async fn start(shifts: Vec<Value>) -> (Scene, Fake<Vec<Value>>) {
    let pagerduty = Fake::start(shifts, |shifts, call| answer(shifts, call)).await;
    let config =
        format!("[pagerduty]\ntoken = '{TOKEN}'\nurl = '{}'\n{}", pagerduty.url, target("cluster", &least_privilege()));
    let scene = Scene::with(Namespace::new().await, &config).await;
    scene.set("on_call = { roles = ['k8s-edit'], schedules = ['PSCHED1'], escalation_policies = ['PPOLICY'], max_period = '2h' }", "").await;
    (scene, pagerduty)
}

async fn engineer(scene: &Scene, name: &str) -> Person {
    scene.app.user(&format!("{name}@example.com"), &["payments"]).await
}

#[tokio::test]
async fn whoever_is_on_call_needs_no_review() {
    let mut shifts = vec![shift("other", Some("PSCHED1"), "POTHER1", 1); 150];
    shifts.extend([shift("PRIMARY", Some("PSCHED1"), "POTHER1", 1), shift("permanent", None, "PPOLICY", 1)]);
    let (scene, _pagerduty) = start(shifts).await;
    for name in ["primary", "permanent"] {
        let person = engineer(&scene, name).await;
        let id = ask(&person, &["k8s-edit"], "1h").await;
        let active = until_status(&person, &id, "active").await;
        assert_eq!(json!([active["reviews"][0]["decision"], active["extendable_by"]]), json!(["on_call", "1h"]));
        assert!(
            scene.namespace.allows(&person.name, "delete").await
                && trail(&person, &id).await.contains(&"access.approved_on_call".to_owned())
        );
    }
    let person = engineer(&scene, "other").await;
    let id = ask(&person, &["k8s-edit"], "1h").await;
    until_status(&person, &id, "active").await;
    scene.set("", "").await;
    extend(&person, &id, "2h").await.shows(422, "by 1h at most");
}

#[tokio::test]
async fn anything_else_is_left_to_a_person() {
    let shifts = vec![
        shift("primary", Some("PSCHED1"), "PPOLICY", 1),
        shift("backup", Some("PSCHED1"), "PPOLICY", 2),
        shift("elsewhere", Some("PSCHED2"), "POTHER1", 1),
    ];
    let (scene, pagerduty) = start(shifts).await;
    let primary = engineer(&scene, "primary").await;
    let falls_back = async |person: &Person, roles: &[&str], period, why: &str| {
        let asked = try_to_ask(person, roles, period, "paged").await;
        assert!(asked.shows(201, why).json()["status"] == "pending" && !asked.text.contains(TOKEN), "{asked:?}");
    };
    falls_back(&engineer(&scene, "backup").await, &["k8s-edit"], "1h", "does not list backup@example.com").await;
    falls_back(&engineer(&scene, "elsewhere").await, &["k8s-edit"], "1h", "does not list").await;
    falls_back(&scene.developer, &["k8s-edit"], "1h", "no e-mail address").await;
    falls_back(&primary, &["k8s-edit", "k8s-view"], "1h", "does not cover k8s-view").await;
    falls_back(&primary, &["k8s-edit"], "3h", "covers 2h at most").await;
    for trouble in [Trouble::Status(500), Trouble::Status(200), Trouble::Throttled(1), Trouble::Silent] {
        pagerduty.set_trouble(Some(trouble));
        falls_back(&primary, &["k8s-edit"], "1h", "PagerDuty could not be asked").await;
    }
    pagerduty.set_trouble(None);
    scene.app.admin().patch("/api/v1/users/primary@example.com", json!({ "groups": [] })).await.ok();
    assert_eq!(
        try_to_ask(&primary, &["k8s-edit"], "1h", "paged").await.status,
        403,
        "being on call makes nobody a requester"
    );
    assert!(scene.namespace.bindings().await.is_empty());
}
