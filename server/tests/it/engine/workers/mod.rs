//! `lockhouse worker`, as a process of its own.

mod faults;
mod features;
mod jobs;
mod outages;
mod pools;

use std::path::Path;

use super::*;
use crate::harness::{BOOTSTRAP_TOKEN, Daemon, Site, Valve, command};

const NO_WORKERS: &str = "[execution]\nworkers = 0";

/// Returns at once. The flags' words have no spaces.
fn spawn_worker(dir: &Path, url: &str, token: &str, flags: &str) -> Daemon {
    let mut worker = command(dir);
    worker.arg("worker").args(flags.split_whitespace()).env("LOCKHOUSE_URL", url).env("LOCKHOUSE_TOKEN", token);
    worker.env("KUBECONFIG", "kubeconfig");
    if dir.join("trusted.pem").exists() {
        worker.env("SSL_CERT_FILE", dir.join("trusted.pem"));
    }
    Daemon::spawn(worker, dir)
}

impl Scene {
    /// Its server performs no run itself. `more` is for its `[execution]` table.
    async fn remote(code: &str, more: &str) -> Self {
        Self::on(Process::start_with(&format!("{NO_WORKERS}\n{more}")).await, code).await
    }

    async fn as_admin(&self, line: &str) -> Output {
        self.by(&self.server.admin(), line).await
    }

    async fn pool_token(&self, pool: &str) -> String {
        text(&self.as_admin(&format!("pool token {pool}")).await.ok().json()["token"])
    }

    async fn worker_at(&self, url: &str, pool: &str, flags: &str) -> Daemon {
        let worker = spawn_worker(self.server.dir(), url, &self.pool_token(pool).await, flags);
        worker.until_logged("ready").await;
        worker
    }

    async fn worker(&self, flags: &str) -> Daemon {
        self.worker_at(&self.server.url, "default", flags).await
    }

    async fn log_of(&self, id: &str) -> String {
        text(&self.developer.get(&format!("/api/v1/runs/{id}/log")).await.ok()["text"])
    }

    async fn until_log_says(&self, id: &str, words: &str) {
        eventually(words, || async { self.log_of(id).await.contains(words).then_some(()) }).await;
    }
}
