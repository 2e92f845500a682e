//! However and whenever the merge comes, the engine and the state switch together.

use super::*;
use crate::workflow::forges::{Forge, Gitea};

#[tokio::test]
async fn a_merge_with_git_moves_the_state_as_it_is_by_then() {
    let scene = Scene::bare("", &[("main.tf", QUOTED)]).await;
    scene.add_workspace("app", "--engine terraform --engine-version 0.12.31").await;
    let folder = scene.bring_in("app", "0.12.31").await;
    let id = scene.propose("app").await;
    let more = "resource \"null_resource\" \"later\" {}\n";
    scene.repository.commit(&[("more.tf", more)]);
    fs::write(format!("{folder}/more.tf"), more).unwrap();
    scene.bring_in("app", "0.12.31").await;

    let branch = text(&scene.get(&format!("proposals/{id}")).await["branch"]);
    scene.repository.git(&["merge", "--quiet", "--no-edit", &branch]);
    // Nothing polls here, so the run itself must notice.
    assert_eq!(scene.run("apply app --yes", "no_changes").await["engine_version"], "1.11.5");
    let done = &scene.ok("upgrade app --history").await[0];
    assert_eq!((&done["state_before"], &done["state_after"]), (&json!(2), &json!(3)));
    assert_eq!(instances(&scene.state("app").await).len(), 2);
}

#[tokio::test]
async fn the_switch_takes_a_fresh_proof_and_waits_for_an_apply() {
    let scene = Scene::bare("", &[("main.tf", &resource("a"))]).await;
    scene.add_workspace("app", TERRAFORM).await;
    scene.run("apply app --yes", "applied").await;
    let stale = scene.propose("app").await;
    scene.refuses(&scene.app.user("reader", &[]).await, &format!("proposal merge {stale}"), "may not").await;
    scene.as_admin("workspace update app --environment test").await;
    scene.refuses(&scene.owner, &format!("proposal merge {stale}"), "has changed since this was proved").await;
    let id = scene.propose("app").await;
    assert_eq!((&id, &scene.get(&format!("proposals/{id}")).await["branch"]), (&stale, &Value::Null));

    let gate = crate::harness::Valve::to(&scene.app.url).await;
    gate.set_open(false);
    let wait = format!("until curl --silent --noproxy '*' http://{}/healthz; do sleep 0.1; done", gate.address);
    let slow = format!(
        "resource \"terraform_data\" \"slow\" {{\n  provisioner \"local-exec\" {{\n    command = \"{wait}\"\n  }}\n}}\n"
    );
    scene.repository.commit(&[("slow.tf", &slow)]);
    let apply = text(&scene.ok("apply app --yes --no-wait").await["id"]);
    scene.until(&format!("runs/{apply}"), "status", "applying").await;
    scene.ok(&format!("proposal merge {id} --no-wait")).await;
    assert_eq!(scene.ok("upgrade app --history").await[0]["status"], "pending");
    assert_eq!(scene.engine("app").await, "terraform 1.5.7");

    gate.set_open(true);
    assert_eq!(scene.settled("app", 3, "no_changes").await["engine_version"], "1.11.5");
    assert_eq!(instances(&scene.state("app").await).len(), 2);
    assert_eq!(scene.audited("upgrade.switched").await.len(), 1);
}

#[tokio::test]
async fn a_pull_request_is_planned_with_the_new_engine_and_merged_on_the_forge() {
    let forge = Gitea::start().await;
    let scene = Scene::bare(&forge.config(), &[("main.tf", QUOTED)]).await;
    forge.push(&scene.repository, "main").await;
    let old = "--engine terraform --engine-version 0.12.31";
    scene.ok(&format!("workspace create app --service payments --repo {} {old}", forge.repository_url())).await;
    scene.bring_in("app", "0.12.31").await;
    let id = scene.propose("app").await;
    let pull = text(&scene.get(&format!("proposals/{id}")).await["url"]).rsplit('/').next().unwrap().parse().unwrap();
    assert_says(&forge.description(pull).await, &["**Verified.**", "with OpenTofu 1.11.5", "`type` of `var.word`"]);
    let plan = scene.settled("app", 1, "planned").await;
    assert_eq!((&plan["engine_version"], &plan["changes"]["add"]), (&json!("1.11.5"), &json!(0)));
    assert_eq!(scene.engine("app").await, "terraform 0.12.31");

    forge.merge(pull).await;
    assert_eq!(scene.settled("app", 2, "no_changes").await["engine_version"], "1.11.5");
    assert_eq!(scene.state("app").await["terraform_version"], "1.11.5");
}

#[tokio::test]
async fn a_merge_switches_nothing_for_a_workspace_that_has_since_moved() {
    let scene = Scene::bare("", &[("main.tf", &pinned("a")), ("other/main.tf", &pinned("a"))]).await;
    scene.add_workspace("app", TERRAFORM).await;
    scene.run("apply app --yes", "applied").await;
    let id = scene.propose("app").await;
    scene.as_admin("workspace update app --dir other").await;
    scene.repository.git(&["merge", "--quiet", &text(&scene.get(&format!("proposals/{id}")).await["branch"])]);
    assert_eq!(scene.run("apply app --yes", "no_changes").await["engine_version"], "1.5.7");
    assert_says(&text(&scene.get(&format!("proposals/{id}")).await["note"]), &["settings changed after the proof"]);
}
