//! Whose run starts next.

use super::*;

#[tokio::test]
async fn one_service_s_burst_does_not_hold_up_another_s_run() {
    let mut scene = Scene::on(Process::start_with("[execution]\nworkers = 0").await, "").await;
    let admin = scene.server.admin();
    scene.server.service("id = 'search'\nowners = ['group:search']").await;
    scene.by(&admin, &format!("workspace create index --service search --repo {}", scene.repository.path())).await.ok();
    let mut ids = Vec::new();
    for name in ["a", "b", "c", "d", "index"] {
        if name != "index" {
            scene.add_workspace(name, "").await;
        }
        ids.push(text(&scene.by(&admin, &format!("plan {name} --no-wait")).await.ok().json()["id"]));
    }
    assert_eq!(scene.cli("queue").await.ok().json()["waiting"].as_array().unwrap().len(), 4);

    scene.server.configure("[execution]\nworkers = 1");
    scene.server.restart().await;
    scene.until_status(&ids[3], "planned").await;
    let mut starts = Vec::new();
    for id in &ids {
        let run = admin.get(&format!("/api/v1/runs/{id}")).await.ok();
        starts
            .push((text(&run["plan_started_at"]).parse::<lockhouse_domain::Time>().unwrap(), text(&run["workspace"])));
    }
    starts.sort();
    assert_eq!(starts.iter().map(|(_, name)| name).collect::<Vec<_>>(), ["a", "index", "b", "c", "d"]);
}

#[tokio::test]
async fn a_service_at_its_limit_waits_although_a_worker_is_free() {
    let gate = Gate::start().await;
    let scene = Scene::on(Process::start_with("[execution]\nruns_per_service = 1").await, &gate.holding_plan()).await;
    scene.add_workspace("other", "").await;
    let first = scene.in_background("plan app").await;
    gate.until_holding(1).await;
    let (behind, limited) = (scene.in_background("plan app").await, scene.in_background("plan other").await);
    let queue = scene.cli("queue").await.ok().json();
    assert_eq!(queue["running"][0]["id"], first);
    for (place, id, reason) in [(0, &behind, "earlier_run"), (1, &limited, "service_limit")] {
        assert_eq!(
            [&queue["waiting"][place]["id"], &queue["waiting"][place]["waiting"]["reason"]],
            [id.as_str(), reason]
        );
    }

    let admin = scene.server.admin();
    assert_says(&scene.refusal("queue limit payments 2").await, &["admin"]);
    for outside in [0, 65_536] {
        assert_says(&scene.by(&admin, &format!("queue limit payments {outside}")).await.stderr, &["from 1 to 65535"]);
    }
    scene.by(&admin, "queue limit payments 2").await.ok();
    gate.until_holding(2).await;
    assert_eq!(scene.show(&limited).await["status"], "planning");
}

#[tokio::test]
async fn a_run_starts_although_the_services_ahead_of_it_are_held_up() {
    let mut scene = Scene::on(Process::start_with("[execution]\nworkers = 0").await, "").await;
    let admin = scene.server.admin();
    let first = scene.in_background("plan app").await;
    for name in ["a", "b", "c"] {
        scene.server.service(&format!("id = '{name}'\nowners = ['group:{name}']")).await;
        scene
            .by(&admin, &format!("workspace create {name} --service {name} --repo {}", scene.repository.path()))
            .await
            .ok();
        admin.post(&format!("/api/v1/workspaces/{name}/runs"), json!({})).await.ok();
        let lock = json!({ "ID": name, "Operation": "OperationTypeApply", "Who": "admin" });
        crate::harness::Reply::of(admin.request("LOCK", &format!("/tfstate/{name}")).json(&lock)).await.shows(200, "");
    }
    let second = scene.in_background("plan app").await;
    scene.server.configure("[execution]\nworkers = 1");
    scene.server.restart().await;
    // After its first run, three services that have had no turn are ahead of this one.
    for id in [&first, &second] {
        scene.until_status(id, "planned").await;
    }
    let waiting = admin.get("/api/v1/queue").await.ok()["waiting"].clone();
    assert_eq!(
        Vec::from_iter(waiting.as_array().unwrap().iter().map(|it| text(&it["waiting"]["reason"]))),
        ["locked"; 3]
    );
}
