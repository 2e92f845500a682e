//! Who may do what with a workspace.

use super::*;

#[tokio::test]
async fn a_reader_sees_runs_but_no_state_code_or_sensitive_value() {
    let unmarked = "resource \"terraform_data\" \"c\" { input = { password = \"not-marked\" } }\n";
    let code = format!("{unmarked}{TWO_RESOURCES}output \"key\" {{\n value = \"opened\"\n sensitive = true\n}}");
    let scene = Scene::start(&code).await;
    scene.run("apply app --yes", 0, "applied").await;
    let id = text(&scene.run("destroy app", 3, "needs_confirmation").await["id"]);
    let reader = scene.server.user("reader", &["support"]).await;

    let run = scene.by(&reader, &format!("run show {id}")).await.ok().json();
    let plan = reader.get(&format!("/api/v1/runs/{id}/plan")).await;
    assert!(!plan.shows(200, "input.password").text.contains("not-marked"));
    assert!(run["needs_destroy_code"] == true && run.get("destroy_code").is_none());
    assert_eq!(scene.by(&reader, "output app").await.json()["key"], json!({ "value": null, "sensitive": true }));
    assert_eq!(scene.by(&reader, "state list app").await.json()[0]["attributes"], json!({}));
    let on_run = ["confirm", "discard", "cancel"].map(|verb| format!("run {verb} {id}"));
    let others =
        ["plan app", "state pull app", "output app key", "state rollback app 1", "state unlock app", "var set app a b"];
    for line in on_run.iter().map(String::as_str).chain(others) {
        assert_eq!(scene.by(&reader, line).await.json()["error"]["code"], "forbidden", "{line}");
    }

    assert_eq!(scene.cli("output app").await.json()["key"]["value"], "opened");
    assert!(scene.trail("app").await.contains(&"state.outputs_revealed".to_owned()));
}

#[tokio::test]
async fn a_workspace_can_require_a_second_person() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.cli("workspace update app --require-other-confirmer").await.ok();
    let run = scene.run("apply app --yes", 3, "needs_confirmation").await;
    assert_says(&text(&run["confirm_blocked"]), &["someone other than the run's author"]);
    let confirm = format!("run confirm {}", text(&run["id"]));

    let turn_off = "workspace update app --no-require-other-confirmer";
    assert_says(&scene.refusal(turn_off).await, &["only an admin"]);
    scene.by(&scene.server.admin(), turn_off).await.ok();
    assert_says(&scene.refusal(&confirm).await, &["another owner"]);
    let colleague = scene.server.user("colleague", &["payments"]).await;
    assert_eq!(scene.by(&colleague, &confirm).await.ok().json()["confirmation"]["by"], "colleague");
}
