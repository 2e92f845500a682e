//! The two phases of a run, and what is left of runs after a crash.

mod apply;
mod cli_config;
mod driver;
mod environment;
mod machine;
mod plan;
mod revise;
mod scratch;
mod session;
mod upgrade;

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

pub(crate) use environment::{certificate_paths, inherited};
use lockhouse_domain::{Error, RunId};
pub use machine::MachineSettings;
pub use scratch::{Scratch, ToolCall};
pub(crate) use session::Session;
use tokio_util::sync::CancellationToken;

use crate::{
    Applied, ApplyJob, Failure, Isolation, Leftover, Mirror, PlanJob, Planned, Reporter, Source, Stopped, blocking,
    folder::WorkDir, git::Turns, sandbox::Policy,
};

/// A plan has no state to save, so one that hangs is not waited for.
const GRACE_OF_A_PLAN: Duration = Duration::from_secs(3);

#[derive(Debug, Clone)]
pub struct ExecutorSettings {
    /// Outside the data folder, and at most 64 bytes long.
    pub work_dir: PathBuf,
    /// What no run may read, wherever it lies: the data folder, the config, key files.
    pub hidden: Vec<PathBuf>,
    /// What every run may read, besides the system's folders.
    pub readable: Vec<PathBuf>,
    /// If set, providers come from nowhere else.
    pub provider_mirror: Option<PathBuf>,
    /// How long an interrupted engine has to save its state.
    pub cancel_grace: Duration,
}

#[derive(Debug, Clone)]
pub struct Executor {
    settings: Arc<ExecutorSettings>,
    work_dir: WorkDir,
    isolation: Isolation,
    turns: Turns,
}

impl Executor {
    pub fn new(mut settings: ExecutorSettings) -> lockhouse_domain::Result<Self> {
        let work_dir = WorkDir::open(&settings.work_dir).map_err(|cause| {
            Error::invalid("work_dir", format!("runs cannot use {}: {cause}", settings.work_dir.display()))
                .hint("Remove that folder, or choose a short path that only the server's user can write to.")
        })?;
        if let Some(mirror) = &mut settings.provider_mirror {
            *mirror = mirror.canonicalize().ok().filter(|mirror| mirror.is_dir()).ok_or_else(|| {
                Error::invalid("provider_mirror", format!("the provider mirror {} is not a folder", mirror.display()))
                    .hint("Fill one with `tofu providers mirror FOLDER`, or remove the setting.")
            })?;
        }
        settings.hidden.push(work_dir.path().to_owned());
        Ok(Self { settings: Arc::new(settings), work_dir, isolation: Isolation::detect(), turns: Turns::default() })
    }

    pub fn isolation(&self) -> Isolation {
        self.isolation.clone()
    }

    /// Waits for the turn at this server's copy of the repository.
    pub async fn mirror(&self, source: Source) -> Result<Mirror, Failure> {
        self.open_mirror(source, Vec::new()).await
    }

    /// The same, with the right to write to a repository on this machine.
    pub async fn mirror_to_push(&self, source: Source) -> Result<Mirror, Failure> {
        let writable = crate::checks::local_path(&source.url).into_iter().collect();
        self.open_mirror(source, writable).await
    }

    async fn open_mirror(&self, source: Source, writable: Vec<PathBuf>) -> Result<Mirror, Failure> {
        let work_dir = self.work_dir.clone();
        let folder =
            blocking(move || work_dir.mirrors().map_err(|cause| Failure::internal("use the work folder", cause)))
                .await?;
        let readable = self.settings.readable.iter().cloned().chain(certificate_paths()).collect();
        let policy = Policy { hidden: self.settings.hidden.clone(), readable, writable };
        Mirror::open(&self.turns, folder, source, policy, self.isolation()).await
    }

    /// Fetches the code and plans. It takes no lock on the state.
    pub async fn plan(
        &self,
        job: PlanJob,
        reporter: &dyn Reporter,
        cancel: CancellationToken,
    ) -> Result<Planned, Stopped> {
        let mut session = Session::open(self, &job.job, job.source.credential.as_ref(), reporter, cancel).await?;
        session.limits.grace = session.limits.grace.min(GRACE_OF_A_PLAN);
        let result = plan::run(&mut session, &job).await;
        session.close(result, true).await
    }

    /// Applies the plan in the bundle, with the Terraform variables that it was made with.
    pub async fn apply(&self, job: ApplyJob, reporter: &dyn Reporter, cancel: CancellationToken) -> Applied {
        match Session::open(self, &job.job, None, reporter, cancel).await {
            Ok(session) => apply::run(session, job.bundle).await,
            Err(failure) => Applied { result: Err(failure.into()), killed: false, errored_state: None },
        }
    }

    /// The runs whose executor died. Their processes have ended when this returns, which can take the grace period.
    pub async fn leftovers(&self, wanted: impl Fn(&RunId) -> bool + Send + 'static) -> Vec<Leftover> {
        let (work_dir, deadline) = (self.work_dir.clone(), Instant::now() + self.settings.cancel_grace);
        let search = blocking(move || {
            let runs = work_dir.runs().map_err(|cause| Failure::internal("list the work folder", cause))?;
            let leftover = |run: RunId| {
                let warn = |cause: &std::io::Error| tracing::error!(%run, %cause, "could not read a run's folder");
                let folder = work_dir.abandoned(&run).inspect_err(warn).ok()??;
                folder.end_orphans(deadline);
                // Left unlisted if this fails, so that the caller does not remove state that nobody has read.
                let errored_state = folder.errored_state().inspect_err(warn).ok()?;
                Some(Leftover { run, errored_state })
            };
            Ok(runs.into_iter().filter(wanted).filter_map(leftover).collect())
        });
        search.await.inspect_err(|failure| tracing::error!(%failure)).unwrap_or_default()
    }

    /// Does nothing to a folder that is in use.
    pub async fn remove_leftover(&self, run: &RunId) {
        let (work_dir, run) = (self.work_dir.clone(), run.clone());
        let removal = blocking(move || {
            if let Some(folder) = work_dir.abandoned(&run).map_err(|cause| Failure::internal("open a run", cause))? {
                folder.end_orphans(Instant::now());
                folder.remove();
            }
            Ok(())
        });
        removal.await.inspect_err(|failure| tracing::error!(%failure)).ok();
    }
}
