//! The wall time of a large fabric, against the least that any schedule could take. docs/performance.md has the method.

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

use harness::{Browser, Process, Repository, text};
use modules::{borrowed, module, random_graph};
use serde_json::Value;

const SERVICES: usize = 15;
const MEMBERS_PER_REPOSITORY: usize = 25;
const PAGE_LOADS: usize = 9;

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
    let (accepted, mut version) = (started.elapsed().as_secs_f64(), 0);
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
    let mean = |some: &[Value]| some.iter().map(seconds).sum::<f64>() / some.len() as f64;
    let (tenth, waves) = (count.div_ceil(10), &members[count - 1]["wave"]);

    println!("\n| {count} members in {waves} waves, {workers} workers | |\n|---|--:|");
    println!("| Wall time | {wall:.1} s |");
    println!("| Of which reading the file and making the workspaces | {accepted:.1} s |");
    println!("| Critical path | {path:.1} s |");
    println!("| Total run time ÷ workers | {shared:.1} s |");
    println!("| **Wall time ÷ the larger of those two** | **{:.3}** |", wall / path.max(shared));
    println!("| Mean run of the first tenth of the members, by wave | {:.2} s |", mean(&members[..tenth]));
    println!("| Mean run of the last tenth | {:.2} s |", mean(&members[count - tenth..]));
    let (bytes, time) = page(&admin.browser().await).await;
    println!("| The fabric's page, median of {PAGE_LOADS} loads | {} KiB in {} ms |", bytes / 1024, time.as_millis());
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

async fn page(browser: &Browser) -> (usize, Duration) {
    let mut loads = Vec::new();
    for _ in 0..PAGE_LOADS {
        let started = Instant::now();
        loads.push((browser.get("/fabrics/site").await.shows(200, "Critical path").text.len(), started.elapsed()));
    }
    loads.sort_by_key(|(_, time)| *time);
    loads[PAGE_LOADS / 2]
}
