//! One set of queries for SQLite and PostgreSQL. Every difference between the two stays in this module.

mod counting;
mod json;
mod paging;
mod query;
mod tables;

use std::{fs::OpenOptions, os::unix::fs::OpenOptionsExt, path::Path, str::FromStr, time::Duration};

pub use counting::counted;
pub use json::Json;
use lockhouse_domain::{Error, Result, Secret};
pub use paging::{Order, Paged};
pub use query::{Conn, Row, Sql, sql};
use sqlx::{
    ConnectOptions, Connection, PgPool, PgTransaction, SqlitePool, SqliteTransaction,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
pub(crate) use tables::{Holds, Table};
use tokio::sync::{Mutex, OwnedMutexGuard};

/// The advisory lock that PostgreSQL writers queue on: "lockhous" in ASCII.
const WRITE_LOCK: i64 = 0x6c6f_636b_686f_7573;
const WAIT_LIMIT: Duration = Duration::from_secs(30);

/// The embedded migrations, which only the root package can see.
pub struct Migrations {
    pub sqlite: Migrator,
    pub postgres: Migrator,
}

impl Migrations {
    pub(crate) fn newest(&self) -> i64 {
        self.sqlite.iter().map(|it| it.version).max().unwrap_or_default()
    }
}

pub(crate) fn too_new(version: i64) -> Error {
    Error::conflict(format!("the database has migration {version}, which this Lockhouse does not know"))
        .hint("run the newer Lockhouse that last opened it")
}

#[derive(Clone)]
pub struct Db {
    pub(crate) pool: Pool,
    /// Writers of this process queue here, in order, rather than each holding a connection while it waits.
    writer: std::sync::Arc<Mutex<()>>,
}

#[derive(Clone)]
pub(crate) enum Pool {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// A write transaction. Only one is open at a time across all servers, so what it reads stays true until it commits.
pub struct RawTx {
    pub(crate) inner: Transaction,
    /// A snapshot takes no turn.
    _turn: Option<OwnedMutexGuard<()>>,
}

pub(crate) enum Transaction {
    Sqlite(SqliteTransaction<'static>),
    Postgres(PgTransaction<'static>),
}

impl Db {
    pub async fn sqlite(file: &Path) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::unavailable(format!("cannot open the database {}: {cause}", file.display()))
                .hint("check that the data folder is writable and that the file is a Lockhouse database")
        };
        if !file.exists() {
            OpenOptions::new().append(true).create(true).mode(0o600).open(file).map_err(|e| unusable(&e))?;
        }
        let options = SqliteConnectOptions::new()
            .filename(file)
            .journal_mode(SqliteJournalMode::Wal)
            // A state is acknowledged only once it would survive a power cut.
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(WAIT_LIMIT)
            .disable_statement_logging();
        let pool = SqlitePoolOptions::new().max_connections(8).acquire_timeout(WAIT_LIMIT).connect_with(options);
        Ok(Self::new(Pool::Sqlite(pool.await.map_err(|e| unusable(&e))?)))
    }

    pub async fn postgres(url: &Secret) -> Result<Self> {
        let options = PgConnectOptions::from_str(url.expose())
            .map_err(|_| Error::invalid("database_url", "database_url is not a valid PostgreSQL URL"))?
            .disable_statement_logging();
        // A pool retries in silence; one direct attempt names the cause at once.
        let first = tokio::time::timeout(Duration::from_secs(10), options.connect()).await;
        let cause = match first {
            Ok(Ok(connection)) => {
                connection.close().await?;
                let pool = PgPoolOptions::new().max_connections(10).acquire_timeout(WAIT_LIMIT);
                return Ok(Self::new(Pool::Postgres(pool.connect_lazy_with(options))));
            }
            // Without the line of PostgreSQL's own source, which would read as one of the configuration.
            Ok(Err(sqlx::Error::Database(refusal))) => refusal.message().to_owned(),
            Ok(Err(cause)) => cause.to_string(),
            Err(_) => "no answer in 10 seconds".to_owned(),
        };
        let place = format!("{}:{}", options.get_host(), options.get_port());
        Err(Error::unavailable(format!("cannot connect to PostgreSQL at {place}: {cause}"))
            .hint("check database_url, and that the database exists"))
    }

    fn new(pool: Pool) -> Self {
        Self { pool, writer: Default::default() }
    }

    pub fn kind(&self) -> &'static str {
        match self.pool {
            Pool::Sqlite(_) => "SQLite",
            Pool::Postgres(_) => "PostgreSQL",
        }
    }

    pub async fn migrate(&self, migrations: &Migrations) -> Result<()> {
        self.migrate_to(migrations, migrations.newest()).await
    }

    pub(crate) async fn migrate_to(&self, migrations: &Migrations, version: i64) -> Result<()> {
        let outcome = match &self.pool {
            Pool::Sqlite(pool) => migrations.sqlite.run_to(version, pool).await,
            Pool::Postgres(pool) => migrations.postgres.run_to(version, pool).await,
        };
        outcome.map_err(|cause| match cause {
            MigrateError::VersionMissing(version) => too_new(version),
            cause => Error::unavailable(format!("cannot migrate the database: {cause}")),
        })
    }

    pub(crate) async fn has_table(&self, name: &str) -> Result<bool> {
        let query = match self.pool {
            Pool::Sqlite(_) => "SELECT name FROM sqlite_master WHERE type = 'table' AND name = $1",
            Pool::Postgres(_) => "SELECT 1 WHERE to_regclass($1) IS NOT NULL",
        };
        sql(query).bind(name).exists(self).await
    }

    pub async fn write(&self) -> Result<RawTx> {
        let turn = tokio::time::timeout(WAIT_LIMIT, self.writer.clone().lock_owned()).await;
        let turn = turn.map_err(|_| Error::unavailable("the database is busy").hint("try again"))?;
        let inner = match &self.pool {
            Pool::Sqlite(pool) => Transaction::Sqlite(pool.begin_with("BEGIN IMMEDIATE").await?),
            Pool::Postgres(pool) => {
                let mut tx = pool.begin().await?;
                sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(WRITE_LOCK).execute(&mut *tx).await?;
                Transaction::Postgres(tx)
            }
        };
        Ok(RawTx { inner, _turn: Some(turn) })
    }

    /// For several reads that must agree with each other. It holds up no writer.
    pub async fn snapshot(&self) -> Result<RawTx> {
        let inner = match &self.pool {
            Pool::Sqlite(pool) => Transaction::Sqlite(pool.begin().await?),
            Pool::Postgres(pool) => {
                Transaction::Postgres(pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?)
            }
        };
        Ok(RawTx { inner, _turn: None })
    }

    pub async fn close(&self) {
        match &self.pool {
            Pool::Sqlite(pool) => pool.close().await,
            Pool::Postgres(pool) => pool.close().await,
        }
    }
}

impl RawTx {
    pub async fn commit(self) -> Result<()> {
        match self.inner {
            Transaction::Sqlite(tx) => tx.commit().await?,
            Transaction::Postgres(tx) => tx.commit().await?,
        }
        Ok(())
    }
}
