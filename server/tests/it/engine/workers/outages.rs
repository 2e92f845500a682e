//! Workers that stop, die or lose the server.

use super::*;

const SHORT_LEASE: &str = "lease = '4s'";

#[tokio::test]
async fn sigterm_lets_an_apply_finish_and_takes_no_other_run() {
    let gate = Gate::start().await;
    let mut scene = Scene::remote(&gate.resource("hold", &[]), "").await;
    scene.add_workspace("other", "").await;
    let mut worker = scene.worker("").await;
    let id = scene.in_background("apply app --yes").await;
    gate.until_holding(1).await;
    worker.ask_to_stop();
    let is_draining =
        || async { (scene.cli("pool list").await.json()[0]["workers"][0]["status"] == "draining").then_some(()) };
    eventually("the drain", is_draining).await;
    let later = scene.in_background("plan other").await;

    // Nor does a crash of the server disturb it.
    scene.server.restart().await;
    gate.open();
    scene.until_status(&id, "applied").await;
    worker.until_it_ends(0).await;
    assert_eq!(scene.show(&later).await["waiting"]["reason"], "no_worker");
    assert_eq!(scene.cli("pool list").await.json()[0]["workers"], json!([]));
    assert_eq!((scene.addresses().await, gate.count("hold")), (vec!["terraform_data.hold".to_owned()], 1));
}

#[tokio::test]
async fn a_cancel_and_the_end_of_a_drain_interrupt_the_engine_which_saves_its_state() {
    let gate = Gate::start().await;
    let scene = Scene::remote(&[gate.resource("first", &[]), gate.resource("hold", &["first"])].concat(), "").await;
    scene.add_workspace("other", "").await;
    let mut worker = scene.worker("--drain-timeout 1s").await;
    let (canceled, cut_off) =
        (scene.in_background("apply app --yes").await, scene.in_background("apply other --yes").await);
    gate.until_holding(2).await;
    scene.cli(&format!("run cancel {canceled} --no-wait")).await.ok();
    scene.until_status(&canceled, "canceled").await;
    assert!(scene.addresses().await.contains(&"terraform_data.first".to_owned()));

    worker.terminate().await;
    let run = scene.until_status(&cut_off, "interrupted").await;
    assert_says(&text(&run["failure"]["message"]), &["its worker was shut down"]);
    assert_eq!(run["interruption"]["resources"][0]["recorded"], true);
}

#[tokio::test]
async fn the_plan_of_a_dead_worker_starts_again_on_another() {
    let gate = Gate::start().await;
    let scene = Scene::remote(&[TWO_RESOURCES, &gate.holding_plan()].concat(), SHORT_LEASE).await;
    let mut first = scene.worker("").await;
    let id = scene.in_background("plan app").await;
    gate.until_holding(1).await;
    // It finds its engine by the server's settings, which its own file leaves alone.
    scene.write("worker.toml", "\u{feff}[execution]\r\nwork_dir = 'own'\r\n");
    let _second = scene.worker("--config worker.toml").await;
    first.child.kill().await.unwrap();
    gate.until_holding(2).await;
    gate.open();
    assert_eq!(scene.until_status(&id, "planned").await["changes"], changes(2, 0, 0));
    assert!(scene.server.dir().join("own").exists());
}

#[tokio::test]
async fn a_worker_that_loses_the_server_keeps_the_state_across_its_own_crash() {
    let gate = Gate::start().await;
    let scene =
        Scene::remote(&[gate.resource("first", &[]), gate.resource("hold", &["first"])].concat(), SHORT_LEASE).await;
    let valve = Valve::to(&scene.server.url).await;
    let url = format!("http://{}", valve.address);
    let mut worker = scene.worker_at(&url, "default", "").await;
    let id = scene.in_background("apply app --yes").await;
    gate.until_holding(1).await;
    scene.until_log_says(&id, "terraform_data.hold: Provisioning").await;
    valve.set_open(false);
    gate.open();

    let lost = scene.until_status(&id, "interrupted").await["interruption"].clone();
    let (address, object) = (text(&lost["to_import"][0]["address"]), text(&lost["to_import"][0]["id"]));
    assert_eq!((address.as_str(), lost["to_import"].as_array().unwrap().len()), ("terraform_data.first", 1));
    assert_says(
        &scene.for_people(&format!("run show {id}")).await.stdout,
        &[&format!("lockhouse import app {address} {object}")],
    );
    let (browser, form) = (scene.developer.browser().await, format!("/workspaces/app/import?run={id}"));
    browser.get(&format!("/runs/{id}")).await.shows(200, &form);
    browser.get(&form).await.shows(200, &format!("{address} {object}"));

    let file = text(&worker.until_logged("keeping state until the server takes it").await["file"]);
    worker.child.kill().await.unwrap();
    valve.set_open(true);
    let worker = scene.worker_at(&url, "default", "").await;
    worker.until_logged("run stopped").await;
    assert!(!Path::new(&file).exists());
    scene.run(&format!("run resolve {id} --use-recovery"), 0, "interrupted").await;
    assert_eq!(scene.state().await["resources"][0]["instances"][0]["attributes"]["id"], object);
    scene.run("apply app --yes", 0, "no_changes").await;
    assert_eq!((gate.count("first"), gate.count("hold")), (1, 1));
}
