//! Writes a backup beside its place, reads it again, and only then gives it its name.

use std::{io::ErrorKind, path::Path};

use futures_util::TryStreamExt;
use lockhouse_domain::{Error, Result, ToArg};
use serde_json::Value;
use tokio::{
    fs::File,
    io::{AsyncReadExt, BufWriter},
};

use super::{
    Contents, Head, entry,
    file::{MARK, Part, Writer, to_json, unwritable},
    verify,
};
use crate::{Ctx, Kernel, blobs::moving::Absent, master_key::MasterKey, sql};

/// A part ends with the row that takes it past this many bytes.
const PART_SIZE: usize = 1 << 20;
/// How the name of a file that is being written starts.
pub(super) const DRAFT: &str = ".lockhouse-backup-draft.";

/// It holds up no writer. It replaces an earlier backup of that name, and no other file.
pub async fn make(ctx: &Ctx, path: &Path) -> Result<Contents> {
    ctx.authorize_admin("make a backup")?;
    check_replaceable(path).await?;
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new()
        .prefix(DRAFT)
        .tempfile_in(folder)
        .map_err(|cause| Error::invalid("file", format!("cannot write in {}: {}", folder.display(), cause.kind())))?;
    let (rows, master) = write(ctx.kernel(), draft.as_file().try_clone()?.into()).await?;
    let contents = verify(draft.path(), || Ok(master)).await?;
    if contents.rows != rows {
        return Err(Error::internal("a backup does not hold the rows that were written"));
    }
    draft.persist(path).map_err(|failure| unwritable(failure.error))?;
    File::open(folder).await?.sync_all().await.map_err(unwritable)?;
    let entry = entry("backup.made", path).with("rows", rows).with("size", contents.size);
    // The backup of a database that takes no more writes may be the most needed of all.
    if let Err(error) = async { ctx.begin().await?.commit(entry).await }.await {
        tracing::warn!(%error, "the backup is made, but the audit trail does not say so");
    }
    Ok(contents)
}

async fn check_replaceable(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    match async { File::open(path).await?.take(MARK.len() as u64).read_to_end(&mut start).await }.await {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Ok(0) if path.is_file() => Ok(()),
        Ok(_) if start == MARK => Ok(()),
        _ => Err(Error::conflict(format!("{} exists, and is not a backup", path.display())).hint("name another file")),
    }
}

/// Returns the number of rows, and the key that opens them.
async fn write(kernel: &Kernel, file: File) -> Result<(usize, MasterKey)> {
    let mut snapshot = kernel.db().snapshot().await?;
    let master = kernel.current_master_key(&mut snapshot).await?;
    let head = Head {
        created_at: kernel.now(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        migration: sql("SELECT MAX(version) FROM _sqlx_migrations").scalar(&mut snapshot).await?,
        database: kernel.db().kind().to_owned(),
    };
    let (mut writer, mut count) = (Writer::start(BufWriter::new(file), &master, head).await?, 0);
    let names = snapshot.table_names().await?;
    for name in snapshot.in_order_of_references(names).await? {
        let table = snapshot.table(&name).await?;
        writer.add(&Part::Table(table.clone())).await?;
        let (mut rows, mut part, mut size) = (snapshot.rows_of(&table), Vec::new(), 0);
        while let Some(row) = rows.try_next().await? {
            let row: Vec<Value> = row.into_iter().map(to_json).collect();
            size += row.iter().map(|value| 32 + value.as_str().map_or(0, str::len)).sum::<usize>();
            count += 1;
            part.push(row);
            if size >= PART_SIZE {
                writer.add(&Part::Rows(std::mem::take(&mut part))).await?;
                size = 0;
            }
        }
        drop(rows);
        writer.add(&Part::Rows(part)).await?;
        if name == "blob_chunks" {
            // What is in the bucket goes in too, so that a restore needs nothing but the file.
            for absent in Absent::all(&mut snapshot).await? {
                let Some(sealed) = absent.fetch(kernel).await? else { continue };
                let row = [absent.id.to_arg(), absent.position.to_arg(), sealed.to_arg()];
                writer.add(&Part::Rows(vec![row.map(to_json).into()])).await?;
                count += 1;
            }
        }
    }
    writer.finish().await?.into_inner().sync_all().await.map_err(unwritable)?;
    Ok((count, master))
}
