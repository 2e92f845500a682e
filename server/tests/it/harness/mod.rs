//! What tests start and drive: a server in this process ([`TestApp`]) or the real binary ([`Process`]).

mod app;
mod browser;
mod cli;
mod daemon;
mod fake;
mod files;
mod identity_provider;
mod own_postgres;
mod person;
mod process;
mod reply;
mod repository;
mod site;
mod tls;
mod valve;

use std::time::Duration;

pub use app::TestApp;
pub use browser::Browser;
pub use cli::{Output, cli, command, run};
pub use daemon::Daemon;
pub use fake::{Answer, Call, Fake, Trouble};
pub use files::serve_files;
pub use identity_provider::IdentityProvider;
pub use own_postgres::OwnPostgres;
pub use person::Person;
pub use process::Process;
pub use reply::{Reply, assert_says, text};
pub use repository::Repository;
pub use site::{BOOTSTRAP_TOKEN, Site, closed_url, is_postgres};
pub use tls::{new_certificate, write_certificate};
pub use valve::Valve;

/// How long to wait for something that must happen. It bounds a hang; no test measures time.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// A variable that the rig exports.
pub fn rig(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/test, or see docs/testing.md"))
}

/// Where OpenTofu, and then Terraform, looks up a source that names no host.
pub fn default_hosts() -> Vec<String> {
    let folders = std::fs::read_dir(rig("LOCKHOUSE_TEST_MIRROR")).unwrap();
    let mut hosts: Vec<_> = folders.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    hosts.sort_by_key(|host| !host.contains("tofu"));
    hosts
}

/// Asks again until `probe` gives a value.
pub async fn eventually<T, F: Future<Output = Option<T>>>(what: &str, probe: impl FnMut() -> F) -> T {
    eventually_within(PATIENCE, what, probe).await
}

pub async fn eventually_within<T, F: Future<Output = Option<T>>>(
    patience: Duration,
    what: &str,
    mut probe: impl FnMut() -> F,
) -> T {
    let wait = async {
        loop {
            match probe().await {
                Some(value) => return value,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    };
    tokio::time::timeout(patience, wait).await.unwrap_or_else(|_| panic!("gave up waiting for: {what}"))
}

/// Follows no redirect and keeps no connection, so it works across a restart.
pub fn client() -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let trusted = reqwest::Certificate::from_pem(tls::LOOPBACK[0].as_bytes()).unwrap();
    builder.pool_max_idle_per_host(0).timeout(PATIENCE).tls_certs_only([trusted])
}
