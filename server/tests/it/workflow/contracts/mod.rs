//! Contracts between real root modules of several services.

mod breaks;
mod life_cycle;
mod mirrors;
mod propagation;
mod publishing;
mod secrecy;

use std::{collections::HashMap, ops::Deref};

use super::*;

const SCHEMA: &str = r##"{
  "$schema": "https://json-schema.org/draft/2020-12/schema",
  "type": "object",
  "required": ["host"],
  "properties": { "host": { "type": "string" }, "port": { "$ref": "#/$defs/port" } },
  "$defs": { "port": { "type": "integer", "maximum": 65535 } }
}"##;
const FOO: &str = "[[publish]]\nname = 'foo_v1'\nschema = 'schema.json'\n";
const READER: &str = r#"
variable "upstream" {}
resource "terraform_data" "it" { input = var.upstream }
output "got" { value = terraform_data.it.output }
"#;

fn output(name: &str, value: &str) -> String {
    format!("output \"{name}\" {{\n  value = {value}\n}}\n")
}

fn foo(host: &str) -> String {
    output("foo_v1", &format!("{{ host = \"{host}\", port = 5432 }}"))
}

fn consume(pattern: &str) -> String {
    format!("[[consume]]\nmatch = '{pattern}'\nvariable = 'upstream'\n")
}

/// The services `payments`, `billing` and `search`. Each workspace has a repository of its own.
struct Site {
    scene: Scene,
    repositories: HashMap<&'static str, Repository>,
}

impl Deref for Site {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl Site {
    async fn start(config: &str) -> Self {
        let scene = Scene::bare(config, &[]).await;
        for id in ["billing", "search"] {
            scene.app.service(&format!("id = '{id}'\nowners = ['group:{id}']")).await;
        }
        Self { scene, repositories: HashMap::new() }
    }

    /// `foo` of payments publishes `foo_v1`, and `invoices` of billing reads it.
    async fn with_a_reader(config: &str) -> Self {
        let mut site = Self::start(config).await;
        site.add("foo", "payments", &foo("db"), FOO).await;
        site.apply("foo").await;
        site.add("invoices", "billing", READER, &consume("foo_v1")).await;
        site.apply("invoices").await;
        site
    }

    async fn add(&mut self, name: &'static str, service: &str, code: &str, manifest: &str) {
        let files = [("main.tf", code), ("lockhouse.toml", manifest), ("schema.json", SCHEMA)];
        let repository = Repository::new(self.app.dir().join(name), &files);
        let path = repository.path();
        self.as_admin(&format!("workspace create {name} --service {service} --repo {path} --on-push nothing")).await;
        self.repositories.insert(name, repository);
    }

    fn edit(&self, workspace: &str, files: &[(&str, &str)]) {
        self.repositories[workspace].commit(files);
    }

    async fn apply(&self, workspace: &str) -> Value {
        self.as_admin(&format!("apply {workspace} --yes")).await
    }

    /// Asserts that contracts fail the run, with these words. Returns all that it printed.
    async fn fails(&self, line: &str, words: &[&str]) -> String {
        let output = self.by(&self.app.admin(), line).await;
        let failure = &output.json()["failure"];
        assert_eq!((output.code, &failure["class"]), (1, &json!("contract")), "{line}: {output:#?}");
        assert_says(&format!("{} {}", text(&failure["message"]), text(&failure["next_step"])), words);
        output.stdout + &output.stderr
    }

    async fn destroy(&self, workspace: &str) {
        let run = self.by(&self.app.admin(), &format!("destroy {workspace}")).await.json();
        let code = run["destroy_code"].as_str().map(|code| format!("--code {code}")).unwrap_or_default();
        assert_eq!(self.as_admin(&format!("run confirm {} {code}", text(&run["id"]))).await["status"], "applied");
    }

    async fn contract(&self, name: &str) -> Value {
        self.as_admin(&format!("contract show {name}")).await
    }

    async fn got(&self, workspace: &str) -> Value {
        self.as_admin(&format!("state pull {workspace}")).await["outputs"]["got"]["value"].clone()
    }
}
