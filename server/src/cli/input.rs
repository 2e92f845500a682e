//! Files, stdin and prompts.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use lockhouse_api::{Problem, Result};
use lockhouse_domain::{Error, ErrorKind};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

use super::{console::Console, encoding::decode};

/// For a file of settings or a secret. The server has its own, lower limits.
const LARGEST_TEXT: usize = 512 * 1024;

/// What messages call the file. `-` is stdin.
pub fn name_of(file: &Path) -> String {
    if file == Path::new("-") { "stdin".to_owned() } else { file.display().to_string() }
}

/// A text file in UTF-8, or in the UTF-16 that PowerShell's `>` writes.
pub fn read_text_up_to(file: &Path, limit: usize) -> Result<String> {
    let (name, mut bytes) = (name_of(file), Vec::new());
    let source: io::Result<Box<dyn Read>> = if file == Path::new("-") {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(file).map(|file| Box::new(file) as _)
    };
    source
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::invalid("file", format!("cannot read {name}: {cause}")))?;
    if bytes.len() > limit {
        let limit = if limit < 1 << 20 { format!("{} KiB", limit >> 10) } else { format!("{} MiB", limit >> 20) };
        return Err(Error::new(ErrorKind::TooLarge, format!("{name} is larger than the limit of {limit}")).into());
    }
    decode(bytes).map_err(|line| {
        let place = line.map(|line| format!(", line {line},")).unwrap_or_default();
        Error::invalid("file", format!("{name}{place} is not UTF-8 text")).hint("save it as UTF-8").into()
    })
}

pub fn read_text(file: &Path) -> Result<String> {
    read_text_up_to(file, LARGEST_TEXT)
}

/// A value from a file. One line loses its line end; several lines, such as a key, stay as they are.
pub fn read_value(file: &Path) -> Result<String> {
    let text = read_text(file)?;
    let line = text.trim_end_matches(['\r', '\n']);
    Ok(if line.contains('\n') { text } else { line.to_owned() })
}

/// Free text that may start with a dash, like `-5` or `-----BEGIN`, but that is not a mistyped flag.
pub fn not_a_flag(text: &str) -> Result<String, String> {
    let name = text.strip_prefix("--").filter(|name| name.starts_with(|c: char| c.is_ascii_lowercase()));
    let is_after_separator =
        std::env::args_os().skip_while(|argument| argument != "--").any(|argument| argument == text);
    match name {
        Some(name) if name.chars().all(|c| c.is_ascii_lowercase() || c == '-') && !is_after_separator => {
            Err("it looks like a flag; if a variable's value is meant, put -- before it".to_owned())
        }
        _ => Ok(text.to_owned()),
    }
}

/// Whether a person can see a question and answer it.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The trimmed answer, or `None` after Ctrl-C or Ctrl-D.
pub async fn ask(console: Console, question: &str) -> Option<String> {
    let answer = async {
        console.prompt(question);
        tokio::task::spawn_blocking(|| io::stdin().lines().next()).await.ok()??.ok()
    };
    let answer = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => None,
        answer = answer => answer,
    };
    if answer.is_none() {
        console.note("");
    }
    answer.map(|answer| answer.trim().to_owned())
}

/// Like [`ask`], with nothing shown of what is typed.
pub async fn ask_secret(console: Console, question: &str) -> Result<String> {
    let _silence = Silence::start().map_err(|cause| Error::unavailable(format!("cannot hide the typing: {cause}")))?;
    ask(console, question).await.ok_or_else(|| Problem::new("canceled", "canceled; nothing was changed"))
}

/// Holds the terminal's settings from before its echo was turned off.
struct Silence(Termios);

impl Silence {
    fn start() -> io::Result<Self> {
        let before = termios::tcgetattr(io::stdin())?;
        let mut silent = before.clone();
        silent.local_modes = (silent.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &silent)?;
        Ok(Self(before))
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
