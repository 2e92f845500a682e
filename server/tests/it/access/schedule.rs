//! Access that starts later.

use lockhouse_domain::Period;
use lockhouse_kernel::sql;

use super::*;

async fn scheduled(scene: &Scene) -> String {
    let start = scene.app.clock.now() + Period::days(3);
    let line =
        format!("access request --service payments --role k8s-edit --for 1h --reason migration --start {start} --json");
    let id = text(&scene.run(&scene.developer, &line).await.ok().json()["id"]);
    let approved = scene.run(&scene.reviewer, &format!("access approve {id} --json")).await;
    assert_eq!((time(&approved.json()["expires_at"]), approved.stderr.as_str()), (start + Period::hours(1), ""));
    id
}

#[tokio::test]
async fn nothing_is_written_before_the_start_and_the_period_runs_from_it() {
    let scene = Scene::start().await;
    let (id, canceled) = (scheduled(&scene).await, scheduled(&scene).await);
    scene.app.pass(Period::hours(71)).await;
    assert!(scene.namespace.bindings().await.is_empty());
    scene.developer.browser().await.get(&format!("/access/{id}")).await.shows(200, "Nothing is granted before then");
    assert_eq!(act(&scene.developer, &canceled, "release").await.ok()["status"], "released");

    scene.app.pass(Period::hours(1)).await;
    until_status(&scene.developer, &id, "active").await;
    assert_eq!(scene.namespace.bindings().await.len(), 1);
    scene.app.pass(Period::hours(1)).await;
    until_status(&scene.developer, &id, "expired").await;
}

/// The edits raise no event, as if their job had been lost.
#[tokio::test]
async fn eligibility_is_checked_again_at_the_start() {
    for (edit, why) in [
        ("UPDATE users SET group_names = '[]' WHERE name = 'developer'", "may no longer request"),
        ("UPDATE services SET spec = REPLACE(spec, '\"8h\"', '\"30m\"')", "longer than the 30m"),
    ] {
        let scene = Scene::start().await;
        let id = scheduled(&scene).await;
        scene.app.pass(Period::minutes(72 * 60 - 1)).await;
        sql(edit).execute(scene.app.kernel().db()).await.unwrap();
        scene.app.pass(Period::minutes(1)).await;
        let ended = until_status(&scene.reviewer, &id, "revoked").await;
        assert!(
            text(&ended["end"]["comment"]).contains(why) && ended["grants"][0]["granted_at"].is_null(),
            "{ended:#}"
        );
    }
}

#[tokio::test]
async fn a_start_must_be_ahead_and_near_and_the_form_takes_it_in_utc() {
    let (scene, now) = (Scene::start().await, lockhouse_kernel::Clock::default().now());
    for (start, message) in [
        (json!(now - Period::minutes(1)), "has passed"),
        (json!(now + Period::days(31)), "at most 30d away"),
        (json!("soon"), "is not a time"),
    ] {
        assert_eq!(
            try_with(&scene.developer, &["k8s-edit"], json!({ "start": start })).await.shows(422, message).json()["error"]
                ["field"],
            "start"
        );
    }
    let (browser, typed) = (scene.developer.browser().await, (now + Period::days(1)).to_string()[..16].to_owned());
    let form =
        [("service", "payments"), ("role", "k8s-edit"), ("period", "1h"), ("reason", "a migration"), ("start", &typed)];
    let id = browser.submit("/access/new", &form).await.location().replace("/access/", "");
    assert_eq!(show(&scene.developer, &id).await["starts_at"], format!("{typed}:00.000Z"));
}
