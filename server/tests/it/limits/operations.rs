//! Operations, on a fake cluster that has 501 deployments.

use lockhouse_domain::Period;

use super::*;
use crate::harness::{Answer, Call, Fake};

fn answer(_: &mut (), call: &Call) -> Answer {
    let deployment = |name: &str| json!({ "metadata": { "name": name, "uid": name }, "spec": { "replicas": 1 } });
    match call.uri.path().strip_prefix("/apis/apps/v1/namespaces/payments/deployments") {
        Some("") => {
            let count = call.fields("limit").first().map_or(501, |limit| limit.parse::<usize>().unwrap().min(501));
            Answer::Json(200, json!({ "items": Vec::from_iter((0..count).map(|n| deployment(&format!("d{n}")))) }))
        }
        Some(name) => Answer::Json(200, deployment(&name[1..])),
        None => Answer::Json(200, json!({ "metadata": {}, "items": [] })),
    }
}

#[tokio::test]
async fn a_service_lists_500_objects_scales_to_100_and_starts_30_in_a_minute() {
    let (cluster, kubeconfig) = (Fake::start((), answer).await, tempfile::NamedTempFile::new().unwrap());
    let content = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "fake",
        "clusters": [{ "name": "fake", "cluster": { "server": cluster.url } }],
        "users": [{ "name": "fake", "user": { "token": "token" } }],
        "contexts": [{ "name": "fake", "context": { "cluster": "fake", "user": "fake" } }],
    });
    std::fs::write(&kubeconfig, content.to_string()).unwrap();
    let scene = Scene::start(&crate::access::target("cluster", kubeconfig.path().to_str().unwrap())).await;
    let rules = "[operations]\nnamespaces = [{ target = 'cluster', name = 'payments' }]\nrequire_review = ['*']";
    scene.service(&format!("{PAYMENTS}\n{rules}")).await;
    assert_eq!(length(&scene.get("workflows/scale-deployment/objects?service=payments").await.ok()), 500);

    let scale = |replicas: usize| {
        let new = json!({
            "workflow": "scale-deployment", "service": "payments", "name": "d500", "reason": "why",
            "inputs": { "replicas": replicas },
        });
        scene.post("operations", new)
    };
    scale(101).await.shows(422, "from 0 to 100");
    for _ in 0..30 {
        scale(100).await.ok();
    }
    scale(100).await.shows(429, "30 operations in a minute");
    scene.pass(Period::minutes(1)).await;
    scale(100).await.ok();
}
