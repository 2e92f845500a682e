//! The wall time of a large fabric, against the least that any schedule could take. docs/performance.md has the method.

#[allow(dead_code, reason = "shared by the benchmarks")]
mod figures;
#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/it/harness/mod.rs"]
mod harness;
#[path = "../tests/it/fabrics/modules.rs"]
mod modules;

use std::{
    collections::HashMap,
    fs,
    time::{Duration, Instant},
};

use figures::{Row, Unit};
use harness::{Process, Repository, text};
use modules::{borrowed, module, random_graph};
use serde_json::Value;

const SERVICES: usize = 15;
const MEMBERS_PER_REPOSITORY: usize = 25;

fn setting(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

#[tokio::main]
async fn main() {
    let (count, workers) = (setting("LOCKHOUSE_BENCH_MEMBERS", 1_500), setting("LOCKHOUSE_BENCH_WORKERS", 2));
    let server = Process::start_with(&format!("[execution]\nworkers = {workers}")).await;
    let admin = server.admin();
    write_site(&server, count).await;

    let started = Instant::now();
    server.cli(&admin, &["fabric", "build", "site.toml", "--name", "site", "--yes", "--no-wait"]).await.ok();
    let mut version = 0;
    // The CLI's own call, since the harness gives a command only minutes.
    loop {
        let progress = admin.get(&format!("/api/v1/fabrics/site/progress?after={version}&wait=25s")).await.ok();
        if progress["status"] != "building" {
            break;
        }
        version = progress["version"].as_i64().unwrap();
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    let wall = started.elapsed().as_secs_f64();

    let fabric = admin.get("/api/v1/fabrics/site").await.ok();
    assert_eq!(fabric["counts"]["done"], count, "{}", fabric["counts"]);
    let members = fabric["members"].as_array().unwrap();
    let seconds = |member: &Value| member["took_ms"].as_f64().unwrap() / 1_000.0;
    let total: f64 = members.iter().map(seconds).sum();
    // They come wave by wave, so each follows those that it needs.
    let mut ends = HashMap::new();
    for member in members {
        let start = member["needs"].as_array().unwrap().iter().map(|need| ends[&text(need)]).fold(0.0, f64::max);
        ends.insert(text(&member["name"]), start + seconds(member));
    }
    let (path, shared) = (ends.into_values().fold(0.0, f64::max), total / workers as f64);
    let work = &format!("A fabric of {count} members in {} waves, on {workers} workers", members[count - 1]["wave"]);
    let against = if path > shared { "Its critical path" } else { "Its runs' time ÷ workers" };
    Row { work, figure: wall, against, baseline: path.max(shared), unit: Unit::Seconds, aim: 1.1 }.print();
}

async fn write_site(server: &Process, count: usize) {
    for service in 0..SERVICES {
        server.service(&format!("id = 'team-{service}'\nowners = ['group:team-{service}']")).await;
    }
    let (graph, name) = (random_graph(count, 1), |at: usize| format!("m{at:04}"));
    let mut file = "environment = 'test'\n".to_owned();
    for (nth, group) in Vec::from_iter(0..count).chunks(MEMBERS_PER_REPOSITORY).enumerate() {
        let files = |&at: &usize| module(&name(at), &graph[at].iter().copied().map(name).collect::<Vec<_>>());
        let files: Vec<_> = group.iter().flat_map(files).collect();
        let repository = Repository::new(server.dir().join(format!("repository-{nth}")), &borrowed(&files));
        for name in group.iter().copied().map(name) {
            let (service, repo) = (nth % SERVICES, repository.path());
            file +=
                &format!("[[members]]\nname = '{name}'\nservice = 'team-{service}'\nrepo = '{repo}'\ndir = '{name}'\n");
        }
    }
    fs::write(server.dir().join("site.toml"), file).unwrap();
}
