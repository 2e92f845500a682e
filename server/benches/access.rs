//! Approval to access, and expiry to removal, on a real API server. docs/performance.md has the method.

#[allow(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../tests/it/access/cluster.rs"]
mod cluster;
#[allow(dead_code, reason = "shared by the benchmarks")]
mod figures;
#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/it/harness/mod.rs"]
mod harness;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use cluster::{Api, Namespace, binding_name};
use figures::{Row, Unit, percentile};
use harness::{Person, Process, eventually, rig, text};
use lockhouse_domain::{Period, Time};
use lockhouse_kernel::Clock;
use serde_json::{Value, json};

const REQUESTS: &str = "/api/v1/access/requests";
const ACTIVE: usize = 1_000;
const ROUNDS: usize = 100;

struct Bench {
    server: Process,
    namespace: Namespace,
    api: Api,
    reviewer: Person,
    /// Hold the grants in the background; one person can have only so many.
    crowd: Vec<Person>,
    /// When the API server reported each binding deleted.
    deleted: Arc<Mutex<HashMap<String, Time>>>,
}

#[tokio::main]
async fn main() {
    let bench = Bench::start().await;
    let standing = bench.grant_many(ACTIVE, json!({ "period": "8h" }), Duration::ZERO).await;
    eventually("the grants", || async { (bench.bindings().await == standing.len()).then_some(()) }).await;

    let [kubectl, cli, api] = bench.time_to_access().await;
    let rank =
        |times: &[Duration], percent| percentile(&Vec::from_iter(times.iter().map(Duration::as_secs_f64)), percent);
    for (work, times) in
        [("`lockhouse access approve` to access", &cli), ("An approval through the API, to access", &api)]
    {
        let (figure, against, baseline) = (rank(times, 50), "`kubectl create rolebinding`", rank(&kubectl, 50));
        Row { work, figure, against, baseline, unit: Unit::Seconds, aim: 1.0 }.print();
    }
    let row = |what: &str, times: &[Duration]| {
        let (work, figure) = (&format!("{what}, p99"), rank(times, 99));
        Row { work, figure, against: "The limit", baseline: 1.0, unit: Unit::Seconds, aim: 1.0 }.print();
    };
    let spread = bench.grant_many(300, json!({ "period": "40s" }), Duration::from_millis(100)).await;
    row("Expiry to removal, about ten ending each second", &bench.time_to_removal(&spread).await);
    let rush = bench.grant_many(ACTIVE, json!({ "period": "45s" }), Duration::ZERO).await;
    row("Expiry to removal, ending as fast as one client had them approved", &bench.time_to_removal(&rush).await);
    let together = json!({ "period": "30s", "start": Clock::default().now() + Period::seconds(30) });
    let together = bench.grant_many(ACTIVE, together, Duration::ZERO).await;
    row("Expiry to removal, all ending in the same millisecond", &bench.time_to_removal(&together).await);
}

impl Bench {
    async fn start() -> Self {
        let (namespace, api, kubeconfig) =
            (Namespace::new().await, Api::admin(), rig("LOCKHOUSE_TEST_KUBECONFIG_LEAST"));
        let server = Process::start_with(&format!(
            "[[targets]]\nname = 'cluster'\nkind = 'kubernetes'\nkubeconfig = '{kubeconfig}'\nallowed_roles = ['view']"
        ))
        .await;
        let role = format!("{{ name = 'view', target = 'cluster', role = 'view', scope = '{}' }}", namespace.name);
        server.service(&format!("id = 'payments'\nowners = ['group:payments']\n[access]\nreviewers = ['user:reviewer']\nroles = [{role}]")).await;
        let mut crowd = Vec::new();
        for number in 0..25 {
            crowd.push(server.user(&format!("crowd-{number}"), &["payments"]).await);
        }
        let bench = Self {
            reviewer: server.user("reviewer", &[]).await,
            server,
            namespace,
            api,
            crowd,
            deleted: Arc::default(),
        };
        tokio::spawn(note_deletions(bench.api.clone(), bench.bindings_path(), bench.deleted.clone()));
        bench
    }

    fn bindings_path(&self) -> String {
        format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/rolebindings", self.namespace.name)
    }

    async fn bindings(&self) -> usize {
        self.api.items(&self.bindings_path()).await.len()
    }

    async fn ask(&self, person: &Person, mut new: Value) -> String {
        (new["service"], new["roles"], new["reason"]) = (json!("payments"), json!(["view"]), json!("a benchmark"));
        text(&person.post(REQUESTS, new).await.ok()["id"])
    }

    async fn approve(&self, id: &str) -> Value {
        self.reviewer.post(&format!("{REQUESTS}/{id}/approve"), json!({})).await.ok()
    }

    async fn grant_many(&self, count: usize, new: Value, pause: Duration) -> Vec<Value> {
        let mut granted = Vec::new();
        for person in self.crowd.iter().cycle().take(count) {
            granted.push(self.approve(&self.ask(person, new.clone()).await).await);
            tokio::time::sleep(pause).await;
        }
        granted
    }

    /// The three ways take turns, so that whatever else the machine does falls on all alike.
    async fn time_to_access(&self) -> [Vec<Duration>; 3] {
        let (developer, mut times) = (self.server.user("developer", &["payments"]).await, <[Vec<_>; 3]>::default());
        for way in (0..3).cycle().take(3 * ROUNDS) {
            let id = self.ask(&developer, json!({ "period": "1h" })).await;
            let started = Instant::now();
            let give = async {
                match way {
                    0 => self.namespace.bind("by-hand", "view", "developer").await,
                    1 => assert_eq!(self.server.cli(&self.reviewer, &["access", "approve", &id]).await.code, 0),
                    _ => drop(self.approve(&id).await),
                }
            };
            let ((), took) = tokio::join!(give, async { self.until_allowed(true).await - started });
            times[way].push(took);
            self.api.call("DELETE", &format!("{}/by-hand", self.bindings_path()), Value::Null).await;
            developer.post(&format!("{REQUESTS}/{id}/release"), json!({})).await.ok();
            self.until_allowed(false).await;
        }
        times
    }

    async fn until_allowed(&self, wanted: bool) -> Instant {
        let spec = json!({ "user": "developer", "resourceAttributes": { "namespace": self.namespace.name, "verb": "get", "resource": "pods" } });
        let review = json!({ "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec });
        while self.api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review.clone()).await.ok()["status"]
            ["allowed"]
            != wanted
        {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Instant::now()
    }

    async fn time_to_removal(&self, requests: &[Value]) -> Vec<Duration> {
        let mut times = Vec::new();
        for request in requests {
            let name = binding_name(request);
            let deleted = eventually("a removal", || async { self.deleted.lock().unwrap().get(&name).copied() }).await;
            let end: Time = text(&request["expires_at"]).parse().unwrap();
            assert!(deleted >= end, "{name} was removed early");
            times.push(deleted.since(end));
        }
        times
    }
}

/// The API server closes a watch that lags. What is seen late after that counts against Lockhouse.
async fn note_deletions(api: Api, path: String, deleted: Arc<Mutex<HashMap<String, Time>>>) {
    let mut version = String::new();
    loop {
        let (mut events, mut unread) = (api.watch(&path, &version).await, Vec::new());
        while let Ok(Some(piece)) = events.chunk().await {
            unread.extend(piece);
            while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
                let event: Value = serde_json::from_slice(unread.drain(..=end).as_slice()).unwrap();
                version = text(&event["object"]["metadata"]["resourceVersion"]);
                if event["type"] == "DELETED" {
                    deleted.lock().unwrap().insert(text(&event["object"]["metadata"]["name"]), Clock::default().now());
                }
            }
        }
    }
}
