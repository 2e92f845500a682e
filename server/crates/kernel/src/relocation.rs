//! Moves an installation from its data folder's SQLite to PostgreSQL, in one transaction with the caller's own changes.

use std::{
    fs::{self, File},
    path::Path,
};

use lockhouse_domain::{Error, Result, Secret};

use crate::{
    Audit, Ctx, Kernel, KernelSettings, Tx, Vault, backup,
    blobs::moving::Absent,
    checkup::{self, Check},
    db::{Db, Migrations},
    kernel::{SQLITE_FILE, claim_data_dir},
    sql,
};

/// While this file is in the data folder, its SQLite is out of date, and does not open.
const MARK: &str = "moved-to-postgresql";

pub(crate) fn check_not_left(data_dir: &Path) -> Result<()> {
    let mark = data_dir.join(MARK);
    if !mark.exists() {
        return Ok(());
    }
    Err(Error::conflict(format!("the data in {} has moved to PostgreSQL", data_dir.display())).hint(format!(
        "give --config the file with database_url; or, to go back and give up all since, delete {}",
        mark.display()
    )))
}

/// For a database with nothing in it, on which a server would begin a new installation.
pub(crate) fn check_not_cut_off(data_dir: &Path) -> Result<()> {
    let mark = data_dir.join(MARK);
    if !mark.exists() {
        return Ok(());
    }
    Err(Error::conflict("this data folder was switched over to PostgreSQL, but that database is empty").hint(format!(
        "check database_url; if the switch-over was cut off, delete {} and run it again",
        mark.display()
    )))
}

/// For a server that starts on PostgreSQL.
pub(crate) fn warn_of_data_left_behind(data_dir: &Path) {
    if has_live_sqlite(data_dir) {
        tracing::warn!(
            "the data folder has a {SQLITE_FILE} that is not in use, since database_url is set; \
             `lockhouse switch-over` moves it into an empty PostgreSQL"
        );
    }
}

fn has_live_sqlite(data_dir: &Path) -> bool {
    data_dir.join(SQLITE_FILE).exists() && !data_dir.join(MARK).exists()
}

pub struct Relocation<'a> {
    /// The data where it is now, with the new configuration.
    pub present: Kernel,
    /// `None` if the configuration names no PostgreSQL, or the data is there already.
    destination: Option<Secret>,
    migrations: &'a Migrations,
    lock: Option<File>,
}

impl<'a> Relocation<'a> {
    /// `settings` are those of the server after the move. The present one may be running.
    pub async fn survey(mut settings: KernelSettings, migrations: &'a Migrations) -> Result<Self> {
        let is_in_folder = has_live_sqlite(&settings.data_dir);
        let destination = settings.config.database_url.take_if(|_| is_in_folder);
        let present = Kernel::visit(settings, migrations).await?;
        if sql("SELECT MAX(version) FROM _sqlx_migrations").scalar::<i64>(present.db()).await? < migrations.newest() {
            return Err(Error::conflict("the database is that of an older Lockhouse")
                .hint("start this version's server once, with the present configuration"));
        }
        Ok(Self { present, destination, migrations, lock: None })
    }

    /// Keeps a server from starting on the data folder, and fails if one is running.
    pub fn claim(&mut self) -> Result<()> {
        let (_, lock) = claim_data_dir(self.present.data_dir()).map_err(|error| error.hint("stop the server first"))?;
        self.lock = Some(lock);
        Ok(())
    }

    pub async fn checks(&self) -> Result<Vec<Check>> {
        let mut all = match &self.destination {
            Some(url) => self.try_destination(url).await.unwrap_or_else(|it| vec![Check::refused("database", it)]),
            None if self.present.config().database_url.is_some() => {
                vec![Check::ok("database", "the data is in PostgreSQL already, and stays there")]
            }
            None => vec![Check::failed("database", "the configuration has no database_url; name an empty PostgreSQL")],
        };
        let mut snapshot = self.present.db().snapshot().await?;
        if let Some(absent) = Absent::all(&mut snapshot).await?.iter().find(|it| it.is_kept) {
            let found = absent.fetch(&self.present).await;
            all.push(Check::of("storage", found.map(|_| "the bucket has what was moved to it")));
        }
        Ok(all)
    }

    async fn try_destination(&self, url: &Secret) -> Result<Vec<Check>> {
        let db = Db::postgres(url).await?;
        let found = async {
            if !backup::is_empty(&db, self.migrations.newest()).await? {
                return Err(not_empty());
            }
            // Never committed.
            sql("CREATE TABLE lockhouse_trial (id BIGINT)").execute(&mut db.write().await?).await?;
            let mut all = checkup::postgres(&db).await?;
            all.insert(0, Check::ok("database", "PostgreSQL is empty, and lets Lockhouse make tables"));
            Ok(all)
        };
        let found = found.await;
        db.close().await;
        found
    }

    /// `change` gets the transaction that has the copied rows. Returns how many there are.
    pub async fn perform(&self, entry: Audit, change: impl AsyncFnOnce(&mut Tx) -> Result<()>) -> Result<usize> {
        if self.lock.is_none() {
            return Err(Error::internal("the data folder was not claimed"));
        }
        let begin = async |kernel: &Kernel| Ctx::system(kernel, None).through("command line").begin().await;
        let Some(url) = &self.destination else {
            let mut tx = begin(&self.present).await?;
            change(&mut tx).await?;
            return tx.commit(entry).await.map(|()| 0);
        };
        // A write transaction, so that no command changes what has been copied.
        let mut source = self.present.db().write().await?;
        let moved = self.present.over(Db::postgres(url).await?).await?;
        moved.db().migrate(self.migrations).await?;
        let mut tx = begin(&moved).await?;
        if Vault::has_keys(&mut tx).await? {
            return Err(not_empty());
        }
        let rows = tx.raw.copy_from(&mut source).await?;
        change(&mut tx).await?;
        // Before the commit, so that two databases are never both in use.
        self.leave_mark()?;
        let doubt = "run this again, to learn whether PostgreSQL has the data";
        tx.commit(entry.with("rows", rows)).await.map_err(|error| error.hint(doubt))?;
        moved.close().await;
        Ok(rows)
    }

    fn leave_mark(&self) -> Result<()> {
        let folder = self.present.data_dir();
        let text = format!("{SQLITE_FILE} is as it was at {}. Deleting this file lets it open.\n", self.present.now());
        fs::write(folder.join(MARK), text)?;
        Ok(File::open(folder)?.sync_all()?)
    }
}

fn not_empty() -> Error {
    Error::conflict(format!("the PostgreSQL database is not empty, so {SQLITE_FILE} cannot be copied into it"))
        .hint("name a new one; a database on which a server has started is not empty")
}
