//! What the chart installs, and how the process starts and stops.

use super::{
    scene::{ACCOUNT, CHART},
    *,
};
use crate::harness::{Reply, client, run};

#[tokio::test]
async fn the_chart_installs_a_hardened_pod_that_may_do_little() {
    let scene = Scene::start("").await;
    let printed = scene.server.cli(&scene.server.anonymous(), &["crds"]).await.ok().stdout.clone();
    let in_chart = fs::read_to_string(format!("{CHART}/crds/workspaces.yaml")).unwrap();
    assert!(printed.contains(&format!("\n---\n{in_chart}")), "copy the operator's definition.yaml into the chart");
    assert!(scene.cli("crds").await.ok().stdout.contains("workspaces.app.terraform.io"));
    let described = fs::read_to_string(format!("{CHART}/Chart.yaml")).unwrap();
    assert_says(&described, &[concat!("appVersion: ", env!("CARGO_PKG_VERSION"))]);

    // The namespace admits only pods that meet the restricted standard.
    let selected =
        || async { scene.get("pods?labelSelector=component%3Dsync-workspace").await["items"].get(0).cloned() };
    let pod = eventually("the operator's pod", selected).await["spec"].clone();
    let mounted = |path: &str| {
        let mount = pod["containers"][0]["volumeMounts"].as_array().unwrap().iter().find(|it| it["mountPath"] == path);
        let volume = pod["volumes"].as_array().unwrap().iter().find(|it| it["name"] == mount.unwrap()["name"]);
        text(&volume.unwrap()["secret"]["secretName"])
    };
    assert_eq!([mounted("/etc/terraform"), mounted("/tmp/secrets")], ["terraformrc", "workspacesecrets"]);

    let account = format!("--as system:serviceaccount:{}:{ACCOUNT}", scene.namespace.name);
    for (deed, answer) in [
        ("watch workspaces", "yes"),
        ("watch workspaces --namespace default", "no"),
        ("create workspaces", "no"),
        ("list secrets", "no"),
        ("create pods", "no"),
        ("update leases/another", "no"),
    ] {
        assert_eq!(scene.kubectl(&format!("auth can-i {deed} {account}")).await.stdout.trim(), answer, "{deed}");
    }

    let mut operator = scene.operator();
    let address = text(&operator.until_logged("answering probes").await["address"]);
    operator.until_logged("leading").await;
    let probe =
        async |path: &str| Reply::of(client().build().unwrap().get(format!("http://{address}{path}"))).await.status;
    let [alive, ready] =
        ["livenessProbe", "readinessProbe"].map(|it| text(&pod["containers"][0][it]["httpGet"]["path"]));
    assert_eq!([probe(&alive).await, probe(&ready).await, probe("/other").await], [200, 200, 404]);

    // Without its role, it cannot renew the Lease, and so stops leading.
    scene.helm(&["uninstall", "operator"]).await.ok();
    operator.until_logged("no longer leading").await;
    assert_eq!([probe(&alive).await, probe(&ready).await], [200, 503]);
    operator.terminate().await;

    scene.write("broken", "credentials lockhouse.example.com {\n  token = \"hunter2\n}\n");
    let start = ["operator", "--namespace", &scene.namespace.name, "--credentials-file", "broken"];
    let refused = run(scene.bare_command().args(start)).await;
    assert!(refused.code == 1 && !refused.stderr.contains("hunter2"), "{refused:#?}");
    assert_says(&refused.stderr, &["broken has a mistake on line 2", "LOCKHOUSE_TOKEN"]);
}
