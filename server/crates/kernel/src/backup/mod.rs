//! Backups: every row as of one moment, encrypted, in a form that either database can take.

mod file;
mod making;
mod restoring;
pub mod schedule;

use std::path::Path;

pub use file::Head;
use lockhouse_domain::{Error, Result};
pub use making::make;
pub(crate) use restoring::is_empty;
pub use restoring::{begin_settling, check, restore, restored_at};
use serde::Serialize;
use tokio::{fs::File, io::BufReader};

use self::file::{Part, Reader};
use crate::{Audit, audit::AuditEvent, db::Conn, master_key::MasterKey, sql};

/// One subject for all, so that the audit trail's index finds the newest.
const SUBJECT: &str = "backups";

fn entry(action: &'static str, file: &Path) -> Audit {
    Audit::new(action, SUBJECT).with("file", file.display().to_string())
}

async fn newest<'a>(conn: impl Into<Conn<'a>>, action: &str) -> Result<Option<AuditEvent>> {
    sql("SELECT * FROM audit_events WHERE subject = $1 AND action = $2 ORDER BY seq DESC LIMIT 1")
        .bind(SUBJECT)
        .bind(action)
        .optional(conn)
        .await
}

/// What a file proved to hold when it was read to its end.
#[derive(Debug, Clone, Serialize)]
pub struct Contents {
    #[serde(flatten)]
    pub head: Head,
    pub tables: usize,
    pub rows: usize,
    /// Of the file, in bytes.
    pub size: u64,
}

async fn open(path: &Path) -> Result<BufReader<File>> {
    let file = File::open(path).await;
    file.map(BufReader::new).map_err(|cause| Error::invalid("file", format!("cannot read {}: {cause}", path.display())))
}

async fn verify(path: &Path, master: impl FnOnce() -> Result<MasterKey>) -> Result<Contents> {
    let (mut reader, head) = Reader::open(open(path).await?, master).await?;
    let mut contents = Contents { head, tables: 0, rows: 0, size: tokio::fs::metadata(path).await?.len() };
    while let Some(part) = reader.next().await? {
        match part {
            Part::Rows(rows) => contents.rows += rows.len(),
            _ => contents.tables += 1,
        }
    }
    Ok(contents)
}
