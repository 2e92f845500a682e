//! The webhook's time to answer, in a large mesh and in a small one. docs/performance.md has the method.

#[allow(dead_code, reason = "shared by the benchmarks")]
mod figures;
#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/it/harness/mod.rs"]
mod harness;

use std::time::Instant;

use axum::{Json, extract::State, http::Uri};
use figures::{Row, Unit, percentile};
use harness::{Daemon, client, write_certificate};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const SIZES: [usize; 2] = [150, 15_000];
const REQUESTS: usize = 10_000;

/// The object of one kind in the namespace `team-N`. `subset` is the second that it routes to, or defines.
fn object(plural: &str, n: usize, subset: &str) -> Option<Value> {
    let host = format!("app.team-{n}.svc.cluster.local");
    let to = |subset| json!({ "destination": { "host": host, "subset": subset }, "weight": 50 });
    let (kind, spec) = match plural {
        "virtualservices" => {
            ("VirtualService", json!({ "hosts": [host], "http": [{ "route": [to("v1"), to(subset)] }] }))
        }
        "destinationrules" => (
            "DestinationRule",
            json!({ "host": host, "subsets": (["v1", subset].map(|it| json!({ "name": it, "labels": { "version": it } }))) }),
        ),
        "services" => ("Service", json!({ "selector": { "app": "app" } })),
        _ => return None,
    };
    Some(
        json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": "app", "namespace": format!("team-{n}") }, "spec": spec }),
    )
}

/// Lists the objects of all namespaces or of one. A watch never reports anything.
async fn api_server(State(size): State<usize>, uri: Uri) -> Json<Value> {
    if uri.query().is_some_and(|query| query.contains("watch=true")) {
        std::future::pending::<()>().await;
    }
    let parts: Vec<_> = uri.path().rsplit('/').collect();
    let namespaces = match parts[..] {
        [_, name, "namespaces", ..] => {
            name.strip_prefix("team-").map_or(0..0, |n| n.parse().map(|n: usize| n..n + 1).unwrap())
        }
        _ => 0..size,
    };
    let items: Vec<_> = namespaces.filter_map(|n| object(parts[0], n, "v2")).collect();
    Json(json!({ "apiVersion": "v1", "kind": "List", "metadata": { "resourceVersion": "1" }, "items": items }))
}

async fn webhook(size: usize) -> (Daemon, String, tempfile::TempDir) {
    let (dir, listener) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it" } }],
        "clusters": [{ "name": "it", "cluster": { "server": format!("http://{}", listener.local_addr().unwrap()) } }],
    });
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(api_server).with_state(size)).into_future());
    std::fs::write(dir.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
    write_certificate(dir.path());
    let (daemon, address) =
        Daemon::listening(dir.path(), "mesh webhook --listen 127.0.0.1:0 --tls-cert trusted.pem --tls-key key.pem")
            .await;
    assert_eq!(daemon.until_logged("synced").await["objects"], 3 * size);
    (daemon, format!("https://{address}/validate"), dir)
}

#[tokio::main]
async fn main() {
    let webhooks = [webhook(SIZES[0]).await, webhook(SIZES[1]).await];
    let (client, mut rng) = (client().pool_max_idle_per_host(1).build().unwrap(), fastrand::Rng::with_seed(1));
    for (what, plural, subset, is_allowed) in [
        ("A route is changed", "virtualservices", "v1", true),
        ("A DestinationRule is saved", "destinationrules", "v2", true),
        ("A route to a missing subset is refused", "virtualservices", "v3", false),
        ("Removing a subset in use is refused", "destinationrules", "v3", false),
    ] {
        let mut times = [Vec::new(), Vec::new()];
        for turn in 0..2 * REQUESTS {
            let n = rng.usize(..SIZES[turn % 2]);
            let [old, new] = ["v2", subset].map(|it| object(plural, n, it).unwrap());
            let kind = json!({ "group": "networking.istio.io", "kind": new["kind"] });
            let review = json!({ "request": { "uid": "1", "kind": kind, "operation": "UPDATE", "dryRun": true, "oldObject": old, "object": new } });
            let started = Instant::now();
            let answer: Value =
                client.post(&webhooks[turn % 2].1).json(&review).send().await.unwrap().json().await.unwrap();
            times[turn % 2].push(started.elapsed().as_secs_f64());
            assert!(
                answer["response"]["allowed"] == is_allowed && !answer.to_string().contains("could not be read"),
                "{answer}"
            );
        }
        let [baseline, figure] = times.map(|all| percentile(&all, 99));
        let (work, against) = (&format!("{what} among {} namespaces, p99", SIZES[1]), &format!("Among {}", SIZES[0]));
        Row { work, figure, against, baseline, unit: Unit::Seconds, aim: 1.5 }.print();
    }
}
