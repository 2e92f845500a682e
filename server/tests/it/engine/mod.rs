//! Real engines behind the real binary, driven through its CLI.

mod bad_input;
mod crashes;
mod flow;
pub mod gate;
mod isolation;
mod notices;
mod pages;
mod permissions;
mod queue;
mod secrets;
mod self_configuration;
mod state;
mod stopping;
mod workers;

use std::fs;

use serde_json::{Value, json};

use self::gate::Gate;
use crate::harness::{Output, Person, Process, Repository, assert_says, eventually, text};

const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\nreaders = ['group:support']\n";
const TWO_RESOURCES: &str = r#"
variable "size" { default = "small" }
resource "terraform_data" "a" { input = var.size }
resource "terraform_data" "b" {}
output "size" { value = terraform_data.a.output }
"#;

/// The workspace `app` of the service `payments`.
struct Scene {
    server: Process,
    repository: Repository,
    /// An owner.
    developer: Person,
}

impl Scene {
    async fn start(code: &str) -> Self {
        Self::on(Process::start().await, code).await
    }

    async fn on(server: Process, code: &str) -> Self {
        server.service(PAYMENTS).await;
        let repository = Repository::new(server.dir().join("repository"), &[("main.tf", code)]);
        let developer = server.user("developer", &["payments"]).await;
        let scene = Self { server, repository, developer };
        scene.add_workspace("app", "").await;
        scene
    }

    async fn add_workspace(&self, name: &str, flags: &str) {
        let create = format!("workspace create {name} --service payments --repo {} {flags}", self.repository.path());
        self.by(&self.server.admin(), &create).await.ok();
    }

    /// Runs a command line, whose words have no spaces, with `--json`.
    async fn by(&self, person: &Person, line: &str) -> Output {
        self.server.cli(person, &line.split_whitespace().chain(["--json"]).collect::<Vec<_>>()).await
    }

    async fn cli(&self, line: &str) -> Output {
        self.by(&self.developer, line).await
    }

    /// The same without `--json`.
    async fn for_people(&self, line: &str) -> Output {
        self.server.cli(&self.developer, &line.split_whitespace().collect::<Vec<_>>()).await
    }

    /// Asserts the exit status and the status of the run that is printed.
    async fn run(&self, line: &str, exit: i32, status: &str) -> Value {
        let output = self.cli(line).await;
        let run = output.json();
        assert_eq!(
            (output.code, run["status"].as_str()),
            (exit, Some(status)),
            "{line}: {}\n{}",
            output.stdout,
            output.stderr
        );
        run
    }

    /// Asserts that the command is refused, and returns its message and hint.
    async fn refusal(&self, line: &str) -> String {
        let output = self.cli(line).await;
        assert!(output.code == 1 && output.json()["error"]["code"].is_string(), "{line}: {output:#?}");
        output.stderr
    }

    /// Returns the id of an apply that waits for confirmation.
    async fn waiting(&self) -> String {
        text(&self.run("apply app", 3, "needs_confirmation").await["id"])
    }

    async fn in_background(&self, line: &str) -> String {
        text(&self.cli(&format!("{line} --no-wait")).await.ok().json()["id"])
    }

    async fn show(&self, id: &str) -> Value {
        self.developer.get(&format!("/api/v1/runs/{id}")).await.ok()
    }

    async fn until_status(&self, id: &str, status: &str) -> Value {
        let has_come = |run: &Value| run["status"] == status || !run["ended_at"].is_null();
        let run = eventually(status, || async { Some(self.show(id).await).filter(has_come) }).await;
        assert_eq!(run["status"], status, "{run:#}");
        run
    }

    async fn state(&self) -> Value {
        self.cli("state pull app").await.ok().json()
    }

    async fn addresses(&self) -> Vec<String> {
        let resources = self.cli("state list app").await.ok().json();
        resources.as_array().unwrap().iter().map(|resource| text(&resource["address"])).collect()
    }

    async fn version_count(&self) -> usize {
        self.cli("state versions app").await.ok().json().as_array().unwrap().len()
    }

    /// Oldest first.
    async fn trail(&self, subject: &str) -> Vec<String> {
        let events = self.cli(&format!("audit list --subject {subject}")).await.ok().json();
        let done = events.as_array().unwrap().iter().rev().filter(|event| event["outcome"] == "done");
        done.map(|event| text(&event["action"])).collect()
    }

    fn write(&self, name: &str, content: impl ToString) {
        fs::write(self.server.dir().join(name), content.to_string()).unwrap();
    }
}

fn changes(add: u32, change: u32, destroy: u32) -> Value {
    json!({ "add": add, "change": change, "destroy": destroy })
}
