//! Runs a tool other than an engine, such as Helm, on a copy of some files, confined as a run is.

use std::{
    collections::VecDeque,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use lockhouse_domain::{RunId, text::shortened};
use tokio::{process::Command, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{Executor, certificate_paths, inherited};
use crate::{
    Failure, ModuleFile, Stopped, blocking, class,
    folder::{RunFolder, create_private},
    output::plain_text,
    process::{Interruption, Limits, Process, Stdout},
    sandbox::{Policy, Sandbox},
};

const LINES_OF_AN_ERROR: usize = 8;

/// Dropping it deletes the files.
pub struct Scratch {
    executor: Executor,
    folder: RunFolder,
}

pub struct ToolCall<'a> {
    pub program: &'a Path,
    pub args: Vec<String>,
    /// With one, the tool's output goes to the log. Without, it gets no way into a cluster, and its output is returned.
    pub kubeconfig: Option<&'a Path>,
    pub time_limit: Duration,
}

impl Executor {
    pub async fn scratch(&self, files: Vec<ModuleFile>) -> Result<Scratch, Failure> {
        let executor = self.clone();
        let make = move || -> io::Result<Scratch> {
            let scratch = Scratch { folder: executor.work_dir.claim(&RunId::random(), Duration::ZERO)?, executor };
            for file in files {
                let path = scratch.folder.tree().root().join(file.path);
                path.parent().map_or(Ok(()), create_private)?;
                fs::write(path, file.bytes)?;
            }
            Ok(scratch)
        };
        blocking(move || make().map_err(|cause| Failure::internal("write a tool's files", cause))).await
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.folder.remove();
    }
}

impl Scratch {
    /// A folder that starts empty.
    pub fn downloads(&self) -> PathBuf {
        self.folder.out().root().to_owned()
    }

    pub async fn run(
        &self,
        ToolCall { program, args, kubeconfig, time_limit }: ToolCall<'_>,
        cancel: &CancellationToken,
        log: &(dyn Fn(&str) + Sync),
    ) -> Result<Vec<u8>, Stopped> {
        if cancel.is_cancelled() {
            return Err(Stopped::Canceled);
        }
        let (settings, isolation) = (&self.executor.settings, self.executor.isolation());
        let own = [program].into_iter().chain(kubeconfig).map(Path::to_owned);
        let readable = own.chain(settings.readable.iter().cloned()).chain(certificate_paths()).collect();
        // Every other child is kept from this file, under any of its names.
        let given = kubeconfig.and_then(|it| it.canonicalize().ok());
        let hidden =
            settings.hidden.iter().filter(|it| given.is_none() || it.canonicalize().ok() != given).cloned().collect();
        let policy = Policy { hidden, readable, writable: self.folder.writable() };
        let sandbox =
            blocking(move || Sandbox::new(&policy, &isolation).map_err(|e| Failure::internal("isolate a tool", e)))
                .await?;

        let mut command = Command::new(program);
        command.args(args).current_dir(self.folder.tree().root()).env_clear().envs(inherited());
        command.envs([("HOME", self.folder.home()), ("TMPDIR", self.folder.tmp())]);
        command.envs(kubeconfig.map(|file| ("KUBECONFIG", file)));
        sandbox.confine(&mut command);
        let limits =
            Limits { cancel: cancel.clone(), deadline: Instant::now() + time_limit, grace: settings.cancel_grace };
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let failure = |what: String| Failure::new(class::ENGINE, format!("{name} {what}"), "");
        let stdout = if kubeconfig.is_some() { Stdout::Lines } else { Stdout::Captured };
        let mut process =
            Process::spawn(command, stdout, limits).map_err(|cause| failure(format!("did not start: {cause}")))?;
        self.folder.note_processes(&process.pids).ok();

        let mut last = VecDeque::new();
        while let Some(line) = process.lines.recv().await {
            log(last.push_back_mut(shortened(&plain_text(&line), 1_000)));
            last.drain(..last.len().saturating_sub(LINES_OF_AN_ERROR));
        }
        let exit = process.exit().await.map_err(|cause| Failure::internal("wait for a process", cause))?;
        match exit.interruption {
            Some(Interruption::Canceled) => Err(Stopped::Canceled),
            Some(Interruption::TimedOut) => {
                Err(failure(format!("did not finish in {} seconds", time_limit.as_secs())).into())
            }
            None if exit.status.success() => Ok(exit.captured),
            None => Err(failure(format!("failed: {}", Vec::from(last).join("\n").trim())).into()),
        }
    }
}
