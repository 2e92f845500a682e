//! Whole sites: order, failure, resuming, teardown and restarts.

use std::collections::BTreeSet;

use lockhouse_domain::Time;

use super::{modules::random_graph, *};
use crate::{engine::gate::Gate, harness::Process};

fn time(run: &Value, key: &str) -> Time {
    serde_json::from_value(run[key].clone()).unwrap()
}

fn with_dependents(graph: &[Vec<usize>], member: usize) -> BTreeSet<usize> {
    let mut found = BTreeSet::from([member]);
    for (at, leaders) in graph.iter().enumerate() {
        found.extend(leaders.iter().any(|leader| found.contains(leader)).then_some(at));
    }
    found
}

/// On a busy machine, so many runs outlast the patience that one command gets. So each step gets its own.
async fn patiently(scene: &Scene, line: &str, exit: i32) -> Value {
    let mut fabric = scene.ends(&format!("{line} --no-wait"), 0).await;
    while fabric["status"] == "building" || fabric["status"] == "tearing_down" {
        let (version, path) =
            (&fabric["version"], format!("fabrics/site/progress?after={}&wait=25s", fabric["version"]));
        let next =
            eventually("a step", || async { Some(scene.get(&path).await).filter(|it| it["version"] != *version) })
                .await;
        fabric = next;
    }
    scene.ends("fabric watch site", exit).await
}

#[tokio::test]
async fn fifty_nine_modules_build_fail_in_the_middle_resume_and_tear_down() {
    let (scene, graph) = (Scene::start("", &[]).await, random_graph(59, 3));
    let names: Vec<_> = (0..graph.len()).map(|at| format!("m{at:02}")).collect();
    let reads = |at: usize| graph[at].iter().map(|&leader| &names[leader]).collect::<Vec<_>>();
    let files: Vec<_> = (0..names.len()).flat_map(|at| module(&names[at], &reads(at))).collect();
    scene.repository.commit(&borrowed(&files));
    let broken = (0..graph.len()).find(|&at| (15..40).contains(&with_dependents(&graph, at).len())).unwrap();
    scene.repository.commit(&[(&format!("{}/terraform.tfvars", names[broken]), "broken = true")]);
    let (behind, mut depths) = (with_dependents(&graph, broken), Vec::new());
    for leaders in &graph {
        depths.push(1 + leaders.iter().map(|&leader| depths[leader]).max().unwrap_or(0));
    }
    // Backwards, so that the file's own order is of no help.
    scene.write("", &names.iter().rev().map(|name| (name.as_str(), "")).collect::<Vec<_>>());

    let build = "fabric build site.toml --name site --yes";
    let failed = patiently(&scene, build, 1).await;
    for (at, member) in members(&failed).values().enumerate() {
        let (status, blocked_by) = match at {
            _ if at == broken => ("failed", json!([])),
            _ if behind.contains(&at) => ("waiting", json!([names[broken]])),
            _ => ("done", json!([])),
        };
        assert_eq!((&member["status"], &member["blocked_by"]), (&json!(status), &blocked_by), "{member}");
    }
    assert_says(&text(&members(&failed)[&names[broken]]["failure"]), &["broken on purpose"]);
    let page = scene.app.admin().browser().await.get("/fabrics/site").await;
    page.shows(200, &format!("1 member failed, with {} waiting behind", behind.len() - 1)).shows(200, "Blocked by");

    scene.repository.commit(&[(&format!("{}/terraform.tfvars", names[broken]), "")]);
    let built = patiently(&scene, build, 0).await;
    assert_eq!((&built["status"], &built["counts"]["done"]), (&json!("built"), &json!(59)));
    let deepest = (0..names.len()).max_by_key(|&at| depths[at]).unwrap();
    let output = scene.output(&format!("site-{}", names[deepest])).await;
    assert_eq!(output, json!({ "sites": ["site"], "depth": depths[deepest], "size": "small" }));
    assert_eq!(scene.ends("contract list", 0).await.as_array().unwrap().len(), 59);

    let admin = scene.app.admin();
    scene.refuses(&admin, "fabric teardown site --code WRONG", "not the destroy code").await;
    let code = text(&scene.ends("fabric teardown site", 3).await["destroy_code"]);
    assert_eq!(patiently(&scene, &format!("fabric teardown site --code {code}"), 0).await["status"], "destroyed");
    let mut runs = Vec::new();
    for (at, name) in names.iter().enumerate() {
        let own = scene.runs(&format!("site-{name}")).await;
        assert_eq!(own.len(), if at == broken { 3 } else { 2 }, "{name} ran more often than it had to");
        assert_eq!([&own[0]["changes"]["destroy"], &own[1]["changes"]["add"]], [1, 1]);
        runs.push(own);
    }
    for (follower, leader) in graph.iter().enumerate().flat_map(|(at, own)| own.iter().map(move |it| (at, *it))) {
        let (follower, leader) = (&runs[follower], &runs[leader]);
        assert!(time(&leader[1], "ended_at") <= time(&follower[1], "created_at"));
        assert!(time(&follower[0], "ended_at") <= time(&leader[0], "created_at"));
    }
    assert_eq!(scene.ends("contract list", 0).await, json!([]));
    scene.ends("fabric delete site", 0).await;
    assert_eq!([scene.ends("workspace list", 0).await, scene.ends("fabric list", 0).await], [json!([]), json!([])]);
    scene.ends("audit verify", 0).await;
}

#[tokio::test]
async fn two_fabrics_from_one_file_read_their_own_contracts_and_then_their_environments() {
    let scene = Scene::start("", &[("dns", &[]), ("network", &[]), ("app", &["network", "dns"])]).await;
    for name in ["dns", "network"] {
        let place = format!("--repo {} --dir {name} --environment test", scene.repository.path());
        scene.ends(&format!("workspace create {name} --service platform {place}"), 0).await;
        scene.ends(&format!("var set {name} fabric outside-{name}"), 0).await;
        scene.ends(&format!("apply {name} --yes"), 0).await;
    }
    scene.write("", &[("app", ""), ("network", "")]);
    let build = async |name: &str| scene.ends(&format!("fabric build site.toml --name {name} --yes"), 0).await;
    tokio::join!(build("east"), build("west"));
    for name in ["east", "west"] {
        assert_eq!(scene.output(&format!("{name}-app")).await["sites"], json!([name, "outside-dns"]));
    }

    scene.destroy(&scene.app.admin(), "teardown east", 0).await;
    let contracts = scene.ends("contract list", 0).await;
    let locks = contracts.as_array().unwrap().iter().map(|it| (text(&it["producer"]), it["locks"].clone()));
    let wanted = json!({ "dns": ["west-app"], "network": [], "west-network": ["west-app"], "west-app": [] });
    assert_eq!(Value::Object(locks.collect()), wanted);
}

#[tokio::test]
async fn a_slow_member_holds_only_its_dependents_and_a_crash_loses_nothing() {
    let (mut server, gate) = (Process::start().await, Gate::start().await);
    server.service("id = 'platform'\nowners = ['group:platform']").await;
    let modules: [(_, &[&str]); 4] = [("slow", &[]), ("behind", &[]), ("quick", &[]), ("next", &["quick"])];
    let files = modules.map(|(name, reads)| module(name, reads)).concat();
    let repository = Repository::new(server.dir().join("repository"), &borrowed(&files));
    repository.commit(&[("slow/gate.tf", &gate.holding_plan()), ("quick/gate.tf", &gate.resource("made", &[]))]);
    let tables = [("slow", ""), ("behind", "after = ['slow']"), ("quick", ""), ("next", "")];
    let file = tables.map(|(name, more)| member_table(&repository, name, more)).concat();
    let admin = server.admin();
    admin.post("/api/v1/fabrics", json!({ "name": "site", "toml": file, "auto_confirm": true })).await.ok();
    let wanted = "behind: waiting, next: done, quick: done, slow: running";
    eventually(wanted, || async { (statuses(&admin.get("/api/v1/fabrics/site").await.ok()) == wanted).then_some(()) })
        .await;
    gate.until_holding(1).await;

    server.restart().await;
    gate.until_holding(2).await;
    gate.open();
    assert_says(&server.cli(&admin, &["fabric", "watch", "site"]).await.ok().stdout, &["4 of 4 members done"]);
    assert_eq!(gate.count("made"), 1);
}

#[tokio::test]
async fn an_apply_that_a_restart_cut_off_waits_for_a_person_and_a_stop_holds_the_rest() {
    let (mut scene, gate) = (Scene::start("", &[("a", &[]), ("b", &["a"])]).await, Gate::start().await);
    scene.repository.commit(&[("a/gate.tf", &gate.resource("hold", &[]))]);
    scene.write("", &[("a", ""), ("b", "")]);
    scene.ends("fabric build site.toml --name site --yes --no-wait", 0).await;
    gate.until_holding(1).await;
    scene.app.restart().await;
    gate.open();

    let failed = scene.ends("fabric resume site --yes", 1).await;
    let cut_off = members(&failed)["a"];
    assert_says(&text(&cut_off["problem"]), &["interrupted"]);
    assert_eq!((statuses(&failed).as_str(), gate.count("hold")), ("a: failed, b: waiting", 1));
    scene.ends(&format!("run resolve {}", text(&cut_off["run"])), 0).await;

    // Its half-made resource is tainted, and a replacement takes a code whatever the flags say.
    let waiting = scene.ends("fabric resume site --yes", 3).await;
    let run = scene.get(&format!("runs/{}", text(&members(&waiting)["a"]["run"]))).await;
    assert!(run["destroy_code"].is_string(), "{run:#}");
    assert_eq!(scene.ends("fabric stop site", 0).await["status"], "stopped");
    assert_eq!(scene.runs("site-a").await[0]["status"], "discarded");

    scene.repository.commit(&[("a/gate.tf", "removed {\n  from = terraform_data.hold\n}\n")]);
    assert_eq!(statuses(&scene.ends("fabric resume site --yes", 0).await), "a: done, b: done");
}

#[tokio::test]
async fn a_persons_run_goes_first_then_the_longest_chain_and_an_apply_by_hand_counts() {
    let modules: [(_, &[_]); 4] = [("alone", &[]), ("head", &[]), ("tail", &["head"]), ("unneeded", &[])];
    let mut scene = Scene::start("[execution]\nworkers = 0", &modules).await;
    scene.write("", &[("alone", ""), ("head", "variables.broken = true"), ("tail", ""), ("unneeded", "")]);
    scene.ends("fabric build site.toml --name site --yes --no-wait", 0).await;
    let create = format!("workspace create own --service platform --repo {} --dir alone", scene.repository.path());
    scene.ends(&create, 0).await;
    scene.ends("plan own --no-wait", 0).await;
    scene.app.configure("[execution]\nworkers = 1");
    scene.app.restart().await;
    scene.ends("fabric watch site", 1).await;
    let started = async |workspace| time(&scene.runs(workspace).await[0], "plan_started_at");
    assert!(started("own").await < started("site-head").await);
    assert!(started("site-head").await < started("site-alone").await.min(started("site-unneeded").await));

    scene.ends("var set site-head broken false", 0).await;
    scene.ends("apply site-head --yes", 0).await;
    assert_eq!(scene.ends("fabric watch site", 0).await["counts"]["done"], 4);
}
