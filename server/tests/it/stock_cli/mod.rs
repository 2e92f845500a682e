//! Unmodified `tofu`, `terraform` and `pytfe` against the real binary.

mod api;
mod holds;
mod http_backend;
mod login;
mod pytfe;
mod remote_state;
mod table;
mod terminal;
mod uploads;

use serde_json::{Value, json};

use self::terminal::Terminal;
use crate::harness::{Output, Person, Process, eventually};

const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\nreaders = ['group:support']\n";
const TOFU: &str = "opentofu-1.11.5/bin/tofu";
const TERRAFORM: &str = "terraform-1.15.5/bin/terraform";
const ENGINES: [&str; 4] = ["opentofu-1.9.1/bin/tofu", TOFU, "terraform-1.5.7/bin/terraform", TERRAFORM];

/// A server with TLS, and an owner of its service `payments`.
struct Scene {
    server: Process,
    developer: Person,
}

impl Scene {
    async fn start() -> Self {
        let server = Process::start_with_tls("[execution]\nworkers = 8").await;
        server.service(PAYMENTS).await;
        let developer = server.user("developer", &["payments"]).await;
        Self { server, developer }
    }

    fn host(&self) -> &str {
        self.server.url.trim_start_matches("https://")
    }

    /// `kind` is `cloud` or `remote`.
    fn backend(&self, kind: &str, workspaces: &str) -> String {
        let block = if kind == "cloud" { "cloud" } else { "backend \"remote\"" };
        format!(
            "terraform {{\n  {block} {{\n    hostname = \"{}\"\n    organization = \"payments\"\n    \
             workspaces {{\n      {workspaces}\n    }}\n  }}\n}}\n",
            self.host()
        )
    }

    /// A folder with `code` and a `cloud` block for `workspace`, after `init`.
    async fn initialized(&self, engine: &str, workspace: &str, code: &str) -> Terminal {
        let terminal = Terminal::open(&self.server, engine, workspace);
        terminal.sign_in(self.host(), &self.developer);
        terminal.write("backend.tf", self.backend("cloud", &format!("name = \"{workspace}\"")));
        terminal.write("main.tf", code);
        terminal.ok("init").await;
        terminal
    }

    /// Lockhouse's own CLI. The line's words have no spaces.
    async fn lockhouse(&self, line: &str) -> Output {
        self.server.cli(&self.developer, &line.split_whitespace().chain(["--json"]).collect::<Vec<_>>()).await
    }

    async fn workspace(&self, name: &str) -> Value {
        self.developer.get(&format!("/api/v1/workspaces/{name}")).await.ok()
    }

    async fn newest_run(&self, workspace: &str) -> Value {
        self.developer.get(&format!("/api/v1/workspaces/{workspace}/runs")).await.ok()[0].clone()
    }

    async fn until_newest_run_is(&self, workspace: &str, status: &str) -> Value {
        eventually(status, || async { Some(self.newest_run(workspace).await).filter(|run| run["status"] == status) })
            .await
    }

    async fn addresses(&self, workspace: &str) -> Vec<String> {
        let all = self.developer.get(&format!("/api/v1/workspaces/{workspace}/state/resources")).await.ok();
        all.as_array()
            .unwrap()
            .iter()
            .map(|it| crate::harness::text(&it["address"]).replace("terraform_data.", ""))
            .collect()
    }

    /// The path of a workspace in HCP Terraform's API.
    async fn path_of(&self, name: &str) -> String {
        format!("/api/v2/workspaces/{}", self.workspace(name).await["id"].as_str().unwrap())
    }
}

fn data(attributes: Value) -> Value {
    json!({ "data": { "attributes": attributes } })
}
