//! A large log and a large plan, against a tenth of each.

use futures_util::future::join_all;

use crate::{
    figures::{Row, Unit, in_turns, seconds},
    harness::text,
    scene::{Scene, plan_json},
};

const VIEWERS: usize = 50;
/// A log keeps its first 16 MiB and its last one.
const KEPT: usize = 16 << 20;

/// Each viewer follows the log to its end, loads the run's page, and downloads the log.
async fn peak_memory(log_bytes: usize) -> f64 {
    let scene = Scene::with_stand_in().await;
    scene.repository.commit(&[("log-bytes", &log_bytes.to_string())]);
    let browser = scene.server.admin().browser().await;
    let id = text(&scene.cli("plan app --no-wait").await["id"]);
    let bytes_of = async |tail: &str| {
        let request = browser.request("GET", &format!("/runs/{id}{tail}"));
        let (mut response, mut bytes) = (request.send().await.unwrap().error_for_status().unwrap(), 0);
        while let Some(chunk) = response.chunk().await.unwrap() {
            bytes += chunk.len();
        }
        bytes
    };
    let view = async |_| [bytes_of("/events").await, bytes_of("").await, bytes_of("/log").await];
    let (seen, run) = (join_all((0..VIEWERS).map(view)).await, scene.cli(&format!("run show {id}")).await);
    assert!(run["status"] == "planned" && run["log_size"].as_u64() >= Some(log_bytes.min(KEPT) as u64), "{run}");
    assert!(seen.iter().all(|[streamed, _, downloaded]| run["log_size"] == *downloaded && streamed > downloaded));
    scene.server.memory("VmHWM") / f64::from(1 << 20)
}

pub async fn log() {
    for (megabytes, note) in [(100, ", of which 17 MiB are kept"), (16, "")] {
        let bytes = megabytes * 1_000_000;
        let (figure, baseline) =
            in_turns(3, async |_| peak_memory(bytes).await, async |_| peak_memory(bytes / 10).await).await;
        let work = &format!("Peak memory, {VIEWERS} viewers and {megabytes} MB of output{note}");
        Row { work, figure, against: "A tenth of the output", baseline, unit: Unit::Mebibytes, aim: 1.2 }.print();
    }
}

pub async fn plan() {
    let scene = Scene::with_stand_in().await;
    let browser = scene.server.admin().browser().await;
    let time_of = async |resources: usize| {
        scene.repository.commit(&[("plan.json", &plan_json(resources))]);
        let plan_and_look = async {
            let run = scene.adds("plan app", resources).await;
            browser.get(&format!("/runs/{}", text(&run["id"]))).await.shows(200, "null_resource.it[0]");
        };
        seconds(plan_and_look).await
    };
    let (figure, baseline) = in_turns(5, async |_| time_of(10_000).await, async |_| time_of(1_000).await).await;
    let work = "A plan of 10000 resources and its page, without the engine";
    Row { work, figure, against: "1000 resources", baseline, unit: Unit::Seconds, aim: 10.0 }.print();
}
