//! From an empty folder in unmanaged mode to an identity provider, Gitea and PostgreSQL.

mod refusals;
mod whole;

use std::fs;

use serde_json::{Value, json};

use crate::{
    harness::{
        BOOTSTRAP_TOKEN, Browser, IdentityProvider, Output, Person, Process, Repository, Site, assert_says, eventually,
        text,
    },
    workflow::forges::{Forge, Gitea},
};

/// A server on SQLite, with local accounts and local Git, and all that it will move to.
struct Scene {
    server: Process,
    repository: Repository,
    provider: IdentityProvider,
    gitea: Gitea,
    /// Has the empty PostgreSQL, and the new configuration.
    managed: Site,
}

impl Scene {
    async fn start(files: &[(&str, &str)]) -> Self {
        let env = [("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)];
        let server = Process::start_on(Site::on(false, "").await, &env).await;
        let (repository, mut provider) =
            (Repository::new(server.dir().join("repository"), files), IdentityProvider::stopped());
        provider.restart(&server.url, &[]).await;
        let scene =
            Self { server, repository, provider, gitea: Gitea::start().await, managed: Site::on(true, "").await };
        scene.managed.configure(&scene.managed_config());
        scene
    }

    fn managed_config(&self) -> String {
        let (url, forge, oidc) = (&self.server.url, self.gitea.config(), self.provider.config());
        format!("public_url = '{url}'\n{forge}{oidc}client_secret = 'test-secret'\n")
    }

    /// Runs a command line, whose words have no spaces, with `--json`.
    async fn by(&self, person: &Person, line: &str) -> Output {
        self.server.cli(person, &line.split_whitespace().chain(["--json"]).collect::<Vec<_>>()).await
    }

    async fn as_admin(&self, line: &str) -> Value {
        self.by(&self.server.admin(), line).await.ok().json()
    }

    /// `verb` is `check` or `run`.
    async fn switch(&self, verb: &str, plan: &str) -> Output {
        fs::write(self.server.dir().join("plan.toml"), plan).unwrap();
        let config = self.managed.config_file();
        let line = format!("switch-over {verb} plan.toml --data-dir data --config {}", config.display());
        self.by(&self.server.anonymous(), &line).await
    }

    fn moving(&self) -> String {
        format!("[[repositories]]\nfrom = '{}'\nto = '{}'\n", self.repository.path(), self.gitea.repository_url())
    }

    async fn push_tags(&self) {
        let token = crate::harness::rig("LOCKHOUSE_TEST_GITEA_TOKEN");
        let remote = self.gitea.repository_url().replace("://", &format!("://bot:{token}@"));
        self.repository.git(&["push", "--quiet", "--force", "--tags", &remote]);
    }
}

/// The messages of the checks with that verdict, a line each.
fn found(output: &Output, verdict: &str) -> String {
    let checks = output.json()["checks"].as_array().unwrap_or_else(|| panic!("{output:#?}")).clone();
    checks.iter().filter(|it| it["verdict"] == verdict).map(|it| text(&it["message"]) + "\n").collect()
}
