//! A run's log: append-only text in sealed chunks, read by byte offset. With a bucket, it becomes one blob when it
//! is whole.

use lockhouse_domain::{BlobId, Error, Result, RunId};
use lockhouse_kernel::{Ctx, Permission, Tx, blobs, db::Conn, sql};

use super::{Run, Status, reading, store};

pub const LARGEST_LOG_PIECE: i64 = 256 * 1024;
const LARGEST_CHUNK: usize = 64 * 1024;
const TAIL: usize = 512 * 1024;

pub struct LogPiece {
    pub text: String,
    /// Where the next read starts.
    pub next_offset: i64,
    /// The log's size, and the run's status, at one moment. The log is whole once the status is not moving.
    pub size: i64,
    pub status: Status,
}

/// The end of a log, in whole lines.
#[derive(Default)]
pub struct LogTail {
    pub text: String,
    /// How many lines come before it.
    pub skipped_lines: usize,
    pub next_offset: i64,
}

impl LogTail {
    fn push(&mut self, piece: LogPiece) {
        self.text.push_str(&piece.text);
        self.next_offset = piece.next_offset;
        let excess = &self.text.as_bytes()[..self.text.len().saturating_sub(TAIL)];
        if let Some(end) = excess.iter().rposition(|byte| *byte == b'\n') {
            self.skipped_lines += excess.iter().filter(|byte| **byte == b'\n').count();
            self.text.drain(..=end);
        }
    }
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
    let inside_character = bytes.iter().take_while(|byte| is_inside_character(**byte)).count();
    let text = String::from_utf8(bytes[inside_character..].to_vec()).map_err(Error::internal)?;
    Ok(LogPiece { text, next_offset: offset + bytes.len() as i64, size: run.log_size, status: run.status })
}

/// Reads all of the log so far, to count its lines, and keeps about the last [`TAIL`] bytes.
pub async fn log_tail(ctx: &Ctx, id: &RunId) -> Result<LogTail> {
    let (mut tail, mut size) = (LogTail::default(), i64::MAX);
    while tail.next_offset < size {
        let piece = log(ctx, id, tail.next_offset).await?;
        if piece.next_offset == tail.next_offset {
            break;
        }
        size = size.min(piece.size);
        tail.push(piece);
    }
    Ok(tail)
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
    if !bytes.is_empty() || offset >= run.log_size {
        return Ok(bytes);
    }
    // Asked for anew, since the rows may have become the blob a moment ago.
    let Some(blob) = blob_of(ctx.db().into(), &run.id).await? else { return Ok(bytes) };
    let mut bytes =
        blobs::read_range(ctx.kernel(), &blob, offset as usize..(offset + LARGEST_LOG_PIECE) as usize + 1).await?;
    if bytes.len() as i64 > LARGEST_LOG_PIECE {
        bytes.truncate(bytes.iter().rposition(|byte| !is_inside_character(*byte)).unwrap_or_default());
    }
    Ok(bytes)
}

fn is_inside_character(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

async fn blob_of(conn: Conn<'_>, run: &RunId) -> Result<Option<BlobId>> {
    Ok(sql("SELECT log_blob FROM runs WHERE id = $1 AND log_blob IS NOT NULL").bind(run).column(conn).await?.pop())
}

/// For a run whose log will not grow.
pub(super) async fn pack(ctx: &Ctx, run: &Run) -> Result<()> {
    let (mut writer, mut offset) = (blobs::Writer::start(ctx.kernel(), run.log_size as usize).await?, 0);
    while let piece @ [_, ..] = &log_bytes(ctx, run, offset).await?[..] {
        writer.add(piece).await?;
        offset += piece.len() as i64;
    }
    let (blob, mut tx) = (writer.finish().await?, ctx.begin().await?);
    let update = sql("UPDATE runs SET log_blob = $1 WHERE id = $2 AND log_size = $3 AND log_blob IS NULL");
    if update.bind(&blob.id).bind(&run.id).bind(run.log_size).execute(&mut tx).await? == 1 {
        blobs::keep(&mut tx, &blob.id).await?;
        sql("DELETE FROM run_logs WHERE run_id = $1").bind(&run.id).execute(&mut tx).await?;
    }
    tx.commit_bookkeeping().await
}

/// Puts `notice` in the log's place.
pub(super) async fn expire(tx: &mut Tx, run: &mut Run, notice: &str) -> Result<()> {
    if let Some(blob) = blob_of((&mut *tx).into(), &run.id).await? {
        blobs::delete(tx, &blob).await?;
    }
    for statement in [
        "DELETE FROM run_logs WHERE run_id = $1",
        "UPDATE runs SET log_expired = TRUE, log_blob = NULL, apply_log_start = apply_log_start * 0 WHERE id = $1",
    ] {
        sql(statement).bind(&run.id).execute(&mut *tx).await?;
    }
    run.log_size = 0;
    append(tx, run, notice).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_is_the_end_of_the_log_in_whole_lines_with_their_numbers() {
        let mut rng = fastrand::Rng::with_seed(1);
        let log: String = (1..=4_000).map(|number| format!("{number} {}\n", "é".repeat(rng.usize(..400)))).collect();
        let (mut tail, mut rest) = (LogTail::default(), log.as_str());
        while !rest.is_empty() {
            let (text, later) = rest.split_at(rest.floor_char_boundary(rng.usize(..200_000)));
            tail.push(LogPiece { text: text.to_owned(), next_offset: 0, size: 0, status: Status::Planned });
            rest = later;
            assert!(tail.text.len() < TAIL + 1_000);
        }
        assert!(log.ends_with(&tail.text) && tail.text.len() >= TAIL);
        assert!(tail.text.starts_with(&format!("{} ", tail.skipped_lines + 1)));
    }
}
