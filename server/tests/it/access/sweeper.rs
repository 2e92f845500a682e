//! `lockhouse sweep`, with the server stopped.

use super::*;
use crate::harness::{command, run};

#[tokio::test]
async fn an_expired_binding_goes_and_nothing_else_does() {
    let mut scene = Scene::start().await;
    scene.namespace.bind("standing", "view", "outsider").await;
    scene.active(&["k8s-view"], "1h").await;
    let id = scene.active(&["k8s-edit"], "8s").await;
    scene.app.stop().await;
    assert!(scene.developer_can_edit().await);

    // Confined to this namespace, so that it leaves other tests' bindings alone.
    let (namespace, kubeconfig) = (&scene.namespace, scene.app.dir().join("kubeconfig"));
    namespace.kubectl(&["create", "serviceaccount", "sweeper"]).await.ok();
    namespace.bind("sweeper", "lockhouse-sweeper", &format!("system:serviceaccount:{}:sweeper", namespace.name)).await;
    namespace
        .write_kubeconfig(&kubeconfig, namespace.kubectl(&["create", "token", "sweeper"]).await.ok().stdout.trim())
        .await;
    for places in [&[][..], &["--scope", &namespace.name, "--scope", "default"]] {
        let partial = run(command(scene.app.dir()).arg("sweep").args(places).env("KUBECONFIG", &kubeconfig)).await;
        assert!(partial.code == 1 && partial.stderr.contains("refused to list RoleBindings (403)"), "{partial:?}");
    }
    let mut sweep = command(scene.app.dir());
    sweep
        .args(["sweep", "--every", "1s", "--scope", &namespace.name])
        .env("KUBECONFIG", &kubeconfig)
        .stderr(std::process::Stdio::null());
    let _sweeper = sweep.spawn().unwrap();
    namespace.until_bindings(3).await;
    assert!(
        !scene.developer_can_edit().await
            && namespace.allows("developer", "get").await
            && namespace.allows("outsider", "get").await
    );

    scene.app.restart().await;
    until_status(&scene.developer, &id, "expired").await;
}

#[tokio::test]
async fn a_sweep_that_could_not_look_everywhere_fails_and_says_where() {
    let folder = tempfile::tempdir().unwrap();
    let closed = crate::harness::closed_url();
    let config = format!(
        "database_url = '{}'\n[[targets]]\nname = 'google'\nkind = 'gcp'\nmetadata_url = '{closed}'\nendpoint = '{closed}'",
        closed.replace("http", "postgres")
    );
    std::fs::write(folder.path().join("lockhouse.toml"), config).unwrap();
    let swept = run(command(folder.path()).args(["sweep", "--config", "lockhouse.toml", "--json"])).await;
    assert_eq!((swept.code, &swept.json()["removed"]), (1, &json!([])));
    assert!(
        swept.stderr.contains("cannot connect to PostgreSQL") && swept.stderr.contains("google was not swept"),
        "{swept:?}"
    );
}
