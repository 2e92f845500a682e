//! RoleBindings on the real API server.

use tempfile::NamedTempFile;

use super::*;
use crate::access::cluster::Api;

/// A namespace, and the least-privilege account's way to it.
pub struct Cluster {
    pub namespace: Namespace,
    pub api: Api,
    pub valve: Valve,
    kubeconfig: NamedTempFile,
}

pub async fn start() -> Cluster {
    let (api, kubeconfig) = (Api::admin(), NamedTempFile::new().unwrap());
    let valve = Valve::to(&api.server).await;
    let text = std::fs::read_to_string(least_privilege()).unwrap();
    std::fs::write(&kubeconfig, text.replace(&api.server, &format!("https://{}", valve.address))).unwrap();
    Cluster { namespace: Namespace::new().await, api, valve, kubeconfig }
}

impl Cluster {
    pub fn keys_of_kind(&self, kind: &str) -> String {
        format!("kind = {kind:?}\nkubeconfig = {:?}", self.kubeconfig.path())
    }

    async fn bindings(&self) -> Vec<Value> {
        self.api
            .items(&format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/rolebindings", self.namespace.name))
            .await
    }
}

#[async_trait(?Send)]
impl World for Cluster {
    fn keys(&self) -> String {
        self.keys_of_kind("kubernetes")
    }

    fn role(&self) -> (String, Option<String>) {
        ("edit".to_owned(), Some(self.namespace.name.clone()))
    }

    fn valve(&self) -> &Valve {
        &self.valve
    }

    async fn gives_access(&self) -> bool {
        self.namespace.allows("developer", "delete").await
    }

    async fn ends(&self) -> Option<Vec<Time>> {
        sorted(
            self.bindings()
                .await
                .iter()
                .filter_map(|it| it["metadata"]["annotations"].get("lockhouse.dev/expires-at"))
                .map(time)
                .collect(),
        )
    }

    async fn continuity(&self) -> Value {
        self.bindings().await[0]["metadata"]["uid"].clone()
    }

    async fn give_standing_access(&self) {
        self.namespace.bind("standing", "edit", "developer").await;
    }

    async fn wipe(&self) {
        self.namespace.kubectl(&["delete", "rolebindings", "--all"]).await.ok();
    }

    async fn contents(&self) -> Value {
        self.bindings().await.into()
    }
}

#[tokio::test]
async fn a_request_on_two_clusters_says_which_has_confirmed() {
    let (east, west) = (start().await, start().await);
    let scene = stage(&[("east", &east), ("west", &west)]).await;
    east.valve.set_open(false);
    let id = ask(&scene.developer, &["east", "west"], "1h").await;
    let approved = scene.run(&scene.reviewer, &format!("access approve {id}")).await;
    assert!(
        approved.ok().stderr.contains("east: cannot reach east") && !approved.stderr.contains("west"),
        "{approved:?}"
    );
    let page = scene.developer.browser().await.get(&format!("/access/{id}")).await;
    page.shows(200, "Only partly in force: west, but not east")
        .shows(200, &format!("--namespace {}", west.namespace.name));
    assert_eq!((east.gives_access().await, west.gives_access().await), (false, true));

    east.valve.set_open(true);
    until_status(&scene.developer, &id, "active").await;
    assert!(east.gives_access().await);
}

#[tokio::test]
async fn a_test_of_the_credentials_names_what_the_account_lacks() {
    let config = target("cluster", &least_privilege()).replace("\"view\"", "\"admin\", \"view\"");
    let scene = Scene::with(Namespace::new().await, &config).await;
    let tested = scene.run(&scene.app.admin(), "target test cluster").await;
    let failed: Vec<_> = tested.stdout.lines().filter(|line| line.starts_with("FAILED")).collect();
    assert!(tested.code == 1 && failed.len() == 1 && failed[0].contains("bind clusterroles admin"), "{tested:?}");
    scene
        .app
        .admin()
        .browser()
        .await
        .submit("/admin/targets/cluster/test", &[])
        .await
        .shows(200, "cluster failed the test");
    assert!(scene.run(&scene.app.admin(), "target list").await.ok().stdout.contains("kubernetes"));
}
