//! Everything that the CLI prints passes through here.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use lockhouse_api::{Problem, Refusal, Result};
use lockhouse_domain::Error;
use serde::Serialize;

use super::printable::{printable, printable_json};

const WRONG_USAGE: &str = "usage";

pub type Outcome = Result<Exit>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// Refused, failed, or findings.
    Failed = 1,
    WrongUsage = 2,
    /// Stopped until a person acts.
    Waiting = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

pub fn wrong_usage(message: impl Into<String>) -> Problem {
    Problem::new(WRONG_USAGE, message)
}

#[derive(Clone, Copy)]
pub struct Console {
    pub json: bool,
}

impl Console {
    /// A command's one result: `value` under `--json`, else the text.
    pub fn print<T: Serialize + ?Sized, S: ToString>(self, value: &T, text: impl FnOnce() -> S) -> Outcome {
        let text = match self.json {
            true => printable_json(&serde_json::to_string_pretty(value).map_err(Error::internal)?),
            false => printable(&text().to_string()),
        };
        match text.trim_end() {
            "" => Ok(Exit::Done),
            text => write_stdout(format!("{text}\n").as_bytes()).map(|()| Exit::Done),
        }
    }

    pub fn deleted(self, name: &str) -> Outcome {
        self.print(&serde_json::json!({ "name": name, "deleted": true }), || format!("Deleted {name}."))
    }

    /// A piece of a file that is the command's result. Only a terminal gets it changed.
    pub fn document(self, bytes: &[u8]) -> Result<()> {
        match io::stdout().is_terminal() {
            true => write_stdout(printable_json(&String::from_utf8_lossy(bytes)).as_bytes()),
            false => write_stdout(bytes),
        }
    }

    /// A piece of a run's log. A log that cannot be written does not stop the run from being followed.
    pub fn log(self, text: &str) {
        match self.json {
            true => write_stderr(&printable(text)),
            false => drop(write_stdout(printable(text).as_bytes())),
        }
    }

    /// A line of progress or advice.
    pub fn note(self, text: &str) {
        write_stderr(&format!("{}\n", printable(text.trim_end())));
    }

    /// A note that must not be overlooked: bold red on a terminal.
    pub fn alarm(self, text: &str) {
        let coloured = crate::stderr_takes_colour();
        let (start, end) = if coloured { ("\x1b[1;31m", "\x1b[0m") } else { ("", "") };
        write_stderr(&format!("{start}{}{end}\n", printable(text.trim_end())));
    }

    /// The start of a line that the person completes.
    pub fn prompt(self, text: &str) {
        write_stderr(&printable(text));
    }

    pub fn refuse(self, problem: Problem) -> Exit {
        let exit = if problem.code == WRONG_USAGE { Exit::WrongUsage } else { Exit::Failed };
        self.note(&format!("error: {}", problem.message));
        for line in problem.hint.iter().flat_map(|hint| hint.lines()) {
            self.note(&format!("  {}", line.trim_start()));
        }
        if self.json {
            let _ = self.print(&Refusal { error: problem }, String::new);
        }
        exit
    }
}

/// A reader that has gone, as `head` does, is no failure. A full disk is one.
fn write_stdout(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::unavailable(format!("cannot write the output: {cause}")).into())
        }
        _ => Ok(()),
    }
}

fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
