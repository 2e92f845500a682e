//! The queue, with an engine that returns at once.

use std::time::Duration;

use lockhouse_domain::Time;
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::{
    by_hand::Folder,
    figures::{Row, Unit, percentile, seconds},
    harness::text,
    scale::{Database, WORKSPACES},
    scene::Scene,
};

const PAUSE: Duration = Duration::from_millis(100);

pub async fn start() {
    let scene = Scene::with_stand_in().await;
    let (folder, mut waits, mut versions) = (Folder::cloned(&scene.repository).await, Vec::new(), Vec::new());
    for _ in 0..200 {
        let run = scene.cli("plan app").await;
        let [queued, started] = ["created_at", "plan_started_at"].map(|it| text(&run[it]).parse::<Time>().unwrap());
        waits.push(started.since(queued).as_secs_f64());
        versions.push(seconds(folder.tofu(&["version"])).await);
    }
    let (work, figure, baseline) = ("Queued to started, p99", percentile(&waits, 99), percentile(&versions, 99));
    Row { work, figure, against: "`tofu version`", baseline, unit: Unit::Seconds, aim: 1.0 }.print();
}

/// The time for each run, and the p95 of the inbox of an owner meanwhile.
async fn work_off(runs: usize) -> [f64; 2] {
    let scene = Scene::with_stand_in().await;
    let mut database = Database::of(&scene, 1).await;
    database.add_catalogue().await;
    let (admin, owner) = (scene.server.admin(), scene.server.user("owner", &["service-0001"]).await.browser().await);
    let work = async {
        for number in 0..runs {
            admin
                .post(&format!("/api/v1/workspaces/app-{:05}/runs", number % WORKSPACES), json!({ "plan_only": true }))
                .await
                .ok();
        }
        while database.has("runs WHERE status IN ('queued', 'planning')").await {
            sleep(PAUSE).await;
        }
    };
    let mut loads = Vec::new();
    let look = async {
        loop {
            loads.push(seconds(async { assert_eq!(owner.get("/").await.status, 200) }).await);
            sleep(PAUSE).await;
        }
    };
    let each = tokio::select! {
        all = timeout(Duration::from_secs(runs as u64), seconds(work)) => all.expect("each run takes less than a second") / runs as f64,
        never = look => never,
    };
    assert!(loads.len() >= 20, "the burst is too short for a p95");
    assert_eq!(database.count("runs").await, runs);
    assert_eq!(database.count("runs WHERE status = 'planned' AND claim = 1").await, runs, "a run was lost or doubled");
    [each, percentile(&loads, 95)]
}

pub async fn burst() {
    let runs = std::env::var("LOCKHOUSE_BENCH_BURST").map_or(36_000, |runs| runs.parse().expect("a number of runs"));
    let (few, many, against) = (work_off(runs / 10).await, work_off(runs).await, &format!("A burst of {}", runs / 10));
    let work = &format!("Time for each run in a burst of {runs}");
    Row { work, figure: many[0], against, baseline: few[0], unit: Unit::Seconds, aim: 1.2 }.print();
    let work = "An owner's inbox meanwhile, p95";
    Row { work, figure: many[1], against, baseline: few[1], unit: Unit::Seconds, aim: 1.5 }.print();
}
