//! Two servers on PostgreSQL and three workers behind a balancer, under load, while parts die, connections are cut
//! and the database's disk fills.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    time::Duration,
};

use lockhouse_domain::{Secret, sha256_hex};
use lockhouse_kernel::{db::Db, sql};
use tokio::time::sleep;

use super::*;
use crate::harness::OwnPostgres;

const KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    ServerKilled,
    WorkerKilled,
    DatabaseCutOff,
    ServersCutOff,
    DatabaseCrashed,
    DiskFull,
}

/// `None` unless the call was acknowledged.
async fn attempt(person: &Person, method: &str, path: &str, body: &Value) -> Option<Value> {
    let reply =
        person.request(method, &format!("/api/v1/{path}")).json(body).timeout(Duration::from_secs(5)).send().await;
    reply.ok()?.error_for_status().ok()?.json().await.ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_acknowledged_is_lost_and_no_apply_runs_twice() {
    let seeds = std::env::var("LOCKHOUSE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        under_faults(seed).await;
    }
}

async fn under_faults(seed: u64) {
    let (site, gate, mut rng) = (Site::on(false, "").await, Gate::start().await, fastrand::Rng::with_seed(seed));
    let mut postgres = OwnPostgres::start().await;
    let mut database_url = url::Url::parse(&postgres.url).unwrap();
    let to_database = Valve::to(database_url.as_str()).await;
    database_url.set_port(to_database.address.rsplit(':').next().unwrap().parse().ok()).unwrap();
    let config = format!("database_url = '{database_url}'\n{NO_WORKERS}\nlease = '4s'\ncancel_grace = '3s'");
    let env = [("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN), ("LOCKHOUSE_MASTER_KEY", KEY)];
    let start = async || Process::start_on(Site::on(false, &config).await, &env).await;
    let mut servers: [Process; 2] = tokio::join!(start(), start()).into();
    let balancer = Valve::to_any(&[&servers[0].url, &servers[1].url]).await;
    let mut admin = servers[0].admin();
    admin.url = format!("http://{}", balancer.address);

    let access = "[access]\nreviewers = ['user:admin']\n[[access.roles]]\nname = 'look'\ntarget = 'lockhouse'\nrole = 'read-state'";
    servers[0].service(&format!("{PAYMENTS}{access}")).await;
    let mut developer = servers[0].user("developer", &["payments"]).await;
    developer.url = admin.url.clone();
    admin
        .post(
            "/api/v1/workspaces",
            json!({ "name": "pushed", "service": "payments", "settings": { "state_only": true } }),
        )
        .await
        .ok();
    let code =
        format!("variable \"step\" {{}}\n{}", gate.resource("STEP", &[]).replace("/STEP", "/${var.step}; sleep 0.5"));
    let repository = Repository::new(site.dir().join("repository"), &[("main.tf", &code)]);
    let token = text(&admin.post("/api/v1/pools/default/tokens", json!({})).await.ok()["token"]);
    let new_worker =
        |number: usize| spawn_worker(site.dir(), &admin.url, &token, &format!("--slots 1 --data-dir worker{number}"));
    let mut workers = [0, 1, 2].map(new_worker);

    let (is_over, runs, states) = (Cell::new(false), RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    let load = async {
        for step in (0..).take_while(|_| !is_over.get()) {
            let state = json!({ "version": 4, "serial": step + 1, "lineage": "a", "resources": [] });
            if let Some(version) = attempt(&admin, "PUT", "workspaces/pushed/state/file", &state).await {
                states.borrow_mut().push((version["version"].clone(), sha256_hex(state.to_string().as_bytes())));
            }
            let (name, settings) = (
                format!("step{step}"),
                json!({ "repo": repository.path(), "engine_version": "1.9.1", "check_drift": false }),
            );
            let apply = async {
                attempt(
                    &admin,
                    "POST",
                    "workspaces",
                    &json!({ "name": name, "service": "payments", "settings": settings }),
                )
                .await?;
                attempt(
                    &admin,
                    "POST",
                    &format!("workspaces/{name}/variables"),
                    &json!({ "key": "step", "value": name }),
                )
                .await?;
                attempt(&admin, "POST", &format!("workspaces/{name}/runs"), &json!({ "auto_confirm": true })).await
            };
            if let Some(run) = apply.await {
                runs.borrow_mut().push((name, text(&run["id"])));
            }
            let ask = json!({ "service": "payments", "roles": ["look"], "period": "2s", "reason": "load" });
            if let Some(request) = attempt(&developer, "POST", "access/requests", &ask).await {
                attempt(&admin, "POST", &format!("access/requests/{}/approve", text(&request["id"])), &json!({})).await;
            }
            sleep(Duration::from_millis(700)).await;
        }
    };
    let faults = async {
        use Fault::*;
        let mut kinds = [
            ServerKilled,
            ServerKilled,
            WorkerKilled,
            WorkerKilled,
            DatabaseCutOff,
            ServersCutOff,
            DatabaseCrashed,
            DiskFull,
        ];
        rng.shuffle(&mut kinds);
        for kind in kinds {
            sleep(Duration::from_millis(rng.u64(500..2_500))).await;
            match kind {
                ServerKilled => servers[rng.usize(..2)].restart().await,
                WorkerKilled => {
                    let number = rng.usize(..3);
                    workers[number].child.kill().await.unwrap();
                    workers[number] = new_worker(number);
                }
                DatabaseCrashed => {
                    postgres.obey("crash").await;
                    sleep(Duration::from_millis(rng.u64(200..2_000))).await;
                    postgres.obey("start").await;
                }
                DiskFull => {
                    postgres.obey("fill").await;
                    eventually("a write that fails", || async { (postgres.failed_writes() > 0).then_some(()) }).await;
                    sleep(Duration::from_millis(rng.u64(500..3_000))).await;
                    postgres.obey("free").await;
                    // It stops for good if it cannot write its log, which may be only now.
                    sleep(Duration::from_millis(500)).await;
                    postgres.obey("start").await;
                }
                DatabaseCutOff | ServersCutOff => {
                    let (valve, longest) =
                        if kind == DatabaseCutOff { (&to_database, 2_000) } else { (&balancer, 6_000) };
                    valve.set_open(false);
                    sleep(Duration::from_millis(rng.u64(200..longest))).await;
                    valve.set_open(true);
                }
            }
        }
        is_over.set(true);
    };
    tokio::join!(load, faults);

    let db = Db::postgres(&Secret::new(&postgres.url)).await.unwrap();
    let until_none = async |what: &'static str| {
        eventually(what, || async { (!sql(what).exists(&db).await.unwrap()).then_some(()) }).await
    };
    until_none("SELECT 1 FROM runs WHERE ended_at IS NULL").await;
    let has_all = || async {
        let kept = |number| fs::read_dir(site.dir().join(format!("worker{number}/1"))).unwrap().flatten();
        (0..3).flat_map(kept).all(|file| file.path().extension().is_none()).then_some(())
    };
    eventually("the workers' leftovers", has_all).await;
    let has_expired = |request: &Value| !["approved", "active"].contains(&text(&request["status"]).as_str());
    let requests = || async { admin.get("/api/v1/access/requests?limit=1000").await.ok().as_array().unwrap().clone() };
    eventually("the grants' end", || async { requests().await.iter().all(has_expired).then_some(()) }).await;
    assert!(requests().await.iter().any(|request| request["status"] == "expired"));

    let (runs, mut endings) = (runs.into_inner(), BTreeMap::<String, usize>::new());
    for (name, id) in &runs {
        let run = admin.get(&format!("/api/v1/runs/{id}")).await.ok();
        let trail = admin.get(&format!("/api/v1/audit?subject={id}")).await.ok();
        let count = |action: &str| trail.as_array().unwrap().iter().filter(|event| event["action"] == action).count();
        assert!(
            count("run.queued") == 1
                && count("run.apply_started") <= 1
                && gate.count(name) <= count("run.apply_started"),
            "seed {seed}: {trail:#}"
        );
        let state = async || admin.get(&format!("/api/v1/workspaces/{name}/state")).await.ok();
        if run["status"] == "interrupted" {
            assert_eq!(state().await["lock"]["run"], *id);
            admin.post(&format!("/api/v1/runs/{id}/discard"), json!({})).await.ok();
        }
        *endings.entry(text(&run["status"])).or_default() += 1;
        let state = state().await;
        assert_eq!(state["lock"], Value::Null, "seed {seed}: {run:#}");
        assert!(
            gate.count(name) == 0 || state["current"]["resources"] == 1,
            "seed {seed}: no state has what {run:#} made"
        );
    }
    let versions = admin.get("/api/v1/workspaces/pushed/state/versions?limit=1000").await.ok();
    let pushes = admin.get("/api/v1/audit?subject=pushed&action=state&limit=1000").await.ok();
    for (number, digest) in states.borrow().iter() {
        assert!(
            pushes.as_array().unwrap().iter().any(|it| it["details"]["version"] == *number),
            "seed {seed}: {pushes:#}"
        );
        assert!(
            versions.as_array().unwrap().iter().any(|it| it["version"] == *number && it["sha256"] == *digest),
            "seed {seed}"
        );
    }
    servers[1].cli(&admin, &["audit", "verify"]).await.ok();
    let (grants, states, failed_writes) = (requests().await.len(), states.borrow().len(), postgres.failed_writes());
    println!("seed {seed}: runs {endings:?}, {states} states, {grants} requests, {failed_writes} failed writes");
    assert!(endings.contains_key("applied") && states > 0);
}
