//! The access pages, without JavaScript.

use super::{
    relay::{Mode, Relay},
    *,
};

const HOSTILE: &str = "=cmd|' /C calc'!A0 <script>alert(1)</script> <!channel> {{7*7}} '); --\nkind: \"x\"";

#[tokio::test]
async fn a_request_goes_from_the_form_to_its_release() {
    let scene = Scene::start().await;
    let (developer, reviewer) = (scene.developer.browser().await, scene.reviewer.browser().await);
    developer.get("/access/new").await.shows(200, "/access/new?service=payments");
    developer.get("/access/new?service=payments").await.shows(200, &scene.namespace.name);
    let form = |period| {
        [
            ("service", "payments"),
            ("role", "k8s-view"),
            ("role", "k8s-edit"),
            ("period", period),
            ("reason", "a stuck worker"),
        ]
    };
    developer.submit("/access/new", &form("9h")).await.shows(422, "than the 8h").shows(422, "a stuck worker");
    let page = developer.submit("/access/new", &form("1h")).await.location().to_owned();
    developer.get(&page).await.shows(200, "Nobody may review their own request");
    developer.submit(&format!("{page}/approve"), &[]).await.shows(403, "their own request");

    reviewer.get("/access?view=review").await.shows(200, &page);
    let review = |period| [("period", period), ("comment", "only the worker")];
    let approve = format!("{page}/approve");
    reviewer.submit(&approve, &review("2h")).await.shows(422, "not lengthen").shows(422, "only the worker");
    assert_eq!(reviewer.submit(&approve, &review("30m")).await.location(), page);
    let id = page.strip_prefix("/access/").unwrap();
    until_status(&scene.developer, id, "active").await;
    developer.get(&page).await.shows(200, "You hold this access now").shows(200, "Shortened from");
    assert!(scene.developer_can_edit().await);

    // A second reviewer was still typing.
    let late = scene.app.admin().browser().await.submit(&format!("{page}/deny"), &[("comment", "use a sandbox")]).await;
    late.shows(409, "already active").shows(409, "use a sandbox");

    assert_eq!(developer.submit(&format!("{page}/release"), &[("comment", "all done")]).await.location(), page);
    until_status(&scene.developer, id, "released").await;
    reviewer.get(&page).await.shows(200, "The access is gone").shows(200, "all done");
    let outsider = scene.app.user("outsider", &[]).await.browser().await;
    for reply in
        [outsider.get(&page).await, outsider.get(&format!("{page}/events")).await, outsider.submit(&approve, &[]).await]
    {
        assert!(reply.status == 403 && !reply.text.contains("a stuck worker"), "{reply:?}");
    }
}

#[tokio::test]
async fn the_stream_tells_an_open_page_of_each_change() {
    let relay = Relay::start().await;
    let scene = Scene::with(Namespace::new().await, &relay.target("cluster")).await;
    let (id, browser) = (ask(&scene.developer, &["k8s-edit"], "1h").await, scene.developer.browser().await);
    let page = format!("/access/{id}");
    let mut stream = browser.request("GET", &format!("{page}/events")).send().await.unwrap();
    let mut hear = async |status: &str| {
        let mut heard = String::new();
        while !heard.contains(&format!("data: {status} ")) {
            heard += std::str::from_utf8(&stream.chunk().await.unwrap().expect("the stream stays open")).unwrap();
        }
        let shown = browser.get(&page).await;
        shown.shows(200, "Roles");
        shown
    };
    hear("pending").await.shows(200, "data-status=\"pending ");

    relay.set(Mode::Down);
    act(&scene.reviewer, &id, "approve").await.ok();
    let failing = hear("approved-failing").await;
    failing.shows(200, "data-status=\"approved-failing ").shows(200, "annot reach cluster");
    relay.set(Mode::Pass);
    hear("active").await.shows(200, "data-status=\"active ");

    relay.set(Mode::Down);
    act(&scene.reviewer, &id, "revoke").await.ok();
    assert!(!hear("ending-failing").await.shows(200, "Not yet removed").text.contains("access is gone"));
    relay.set(Mode::Pass);
    hear("revoked").await.shows(200, "Revoked by reviewer");
}

#[tokio::test]
async fn a_hostile_reason_stays_text_everywhere() {
    let scene = Scene::start().await;
    let id = text(&try_to_ask(&scene.developer, &["k8s-edit"], "1h", HOSTILE).await.ok()["id"]);
    scene.reviewer.post(&format!("{REQUESTS}/{id}/approve"), json!({ "comment": HOSTILE })).await.ok();
    assert_eq!(until_status(&scene.developer, &id, "active").await["reason"], HOSTILE);

    let browser = scene.developer.browser().await;
    for path in [format!("/access/{id}"), "/access".to_owned()] {
        let page = browser.get(&path).await;
        assert!(!page.shows(200, "&lt;script&gt;alert(1)").text.contains("<script>alert"), "{path}");
    }
    assert!(!json!(scene.namespace.bindings().await).to_string().contains("calc"));
    assert_eq!(scene.app.cli(&scene.developer, &["access", "list"]).await.ok().stdout.lines().count(), 2);
    let export = scene.app.admin().get("/api/v1/audit/export?format=csv").await;
    assert!(![",=cmd", ",\"=cmd"].iter().any(|cell| export.shows(200, "=cmd").text.contains(cell)));
}
