//! From a commit to an applied plan.

use super::*;

#[tokio::test]
async fn a_plan_is_reviewed_and_then_that_very_plan_is_applied() {
    for engine in ["tofu", "terraform"] {
        let scene = Scene::start(TWO_RESOURCES).await;
        scene.cli(&format!("workspace update app --engine {engine}")).await.ok();
        let planned = scene.run("plan app", 0, "planned").await;
        assert_eq!(
            (&planned["changes"], &planned["engine"], &planned["workspace"]),
            (&changes(2, 0, 0), &json!(engine), &json!("app"))
        );
        assert!(planned.get("destroy_code").is_none() && planned.get("failure").is_none());
        assert_says(&scene.refusal(&format!("run confirm {}", text(&planned["id"]))).await, &["plan-only"]);

        let id = scene.waiting().await;
        scene.repository.commit(&[("later.tf", "resource \"terraform_data\" \"later\" {}")]);
        let applied = scene.run(&format!("run confirm {id}"), 0, "applied").await;
        assert_eq!(applied["commit"], planned["commit"]);
        assert_eq!(scene.addresses().await, ["terraform_data.a", "terraform_data.b"]);
        assert_eq!(scene.cli("output app").await.json(), json!({ "size": { "value": "small", "sensitive": false } }));
        assert_says(&scene.refusal(&format!("run confirm {id}")).await, &["already applied"]);
        assert_eq!(
            scene.trail(&id).await,
            ["run.queued", "run.planned", "run.confirmed", "run.apply_started", "run.applied"]
        );

        assert_eq!(scene.run("apply app --yes", 0, "applied").await["changes"], changes(1, 0, 0));
        scene.run("apply app", 0, "no_changes").await;
        assert_eq!(scene.cli("run list app").await.json().as_array().unwrap().len(), 4);
        assert_says(&scene.for_people(&format!("run logs {id}")).await.stdout, &["terraform_data.a", "Apply complete"]);
    }
}

#[tokio::test]
async fn nothing_is_destroyed_without_the_code_of_that_plan() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.run("apply app --yes", 0, "applied").await;
    let first = scene.run("apply app --yes --replace terraform_data.b", 3, "needs_confirmation").await;
    assert_eq!(first["changes"], changes(1, 0, 1));

    let second = scene.run("destroy app --yes", 3, "needs_confirmation").await;
    let (id, code) = (text(&second["id"]), text(&second["destroy_code"]));
    assert_eq!(scene.show(&text(&first["id"])).await["superseded_by"], id);
    assert_says(&scene.refusal(&format!("run confirm {id}")).await, &["needs its one-time destroy code"]);
    let earlier_code = format!("run confirm {id} --code {}", text(&first["destroy_code"]));
    assert_says(&scene.refusal(&earlier_code).await, &["not this plan's destroy code"]);
    assert_eq!(scene.addresses().await.len(), 2);
    assert_says(&scene.for_people(&format!("run show {id}")).await.stdout, &["- destroy terraform_data.a", &code]);
    let summary = scene.for_people(&format!("run summary {id}")).await.stdout;
    assert!(
        summary.contains("destroys or replaces:**\n\n- delete `terraform_data.a`") && !summary.contains(&code),
        "{summary}"
    );

    let done = scene.run(&format!("run confirm {id} --code {}", code.to_lowercase()), 0, "applied").await;
    assert!(done.get("destroy_code").is_none() && scene.addresses().await.is_empty());
    scene.run("destroy app --yes", 0, "no_changes").await;
}

#[tokio::test]
async fn a_service_can_do_without_the_destroy_code() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.run("apply app --yes", 0, "applied").await;
    scene.cli("service destroy-code payments off").await.ok();
    assert_eq!(scene.run("destroy app --yes", 0, "applied").await["changes"], changes(0, 0, 2));
}

#[tokio::test]
async fn targets_variables_folders_and_branches_reach_the_engine() {
    let scene = Scene::start(TWO_RESOURCES).await;
    assert_eq!(scene.run("apply app --yes --target terraform_data.b", 0, "applied").await["changes"], changes(1, 0, 0));
    assert_eq!(scene.run("plan app --refresh-only", 0, "planned").await["changes"], changes(0, 0, 0));

    let code = "variable a {}\nvariable b {}\nvariable c { type = list(number) }\nvariable d {}\n\
                output all { value = [var.a, var.b, var.c, var.d] }";
    scene.repository.git(&["checkout", "--quiet", "-b", "next"]);
    scene.repository.commit(&[("env/main.tf", code), ("env/x.auto.tfvars", "a = \"file\"\nb = \"file\"")]);
    scene.repository.git(&["checkout", "--quiet", "main"]);
    scene
        .add_workspace("other", "--branch next --dir env --environment test --engine tofu --engine-version 1.9.1")
        .await;
    for variable in ["b ${not.a.template}\"", "c [1,2] --hcl", "TF_VAR_d -5 --env"] {
        scene.cli(&format!("var set other {variable}")).await.ok();
    }
    assert_eq!(scene.run("apply other --yes", 0, "applied").await["engine_version"], "1.9.1");
    let all = scene.cli("output other all").await.json();
    assert_eq!(all["value"], json!(["file", "${not.a.template}\"", [1, 2], "-5"]));
    scene.cli("var delete other b").await.ok();
    assert_eq!(scene.cli("var list other").await.json().as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_workspace_stays_on_its_engine_and_is_deleted_only_when_empty() {
    let scene = Scene::start(TWO_RESOURCES).await;
    let shown = scene.cli("workspace show app").await.json();
    assert_eq!([&shown["engine"], &shown["engine_version"], &shown["environment"]], ["tofu", "1.11.5", "production"]);
    scene.run("apply app --yes", 0, "applied").await;
    assert_says(&scene.refusal("workspace delete app").await, &["still lists 2 resources"]);
    scene.cli("workspace delete app --force").await.ok();
    assert_eq!(scene.cli("workspace list").await.json(), json!([]));
}

#[tokio::test]
async fn one_workspace_runs_in_order_while_another_goes_ahead() {
    let gate = Gate::start().await;
    let scene = Scene::start(&gate.resource("hold", &[])).await;
    scene.repository.commit(&[("free/main.tf", TWO_RESOURCES)]);
    scene.add_workspace("other", "--dir free").await;
    let first = scene.in_background("apply app --yes").await;
    gate.until_holding(1).await;
    let second = scene.in_background("apply app --yes").await;
    scene.run("apply other --yes", 0, "applied").await;
    let queued = scene.show(&second).await;
    assert_eq!([&queued["status"], &queued["queued_behind"]], ["queued", &first]);
    assert_says(
        &text(&scene.cli(&format!("run logs {first} --no-wait")).await.json()["log"]),
        &["terraform_data.hold"],
    );

    gate.open();
    assert_eq!(scene.cli(&format!("run logs {first}")).await.json()["status"], "applied");
    scene.until_status(&second, "no_changes").await;
}
