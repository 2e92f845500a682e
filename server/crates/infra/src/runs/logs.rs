//! A run's log: append-only text in sealed chunks, read by byte offset.

use lockhouse_domain::{Error, Result, RunId};
use lockhouse_kernel::{Ctx, Permission, Tx, sql};

use super::{Run, Status, reading, store};

pub const LARGEST_LOG_PIECE: i64 = 256 * 1024;
const LARGEST_CHUNK: usize = 64 * 1024;

pub struct LogPiece {
    pub text: String,
    /// Where the next read starts.
    pub next_offset: i64,
    /// The log's size, and the run's status, at one moment. The log is whole once the status is not moving.
    pub size: i64,
    pub status: Status,
}

fn context(run: &RunId, start: i64) -> String {
    format!("{run} log at {start}")
}

pub(super) async fn append(tx: &mut Tx, run: &mut Run, mut text: &str) -> Result<()> {
    while !text.is_empty() {
        let (chunk, rest) = text.split_at(text.floor_char_boundary(LARGEST_CHUNK));
        let (start, end) = (run.log_size, run.log_size + chunk.len() as i64);
        let sealed = tx.ctx().kernel().vault().seal(&context(&run.id, start), chunk.as_bytes());
        let insert = sql("INSERT INTO run_logs (run_id, start_offset, end_offset, sealed) VALUES ($1, $2, $3, $4)");
        insert.bind(&run.id).bind(start).bind(end).bind(sealed).execute(&mut *tx).await?;
        (run.log_size, text) = (end, rest);
    }
    tx.signal(store::topic(&run.id));
    sql("UPDATE runs SET log_size = $1 WHERE id = $2").bind(run.log_size).bind(&run.id).execute(tx).await.map(drop)
}

/// The log from `offset`, up to about [`LARGEST_LOG_PIECE`] bytes. An offset inside a character skips that character.
pub async fn log(ctx: &Ctx, id: &RunId, offset: i64) -> Result<LogPiece> {
    let run = reading::readable(ctx, id).await?;
    if offset < 0 {
        return Err(Error::invalid("offset", "offset cannot be negative"));
    }
    let offset = offset.min(run.log_size);
    let bytes = log_bytes(ctx, &run, offset).await?;
    let inside_character = bytes.iter().take_while(|byte| **byte & 0xc0 == 0x80).count();
    let text = String::from_utf8(bytes[inside_character..].to_vec()).map_err(Error::internal)?;
    Ok(LogPiece { text, next_offset: offset + bytes.len() as i64, size: run.log_size, status: run.status })
}

/// The same piece to the byte, as far as the log went when `run` was read.
pub async fn log_bytes(ctx: &Ctx, run: &Run, offset: i64) -> Result<Vec<u8>> {
    ctx.authorize(Permission::Read, &run.service)?;
    let query = sql("SELECT start_offset, sealed FROM run_logs
                     WHERE run_id = $1 AND end_offset > $2 AND end_offset <= $3 ORDER BY end_offset");
    let (query, mut bytes) =
        (query.bind(&run.id).bind(offset).bind(run.log_size.min(offset + LARGEST_LOG_PIECE)), Vec::new());
    for (start, sealed) in query.all::<(i64, Vec<u8>)>(ctx.db()).await? {
        let chunk = ctx.kernel().vault().open(&context(&run.id, start), &sealed)?;
        bytes.extend(&chunk[(offset - start).max(0) as usize..]);
    }
    Ok(bytes)
}
