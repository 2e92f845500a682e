//! The log of one phase: cleaned, masked, batched and capped.

use std::{collections::VecDeque, time::Duration};

use lockhouse_domain::text::{counted, shortened};
use tokio::time::Instant;

use crate::{Reporter, mask::Masker};

const LONGEST_LINE: usize = 16 * 1024;
const HEAD_BYTES: usize = 16 << 20;
const TAIL_BYTES: usize = 1 << 20;
const BATCH_BYTES: usize = 128 * 1024;
const BATCH_DELAY: Duration = Duration::from_millis(100);

pub(crate) struct Log<'a> {
    reporter: &'a dyn Reporter,
    pub masker: Masker,
    batch: String,
    batch_due: Option<Instant>,
    head_left: usize,
    /// Once the head is full, the newest lines wait here for the end of the phase.
    tail: VecDeque<String>,
    tail_bytes: usize,
    dropped_lines: usize,
}

impl<'a> Log<'a> {
    pub fn new(reporter: &'a dyn Reporter, masker: Masker) -> Self {
        Self {
            reporter,
            masker,
            batch: String::new(),
            batch_due: None,
            head_left: HEAD_BYTES,
            tail: VecDeque::new(),
            tail_bytes: 0,
            dropped_lines: 0,
        }
    }

    /// `text` as it may be shown. Cutting comes after masking, so a cut never exposes the start of a secret.
    pub fn safe(&self, text: &str, limit: usize) -> String {
        shortened(&self.masker.mask(&plain_text(text)), limit)
    }

    /// Adds whole lines.
    pub async fn write(&mut self, text: &str) {
        let plain = plain_text(text);
        for line in self.masker.mask(&plain).split('\n') {
            self.push(shortened(line, LONGEST_LINE) + "\n");
        }
        if self.batch.len() >= BATCH_BYTES || self.batch_due.is_some_and(|due| due <= Instant::now()) {
            self.flush().await;
        }
    }

    fn push(&mut self, line: String) {
        if self.head_left > 0 {
            self.head_left = self.head_left.saturating_sub(line.len());
            self.batch.push_str(&line);
            if self.head_left == 0 {
                self.batch.push_str("[The log has reached its limit. Its end will follow when this phase is over.]\n");
            }
            self.batch_due.get_or_insert_with(|| Instant::now() + BATCH_DELAY);
            return;
        }
        self.tail_bytes += line.len();
        self.tail.push_back(line);
        while self.tail_bytes > TAIL_BYTES
            && let Some(oldest) = self.tail.pop_front()
        {
            self.tail_bytes -= oldest.len();
            self.dropped_lines += 1;
        }
    }

    /// Resolves when written lines have waited long enough; never while there are none.
    pub async fn due(&self) {
        match self.batch_due {
            Some(due) => tokio::time::sleep_until(due).await,
            None => std::future::pending().await,
        }
    }

    pub async fn flush(&mut self) {
        self.batch_due = None;
        if !self.batch.is_empty() {
            self.reporter.log(&std::mem::take(&mut self.batch)).await;
        }
    }

    pub async fn finish(&mut self) {
        if self.dropped_lines > 0 {
            self.batch.push_str(&format!("[{} left out]\n", counted(self.dropped_lines, "line")));
        }
        self.batch.extend(self.tail.drain(..));
        self.flush().await;
    }
}

/// Drops terminal escapes, and control characters other than line feed and tab.
pub(crate) fn plain_text(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(|c| ('@'..='~').contains(c));
            }
            '\x1b' if chars.next_if_eq(&']').is_some() => while chars.next_if(|c| !c.is_control()).is_some() {},
            '\x1b' => {
                while chars.next_if(|c| (' '..='/').contains(c)).is_some() {}
                chars.next_if(|c| ('0'..='~').contains(c));
            }
            '\n' | '\t' => plain.push(c),
            _ if c.is_control() => {}
            _ => plain.push(c),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::{Commit, Failure, ResourceEvent};

    #[derive(Default)]
    struct Batches(Mutex<Vec<String>>);

    #[async_trait::async_trait]
    impl Reporter for Batches {
        async fn log(&self, text: &str) {
            self.0.lock().unwrap().push(text.to_owned());
        }
        async fn checked_out(&self, _: &Commit) {}
        async fn resource(&self, _: &ResourceEvent) {}
        async fn found_state(&self, _: Vec<u8>) -> Result<(), Failure> {
            Ok(())
        }
    }

    #[test]
    fn escapes_are_dropped() {
        assert_eq!(plain_text("\x1b[1;31ma\x1b[0m\r\n\x1b]0;title\x07b\x1b(B\0\tc"), "a\nb\tc");
    }

    #[tokio::test]
    async fn a_secret_is_masked_though_coloured_or_at_the_cut() {
        let batches = Batches::default();
        let mut log = Log::new(&batches, Masker::new(["hunter2222"]));
        log.write("hun\x1b[1mter2222").await;
        log.write(&format!("{}hunter2222", "x".repeat(LONGEST_LINE - 6))).await;
        log.finish().await;
        let text = batches.0.lock().unwrap().concat();
        assert!(text.starts_with("(sensitive)\n") && text.ends_with("x(sensi…\n"));
    }

    #[tokio::test]
    async fn a_capped_log_keeps_its_start_and_its_end() {
        let batches = Batches::default();
        let mut log = Log::new(&batches, Masker::new([]));
        log.head_left = 10;
        for n in 0..1500 {
            log.write(&format!("{n:04} {}", "x".repeat(1019))).await;
        }
        log.finish().await;
        let batches = batches.0.lock().unwrap();
        assert!(batches.iter().all(|batch| batch.ends_with('\n')));
        let starts: Vec<String> = batches.concat().lines().map(|line| line.chars().take(5).collect()).collect();
        assert_eq!(starts[..4], ["0000 ", "[The ", "[476 ", "0477 "]);
        assert_eq!(starts.last().unwrap(), "1499 ");
    }

    #[tokio::test]
    async fn a_line_has_16384_characters() {
        let (batches, whole) = (Batches::default(), "é".repeat(16_384));
        let mut log = Log::new(&batches, Masker::new([]));
        log.write(&format!("{whole}\n{whole}x")).await;
        log.finish().await;
        assert!(batches.0.lock().unwrap().concat() == format!("{whole}\n{whole}…\n"));
    }

    #[tokio::test]
    async fn a_log_keeps_its_first_16_mib_and_its_last_1_mib() {
        // Each line is 1 KiB.
        let line = |number: usize| format!("{number:05}{}\n", "x".repeat(1_018));
        for (count, left_out) in [(17 * 1_024, None), (17 * 1_024 + 1, Some(16 * 1_024))] {
            let batches = Batches::default();
            let mut log = Log::new(&batches, Masker::new([]));
            (0..count).for_each(|number| log.push(line(number)));
            log.finish().await;
            let text = batches.0.lock().unwrap().concat();
            let kept = text.lines().filter_map(|line| line[..5].parse::<usize>().ok());
            assert!(kept.eq((0..count).filter(|number| Some(*number) != left_out)), "{count} lines");
            assert_eq!(text.contains("[1 line left out]"), left_out.is_some());
        }
    }
}
