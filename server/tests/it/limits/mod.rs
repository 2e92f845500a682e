//! Each limit that the manual states, tried just above it and, where that is cheap, at it.
//!
//! The numbers are the manual's, and never the code's constants, so that neither can change alone.

mod access;
mod alerts;
mod api;
mod contracts;
mod fabrics;
mod operations;
mod periods;
mod policies;
mod pools;
mod pure;
mod registry;
mod runs;
mod services;
mod sign_in;
mod workspaces;

use std::ops::Deref;

use lockhouse_kernel::sql;
use serde_json::{Value, json};

use crate::harness::{Person, Reply, Repository, TestApp, assert_says, eventually, text};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// For [`Scene::fill`]: as long as the random part of an id.
const ID: &str = "(1000000000000000 + n)";
const NO_WORKERS: &str = "[execution]\nworkers = 0";
const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\n\
    [access]\nreviewers = ['group:leads']\nroles = [{ name = 'look', target = 'lockhouse', role = 'read' }]";
const RESOURCE: &str = "resource \"terraform_data\" \"it\" {}\n";

/// The service `payments`. Calls are the admin's, and their paths start after `/api/v1/`.
struct Scene {
    app: TestApp,
    admin: Person,
}

impl Deref for Scene {
    type Target = TestApp;

    fn deref(&self) -> &TestApp {
        &self.app
    }
}

impl Scene {
    async fn start(config: &str) -> Self {
        let app = TestApp::start_with(config).await;
        app.service(PAYMENTS).await;
        Self { admin: app.admin(), app }
    }

    async fn get(&self, path: &str) -> Reply {
        self.admin.get(&format!("/api/v1/{path}")).await
    }

    async fn post(&self, path: &str, body: Value) -> Reply {
        self.admin.post(&format!("/api/v1/{path}"), body).await
    }

    fn repository(&self, name: &str, files: &[(&str, &str)]) -> Repository {
        Repository::new(self.dir().join(name), files)
    }

    /// With a repository of its own.
    async fn workspace(&self, name: &str, files: &[(&str, &str)]) -> Repository {
        let repository = self.repository(name, files);
        let settings = json!({ "repo": repository.path(), "on_push": "nothing", "check_drift": false });
        self.post("workspaces", json!({ "name": name, "service": "payments", "settings": settings })).await.ok();
        repository
    }

    /// The run, once it has ended or waits for a person.
    async fn settled(&self, id: &str) -> Value {
        let is_still = |run: &Value| !["queued", "planning", "applying"].contains(&text(&run["status"]).as_str());
        eventually(id, || async { Some(self.get(&format!("runs/{id}")).await.ok()).filter(is_still) }).await
    }

    async fn run(&self, workspace: &str, new: Value) -> Value {
        self.settled(&text(&self.post(&format!("workspaces/{workspace}/runs"), new).await.ok()["id"])).await
    }

    async fn plan(&self, workspace: &str) -> Value {
        self.run(workspace, json!({ "plan_only": true })).await
    }

    async fn execute(&self, statement: String) {
        sql(statement.leak()).execute(self.kernel().db()).await.unwrap();
    }

    /// Adds `count` copies of a table's only row, where making each in earnest would take too long. `same` names the
    /// columns to keep. `own` gives the others, in which `n` is the copy's number.
    async fn fill(&self, table: &str, count: usize, same: &str, own: &[(&str, &str)]) {
        let (columns, values): (Vec<_>, Vec<_>) = own.iter().copied().unzip();
        let (columns, values) = (columns.join(", "), values.join(", "));
        self.execute(format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
             INSERT INTO {table} ({same}, {columns}) SELECT {same}, {values} FROM numbers, {table}"
        ))
        .await;
    }

    /// The copies have no log, plan or failure.
    async fn fill_runs(&self, count: usize) {
        let same = "workspace_id, status, options, plan_only, require_other_confirmer, cause, author_id, author, \
                    created_at, ended_at";
        self.fill("runs", count, same, &[("id", &format!("'run-' || {ID}"))]).await;
    }
}

#[track_caller]
fn length(list: &Value) -> usize {
    list.as_array().unwrap_or_else(|| panic!("{list} is not a list")).len()
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> Vec<String> {
    (0..count).map(item).collect()
}

/// `text` with a comment that brings it to `size` bytes.
fn padded(text: &str, size: usize) -> String {
    format!("{text}\n#{}", "x".repeat(size - text.len() - 2))
}
