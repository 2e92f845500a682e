//! Each mistake names its cause and the next step, and changes no state.

use super::*;
use crate::harness::closed_url;

#[tokio::test]
async fn code_that_cannot_be_planned_says_why() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.run("apply app --yes", 0, "applied").await;
    let before = scene.state().await;
    scene.repository.commit(&[
        ("broken/main.tf", "\n\nresource \"terraform_data\" \"a\" {\n  input = = 1\n}"),
        ("needy/main.tf", "variable \"region\" {}"),
        ("empty/README", ""),
    ]);
    let unreachable = format!("--repo {}/code.git", closed_url());
    for (settings, class, words) in [
        ("--dir nowhere", "missing_folder", "nowhere"),
        ("--dir empty", "missing_folder", "empty"),
        ("--dir broken", "syntax", "main.tf"),
        ("--dir needy", "missing_variable", "region"),
        ("--dir . --branch gone", "repository", "gone"),
        (&unreachable, "repository", "code.git"),
        ("--engine-version 1.0.99", "engine", "1.0.99"),
    ] {
        scene.cli(&format!("workspace update app {settings}")).await.ok();
        let failure = &scene.run("apply app --yes", 1, "failed").await["failure"];
        assert!(failure["class"] == class && text(&failure["message"]).contains(words), "{settings}: {failure:#}");
        assert!(!text(&failure["next_step"]).is_empty());
    }
    assert_eq!((scene.state().await, scene.version_count().await), (before, 1));
}

#[tokio::test]
async fn a_stale_plan_names_what_moved() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.run("apply app --yes --target terraform_data.b", 0, "applied").await;
    let mut newer = scene.state().await;
    newer["serial"] = json!(50);
    scene.write("newer.json", newer);
    for (change, moved) in [
        ("var set app size large", "a variable has changed"),
        ("workspace update app --branch main", "branch"),
        ("state push app newer.json", "the state has changed"),
    ] {
        let id = scene.waiting().await;
        scene.cli(change).await.ok();
        assert_says(&scene.refusal(&format!("run confirm {id}")).await, &["stale", moved, "lockhouse apply app"]);
        assert_eq!(scene.addresses().await, ["terraform_data.b"]);
    }
}

#[tokio::test]
async fn a_failed_apply_keeps_what_it_did_and_frees_the_workspace() {
    let fails = "resource \"terraform_data\" \"c\" {\n depends_on = [terraform_data.a, terraform_data.b]\n \
                 provisioner \"local-exec\" { command = \"exit 7\" }\n}";
    let scene = Scene::start(&format!("{TWO_RESOURCES}{fails}")).await;
    assert_eq!(scene.run("apply app --yes", 1, "failed").await["failure"]["class"], "apply");
    assert_eq!(scene.addresses().await.len(), 3);
    assert_eq!(scene.cli("state show app").await.json()["lock"], Value::Null);
    assert_eq!(scene.run("plan app", 0, "planned").await["changes"], changes(1, 0, 1));
}

#[tokio::test]
async fn wrong_settings_are_refused_before_anything_is_stored() {
    let scene = Scene::start(TWO_RESOURCES).await;
    let create = "workspace create new-one --service payments --repo https://git.example.com/a.git";
    for (line, words) in [
        (format!("{create} --dir ../up"), "../up"),
        (format!("{create} --branch=--upload-pack=x"), "branch"),
        (format!("{create} --environment moon"), "production, test"),
        (format!("{create} --engine-version latest"), "latest"),
        (format!("{create} --timeout soon"), "not a duration"),
        (format!("{create} --repo ext::sh"), "repo"),
        (format!("{create} --repo {}", scene.repository.path()), "only an admin"),
        (create.replace("new-one", "app"), "already a workspace"),
        (create.replace("new-one", "a/b"), "not a valid name"),
        (create.replace("payments", "nobody"), "service nobody"),
        ("var set app HOME /x --env".into(), "HOME"),
        ("var set app 1st c".into(), "not a valid variable name"),
        (create.replace("new-one", "APP"), "already a workspace named app"),
        ("var set app list [1, --hcl".into(), "HCL"),
        ("plan app --target=-lock=false".into(), "not a resource address"),
        ("plan nothing".into(), "workspace nothing"),
        ("run show run-1".into(), "run \"run-1\""),
        ("state pull app".into(), "no state yet"),
    ] {
        assert_says(&scene.refusal(&line).await, &[words]);
    }
    for listed in ["var list app", "run list app"] {
        assert_eq!(scene.cli(listed).await.json(), json!([]));
    }
    assert_eq!(scene.cli("workspace list").await.json().as_array().unwrap().len(), 1);
    for misused in [
        "plan",
        "apply app --sure",
        "var set app key",
        "var set app a=b",
        "var set app key --sensitve",
        "run frobnicate",
    ] {
        let output = scene.cli(misused).await;
        assert_eq!((output.code, &output.json()["error"]["code"]), (2, &json!("usage")), "{misused}");
    }
}
