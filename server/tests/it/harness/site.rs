//! What outlives a server: its folder, its configuration file and its database.

use std::{
    fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use lockhouse_domain::random_word;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use tokio::net::TcpSocket;
use toml::Table;
use url::Url;

use super::rig;

pub const BOOTSTRAP_TOKEN: &str = "bootstrap-token-of-the-test-suite";

pub fn is_postgres() -> bool {
    match std::env::var("LOCKHOUSE_TEST_DATABASE").as_deref() {
        Ok("postgres") => true,
        Ok("sqlite") | Err(_) => false,
        Ok(other) => panic!("LOCKHOUSE_TEST_DATABASE must be sqlite or postgres, not {other}"),
    }
}

/// A loopback address that refuses connections. The port is held, so nothing else can come to listen there.
pub fn closed_url() -> String {
    static SOCKET: LazyLock<TcpSocket> = LazyLock::new(|| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        socket
    });
    format!("http://{}", SOCKET.local_addr().unwrap())
}

pub struct Site {
    dir: TempDir,
    postgres: Option<String>,
}

impl Site {
    pub async fn new(config: &str) -> Self {
        Self::on(is_postgres(), config).await
    }

    pub async fn on(postgres: bool, config: &str) -> Self {
        // Not under TMPDIR, which may be too long for the sockets that providers make in a run's folder.
        let dir = tempfile::Builder::new().prefix("lockhouse-test.").tempdir_in("/tmp").unwrap();
        let postgres = postgres.then(|| format!("lockhouse_{}", random_word(12)));
        if let Some(name) = &postgres {
            administer(format!("CREATE DATABASE {name}")).await.unwrap();
        }
        let site = Self { dir, postgres };
        site.configure(config);
        site
    }

    /// Writes the configuration file: `config`, and for the keys that it leaves out, the rig's parts.
    pub fn configure(&self, config: &str) {
        let mut table: Table = config.parse().expect("the test's configuration is TOML");
        if let Some(url) = self.database_url() {
            table.entry("database_url").or_insert(url.into());
        }
        // Tests name repositories that do not exist, and most of them want no run but those that they start.
        table.entry("git").or_insert(toml::toml!(poll = false).into());
        let execution = table.entry("execution").or_insert(Table::new().into()).as_table_mut().unwrap();
        execution.entry("engine_dirs").or_insert_with(|| vec![rig("LOCKHOUSE_TEST_ENGINES")].into());
        execution.entry("provider_mirror").or_insert_with(|| rig("LOCKHOUSE_TEST_MIRROR").into());
        execution.entry("tofu_download_url").or_insert(closed_url().into());
        execution.entry("terraform_download_url").or_insert(closed_url().into());
        execution.entry("work_dir").or_insert("work".into());
        fs::write(self.config_file(), table.to_string()).unwrap();
    }

    /// A folder for the test's own files.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir().join("data")
    }

    pub fn config_file(&self) -> PathBuf {
        self.dir().join("lockhouse.toml")
    }

    pub fn database_url(&self) -> Option<String> {
        let name = self.postgres.as_ref()?;
        let mut url = Url::parse(&rig("LOCKHOUSE_TEST_POSTGRES")).unwrap();
        url.set_path(name);
        Some(url.into())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let Some(name) = self.postgres.take() else { return };
        // The test's own runtime cannot be blocked on.
        let dropping = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(administer(format!("DROP DATABASE {name} WITH (FORCE)")))
        });
        let _ = dropping.join();
    }
}

async fn administer(statement: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(&rig("LOCKHOUSE_TEST_POSTGRES")).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}
