//! The infrastructure pages' forms and stream, without a browser.

use super::*;

#[tokio::test]
async fn a_refused_form_keeps_what_was_typed_but_no_secret() {
    let scene = Scene::start(TWO_RESOURCES).await;
    let browser = scene.developer.browser().await;
    let fields = [
        ("name", "two words"),
        ("service", "payments"),
        ("repo", "https://git.example.com/<b>.git"),
        ("credential", "token"),
        ("token", "hush-token"),
    ];
    let page = browser.submit("/workspaces/new", &fields).await;
    page.shows(422, "is not a valid name").shows(422, "value=\"two words\"").shows(422, "&lt;b&gt;.git");
    assert!(!page.text.contains("hush-token"));
    let in_url =
        [("name", "two words"), ("service", "payments"), ("repo", "https://ci:hush-token@git.example.com/a.git")];
    assert!(
        !browser
            .submit("/workspaces/new", &in_url)
            .await
            .shows(422, "git.example.com/a.git")
            .text
            .contains("hush-token")
    );

    let variable = [("key", "1st"), ("value", "hush-value"), ("sensitive", "on")];
    assert!(
        !browser.submit("/workspaces/app/variables", &variable).await.shows(422, "1st").text.contains("hush-value")
    );
    browser
        .submit("/workspaces/app/runs", &[("targets", "nonsense"), ("message", "my reason")])
        .await
        .shows(422, "my reason");
}

#[tokio::test]
async fn state_is_pushed_rolled_back_and_downloaded_from_its_pages() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.run("apply app --yes", 0, "applied").await;
    let (browser, mut state) = (scene.developer.browser().await, scene.state().await);
    (state["resources"], state["serial"]) = (json!([]), json!(40));
    let pushed = browser.upload("/workspaces/app/state/push", &[], "file", state.to_string().as_bytes()).await;
    browser.follow(pushed).await.shows(200, "The state is version 2");
    browser.get("/workspaces/app/state/diff").await.shows(200, "terraform_data.a");
    browser.upload("/workspaces/app/state/push", &[], "file", b"{\"version\": ").await.shows(422, "line 1");

    browser
        .follow(browser.submit("/workspaces/app/state/versions/1/rollback", &[]).await)
        .await
        .shows(200, "version 3");
    assert_eq!(browser.get("/workspaces/app/state/download").await.json()["resources"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn the_stream_is_live_and_resumes_where_it_broke() {
    let gate = Gate::start().await;
    let scene = Scene::start(&gate.resource("hold", &[])).await;
    let (id, browser) = (scene.in_background("apply app --yes").await, scene.developer.browser().await);
    let events = format!("/runs/{id}/events");
    let mut stream = browser.request("GET", &events).send().await.unwrap();
    let mut heard = String::new();
    while !(heard.contains("Provisioning") && heard.ends_with("\n\n")) {
        heard += std::str::from_utf8(&stream.chunk().await.unwrap().expect("the stream stays open")).unwrap();
    }
    drop(stream);

    gate.open();
    let offset = heard.lines().rev().find_map(|line| line.strip_prefix("id: ")).unwrap();
    let rest = browser.send(browser.request("GET", &events).header("last-event-id", offset)).await.text;
    assert!(rest.ends_with("event: status\ndata: applied\n\n"), "{rest}");
    let pieces = heard
        .lines()
        .chain(rest.lines())
        .filter_map(|line| serde_json::from_str::<String>(line.strip_prefix("data: ")?).ok());
    assert_eq!(pieces.collect::<String>(), browser.get(&format!("/runs/{id}/log")).await.text);
}
