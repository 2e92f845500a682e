//! Reads a child's output, whatever it holds.

use std::time::Duration;

use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::mpsc::Sender,
};
use tokio_util::sync::CancellationToken;

/// The rest of a longer line is dropped.
const LONGEST_LINE: usize = 4 << 20;
const LARGEST_CAPTURE: usize = 1 << 30;
/// A process that left the group may keep the pipe open. These bound what is still read once the child has ended.
const LAST_WAIT: Duration = Duration::from_millis(500);
const LAST_READS: usize = 64;

pub(super) struct Pipe<R> {
    reader: R,
    child_ended: CancellationToken,
    reads_left: usize,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    pub fn new(reader: R, child_ended: CancellationToken) -> Self {
        Self { reader, child_ended, reads_left: LAST_READS, buffer: vec![0; 64 * 1024] }
    }

    async fn next_chunk(&mut self) -> Option<&[u8]> {
        if self.child_ended.is_cancelled() {
            self.reads_left = self.reads_left.checked_sub(1)?;
        }
        let gave_up = async {
            self.child_ended.cancelled().await;
            tokio::time::sleep(LAST_WAIT).await;
        };
        let length = tokio::select! {
            biased;
            read = self.reader.read(&mut self.buffer) => read.unwrap_or(0),
            () = gave_up => 0,
        };
        (length > 0).then(|| &self.buffer[..length])
    }

    /// Reads to the end even if nobody listens any more, so that the child never blocks.
    pub async fn send_lines(mut self, lines: Sender<String>) {
        let mut line = Vec::new();
        while let Some(chunk) = self.next_chunk().await {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                let text = piece.strip_suffix(b"\n").unwrap_or(piece);
                line.extend_from_slice(&text[..text.len().min(LONGEST_LINE - line.len())]);
                if text.len() < piece.len() {
                    lines.send(String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned()).await.ok();
                }
            }
        }
        if !line.is_empty() {
            lines.send(String::from_utf8_lossy(&line).into_owned()).await.ok();
        }
    }

    pub async fn capture(mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.next_chunk().await {
            bytes.extend_from_slice(&chunk[..chunk.len().min(LARGEST_CAPTURE - bytes.len())]);
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    async fn lines_of(bytes: &[u8], chunk: usize) -> Vec<String> {
        let (mut writer, reader) = tokio::io::duplex(chunk);
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1000);
        let write = async move { writer.write_all(bytes).await.unwrap() };
        tokio::join!(write, Pipe::new(reader, CancellationToken::new()).send_lines(sender));
        std::iter::from_fn(|| receiver.try_recv().ok()).collect()
    }

    #[tokio::test]
    async fn lines_do_not_depend_on_where_chunks_end() {
        let mut rng = fastrand::Rng::with_seed(7);
        let pieces: [&[u8]; 4] = [b"\n", b"secret", "é".as_bytes(), b"\xff"];
        for _ in 0..200 {
            let bytes: Vec<u8> = (0..rng.usize(..30)).flat_map(|_| pieces[rng.usize(..4)]).copied().collect();
            let expected = String::from_utf8_lossy(&bytes);
            assert_eq!(lines_of(&bytes, rng.usize(1..9)).await, expected.lines().collect::<Vec<_>>());
        }
    }

    #[tokio::test]
    async fn a_huge_line_does_not_swallow_the_next() {
        let lines = lines_of(format!("{}\nnext", "x".repeat(LONGEST_LINE + 99)).as_bytes(), 1 << 16).await;
        assert_eq!((lines[0].len(), &*lines[1]), (LONGEST_LINE, "next"));
    }

    #[tokio::test]
    async fn a_pipe_that_stays_open_is_given_up() {
        let ((mut writer, reader), ended) = (tokio::io::duplex(64), CancellationToken::new());
        writer.write_all(b"last words").await.unwrap();
        ended.cancel();
        assert_eq!(Pipe::new(reader, ended).capture().await, b"last words");
    }
}
