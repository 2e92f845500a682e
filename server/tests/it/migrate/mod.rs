//! `lockhouse migrate`, from a stand-in for HCP Terraform into a real server.

mod again;
mod hcp;
mod refusals;
mod switch_over;

use serde_json::{Value, json};
use tokio::process::Command;

use self::hcp::{BLOB_SECRET, Hcp, TOKEN};
use crate::harness::{Output, Person, Process, command, run, text};

struct Scene {
    server: Process,
    hcp: Hcp,
    /// An owner of `payments`.
    developer: Person,
}

impl Scene {
    async fn start() -> Self {
        let server = Process::start().await;
        server.service("id = 'payments'\nowners = ['group:payments']\nreaders = ['group:support']\n").await;
        let developer = server.user("developer", &["payments"]).await;
        Self { server, hcp: Hcp::start().await, developer }
    }

    /// With no token for the source. A later flag replaces an earlier one.
    fn command(&self, flags: &str) -> Command {
        let mut migrate = command(self.server.dir());
        migrate.args(["migrate", "--from", &self.hcp.url, "--organization", "acme", "--service", "payments"]);
        migrate.args(flags.split_whitespace());
        migrate.env("LOCKHOUSE_URL", &self.developer.url).env("LOCKHOUSE_TOKEN", &self.developer.token);
        migrate
    }

    /// Asserts that no secret is printed, and that the blob store gets no token.
    async fn migrate(&self, flags: &str) -> Output {
        let output = run(self.command(flags).env("TFE_TOKEN", TOKEN)).await;
        let printed = format!("{}{}", output.stdout, output.stderr);
        assert!(![TOKEN, BLOB_SECRET, "\x1b"].iter().any(|secret| printed.contains(secret)), "{printed}");
        assert!(!self.hcp.lock().downloads.contains(&true));
        output
    }

    /// Asserts the exit status, and returns each workspace's report by its name at the source.
    async fn reports(&self, flags: &str, exit: i32) -> Value {
        let output = self.migrate(&format!("{flags} --json")).await;
        assert_eq!(output.code, exit, "{}\n{}", output.stdout, output.stderr);
        let report = output.json();
        let all = report["workspaces"].as_array().unwrap_or_else(|| panic!("{report:#}"));
        all.iter().map(|workspace| (text(&workspace["source"]), workspace.clone())).collect()
    }

    async fn cli(&self, line: &str) -> Value {
        let words: Vec<_> = line.split_whitespace().chain(["--json"]).collect();
        self.server.cli(&self.developer, &words).await.ok().json()
    }

    /// The workspace's variables by key, with null for a sensitive one.
    async fn values(&self, workspace: &str) -> Value {
        let all = self.cli(&format!("var list {workspace}")).await;
        all.as_array().unwrap().iter().map(|variable| (text(&variable["key"]), variable["value"].clone())).collect()
    }
}

fn state(lineage: &str, serial: i64, output: &str) -> Value {
    json!({
        "version": 4, "terraform_version": "1.5.7", "lineage": lineage, "serial": serial, "resources": [],
        "outputs": { "by": { "value": output, "type": "string" } },
    })
}

/// Each omission of one kind, as "what -> next step".
fn omitted(report: &Value, kind: &str) -> Vec<String> {
    let all = report["not_copied"].as_array().unwrap().iter().filter(|omission| omission["kind"] == kind);
    all.map(|omission| format!("{} -> {}", text(&omission["what"]), text(&omission["next_step"]))).collect()
}

#[track_caller]
fn assert_stopped(report: &Value, outcome: &str, reason: &str) {
    let has_reason = report["reason"]["message"].as_str().is_some_and(|message| message.contains(reason));
    assert!(report["outcome"] == outcome && has_reason, "{report:#}");
}
