//! What the steps of one phase share: the folder, the log and the limits.

use std::{path::PathBuf, sync::Arc, time::Duration};

use lockhouse_domain::Secret;
use tokio::{process::Command, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{Executor, environment::secrets_of};
use crate::{
    Credential, Failure, Job, Place, Reporter, Stopped, blocking, class,
    folder::RunFolder,
    joined,
    mask::Masker,
    output::Log,
    process::{Exit, Interruption, Limits, Process, Stdout},
    sandbox::{Policy, Sandbox},
};

const LONGEST_MESSAGE: usize = 2000;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) struct Session<'a> {
    pub executor: &'a Executor,
    pub job: &'a Job,
    pub reporter: &'a dyn Reporter,
    pub folder: Arc<RunFolder>,
    pub log: Log<'a>,
    pub limits: Limits,
    pub secrets: Vec<Secret>,
}

impl<'a> Session<'a> {
    pub(super) async fn open(
        executor: &'a Executor,
        job: &'a Job,
        credential: Option<&Credential>,
        reporter: &'a dyn Reporter,
        cancel: CancellationToken,
    ) -> Result<Self, Failure> {
        job.engine.check_usable()?;
        let grace = executor.settings.cancel_grace;
        let limits = Limits { cancel, deadline: Instant::now() + job.timeout.min(LONGEST_TIMEOUT), grace };
        let (work_dir, run) = (executor.work_dir.clone(), job.run.clone());
        let claim = move || work_dir.claim(&run, grace).map_err(|e| Failure::internal("make the run's folder", e));
        let folder = Arc::new(blocking(claim).await?);
        let log = Log::new(reporter, Masker::new([]));
        let mut session = Self { executor, job, reporter, folder, log, limits, secrets: Vec::new() };
        session.add_secrets(secrets_of(job, credential)).await?;
        Ok(session)
    }

    pub async fn add_secrets(&mut self, secrets: impl IntoIterator<Item = Secret>) -> Result<(), Failure> {
        self.secrets.extend(secrets);
        let secrets = self.secrets.clone();
        self.log.masker = blocking(move || Ok(Masker::new(secrets.iter().map(Secret::expose)))).await?;
        Ok(())
    }

    /// Masks a failure and ends the log. Every result of a phase leaves through here.
    pub(super) async fn close<T>(mut self, result: Result<T, Stopped>, remove_folder: bool) -> Result<T, Stopped> {
        self.log.finish().await;
        if remove_folder {
            let folder = self.folder.clone();
            tokio::task::spawn_blocking(move || folder.remove()).await.ok();
        }
        result.map_err(|stopped| match stopped {
            Stopped::Failed(failure) => {
                let safe = |text: &str| self.log.safe(text, LONGEST_MESSAGE);
                // The engine names files from the root module, and people look for them from the top of the repository.
                let from_top =
                    |file: &str| joined(&self.job.directory, file).map_or_else(|| safe(file), |path| safe(&path));
                let place =
                    failure.place.map(|place| Box::new(Place { file: from_top(&place.file), line: place.line }));
                Failure { message: safe(&failure.message), next_step: safe(&failure.next_step), place, ..failure }
                    .into()
            }
            Stopped::Canceled => Stopped::Canceled,
        })
    }

    pub async fn sandbox(&self, mut readable: Vec<PathBuf>, writable: Vec<PathBuf>) -> Result<Sandbox, Failure> {
        let (settings, isolation) = (&self.executor.settings, self.executor.isolation());
        readable.extend(settings.readable.iter().cloned().chain(super::certificate_paths()));
        let policy = Policy { hidden: settings.hidden.clone(), readable, writable };
        blocking(move || Sandbox::new(&policy, &isolation).map_err(|e| Failure::internal("isolate the run", e))).await
    }

    /// Starts nothing once the run is canceled or out of time.
    pub fn spawn(&self, command: Command, stdout: Stdout, limits: Limits) -> Result<Process, Stopped> {
        if self.limits.cancel.is_cancelled() {
            return Err(Stopped::Canceled);
        }
        if Instant::now() >= self.limits.deadline {
            return Err(self.stopped_by(Interruption::TimedOut));
        }
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        let process = Process::spawn(command, stdout, limits).map_err(|cause| {
            Failure::new(
                if program == "git" { class::REPOSITORY } else { class::ENGINE },
                format!("{program} could not be started: {cause}."),
                "Ask an admin to check that it is installed on the server, as a binary and not a wrapper script.",
            )
        })?;
        if let Err(cause) = self.folder.note_processes(&process.pids) {
            tracing::warn!(run = %self.job.run, %cause, "could not note a run's processes");
        }
        Ok(process)
    }

    /// The next line of output. The log keeps flowing while the process is silent.
    pub async fn next_line(&mut self, process: &mut Process) -> Option<String> {
        let line = loop {
            tokio::select! {
                line = process.lines.recv() => break line,
                () = self.log.due() => self.log.flush().await,
            }
        };
        let handed_over = self.reporter.new_secrets();
        if !handed_over.is_empty() {
            // Without its masker, no more of the output may be shown.
            self.add_secrets(handed_over).await.ok()?;
        }
        line
    }

    pub async fn exit_of(&self, process: Process) -> Result<Exit, Failure> {
        process.exit().await.map_err(|cause| Failure::internal("wait for a process", cause))
    }

    pub fn stopped_by(&self, interruption: Interruption) -> Stopped {
        let seconds = self.job.timeout.as_secs();
        let limit = match seconds % 60 {
            0 => lockhouse_domain::text::counted((seconds / 60) as usize, "minute"),
            _ => lockhouse_domain::text::counted(seconds as usize, "second"),
        };
        match interruption {
            Interruption::Canceled => Stopped::Canceled,
            Interruption::TimedOut => Stopped::Failed(Failure::new(
                class::TIMEOUT,
                format!("The run was stopped at its time limit of {limit}."),
                "The end of the log shows what it was waiting for. Fix that or raise the limit, then start a new run.",
            )),
        }
    }
}
