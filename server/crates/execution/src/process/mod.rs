//! Runs one child in a process group of its own, and leaves nothing of the group behind.
//!
//! A small shell, the watchdog, leads the group. The kernel's parent-death signal cannot do its job: it comes once for
//! each thread that the child is handed to as the server dies, and a second SIGINT makes the engine give up its state.

mod lines;

use std::{
    io::{self, PipeWriter, Write},
    os::fd::OwnedFd,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use lines::Pipe;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::{
    net::unix::pipe,
    process::{Child, Command},
    sync::mpsc,
    task::JoinHandle,
    time::{Instant, sleep_until, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

const WATCHDOG: &str = include_str!("watchdog.sh");

/// When to interrupt the child, and how long it then has before it is killed.
#[derive(Clone)]
pub(crate) struct Limits {
    pub cancel: CancellationToken,
    pub deadline: Instant,
    pub grace: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interruption {
    Canceled,
    TimedOut,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stdout {
    /// Mixed with standard error.
    Lines,
    /// Kept apart, for a document that must not reach the log.
    Captured,
}

pub(crate) struct Exit {
    pub status: ExitStatus,
    pub interruption: Option<Interruption>,
    pub captured: Vec<u8>,
}

/// Dropping it stops the child as the server's death would.
pub(crate) struct Process {
    pub lines: mpsc::Receiver<String>,
    /// The watchdog and the child.
    pub pids: [Pid; 2],
    stdout: JoinHandle<Vec<u8>>,
    supervisor: AbortOnDropHandle<io::Result<(ExitStatus, Option<Interruption>)>>,
}

fn pid_of(child: &Child) -> io::Result<Pid> {
    child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or_else(|| io::Error::other("no process id"))
}

impl Process {
    pub fn spawn(mut command: Command, stdout: Stdout, limits: Limits) -> io::Result<Self> {
        let ((out_reader, out_writer), (err_reader, err_writer)) = (io::pipe()?, io::pipe()?);
        let (watchdog_input, mut lifeline) = io::pipe()?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "lockhouse-watchdog", &limits.grace.as_secs().max(1).to_string()])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(watchdog_input)
            .stdout(blocking_twin(&out_reader)?)
            .stderr(blocking_twin(&err_reader)?)
            .process_group(0)
            .spawn()?;
        let group = pid_of(&watchdog)?;
        let child = command
            .stdin(Stdio::null())
            .stdout(out_writer)
            .stderr(err_writer)
            .process_group(group.as_raw_nonzero().get())
            .spawn()?;
        let pid = pid_of(&child)?;
        lifeline.write_all(format!("{}\n", pid.as_raw_nonzero()).as_bytes())?;

        let (ended, (sender, lines)) = (CancellationToken::new(), mpsc::channel(64));
        let open = |reader| pipe::Receiver::from_owned_fd(OwnedFd::from(reader)).map(|r| Pipe::new(r, ended.clone()));
        let (out, err) = (open(out_reader)?, open(err_reader)?);
        tokio::spawn(err.send_lines(sender.clone()));
        let stdout = match stdout {
            Stdout::Captured => tokio::spawn(out.capture()),
            Stdout::Lines => tokio::spawn(async {
                out.send_lines(sender).await;
                Vec::new()
            }),
        };
        let supervisor = AbortOnDropHandle::new(tokio::spawn(supervise(child, watchdog, lifeline, limits, ended)));
        Ok(Self { lines, pids: [group, pid], stdout, supervisor })
    }

    /// Call this once `lines` has ended.
    pub async fn exit(self) -> io::Result<Exit> {
        let (status, interruption) = self.supervisor.await??;
        Ok(Exit { status, interruption, captured: self.stdout.await? })
    }
}

/// Opens the pipe again. A mere duplicate would share the non-blocking mode of the server's end, and `cat` would fail.
fn blocking_twin(reader: &io::PipeReader) -> io::Result<std::fs::File> {
    std::fs::File::open(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(reader)))
}

async fn supervise(
    mut child: Child,
    mut watchdog: Child,
    lifeline: PipeWriter,
    limits: Limits,
    ended: CancellationToken,
) -> io::Result<(ExitStatus, Option<Interruption>)> {
    // Neither id can be given to another process before its owner has been waited for.
    let (pid, group) = (pid_of(&child)?, pid_of(&watchdog)?);
    let interruption = tokio::select! {
        biased;
        _ = child.wait() => None,
        () = limits.cancel.cancelled() => Some(Interruption::Canceled),
        () = sleep_until(limits.deadline) => Some(Interruption::TimedOut),
    };
    if interruption.is_some() {
        kill_process(pid, Signal::INT).ok();
        timeout(limits.grace, child.wait()).await.ok();
    }
    kill_process_group(group, Signal::KILL).ok();
    // In case it has left the group.
    child.start_kill().ok();
    let status = child.wait().await;
    watchdog.wait().await.ok();
    drop(lifeline);
    ended.cancel();
    Ok((status?, interruption))
}
