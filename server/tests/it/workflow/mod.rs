//! The daily work with Terraform: pushes, pull requests, policies, shared variables, tokens, failures, sandboxes,
//! drift and upgrades.

mod contracts;
mod drift;
mod failures;
pub mod forges;
mod onboarding;
mod policies;
mod pull_requests;
mod pushes;
mod sandboxes;
mod tokens;
mod upgrades;
mod variable_sets;

use std::fs;

use lockhouse_domain::{Period, random_word};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::harness::{Output, Person, Repository, TestApp, assert_says, eventually, rig, text};

const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\nreaders = ['user:reader']\n";

fn resource(input: &str) -> String {
    format!("resource \"terraform_data\" \"it\" {{\n  input = \"{input}\"\n}}\n")
}

/// The service `payments`, an owner of it, and a repository on the server's disk.
struct Scene {
    app: TestApp,
    repository: Repository,
    owner: Person,
}

impl Scene {
    async fn bare(config: &str, files: &[(&str, &str)]) -> Self {
        let app = TestApp::start_with(config).await;
        app.service(PAYMENTS).await;
        Self {
            repository: Repository::new(app.dir().join("repository"), files),
            owner: app.user("owner", &["payments"]).await,
            app,
        }
    }

    /// With the workspace `app`.
    async fn start(config: &str, code: &str) -> Self {
        let scene = Self::bare(config, &[("main.tf", code)]).await;
        scene.add_workspace("app", "").await;
        scene
    }

    async fn add_workspace(&self, name: &str, flags: &str) {
        self.as_admin(&format!("workspace create {name} --service payments --repo {} {flags}", self.repository.path()))
            .await;
    }

    /// Puts a policy in a repository of its own, and makes a set of it.
    async fn add_policy(&self, name: &str, flags: &str, rego: &str) -> Repository {
        let policies = Repository::new(self.app.dir().join(format!("policies-{name}")), &[("rules.rego", rego)]);
        self.as_admin(&format!("policy set {name} --repo {} {flags}", policies.path())).await;
        policies
    }

    /// Runs a command line, whose words have no spaces, with `--json`.
    async fn by(&self, person: &Person, line: &str) -> Output {
        self.app.cli(person, &line.split_whitespace().chain(["--json"]).collect::<Vec<_>>()).await
    }

    async fn as_admin(&self, line: &str) -> Value {
        self.by(&self.app.admin(), line).await.ok().json()
    }

    async fn ok(&self, line: &str) -> Value {
        self.by(&self.owner, line).await.ok().json()
    }

    async fn for_people(&self, line: &str) -> String {
        self.app.cli(&self.owner, &line.split_whitespace().collect::<Vec<_>>()).await.stdout
    }

    /// Asserts the status of the run that the command prints.
    async fn run(&self, line: &str, status: &str) -> Value {
        let output = self.by(&self.owner, line).await;
        assert_eq!(output.json()["status"], status, "{line}: {}\n{}", output.stdout, output.stderr);
        output.json()
    }

    async fn refuses(&self, person: &Person, line: &str, words: &str) {
        let output = self.by(person, line).await;
        assert!(output.code == 1 && output.stderr.contains(words), "{line}: wanted {words:?} in {output:#?}");
    }

    async fn get(&self, path: &str) -> Value {
        self.app.admin().get(&format!("/api/v1/{path}")).await.ok()
    }

    /// Asserts the exit status too.
    async fn exits(&self, code: i32, line: &str) -> Value {
        let output = self.by(&self.owner, line).await;
        assert_eq!(output.code, code, "{line}: {}\n{}", output.stdout, output.stderr);
        output.json()
    }

    async fn until(&self, path: &str, field: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        eventually(&format!("{path}: {field} {value}"), || async {
            Some(self.get(path).await).filter(|it| it[field] == value)
        })
        .await
    }

    /// Newest first.
    async fn runs(&self, workspace: &str) -> Vec<Value> {
        self.get(&format!("workspaces/{workspace}/runs")).await.as_array().unwrap().clone()
    }

    /// Waits until the workspace has `count` runs and none is moving. Asserts that it has no more, and the newest's status.
    async fn settled(&self, workspace: &str, count: usize, status: &str) -> Value {
        let is_moving = |run: &Value| ["queued", "planning", "applying"].contains(&text(&run["status"]).as_str());
        let has_settled = |runs: &Vec<Value>| runs.len() >= count && !runs.iter().any(is_moving);
        let runs = eventually(&format!("run {count} of {workspace}"), || async {
            Some(self.runs(workspace).await).filter(has_settled)
        })
        .await;
        assert_eq!((runs.len(), &runs[0]["status"]), (count, &json!(status)), "{runs:#?}");
        runs[0].clone()
    }

    /// The events that were done, newest first.
    async fn audited(&self, action: &str) -> Vec<Value> {
        let events = self.get("audit?limit=1000").await;
        events
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["action"] == action && it["outcome"] == "done")
            .cloned()
            .collect()
    }

    fn write(&self, name: &str, content: &str) {
        let file = self.app.dir().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }
}

/// Returns how many rows the statements gave or changed.
async fn in_postgres(statements: String) -> u64 {
    let mut connection = PgConnection::connect(&rig("LOCKHOUSE_TEST_POSTGRES")).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.unwrap().rows_affected()
}

/// Makes a role in the rig's PostgreSQL, with the login that `PGUSER` and its like name.
fn postgres_role(name: &str) -> String {
    let port = url::Url::parse(&rig("LOCKHOUSE_TEST_POSTGRES")).unwrap().port().unwrap();
    format!(
        r#"terraform {{
  required_providers {{
    postgresql = {{ source = "cyrilgdn/postgresql" }}
  }}
}}
variable "port" {{ default = {port} }}
provider "postgresql" {{
  host      = "127.0.0.1"
  port      = var.port
  sslmode   = "disable"
  superuser = false
}}
resource "postgresql_role" "it" {{ name = "{name}" }}
output "role" {{ value = postgresql_role.it.name }}
"#
    )
}
