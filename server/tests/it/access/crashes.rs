//! `kill -9` of the real binary on each side of each call to the cluster.

use super::{
    relay::{Mode, Relay},
    *,
};
use crate::harness::Process;

struct Crashing {
    server: Process,
    relay: Relay,
    namespace: Namespace,
    developer: Person,
}

impl Crashing {
    async fn start() -> Self {
        let (relay, namespace) = (Relay::start().await, Namespace::new().await);
        let server = Process::start_with(&relay.target("cluster")).await;
        server.service(&service(&namespace)).await;
        let developer = server.user("developer", &["payments"]).await;
        Self { server, relay, namespace, developer }
    }

    async fn kill_during(&mut self, mode: Mode, person: &Person, id: &str, verb: &str) {
        self.relay.set(mode);
        act(person, id, verb).await.ok();
        self.relay.caught().await;
        self.server.kill().await;
        self.relay.set(Mode::Pass);
    }
}

#[tokio::test]
async fn a_crash_loses_neither_a_grant_nor_a_removal() {
    let mut scene = Crashing::start().await;
    let (admin, developer) = (scene.server.admin(), scene.developer.clone());
    for (mishap, reached) in [(Mode::Swallow as fn(_) -> _, false), (Mode::LoseAnswer, true)] {
        let id = ask(&developer, &["k8s-edit"], "1h").await;
        scene.server.restart().await;

        scene.kill_during(mishap("POST"), &admin, &id, "approve").await;
        assert_eq!(scene.namespace.allows("developer", "delete").await, reached);
        scene.server.restart().await;
        until_status(&developer, &id, "active").await;
        assert_eq!(scene.namespace.bindings().await.len(), 1);

        scene.kill_during(mishap("DELETE"), &developer, &id, "release").await;
        assert_eq!(scene.namespace.allows("developer", "delete").await, !reached);
        scene.server.restart().await;
        until_status(&developer, &id, "released").await;
        assert!(scene.namespace.bindings().await.is_empty());
        let steps = ["requested", "approved", "granted", "active", "released", "removed", "ended"];
        let mut seen = trail(&admin, &id).await;
        seen.retain(|action| action != "access.target_failing");
        assert_eq!(seen, steps.map(|step| format!("access.{step}")));
    }
    scene.server.cli(&admin, &["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn a_write_that_a_crash_hid_is_removed_once_its_period_is_over() {
    let mut scene = Crashing::start().await;
    let admin = scene.server.admin();
    let id = ask(&scene.developer, &["k8s-edit"], "5s").await;
    scene.kill_during(Mode::LoseAnswer("POST"), &admin, &id, "approve").await;

    scene.relay.set(Mode::Down);
    scene.server.restart().await;
    let is_stuck = |request: &Value| request["ending"] == "failed" && request["grants"][0]["failure"].is_object();
    assert_eq!(until(&admin, &id, "a failing removal", is_stuck).await["status"], "approved");
    assert!(scene.namespace.allows("developer", "delete").await);
    let log = scene.server.log();
    assert!(log.lines().any(|line| line.contains("ERROR") && line.contains(&id)), "{log}");

    scene.relay.set(Mode::Pass);
    until_status(&admin, &id, "failed").await;
    assert!(!scene.namespace.allows("developer", "delete").await);
}
