//! A Lockhouse, a namespace with the chart installed, and a loopback server of modules.

use std::{fs, path::PathBuf, sync::Mutex};

use serde_json::{Value, json};
use tokio::process::Command;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    access::cluster::{Api, Namespace},
    harness::{
        Daemon, Output, PATIENCE, Person, Process, Reply, command, eventually_within, rig, run, serve_files, text,
    },
};

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/helm/lockhouse");
pub const ACCOUNT: &str = "operator-sync-workspace";

pub struct Scene {
    pub server: Process,
    /// Both own the service `payments`.
    pub robot: Person,
    pub developer: Person,
    pub namespace: Namespace,
    /// Serves the folder `public`, which starts with `module.tar.gz`.
    pub files: String,
    /// The Deployment's.
    pub pod: Value,
    cluster: Api,
    _files: AbortOnDropHandle<()>,
}

pub fn inline(key: &str, value: &str) -> Value {
    json!({ "key": key, "value": value })
}

pub fn confirm_destroy() -> Value {
    json!({ "key": "CONFIRM_DESTROY", "value": "1", "environmentVariable": true })
}

pub fn condition<'a>(resource: &'a Value, kind: &str) -> &'a Value {
    let mut all = resource["status"]["conditions"].as_array().into_iter().flatten();
    all.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

impl Scene {
    pub async fn start(config: &str) -> Self {
        let (server, namespace) = (Process::start_with(config).await, Namespace::new().await);
        server.service("id = 'payments'\nowners = ['group:payments']\n").await;
        let (robot, developer) =
            (server.user("robot", &["payments"]).await, server.user("developer", &["payments"]).await);
        let (files, serving) = serve_files(server.dir().join("public")).await;
        let (cluster, pod) = (Api::admin(), Value::Null);
        let mut scene = Self { server, robot, developer, namespace, files, pod, cluster, _files: serving };

        scene.publish("module", include_str!("module.tf")).await;
        scene.write(
            "etc/terraform/credentials",
            &format!("credentials app.terraform.io {{\n  token = \"{}\"\n}}\n", scene.robot.token),
        );
        scene
            .kubectl(&format!("label namespace {} pod-security.kubernetes.io/enforce=restricted", scene.namespace.name))
            .await
            .ok();
        let url = format!("--set=operator.url={}", scene.server.url);
        scene
            .helm(&["install", "operator", CHART, "--set=global.enabled=true", "--set=operator.resync=1s", &url])
            .await
            .ok();
        scene.pod = scene.namespace.get(&format!("deployment/{ACCOUNT}")).await["spec"]["template"]["spec"].clone();
        let token = scene.kubectl(&format!("create token {}", text(&scene.pod["serviceAccountName"]))).await;
        scene.namespace.write_kubeconfig(&scene.path("kubeconfig"), token.ok().stdout.trim()).await;
        scene
    }

    /// Returns the module's source.
    pub async fn publish(&self, name: &str, code: &str) -> String {
        let archive = format!("{name}.tar.gz");
        self.write("public/main.tf", code);
        run(Command::new("tar").args(["czf", &archive, "main.tf"]).current_dir(self.path("public"))).await.ok();
        format!("{}/{archive}", self.files)
    }

    pub async fn helm(&self, args: &[&str]) -> Output {
        let mut helm = Command::new("helm");
        helm.env("HOME", self.server.dir()).env("KUBECONFIG", rig("LOCKHOUSE_TEST_KUBECONFIG"));
        run(helm.args(["--namespace", &self.namespace.name]).args(args)).await
    }

    /// The test's folder stands in for the pod's root.
    pub fn path(&self, path: &str) -> PathBuf {
        self.server.dir().join(path)
    }

    /// Whole or not at all, as the kubelet does.
    pub fn write(&self, path: &str, content: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path("draft"), content).unwrap();
        fs::rename(self.path("draft"), self.path(path)).unwrap();
    }

    /// With the container's own arguments and variables, moved to the test's folder and to loopback.
    pub fn operator(&self) -> Daemon {
        let (container, root) = (&self.pod["containers"][0], format!("={}/", self.server.dir().display()));
        let moved = |argument| text(argument).replace("=/", &root).replace("0.0.0.0:8081", "127.0.0.1:0");
        let mut operator = self.bare_command();
        operator.args(container["args"].as_array().unwrap().iter().map(moved)).arg("--lease=6s");
        operator.envs(container["env"].as_array().unwrap().iter().map(|it| (text(&it["name"]), text(&it["value"]))));
        Daemon::spawn(operator, self.server.dir())
    }

    pub fn bare_command(&self) -> Command {
        let mut bare = command(self.server.dir());
        bare.env("KUBECONFIG", self.path("kubeconfig"));
        bare
    }

    pub async fn kubectl(&self, line: &str) -> Output {
        self.namespace.kubectl(&line.split_whitespace().collect::<Vec<_>>()).await
    }

    /// `path` starts with a plural, such as `configmaps`.
    pub async fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        let group = if path.starts_with("workspaces") { "apis/app.terraform.io/v1alpha1" } else { "api/v1" };
        self.cluster.call(method, &format!("/{group}/namespaces/{}/{path}", self.namespace.name), body).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null).await.ok()
    }

    pub async fn config_map(&self, name: &str, data: Value) {
        self.call("POST", "configmaps", json!({ "metadata": { "name": name }, "data": data })).await.ok();
    }

    /// A resource for the test's module, with `more` in its spec.
    pub async fn create(&self, name: &str, variables: Value, more: Value) -> Value {
        let module = json!({ "source": format!("{}/module.tar.gz", self.files) });
        let mut spec = json!({ "organization": "payments", "module": module, "variables": variables });
        spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let body = json!({ "apiVersion": "app.terraform.io/v1alpha1", "kind": "Workspace", "metadata": { "name": name }, "spec": spec });
        self.call("POST", "workspaces", body).await.ok()
    }

    pub async fn patch(&self, name: &str, patch: Value) {
        self.call("PATCH", &format!("workspaces/{name}"), patch).await.ok();
    }

    pub async fn edit(&self, name: &str, spec: Value) {
        self.patch(name, json!({ "spec": spec })).await;
    }

    pub async fn annotate(&self, name: &str, key: &str, value: &str) {
        self.patch(name, json!({ "metadata": { "annotations": { format!("lockhouse.dev/{key}"): value } } })).await;
    }

    pub async fn delete(&self, name: &str) {
        self.call("DELETE", &format!("workspaces/{name}"), Value::Null).await.ok();
    }

    /// Waits until the status is about the present spec, and gives this reason.
    pub async fn until(&self, name: &str, reason: &str) -> Value {
        self.until_also(name, reason, |_| true).await
    }

    /// The same, about a run other than that of `before`.
    pub async fn until_next(&self, name: &str, reason: &str, before: &Value) -> Value {
        self.until_also(name, reason, |now| now["status"]["runID"] != before["status"]["runID"]).await
    }

    pub async fn until_also(&self, name: &str, reason: &str, also: impl Fn(&Value) -> bool) -> Value {
        let has_come = |resource: &Value| {
            let ready = condition(resource, "Ready");
            ready["reason"] == reason
                && ready["observedGeneration"] == resource["metadata"]["generation"]
                && also(resource)
        };
        self.watch(name, reason, |reply| reply.status == 200 && has_come(&reply.json())).await
    }

    pub async fn until_gone(&self, name: &str) {
        self.watch(name, "gone", |reply| reply.status == 404).await;
    }

    async fn watch(&self, name: &str, what: &str, has_come: impl Fn(&Reply) -> bool) -> Value {
        let said = Mutex::new(Value::Null);
        // The AWS provider waits minutes for a queue to be replaced.
        eventually_within(3 * PATIENCE, &format!("{name} to be {what}"), || async {
            let reply = self.call("GET", &format!("workspaces/{name}"), Value::Null).await;
            let ready = condition(&reply.json(), "Ready").clone();
            // Shown if the test fails.
            if std::mem::replace(&mut *said.lock().unwrap(), ready.clone()) != ready {
                println!("{name}, wanted {what}: {} {}", ready["reason"], ready["message"]);
            }
            if has_come(&reply) {
                return Some(reply.json());
            }
            tokio::time::sleep(std::time::Duration::from_millis(250)).await;
            None
        })
        .await
    }

    pub fn workspace(&self, name: &str) -> String {
        format!("{}-{name}", self.namespace.name)
    }

    /// `below` is such as `/runs`.
    pub async fn lockhouse(&self, name: &str, below: &str) -> Reply {
        self.developer.get(&format!("/api/v1/workspaces/{}{below}", self.workspace(name))).await
    }

    /// Newest first.
    pub async fn runs(&self, name: &str) -> Vec<Value> {
        self.lockhouse(name, "/runs").await.ok().as_array().unwrap().clone()
    }

    pub async fn cli(&self, line: &str) -> Output {
        self.server.cli(&self.developer, &line.split_whitespace().chain(["--json"]).collect::<Vec<_>>()).await
    }

    /// As a person, with the code if the run has one.
    pub async fn confirm(&self, resource: &Value) {
        let path = format!("/api/v1/runs/{}", text(&resource["status"]["runID"]));
        let code = self.developer.get(&path).await.ok()["destroy_code"].clone();
        assert!(code.as_str().is_none_or(|code| !resource.to_string().contains(code)));
        self.developer.post(&format!("{path}/confirm"), json!({ "code": code })).await.ok();
    }

    pub async fn audited(&self, action: &str) -> Vec<Value> {
        let events = self.cli("audit list --service payments --limit 1000").await.ok().json();
        events
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["action"] == action && it["outcome"] == "done")
            .cloned()
            .collect()
    }
}
