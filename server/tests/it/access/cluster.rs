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
        self.kubectl(&["get", "rolebindings", "--output", "json"]).await.ok().json()["items"]
            .as_array()
            .unwrap()
            .clone()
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
    format!("lockhouse-{}", super::text(&request["grants"][0]["id"]))
}
