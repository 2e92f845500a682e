//! Fills an empty database from a backup, in one transaction.

use std::path::Path;

use lockhouse_domain::{Error, Result, Time};

use super::{
    Contents, entry,
    file::{Part, Reader, damaged, from_json},
    newest, open, verify,
};
use crate::{
    Ctx, KernelSettings, Tx, Vault,
    db::{Conn, Db, Migrations, RawTx},
    kernel::{claim_data_dir, connect},
    master_key::{self, MasterKey, Source},
    sql,
};

async fn key_of(settings: &KernelSettings) -> Result<MasterKey> {
    let source = Source::new(settings.master_key.clone(), &settings.config, &settings.data_dir);
    if source.is_absent() {
        return Err(Error::invalid("master_key", "a backup opens only with the master key of the server that made it")
            .hint(format!(
                "set {}, or copy that server's key file to {}",
                master_key::VARIABLE,
                source.file.display()
            )));
    }
    source.find(false).await
}

/// Reads the whole file, and touches no database.
pub async fn check(settings: &KernelSettings, migrations: &Migrations, path: &Path) -> Result<Contents> {
    let key = key_of(settings).await;
    let contents = verify(path, || key).await?;
    if contents.head.migration > migrations.newest() {
        let version = &contents.head.version;
        return Err(Error::conflict(format!(
            "the backup is from Lockhouse {version}, whose database this one does not know"
        ))
        .hint("restore it with that version or a later one"));
    }
    Ok(contents)
}

/// The database is left at the backup's own migration. The later ones run when it is opened, as after any upgrade.
pub async fn restore(settings: &KernelSettings, migrations: &Migrations, path: &Path) -> Result<Contents> {
    let contents = check(settings, migrations, path).await?;
    let (data_dir, _lock) = claim_data_dir(&settings.data_dir)?;
    let db = connect(&settings.config, &data_dir).await?;
    let filled = async {
        if !is_empty(&db, contents.head.migration).await? {
            return Err(not_empty(&db));
        }
        db.migrate_to(migrations, contents.head.migration).await?;
        let mut tx = db.write().await?;
        // A server may have started on it meanwhile.
        if Vault::has_keys(&mut tx).await? {
            return Err(not_empty(&db));
        }
        fill(&mut tx, settings, path, &contents).await?;
        // Commits with the rows, so that no server can start on them without settling them first.
        sql("CREATE TABLE unsettled_restore (file TEXT NOT NULL, made_at BIGINT NOT NULL)").execute(&mut tx).await?;
        let mark = sql("INSERT INTO unsettled_restore VALUES ($1, $2)").bind(path.display().to_string());
        mark.bind(contents.head.created_at).execute(&mut tx).await?;
        tx.commit().await
    };
    let filled = filled.await;
    db.close().await;
    filled.map(|()| contents)
}

/// After a restore, once: a transaction in which to stop what the old server may have finished.
pub async fn begin_settling(ctx: &Ctx) -> Result<Option<Tx>> {
    let mut tx = ctx.begin().await?;
    if !ctx.db().has_table("unsettled_restore").await? {
        return Ok(None);
    }
    let (file, made_at): (String, Time) = sql("SELECT file, made_at FROM unsettled_restore").one(&mut tx).await?;
    sql("DROP TABLE unsettled_restore").execute(&mut tx).await?;
    tx.audit(entry("backup.restored", Path::new(&file)).with("made_at", made_at));
    Ok(Some(tx))
}

/// When this database was last restored from a backup.
pub async fn restored_at<'a>(conn: impl Into<Conn<'a>>) -> Result<Option<Time>> {
    Ok(newest(conn, "backup.restored").await?.map(|event| event.at))
}

fn not_empty(db: &Db) -> Error {
    Error::conflict(format!("the {} database is not empty, so nothing was changed", db.kind()))
        .hint("restore into a new data folder, or a new PostgreSQL database, before any server starts on it")
}

/// A restore that failed leaves tables but no key, and may be tried again.
pub(crate) async fn is_empty(db: &Db, migration: i64) -> Result<bool> {
    Ok(match db.has_table("data_keys").await? {
        true => {
            !Vault::has_keys(db).await?
                && !sql("SELECT 1 FROM _sqlx_migrations WHERE version > $1").bind(migration).exists(db).await?
        }
        false => db.snapshot().await?.table_names().await?.is_empty(),
    })
}

async fn fill(tx: &mut RawTx, settings: &KernelSettings, path: &Path, checked: &Contents) -> Result<()> {
    let key = key_of(settings).await;
    let (mut reader, head) = Reader::open(open(path).await?, || key).await?;
    if head != checked.head {
        return Err(Error::conflict(format!("{} was replaced while it was read", path.display())));
    }
    let (known, mut current) = (tx.table_names().await?, None);
    while let Some(part) = reader.next().await? {
        match (part, &current) {
            (Part::Table(table), _) if !known.contains(&table.name) => {
                tracing::warn!("the table {} is not Lockhouse's, and is left out", table.name);
                current = None;
            }
            (Part::Table(table), _) if table != tx.table(&table.name).await? => {
                return Err(Error::conflict(format!(
                    "the backup's table {} has other columns than Lockhouse gave it",
                    table.name
                )));
            }
            (Part::Table(table), _) => tx.clear(current.insert(table)).await?,
            (Part::Rows(rows), Some(table)) => {
                let values = |row: Vec<_>| {
                    let values =
                        row.into_iter().zip(&table.columns).map(|(value, (_, holds))| from_json(value, *holds));
                    values.collect::<Option<Vec<_>>>().filter(|it| it.len() == table.columns.len())
                };
                let rows: Option<_> = rows.into_iter().map(values).collect();
                tx.insert_rows(table, rows.ok_or_else(|| damaged(format_args!("a row does not fit {}", table.name)))?)
                    .await?;
            }
            _ => {}
        }
    }
    tx.catch_up_counters().await
}
