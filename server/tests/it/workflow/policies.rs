//! Policies at each level, and drafts.

use super::*;

/// In Rego's older syntax, as most of Conftest's examples are.
const NOTHING_LARGE: &str = r#"package main
deny[msg] {
  resource := input.resource_changes[_]
  resource.change.after.input == "large"
  msg := sprintf("%s is too large for %s in %s, says %s", [resource.address, input.lockhouse.service, input.lockhouse.environment, input.lockhouse.author])
}
"#;

#[tokio::test]
async fn a_mandatory_policy_blocks_an_apply_through_every_door() {
    let scene = Scene::start("[git]\npoll = true", &resource("large")).await;
    let (admin, browser) = (scene.app.admin(), scene.owner.browser().await);
    let earlier = text(&scene.run("apply app", "needs_confirmation").await["id"]);
    scene.add_policy("sizes", "--level mandatory", NOTHING_LARGE).await;
    scene.refuses(&admin, &format!("run confirm {earlier}"), "a policy set was added").await;

    let blocked = scene.run("apply app --yes", "failed").await;
    assert_says(
        &text(&blocked["failure"]["message"]),
        &["terraform_data.it is too large for payments in production, says owner"],
    );
    let id = text(&blocked["id"]);
    scene.refuses(&admin, &format!("run override {id} --reason urgent"), "cannot be overridden").await;
    assert_eq!(admin.post(&format!("/api/v1/runs/{id}/confirm"), json!({})).await.status, 409);
    assert_eq!(browser.submit(&format!("/runs/{id}/confirm"), &[]).await.status, 409);

    admin
        .post("/api/v1/workspaces/app/runs", json!({ "auto_confirm": true, "targets": ["terraform_data.it"] }))
        .await
        .ok();
    scene.settled("app", 3, "failed").await;
    assert_eq!(browser.submit("/workspaces/app/runs", &[("kind", "apply")]).await.status, 303);
    scene.settled("app", 4, "failed").await;
    scene.ok("workspace update app --on-push apply").await;
    scene.app.jobs_idle().await;
    scene.repository.commit(&[("more.tf", "")]);
    scene.app.pass(Period::minutes(2)).await;
    scene.settled("app", 5, "failed").await;
    scene.ok("sandbox create app --name mine").await;
    scene.run("apply mine --yes", "failed").await;
    scene.run("apply mine --yes --upload repository", "failed").await;

    let all = [scene.runs("app").await, scene.runs("mine").await].concat();
    assert!(
        all.iter()
            .all(|run| run["apply_started_at"].is_null()
                && (run["id"] == earlier || run["failure"]["class"] == "policy")),
        "{all:#?}"
    );
    scene.refuses(&scene.owner, "policy delete sizes", "only an admin").await;
    scene.repository.commit(&[("main.tf", &resource("small"))]);
    assert_eq!(scene.run("apply app --yes", "applied").await["policy"]["effect"], "passed");
}

#[tokio::test]
async fn an_override_needs_the_right_person_and_a_reason_and_holds_for_one_plan() {
    let scene = Scene::start("", &resource("large")).await;
    let lead = scene.app.user("lead", &["leads", "payments"]).await;
    scene.add_policy("sizes", "--level overridable --overrider group:leads --service payments", NOTHING_LARGE).await;
    scene.add_policy("advice", "--level warn", NOTHING_LARGE).await;
    scene.add_policy("elsewhere", "--level mandatory --environment test", NOTHING_LARGE).await;

    let held = scene.run("apply app --yes", "needs_confirmation").await;
    let said: Vec<_> = held["verdicts"].as_array().unwrap().iter().map(|it| json!([it["set"], it["effect"]])).collect();
    assert_eq!(said, [json!(["advice", "warned"]), json!(["sizes", "held"])]);
    let id = text(&held["id"]);
    assert_says(
        &scene.for_people(&format!("run show {id}")).await,
        &["Policy set sizes (overridable): held", "lockhouse run override"],
    );
    scene.refuses(&lead, &format!("run confirm {id}"), "a policy denies this plan").await;
    scene.refuses(&scene.owner, &format!("run override {id} --reason mine"), "group:leads").await;
    scene.refuses(&lead, &format!("run override {id} --reason="), "the reason is empty").await;
    scene.by(&lead, &format!("run override {id} --reason month-end")).await.ok();
    assert_says(&json!(scene.audited("policy.overridden").await).to_string(), &["lead", "month-end", "sizes"]);

    let next = text(&scene.run("apply app --yes", "needs_confirmation").await["id"]);
    scene.by(&lead, &format!("run override {next} --reason again")).await.ok();
    scene.run(&format!("run confirm {next}"), "applied").await;
}

#[tokio::test]
async fn a_policy_that_gives_no_answer_blocks_the_run_and_says_why() {
    let scene = Scene::start("[policies]\ntime_limit = '3s'", &resource("small")).await;
    let policies = scene.add_policy("advice", "--level warn", NOTHING_LARGE).await;
    let endless = "package main\ndeny contains 1 if {\n some a in numbers.range(1, 9999)\n some b in numbers.range(1, 9999)\n a + b < 0\n}";
    for (rego, words) in [
        ("package main\n\ndeny contains ) if {", "rules.rego:3"),
        (endless, "longer than the limit of 3s"),
        ("package main", "no deny"),
    ] {
        policies.commit(&[("rules.rego", rego)]);
        assert_says(
            &text(&scene.run("apply app --yes", "failed").await["failure"]["message"]),
            &["advice gave no answer", words],
        );
    }
    scene
        .refuses(&scene.app.admin(), &format!("policy set other --level warn --repo {}", policies.path()), "no deny")
        .await;
    fs::remove_dir_all(policies.path()).unwrap();
    assert_eq!(scene.run("apply app --yes", "failed").await["failure"]["class"], "policy");
}

#[tokio::test]
async fn a_draft_is_tried_on_past_plans_and_cannot_tell_their_secrets() {
    let scene = Scene::start("", "variable \"size\" {}\nresource \"terraform_data\" \"it\" { input = var.size }").await;
    for size in ["small", "large", "kept-from-the-policy --sensitive"] {
        scene.ok(&format!("var set app size {size}")).await;
        scene.run("plan app", "planned").await;
    }
    scene.write(
        "draft.rego",
        &format!("\u{feff}{NOTHING_LARGE}warn[msg] {{ msg := input.variables.size.value }}").replace('\n', "\r\n"),
    );
    let output = scene.by(&scene.app.admin(), "policy try draft.rego").await;
    let counts: Vec<_> =
        output.json().as_array().unwrap().iter().map(|it| it["denials"].as_array().unwrap().len()).collect();
    assert_eq!((output.code, counts, &output.json()[2]["warnings"]), (1, vec![0, 1, 0], &json!(["small"])));
    assert!(!output.stdout.contains("kept-from"), "{}", output.stdout);
    assert_eq!(scene.by(&scene.app.user("reader", &[]).await, "policy try draft.rego").await.json(), json!([]));
    scene.write("draft.rego", "package main\n\ndeny contains ) if {");
    scene.refuses(&scene.owner, "policy try draft.rego", "draft.rego:3").await;
}

#[tokio::test]
async fn an_owner_cannot_move_a_workspace_away_from_its_policies() {
    let scene = Scene::start("", &resource("first")).await;
    scene.run("apply app --yes", "applied").await;
    scene
        .add_policy("no", "--level mandatory --environment production", "package main\ndeny if input.resource_changes")
        .await;
    scene
        .refuses(&scene.owner, "workspace update app --environment test", "out of the reach of the policy set no")
        .await;
    scene.as_admin("workspace update app --environment test").await;
}
