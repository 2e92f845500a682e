//! Changes the master key while servers run. From its start to its finish both keys open the database, so whatever
//! stops in between can start again with either, and each step can be repeated.

use std::{
    fs,
    path::{Path, PathBuf},
};

use lockhouse_domain::{Error, Result, Secret, Time};
use serde::Serialize;

use super::{MasterKey, generate, own_file::OwnFile, write_durably};
use crate::{
    Audit, Ctx, Tx,
    db::Conn,
    sql,
    vault::{self, Wrapping},
};

const SUBJECT: &str = "master key";

#[derive(Debug, Default, Serialize)]
pub struct Rotated {
    /// Otherwise both keys open the database.
    pub finished: bool,
    /// The data folder's key file, if it has the new key now.
    pub key_file: Option<PathBuf>,
    /// Where the old key was put, for the backups that it made.
    pub old_key_file: Option<PathBuf>,
}

/// When the rotation that is under way began.
pub async fn started_at<'a>(conn: impl Into<Conn<'a>>) -> Result<Option<Time>> {
    sql("SELECT MIN(created_at) FROM next_data_keys").scalar(conn).await
}

/// When one was last finished or canceled.
pub(crate) async fn ended_at(ctx: &Ctx) -> Result<Option<Time>> {
    let newest = sql("SELECT MAX(at) FROM audit_events WHERE subject = $1 AND action <> 'master_key.rotation_started'");
    newest.bind(SUBJECT).scalar(ctx.db()).await
}

async fn begin(ctx: &Ctx) -> Result<Tx> {
    ctx.authorize_admin("rotate the master key")?;
    if !ctx.db().has_table("next_data_keys").await? {
        return Err(
            Error::conflict("the database is of an older Lockhouse").hint("start this version's server on it first")
        );
    }
    ctx.begin().await
}

fn read(file: &Path) -> Result<Secret> {
    let text = fs::read_to_string(file).map(Secret::new);
    text.map_err(|cause| Error::invalid("new_key_file", format!("cannot read {}: {cause}", file.display())))
}

/// Without `new_key_file` it makes a key. A key file in the data folder is replaced, and on SQLite that is all it takes.
pub async fn start(ctx: &Ctx, new_key_file: Option<&Path>) -> Result<Rotated> {
    let (source, old, own_file) = (ctx.kernel().key_source(), ctx.kernel().master_key(), OwnFile::lock(ctx.kernel())?);
    let own_file = own_file.as_ref().filter(|_| source.is_own);
    own_file.map_or(Ok(()), OwnFile::check_replaceable)?;
    let mut rotated = Rotated { key_file: own_file.map(|it| it.path.clone()), ..Rotated::default() };
    let has_switched = vault::wrapping(&mut begin(ctx).await?, old).await? == Some(Wrapping::Next);
    let waiting_file = source.file.with_extension("key.next");
    let file = match new_key_file {
        Some(file) => Some(file),
        None if has_switched => None,
        None if own_file.is_none() => {
            let message = format!("the key comes from {}, which Lockhouse cannot change", old.origin);
            return Err(Error::invalid("new_key_file", message)
                .hint("make the next with `lockhouse key generate`, keep it safe, and name it with --new-key-file"));
        }
        None => {
            if !waiting_file.exists() {
                write_durably(&waiting_file, &generate(source.kms.as_ref()).await?)?;
            }
            Some(&*waiting_file)
        }
    };
    if let Some(file) = file {
        let text = read(file)?;
        add_next(ctx, old, &source.decode(&text, &file.display().to_string()).await?).await?;
        rotated.old_key_file = own_file.filter(|_| !has_switched).map(|own| own.replace(&text)).transpose()?;
    }
    if own_file.is_some() {
        let _ = fs::remove_file(waiting_file);
        if ctx.kernel().config().database_url.is_none() {
            retire_the_old(ctx).await?;
            rotated.finished = true;
        }
    }
    Ok(rotated)
}

async fn add_next(ctx: &Ctx, old: &MasterKey, new: &MasterKey) -> Result<()> {
    let mut tx = begin(ctx).await?;
    match (vault::wrapping(&mut tx, new).await?, started_at(&mut tx).await?) {
        (Some(Wrapping::Next), _) => Ok(()),
        (Some(Wrapping::Current), _) => {
            Err(Error::invalid("new_key_file", format!("{} has the key that is in use", new.origin)))
        }
        (None, Some(at)) => Err(Error::conflict(format!("a rotation to another key began at {at}"))
            .hint("end it first: `lockhouse key finish` with that key, or `lockhouse key cancel` with the old one")),
        (None, None) => {
            vault::wrap_for_next(&mut tx, old, new).await?;
            tx.commit(Audit::new("master_key.rotation_started", SUBJECT)).await
        }
    }
}

/// Only the key that stays may end a rotation, which proves that somebody has it.
async fn begin_ending(ctx: &Ctx, stays: Wrapping, which: &str) -> Result<Tx> {
    let key = ctx.kernel().key_source().find(false).await?;
    let mut tx = begin(ctx).await?;
    if started_at(&mut tx).await?.is_none() {
        return Err(Error::conflict("no rotation is under way").hint("start one: lockhouse key rotate"));
    }
    if vault::wrapping(&mut tx, &key).await? != Some(stays) {
        return Err(Error::conflict(format!("{} does not have the {which} key, so nothing was changed", key.origin))
            .hint(format!("give the {which} key to every server, and to this command")));
    }
    Ok(tx)
}

/// The old key opens the database no more.
pub async fn finish(ctx: &Ctx) -> Result<()> {
    let _lock = OwnFile::lock(ctx.kernel())?;
    retire_the_old(ctx).await
}

async fn retire_the_old(ctx: &Ctx) -> Result<()> {
    let mut tx = begin_ending(ctx, Wrapping::Next, "new").await?;
    let replace = "UPDATE data_keys SET wrapped = (SELECT wrapped FROM next_data_keys WHERE id = data_keys.id)";
    for statement in [replace, "DELETE FROM next_data_keys"] {
        sql(statement).execute(&mut tx).await?;
    }
    tx.commit(Audit::new("master_key.rotated", SUBJECT)).await
}

/// The new key opens the database no more. If the data folder has it, that gets the old one back.
pub async fn cancel(ctx: &Ctx) -> Result<()> {
    let (source, own_file) = (ctx.kernel().key_source(), OwnFile::lock(ctx.kernel())?);
    let mut in_the_file = None;
    if let Some(own) = &own_file {
        in_the_file = source.decode(&read(&own.path)?, "the data folder").await.ok();
    }
    let mut tx = begin_ending(ctx, Wrapping::Current, "old").await?;
    if let Some((own, key)) = own_file.as_ref().zip(in_the_file)
        && vault::wrapping(&mut tx, &key).await? == Some(Wrapping::Next)
    {
        own.check_replaceable()?;
        own.replace(&source.variable.clone().map_or_else(|| read(&source.file), Ok)?)?;
    }
    sql("DELETE FROM next_data_keys").execute(&mut tx).await?;
    tx.commit(Audit::new("master_key.rotation_canceled", SUBJECT)).await
}
