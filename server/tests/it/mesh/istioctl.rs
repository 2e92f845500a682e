//! The path through `istioctl`, with a stand-in for it.

use std::os::unix::fs::PermissionsExt;

use super::{upgrades::until_newest_is, *};

#[tokio::test]
async fn each_side_is_rendered_by_its_own_version_and_a_cut_apply_is_not_repeated() {
    let dir = tempfile::tempdir().unwrap();
    for (version, path) in [("1.26.0", "tools/istio-1.26.0/bin/istioctl"), ("1.27.0", "tools/istioctl-1.27.0")] {
        write(dir.path(), path, &include_str!("istioctl.sh").replace("VERSION", version));
        fs::set_permissions(dir.path().join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }
    write(dir.path(), "kubeconfig", "a cluster");
    let work = Repository::new(dir.path().join("work"), &[]);
    let commit = |version: &str, operator: &str| {
        work.commit(&[
            ("istio.toml", &format!("\u{feff}version = '{version}'\r\noperator = 'operator.yaml'\r\n")),
            ("operator.yaml", operator),
        ])
    };
    let operator = |replicas: u8| {
        format!("kind: IstioOperator\nspec:\n  components:\n    pilot:\n      k8s:\n        replicaCount: {replicas}\n")
    };
    let config = format!(
        "execution.engine_dirs = ['{0}/tools']\n[[meshes]]\nname = 'prod'\nservice = 'platform'\nmanifests = '{0}/tools'\n\
         install = {{ repo = '{0}/work', kubeconfig = '{0}/kubeconfig' }}",
        dir.path().display()
    );
    let mut server = Process::start_with(&config).await;
    let upgrade =
        async |server: &Process, line: String| mesh(server, &server.admin(), &format!("upgrade {line} --json")).await;
    let start = async |server: &Process| upgrade(server, "start".to_owned()).await;

    for (version, text_of_operator, words) in [
        ("latest", operator(1), "istio.toml, line 1: version"),
        ("1.30.0", operator(1), "the server has no istioctl 1.30.0"),
        ("1.26.0", String::new(), "holds no IstioOperator"),
    ] {
        commit(version, &text_of_operator);
        assert_says(&text(&start(&server).await.json()["reason"]), &[words]);
    }
    commit("1.26.0", &operator(1));
    let (replaced, first) = (start(&server).await.json(), start(&server).await.json());
    assert_says(&upgrade(&server, format!("confirm {}", text(&replaced["id"]))).await.stderr, &["is discarded"]);
    let applied = upgrade(&server, format!("confirm {}", text(&first["id"]))).await;
    assert_eq!((applied.code, &applied.json()["status"]), (1, &json!("unverified")), "{applied:#?}");

    commit("1.27.0", &(operator(2) + "# hangs\n"));
    let planned = start(&server).await;
    assert_says(
        &planned.stderr,
        &[
            "spec.replicas = 1 -> 2",
            "containers[name=discovery].image = \"example.com/pilot:1.26.0\" -> \"example.com/pilot:1.27.0\"",
        ],
    );
    let id = text(&planned.json()["id"]);
    upgrade(&server, format!("confirm {id} --no-wait")).await.ok();
    let log = || async { text(&server.admin().get(&format!("/api/v1/mesh-upgrades/{id}")).await.ok()["log"]) };
    eventually("the live log", || async { log().await.contains("Processing").then_some(()) }).await;
    server.kill().await;
    server.restart().await;
    until_newest_is(&server.admin(), 6, "interrupted").await;

    let rollback = upgrade(&server, format!("rollback {id}")).await.json();
    assert_eq!((&rollback["status"], &rollback["version"]), (&json!("needs_confirmation"), &json!("1.26.0")));
    assert_eq!(upgrade(&server, format!("discard {}", text(&rollback["id"]))).await.ok().json()["status"], "discarded");
    let again = start(&server).await.json();
    assert_eq!((&again["status"], &again["changes"]["change"]), (&json!("needs_confirmation"), &json!(0)));

    fs::remove_file(dir.path().join("tools/istioctl-1.27.0")).unwrap();
    commit("1.26.0", &operator(3));
    let blind = start(&server).await;
    assert_says(&blind.stderr, &["The last apply cannot be rendered"]);
    assert!(blind.code == 3 && blind.json()["destroy_code"].is_string(), "{blind:#?}");
}
