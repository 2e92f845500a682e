use std::{
    fs::{self, DirBuilder, File, TryLockError},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use lockhouse_domain::{Error, Result, Secret, Time, random_word};
use tokio_util::sync::CancellationToken;

use crate::{
    Clock, Config, Signals, Vault, audit, backup,
    blobs::Bucket,
    db::{Db, Migrations, RawTx, too_new},
    housekeeping,
    master_key::{MasterKey, Source, own_file},
    relocation, sql, vault,
};

pub(crate) const SQLITE_FILE: &str = "lockhouse.db";

pub struct KernelSettings {
    pub data_dir: PathBuf,
    pub config: Config,
    /// Replaces the key file in the data folder.
    pub master_key: Option<Secret>,
    pub clock: Clock,
}

/// One server's handle on its database, keys, clock and configuration. Cheap to clone.
#[derive(Clone)]
pub struct Kernel(Arc<Parts>);

struct Parts {
    db: Db,
    bucket: Option<Bucket>,
    vault: Vault,
    master: MasterKey,
    key_source: Source,
    clock: Clock,
    signals: Signals,
    config: Config,
    data_dir: PathBuf,
    instance: String,
    /// A visitor holds none.
    data_dir_lock: Option<File>,
}

impl Kernel {
    pub async fn open(settings: KernelSettings, migrations: &Migrations) -> Result<Self> {
        let KernelSettings { data_dir, config, master_key, clock } = settings;
        let (data_dir, data_dir_lock) = claim_data_dir(&data_dir)?;
        let db = connect(&config, &data_dir).await?;

        // The key is tried before any migration, so that a wrong one changes nothing.
        let is_new = !(db.has_table("data_keys").await? && Vault::has_keys(&db).await?);
        if config.database_url.is_some() {
            relocation::warn_of_data_left_behind(&data_dir);
        }
        if is_new {
            relocation::check_not_cut_off(&data_dir)?;
        }
        let key_source = Source::new(master_key, &config, &data_dir);
        let master = key_source.find(is_new).await?;
        if !is_new {
            Vault::unlock(&db, &master).await?;
        }
        db.migrate(migrations).await?;

        let mut tx = db.write().await?;
        let is_first = !Vault::has_keys(&mut tx).await?;
        if is_first {
            Vault::add_first_key(&mut tx, &master, clock.now()).await?;
        }
        let vault = Vault::unlock(&mut tx, &master).await?;
        if is_first {
            audit::start_trail(&mut tx, &vault).await?;
        }
        tx.commit().await?;

        let (signals, instance) = (Signals::new(db.clone()), instance_name(&data_dir)?);
        let kernel = Self(Arc::new(Parts {
            db,
            bucket: config.storage.as_ref().map(Bucket::new),
            vault,
            master,
            key_source,
            clock,
            signals,
            config,
            data_dir,
            instance,
            data_dir_lock: Some(data_dir_lock),
        }));
        own_file::note_use(&kernel);
        Ok(kernel)
    }

    /// For a command beside a server that may be running. It makes nothing, and runs no migration.
    pub async fn visit(settings: KernelSettings, migrations: &Migrations) -> Result<Self> {
        let KernelSettings { data_dir, config, master_key, clock } = settings;
        let absent = |place: &dyn std::fmt::Display| {
            Error::invalid("data_dir", format!("there is no Lockhouse database in {place}"))
                .hint("give the server's own --data-dir and --config")
        };
        if config.database_url.is_none() && !data_dir.join(SQLITE_FILE).exists() {
            return Err(absent(&data_dir.display()));
        }
        let db = connect(&config, &data_dir).await?;
        if !(db.has_table("data_keys").await? && Vault::has_keys(&db).await?) {
            relocation::check_not_cut_off(&data_dir)?;
            return Err(absent(&db.kind()));
        }
        let migration = sql("SELECT MAX(version) FROM _sqlx_migrations").scalar(&db).await?;
        if migration > migrations.newest() {
            return Err(too_new(migration));
        }
        let key_source = Source::new(master_key, &config, &data_dir);
        let master = key_source.find(false).await?;
        let (vault, signals, instance) = (Vault::unlock(&db, &master).await?, Signals::new(db.clone()), random_word(8));
        Ok(Self(Arc::new(Parts {
            db,
            bucket: config.storage.as_ref().map(Bucket::new),
            vault,
            master,
            key_source,
            clock,
            signals,
            config,
            data_dir,
            instance,
            data_dir_lock: None,
        })))
    }

    /// The same keys and configuration over another database, into which this one's rows are about to be copied.
    pub(crate) async fn over(&self, db: Db) -> Result<Self> {
        let own = &self.0;
        Ok(Self(Arc::new(Parts {
            signals: Signals::new(db.clone()),
            db,
            bucket: own.config.storage.as_ref().map(Bucket::new),
            vault: Vault::unlock(&own.db, &own.master).await?,
            master: own.master.clone(),
            key_source: own.key_source.clone(),
            clock: own.clock.clone(),
            config: own.config.clone(),
            data_dir: own.data_dir.clone(),
            instance: own.instance.clone(),
            data_dir_lock: None,
        })))
    }

    /// Relays other servers' signals, deletes expired rows and makes backups, until told to stop.
    pub async fn maintain(&self, stop: CancellationToken) {
        stop.run_until_cancelled(async {
            tokio::join!(self.signals().relay(), housekeeping::run_hourly(self), backup::schedule::repeat(self))
        })
        .await;
    }

    /// Closes the database and frees the data folder for the next server.
    pub async fn close(&self) {
        self.db().close().await;
        let _ = self.0.data_dir_lock.as_ref().map(File::unlock);
    }

    pub fn db(&self) -> &Db {
        &self.0.db
    }

    pub(crate) fn bucket(&self) -> Option<&Bucket> {
        self.0.bucket.as_ref()
    }

    pub fn vault(&self) -> &Vault {
        &self.0.vault
    }

    /// The one that this process started with.
    pub(crate) fn master_key(&self) -> &MasterKey {
        &self.0.master
    }

    pub(crate) fn key_source(&self) -> &Source {
        &self.0.key_source
    }

    /// One that opens the database as `snapshot` has it. After a rotation, the key's file may have a newer one.
    pub(crate) async fn current_master_key(&self, snapshot: &mut RawTx) -> Result<MasterKey> {
        if vault::wrapping(&mut *snapshot, &self.0.master).await?.is_some() {
            return Ok(self.0.master.clone());
        }
        let key = self.0.key_source.find(false).await?;
        let stale = || Error::unavailable("the master key was rotated, and this server has only the old one");
        vault::wrapping(snapshot, &key).await?.map(|_| key).ok_or_else(|| stale().hint("restart it with the new key"))
    }

    pub fn clock(&self) -> &Clock {
        &self.0.clock
    }

    pub fn now(&self) -> Time {
        self.0.clock.now()
    }

    pub fn signals(&self) -> &Signals {
        &self.0.signals
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn data_dir(&self) -> &Path {
        &self.0.data_dir
    }

    /// Names this server in leases. It survives a restart, and one process at a time can use a data folder, so a lease
    /// found under this name at start belongs to a dead process.
    pub fn instance(&self) -> &str {
        &self.0.instance
    }
}

pub(crate) async fn connect(config: &Config, data_dir: &Path) -> Result<Db> {
    match &config.database_url {
        Some(url) => Db::postgres(url).await,
        None => {
            relocation::check_not_left(data_dir)?;
            Db::sqlite(&data_dir.join(SQLITE_FILE)).await
        }
    }
}

pub(crate) fn claim_data_dir(dir: &Path) -> Result<(PathBuf, File)> {
    let unusable = |cause: std::io::Error| {
        Error::unavailable(format!("cannot use the data folder {}: {cause}", dir.display()))
            .hint("give --data-dir a folder that this user can write")
    };
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(unusable)?;
    let lock = File::create(dir.join("server.lock")).map_err(unusable)?;
    match lock.try_lock() {
        Ok(()) => Ok((dir.canonicalize().map_err(unusable)?, lock)),
        Err(TryLockError::Error(cause)) => Err(unusable(cause)),
        Err(TryLockError::WouldBlock) => Err(Error::conflict(format!("another Lockhouse is using {}", dir.display()))
            .hint("stop it, or give this one its own --data-dir")),
    }
}

fn instance_name(data_dir: &Path) -> Result<String> {
    let file = data_dir.join("instance");
    let saved = fs::read_to_string(&file).unwrap_or_default();
    if saved.len() == 8 && saved.bytes().all(|b| b.is_ascii_alphanumeric()) {
        return Ok(saved);
    }
    let name = random_word(8);
    fs::write(file, &name)?;
    Ok(name)
}
