//! The cluster as its administrator sees it, through `kubectl`.

use std::{fs, path::Path, process::Stdio};

use lockhouse_domain::random_word;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::{Output, eventually, rig, run};

pub struct Namespace {
    pub name: String,
}

impl Namespace {
    pub async fn new() -> Self {
        let namespace = Self::missing();
        namespace.create().await;
        namespace
    }

    /// One in which Lockhouse's account has the documented role for operations.
    pub async fn operable() -> Self {
        let namespace = Self::new().await;
        namespace.bind_lockhouse("lockhouse-operations").await;
        namespace
    }

    pub async fn bind_lockhouse(&self, role: &str) {
        self.bind(role, role, "system:serviceaccount:lockhouse:lockhouse").await;
    }

    /// Its pods stay Pending, since there is no node.
    pub async fn deployment(&self, name: &str, replicas: u8) {
        self.kubectl(&[
            "create",
            "deployment",
            name,
            "--image",
            "example.com/none",
            "--replicas",
            &replicas.to_string(),
        ])
        .await
        .ok();
    }

    pub async fn get(&self, what: &str) -> Value {
        self.kubectl(&["get", what, "--output", "json"]).await.ok().json()
    }

    pub async fn items(&self, kind: &str) -> Vec<Value> {
        self.get(kind).await["items"].as_array().unwrap().clone()
    }

    pub fn missing() -> Self {
        Self { name: format!("access-{}", random_word(10)) }
    }

    pub async fn create(&self) {
        self.kubectl(&["create", "namespace", &self.name]).await.ok();
    }

    pub async fn kubectl(&self, args: &[&str]) -> Output {
        let kubeconfig = rig("LOCKHOUSE_TEST_KUBECONFIG");
        run(Command::new("kubectl").args(["--kubeconfig", &kubeconfig, "--namespace", &self.name]).args(args)).await
    }

    pub async fn allows(&self, user: &str, verb: &str) -> bool {
        let answer = self.kubectl(&["auth", "can-i", verb, "pods", "--as", user]).await;
        match answer.stdout.trim() {
            "yes" => true,
            "no" => false,
            _ => panic!("{answer:#?}"),
        }
    }

    pub async fn bindings(&self) -> Vec<Value> {
        self.items("rolebindings").await
    }

    pub async fn until_bindings(&self, count: usize) -> Vec<Value> {
        eventually("the bindings", || async { Some(self.bindings().await).filter(|found| found.len() == count) }).await
    }

    pub async fn bind(&self, name: &str, role: &str, user: &str) {
        self.kubectl(&["create", "rolebinding", name, "--clusterrole", role, "--user", user]).await.ok();
    }

    pub async fn patch_binding(&self, name: &str, patch: Value) {
        self.kubectl(&["patch", "rolebinding", name, "--type", "merge", "--patch", &patch.to_string()]).await.ok();
    }

    /// Writes a kubeconfig for an account with the documented role in this namespace and nowhere else.
    pub async fn confined_kubeconfig(&self, file: &Path) {
        self.kubectl(&["create", "serviceaccount", "confined"]).await.ok();
        self.bind("confined", "lockhouse-grants", &format!("system:serviceaccount:{}:confined", self.name)).await;
        let token = self.kubectl(&["create", "token", "confined"]).await.ok().stdout.clone();
        self.write_kubeconfig(file, token.trim()).await;
    }

    pub async fn write_kubeconfig(&self, file: &Path, token: &str) {
        let mut config =
            self.kubectl(&["config", "view", "--flatten", "--minify", "--output", "json"]).await.ok().json();
        config["users"][0]["user"] = json!({ "token": token });
        fs::write(file, config.to_string()).unwrap();
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = std::process::Command::new("kubectl")
            .args([
                "--kubeconfig",
                &rig("LOCKHOUSE_TEST_KUBECONFIG"),
                "delete",
                "namespace",
                &self.name,
                "--wait=false",
            ])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
    }
}

/// The name of the binding for a request's first role.
pub fn binding_name(request: &Value) -> String {
    format!("lockhouse-{}", crate::harness::text(&request["grants"][0]["id"]))
}

/// The API server over HTTPS, as its administrator, where `kubectl` would be too slow.
#[derive(Clone)]
pub struct Api {
    pub server: String,
    token: String,
    client: reqwest::Client,
}

impl Api {
    pub fn admin() -> Self {
        use base64::Engine;
        let file = fs::read_to_string(rig("LOCKHOUSE_TEST_KUBECONFIG")).unwrap();
        let value =
            |key| file.lines().find_map(|line| line.trim().strip_prefix(key)).unwrap().trim_matches('"').to_owned();
        let authority = base64::prelude::BASE64_STANDARD.decode(value("certificate-authority-data: ")).unwrap();
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([reqwest::Certificate::from_pem(&authority).unwrap()]);
        Self { server: value("server: "), token: value("token: "), client: client.build().unwrap() }
    }

    pub async fn call(&self, method: &str, path: &str, body: Value) -> crate::harness::Reply {
        let request =
            self.client.request(method.parse().unwrap(), format!("{}{path}", self.server)).bearer_auth(&self.token);
        let kind = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        crate::harness::Reply::of(if body.is_null() {
            request
        } else {
            request.header("content-type", kind).body(body.to_string())
        })
        .await
    }

    #[allow(dead_code, reason = "the benchmark uses it")]
    pub async fn watch(&self, path: &str, after: &str) -> reqwest::Response {
        self.client
            .get(format!("{}{path}?watch=true&resourceVersion={after}", self.server))
            .bearer_auth(&self.token)
            .send()
            .await
            .unwrap()
    }

    pub async fn items(&self, path: &str) -> Vec<Value> {
        self.call("GET", path, Value::Null).await.json()["items"].as_array().cloned().unwrap_or_default()
    }
}
