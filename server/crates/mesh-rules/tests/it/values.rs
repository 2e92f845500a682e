//! Helm values to an `IstioOperator`.

use lockhouse_mesh_rules::values::{Converted, convert};
use serde_json::{Value, json};

use super::*;

fn converted(text: &str) -> Converted {
    convert(&Source::new("values.yaml", text.to_owned())).unwrap()
}

/// The talk's own case: parts that are off stay off, and global defaults move into `k8s`.
#[test]
fn the_single_chart_of_old() {
    let it = converted(
        "global: {tag: '1.4', defaultNodeSelector: {pool: mesh}, mtls: {enabled: true}, proxy: {accessLogFile: /dev/stdout, includeIPRanges: '*'}}
certmanager: {enabled: false}
pilot: {replicaCount: 3, traceSampling: 1.5, tracesampling: 2}
gateways: {enabled: false, istio-ingressgateway: {type: NodePort}}",
    );
    let spec = json!({
        "tag": "1.4",
        "meshConfig": { "accessLogFile": "/dev/stdout" },
        "components": {
            "pilot": { "enabled": true, "k8s": { "replicaCount": 3, "nodeSelector": { "pool": "mesh" } } },
            "ingressGateways": [{ "name": "istio-ingressgateway", "enabled": false, "k8s": { "service": { "type": "NodePort" } } }],
            "egressGateways": [{ "name": "istio-egressgateway", "enabled": false }],
        },
        "values": { "pilot": { "traceSampling": 1.5 }, "global": { "proxy": { "includeIPRanges": "*" } } },
    });
    assert_eq!(it.operator["spec"], spec);
    let mut left: Vec<_> = it.left.iter().map(|it| &it.key).collect();
    left.sort();
    assert_eq!(left, ["certmanager.enabled", "global.mtls.enabled", "pilot.tracesampling"]);
    assert_eq!(serde_saphyr::from_str::<Value>(&it.yaml()).unwrap(), it.operator);
    assert!(convert(&Source::new("", it.yaml())).is_err());
}

#[test]
fn every_value_is_carried_over_or_listed() {
    let words = "global pilot gateways istio-ingressgateway my-gateway proxy meshConfig accessLogFile resources tag cni \
                 replicaCount defaultNodeSelector nodeSelector env mixer x.y defaultConfig concurrency enabled";
    let (words, mut rng): (Vec<_>, _) = (words.split(' ').collect(), fastrand::Rng::with_seed(4));
    for _ in 0..3_000 {
        let (mut values, mut paths) = (json!({}), Vec::new());
        for n in 0..6 {
            let path: Vec<_> = (0..rng.usize(1..4)).map(|_| words[rng.usize(..words.len())]).collect();
            let place = path.iter().try_fold(&mut values, |at, key| (!at.is_string()).then(|| &mut at[key]));
            if let Some(place) = place.filter(|it| it.is_null()) {
                *place = format!("value-{n}").into();
                paths.push((path.join("."), format!("value-{n}")));
            }
        }
        let it = converted(&values.to_string());
        for (path, value) in paths {
            assert!(
                it.operator.to_string().contains(&value) || it.left.iter().any(|it| it.key == path),
                "{path} in {values}"
            );
        }
    }
}

#[test]
fn a_tag_stays_as_it_is_written() {
    assert_eq!(converted("global: {tag: 1.20}").operator["spec"]["tag"], "1.20");
}
