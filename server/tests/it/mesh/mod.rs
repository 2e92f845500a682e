//! The mesh's guardrails, through the real binary.

mod admission;
mod audit;
mod health;
mod istioctl;
mod lint;
mod reviews;
mod upgrades;

use std::{fs, path::Path};

use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    access::cluster::Namespace,
    harness::{Daemon, Output, Person, Process, Repository, assert_says, command, eventually, rig, run, text},
};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/helm/lockhouse");
const PLATFORM: &str = "id = 'platform'\nowners = ['group:platform']\n";

/// Objects of one namespace.
#[derive(Clone, Copy)]
struct Manifests<'a>(&'a str);

impl Manifests<'_> {
    fn host(self, name: &str) -> String {
        format!("{name}.{}.svc.cluster.local", self.0)
    }

    fn object(self, kind: &str, name: &str, spec: &str) -> String {
        format!(
            "---\napiVersion: networking.istio.io/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: {}}}\nspec:\n  {spec}\n",
            self.0
        )
    }

    fn rule(self, name: &str, subsets: &[&str]) -> String {
        let subsets: Vec<_> = subsets.iter().map(|it| format!("{{name: {it}, labels: {{version: {it}}}}}")).collect();
        self.object("DestinationRule", name, &format!("host: {}\n  subsets: [{}]", self.host(name), subsets.join(", ")))
    }

    fn route(self, name: &str, weights: &[(&str, u8)]) -> String {
        let to = |(subset, weight): &(&str, u8)| {
            format!("\n    - {{destination: {{host: {}, subset: {subset}}}, weight: {weight}}}", self.host(name))
        };
        self.object(
            "VirtualService",
            name,
            &format!("hosts: [{}]\n  http:\n  - route:{}", self.host(name), weights.iter().map(to).collect::<String>()),
        )
    }
}

fn write(dir: &Path, path: &str, text: &str) {
    fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
    fs::write(dir.join(path), text).unwrap();
}

async fn apply(namespace: &Namespace, manifests: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, manifests).unwrap();
    namespace.kubectl(&["apply", "--filename", file.path().to_str().unwrap()]).await
}

async fn helm(dir: &Path, namespace: &Namespace, line: &str) -> Output {
    let mut helm = Command::new("helm");
    helm.current_dir(dir).env("HOME", dir).env("KUBECONFIG", rig("LOCKHOUSE_TEST_KUBECONFIG"));
    run(helm.args(["--namespace", &namespace.name]).args(line.split_whitespace())).await
}

/// The line's words have no spaces.
async fn mesh(server: &Process, person: &Person, line: &str) -> Output {
    server.cli(person, &["mesh"].into_iter().chain(line.split_whitespace()).collect::<Vec<_>>()).await
}

fn rules(findings: &Value) -> Vec<String> {
    findings.as_array().unwrap().iter().map(|it| text(&it["rule"])).collect()
}

/// Warns of a route with no timeout, and refuses a second VirtualService in a namespace.
const OWN_RULES: &str = r#"package house
warn contains "set a timeout" if { some route in input.spec.http; not route.timeout }
deny contains "one VirtualService is enough" if {
    input.kind == "VirtualService"
    count(data.inventory.namespace[input.review.object.metadata.namespace]["networking.istio.io/v1"].VirtualService) > 1
}
"#;
