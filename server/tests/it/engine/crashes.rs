//! `kill -9` of the server at each step of a run.

use std::time::Duration;

use lockhouse_domain::Secret;
use lockhouse_kernel::{db::Db, sql};

use super::*;

const NO_WORKERS: &str = "[execution]\nworkers = 0";

async fn crash_into(scene: &mut Scene, config: &str) {
    scene.server.kill().await;
    scene.server.configure(config);
    scene.server.restart().await;
}

#[tokio::test]
async fn a_run_survives_a_crash_at_every_step_before_its_apply() {
    let gate = Gate::start().await;
    let code = [TWO_RESOURCES, &gate.holding_plan(), &gate.resource("made", &[])].concat();
    let mut scene = Scene::on(Process::start_with(NO_WORKERS).await, &code).await;
    scene.cli("var set app size large").await.ok();
    let id = scene.in_background("apply app").await;

    crash_into(&mut scene, "").await;
    gate.until_holding(1).await;
    crash_into(&mut scene, "").await;
    gate.until_holding(2).await;
    gate.open();
    let planned = scene.until_status(&id, "needs_confirmation").await;

    crash_into(&mut scene, NO_WORKERS).await;
    scene.run(&format!("run confirm {id} --no-wait"), 0, "applying").await;
    crash_into(&mut scene, "").await;
    assert_eq!(scene.until_status(&id, "applied").await["plan_digest"], planned["plan_digest"]);

    crash_into(&mut scene, "").await;
    assert_eq!(scene.cli("output app size").await.json()["value"], "large");
    scene.run("apply app --yes", 0, "no_changes").await;
    assert_eq!(gate.count("made"), 1);
    scene.by(&scene.server.admin(), "audit verify").await.ok();
}

#[tokio::test]
async fn an_apply_that_a_crash_cut_off_waits_for_a_person_and_its_state_is_recovered() {
    let gate = Gate::start().await;
    let mut scene = Scene::start(&[gate.resource("first", &[]), gate.resource("hold", &["first"])].concat()).await;
    let id = scene.in_background("apply app --yes").await;
    gate.until_holding(1).await;
    let is_reported = |log: Value| text(&log["text"]).contains("terraform_data.hold: Provisioning").then_some(());
    eventually("the log", || async { is_reported(scene.developer.get(&format!("/api/v1/runs/{id}/log")).await.ok()) })
        .await;
    let behind = scene.in_background("apply app").await;
    crash_into(&mut scene, "").await;
    crash_into(&mut scene, "").await;

    let run = scene.show(&id).await;
    assert_eq!([&run["status"], &run["failure"]["class"]], ["interrupted", "interrupted"]);
    let first = json!({ "address": "terraform_data.first", "action": "create", "progress": "done", "recorded": false });
    assert_eq!(run["interruption"]["resources"][0], first);
    assert_says(&scene.refusal("apply app --yes").await, &["interrupted", &format!("run resolve {id}")]);
    assert_says(&scene.refusal(&format!("run resolve {id}")).await, &["recovery copy", "--use-recovery"]);
    let browser = scene.developer.browser().await;
    browser.get(&format!("/runs/{id}")).await.shows(200, "Use the recovery copy");
    assert_eq!(scene.show(&behind).await["status"], "queued");

    scene.run(&format!("run resolve {id} --use-recovery"), 0, "interrupted").await;
    assert_eq!(scene.until_status(&behind, "needs_confirmation").await["changes"], changes(1, 0, 1));
    assert_eq!((gate.count("first"), gate.count("hold")), (1, 1));
}

/// Whatever the moment of the crash, every acknowledged run is there afterwards and none is applied twice.
#[tokio::test]
async fn crashes_at_random_moments_repeat_no_apply() {
    let (gate, mut rng) = (Gate::start().await, fastrand::Rng::with_seed(9));
    let mut scene = Scene::on(Process::start_with("[execution]\ncancel_grace = '1s'").await, "").await;
    for round in 0..12 {
        let name = format!("step{round}");
        scene.repository.commit(&[(&format!("{name}/main.tf"), &gate.resource(&name, &[]))]);
        scene.add_workspace(&name, &format!("--dir {name}")).await;
        let id = scene.in_background(&format!("apply {name} --yes")).await;
        if round % 2 == 1 {
            let has_started = |run: Value| (!run["apply_started_at"].is_null()).then_some(());
            eventually("the apply", || async { has_started(scene.show(&id).await) }).await;
        }
        tokio::time::sleep(Duration::from_millis(rng.u64(..400))).await;
        let acknowledged = scene.show(&id).await;
        scene.server.restart().await;

        let run =
            eventually("the end", || async { Some(scene.show(&id).await).filter(|run| !run["ended_at"].is_null()) })
                .await;
        let starts = scene.trail(&id).await.into_iter().filter(|action| action == "run.apply_started").count();
        assert!(starts == 1 && gate.count(&name) <= 1, "{run:#}");
        assert!(acknowledged["status"] != "applied" || run["status"] == "applied");
        match text(&run["status"]).as_str() {
            "applied" => assert_eq!(scene.cli(&format!("state show {name}")).await.json()["current"]["resources"], 1),
            other => assert_eq!(other, "interrupted"),
        }
    }
    scene.by(&scene.server.admin(), "audit verify").await.ok();
}

#[tokio::test]
async fn state_that_the_database_refuses_is_kept_until_it_can_be_stored() {
    let gate = Gate::start().await;
    let mut scene = Scene::start(&gate.resource("hold", &[])).await;
    let id = scene.in_background("apply app --yes").await;
    gate.until_holding(1).await;
    let behind = scene.in_background("apply app --yes").await;
    let db = match scene.server.database_url() {
        Some(url) => Db::postgres(&Secret::new(url)).await.unwrap(),
        None => Db::sqlite(&scene.server.data_dir().join("lockhouse.db")).await.unwrap(),
    };
    sql("ALTER TABLE blob_chunks RENAME TO out_of_order").execute(&db).await.unwrap();
    gate.open();
    eventually("the end", || async {
        (scene.cli("run list app").await.json()[1]["status"] == "interrupted").then_some(())
    })
    .await;

    scene.server.kill().await;
    sql("ALTER TABLE out_of_order RENAME TO blob_chunks").execute(&db).await.unwrap();
    scene.server.restart().await;
    scene.run(&format!("run discard {id}"), 0, "interrupted").await;
    assert_eq!(scene.addresses().await, ["terraform_data.hold"]);
    scene.until_status(&behind, "no_changes").await;
    assert_eq!(gate.count("hold"), 1);
}
