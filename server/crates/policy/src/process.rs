//! Both ends of the pipe between the server and an evaluation.

use std::{
    io::{self, Read},
    path::PathBuf,
    process::Stdio,
    sync::Arc,
};

use lockhouse_domain::Period;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
    sync::Semaphore,
};

use crate::{Files, Outcome, rego, session};

/// The hidden command by which the program calls [`serve`].
pub const COMMAND: &str = "evaluate-policy";
const MOST_MEMORY: u64 = 2 << 30;
const STACK: usize = 64 << 20;
const AT_ONCE: usize = 2;
pub(crate) const DIED: &str = "it needed more than 2 GiB of memory, or recursed too deeply";

#[derive(Serialize, Deserialize)]
struct Task<'a> {
    files: Files,
    #[serde(borrow)]
    input: &'a RawValue,
    /// Added to the input under the key `lockhouse`.
    facts: Value,
    seconds: u64,
}

#[derive(Clone)]
pub struct Evaluator {
    program: PathBuf,
    pub(crate) time_limit: Period,
    turns: Arc<Semaphore>,
}

impl Evaluator {
    pub fn new(program: PathBuf, time_limit: Period) -> Self {
        Self { program, time_limit, turns: Arc::new(Semaphore::new(AT_ONCE)) }
    }

    pub async fn evaluate(&self, files: Files, input: &[u8], facts: Value) -> Outcome {
        let input = serde_json::from_slice(input).map_err(|_| "the input is not JSON")?;
        let task = Task { files, input, facts, seconds: self.time_limit.as_secs().unsigned_abs() };
        let task = serde_json::to_vec(&task).map_err(|cause| cause.to_string())?;
        let _turn = self.turns.acquire().await;
        let mut child = self.spawn(&[])?;
        let mut stdin = child.stdin.take();
        let feed = async move { stdin.as_mut()?.write_all(&task).await.ok() };
        let both = async { tokio::join!(feed, child.wait_with_output()).1 };
        let output = tokio::time::timeout(self.time_limit.to_duration(), both).await;
        let output = output.map_err(|_| format!("it ran for longer than the limit of {}", self.time_limit))?;
        let answer = output.ok().and_then(|output| serde_json::from_slice(&output.stdout).ok());
        answer.unwrap_or_else(|| Err(DIED.to_owned()))
    }

    pub(crate) fn spawn(&self, flags: &[&str]) -> Result<Child, String> {
        let mut command = Command::new(&self.program);
        command.arg(COMMAND).args(flags).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.kill_on_drop(true).spawn().map_err(|cause| format!("the evaluator did not start: {cause}"))
    }
}

/// Reads a task from stdin and writes its outcome to stdout.
pub fn serve() -> io::Result<()> {
    let limit = |resource, most| setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    limit(Resource::Data, MOST_MEMORY)?;
    // The input holds secrets.
    limit(Resource::Core, 0)?;
    let evaluation = std::thread::Builder::new().stack_size(STACK).spawn(move || {
        if std::env::args().any(|it| it == session::FLAG) {
            return session::serve();
        }
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        let task: Task = serde_json::from_slice(&bytes)?;
        // In case the server dies before it can end this process.
        limit(Resource::Cpu, task.seconds + 5)?;
        Ok(serde_json::to_writer(io::stdout(), &rego::evaluate(&task.files, task.input.get(), &task.facts))?)
    })?;
    evaluation.join().map_err(|_| io::Error::other("the evaluation failed"))?
}
