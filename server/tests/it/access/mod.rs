//! Temporary access, against a real API server under the least-privilege account.

mod break_glass;
mod built_in;
mod cli;
pub mod cluster;
mod crashes;
mod extension;
mod grants;
mod mixture;
mod on_call;
mod operations;
mod outages;
mod pages;
mod quorum;
mod reconcile;
mod relay;
mod reports;
mod resources;
mod reviews;
mod schedule;
mod sweeper;
pub mod targets;

use serde_json::{Value, json};

use self::cluster::Namespace;
use crate::harness::{Person, Reply, TestApp, eventually, rig, text};

const REQUESTS: &str = "/api/v1/access/requests";

/// The service `payments`, which offers roles in a namespace of its own.
pub struct Scene {
    app: TestApp,
    namespace: Namespace,
    /// An owner, and so a requester.
    developer: Person,
    reviewer: Person,
}

impl Scene {
    async fn start() -> Self {
        Self::with(Namespace::new().await, &target("cluster", &least_privilege())).await
    }

    async fn with(namespace: Namespace, config: &str) -> Self {
        let file = service(&namespace);
        Self::of(namespace, config, &file).await
    }

    async fn of(namespace: Namespace, config: &str, service_file: &str) -> Self {
        let app = TestApp::start_with(config).await;
        app.service(service_file).await;
        let developer = app.user("developer", &["payments"]).await;
        let reviewer = app.user("reviewer", &["payments-leads"]).await;
        app.jobs_idle().await;
        Self { app, namespace, developer, reviewer }
    }

    /// A request of the developer's that is in force.
    async fn active(&self, roles: &[&str], period: &str) -> String {
        let id = ask(&self.developer, roles, period).await;
        act(&self.reviewer, &id, "approve").await.ok();
        until_status(&self.developer, &id, "active").await;
        id
    }

    /// Applies the service again with more keys under `[access]`, and more text after its last role, `k8s-edit`.
    async fn set(&self, access: &str, tail: &str) {
        self.app.service(&(service(&self.namespace).replace("[access]", &format!("[access]\n{access}")) + tail)).await;
    }

    /// The CLI, with a line that has no quoting.
    async fn run(&self, person: &Person, line: &str) -> crate::harness::Output {
        self.app.cli(person, &line.split(' ').collect::<Vec<_>>()).await
    }

    async fn developer_can_edit(&self) -> bool {
        self.namespace.allows("developer", "delete").await
    }
}

pub fn least_privilege() -> String {
    rig("LOCKHOUSE_TEST_KUBECONFIG_LEAST")
}

pub fn target(name: &str, kubeconfig: &str) -> String {
    format!(
        "[[targets]]\nname = {name:?}\nkind = \"kubernetes\"\nkubeconfig = {kubeconfig:?}\n\
         allowed_roles = [\"view\", \"edit\"]\n"
    )
}

fn role(name: &str, target: &str, role: &str, namespace: &str) -> String {
    format!("[[access.roles]]\nname = {name:?}\ntarget = {target:?}\nrole = {role:?}\nscope = {namespace:?}\n")
}

fn service(namespace: &Namespace) -> String {
    let head = r#"
id = "payments"
owners = ["group:payments"]
[access]
reviewers = ["group:payments-leads"]
max_period = "8h"
[[access.roles]]
name = "read-state"
target = "lockhouse"
role = "read-state"
"#;
    let offer = |name, gives| role(name, "cluster", gives, &namespace.name);
    [head, &offer("k8s-view", "view"), &offer("k8s-edit", "edit")].concat()
}

async fn try_to_ask(person: &Person, roles: &[&str], period: &str, reason: &str) -> Reply {
    person.post(REQUESTS, json!({ "service": "payments", "roles": roles, "period": period, "reason": reason })).await
}

async fn ask(person: &Person, roles: &[&str], period: &str) -> String {
    text(&try_to_ask(person, roles, period, "an incident").await.ok()["id"])
}

async fn extend(person: &Person, id: &str, by: &str) -> Reply {
    person.post(&format!("{REQUESTS}/{id}/extend"), json!({ "by": by })).await
}

/// Asks for an hour of `roles`, with more fields.
async fn try_with(person: &Person, roles: &[&str], more: Value) -> Reply {
    let mut new = json!({ "service": "payments", "roles": roles, "period": "1h", "reason": "an incident" });
    new.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    person.post(REQUESTS, new).await
}

fn time(value: &Value) -> lockhouse_domain::Time {
    text(value).parse().unwrap()
}

async fn act(person: &Person, id: &str, verb: &str) -> Reply {
    person.post(&format!("{REQUESTS}/{id}/{verb}"), json!({})).await
}

async fn show(person: &Person, id: &str) -> Value {
    person.get(&format!("{REQUESTS}/{id}")).await.ok()
}

async fn until(person: &Person, id: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    // What is printed shows only when the test fails.
    let last = std::cell::RefCell::new(Value::Null);
    let probe = || async {
        let request = show(person, id).await;
        if last.replace(request.clone()) != request {
            println!("waiting for {what}: {} {}", request["status"], request["grants"]);
        }
        Some(request).filter(&holds)
    };
    eventually(what, probe).await
}

async fn until_status(person: &Person, id: &str, status: &str) -> Value {
    let is_closed = |request: &Value| !["pending", "approved", "active"].contains(&text(&request["status"]).as_str());
    let request = until(person, id, status, |request| request["status"] == status || is_closed(request)).await;
    assert_eq!(request["status"], status, "{request:#}");
    request
}

/// Waits until the first grant has failed this many times in a row.
async fn until_failing(person: &Person, id: &str, attempts: i64) -> Value {
    until(person, id, "a failure", |request| request["grants"][0]["failure"]["attempts"].as_i64() >= Some(attempts))
        .await
}

/// The audit trail of a request, oldest first, as `action` or `action refused`.
async fn trail(admin: &Person, id: &str) -> Vec<String> {
    let events = admin.get(&format!("/api/v1/audit?service=payments&subject={id}")).await.ok();
    let line = |event: &Value| match text(&event["outcome"]).as_str() {
        "done" => text(&event["action"]),
        outcome => format!("{} {outcome}", text(&event["action"])),
    };
    events.as_array().unwrap().iter().rev().map(line).collect()
}
