//! One plan or apply on this machine, from its ticket until the server has all that it left.

use std::{fs, io, path::PathBuf, sync::Arc, time::Duration};

use lockhouse_api::Result;
use lockhouse_domain::{RunId, Secret};
use lockhouse_execution::{
    Engines, Executor, Failure, Isolation, MachineSettings, Stopped, check_version,
    remote::{self, Begin, KEY_PREFIX, Machine, Outcome, Work},
};
use tokio_util::sync::CancellationToken;

use crate::{
    home::{Begun, Home},
    line::Line,
    relay::{Relay, failure},
};

pub struct Performer {
    line: Line,
    home: Home,
    engines: Engines,
    executor: Executor,
    lease: Duration,
    interrupt: CancellationToken,
}

/// A phase whose end the server has not been told, with the state that its engine could not save.
pub struct Leftover(Begun, Option<Vec<u8>>);

impl Performer {
    pub fn new(
        line: Line,
        home: Home,
        machine: MachineSettings,
        private: Vec<PathBuf>,
        lease: Duration,
        interrupt: CancellationToken,
    ) -> Result<Self> {
        let (engines, executor) = machine.equip(&home.root, &home.id, private).map_err(|error| {
            let hint = error.hint.clone().unwrap_or_default();
            error.hint(format!(
                "{hint}\nA worker has the server's [execution] settings, but for those in its own --config."
            ))
        })?;
        match executor.isolation() {
            Isolation::Full => {}
            Isolation::Partial(why) => tracing::warn!("runs are only partly isolated: {why}"),
            Isolation::Unavailable(why) => {
                tracing::warn!("runs are not isolated and can read each other's files: {why}")
            }
        }
        Ok(Self { line, home, engines, executor, lease, interrupt })
    }

    pub async fn perform(self: Arc<Self>, ticket: Secret) {
        if let Err(problem) = self.begin_and_perform(&ticket).await {
            tracing::warn!(%problem, "could not begin a run");
        }
    }

    async fn begin_and_perform(self: &Arc<Self>, ticket: &Secret) -> Result<()> {
        let key = Secret::token(KEY_PREFIX);
        let relay = Arc::new(Relay::new(self.line.with(&key)?, self.interrupt.child_token()));
        let begun: remote::Begun = self.line.with(ticket)?.patiently("begin", &Begin { key: key.clone() }).await?;
        let Some(run) = begun.run else { return Ok(()) };
        tracing::info!(%run, "run started");
        let phase = Begun { run, key };
        let work = async {
            let ending = match self.home.remember(&phase) {
                // A task of its own, so that even a panic ends the run.
                Ok(()) => {
                    tokio::spawn(self.clone().run_engine(relay.clone())).await.unwrap_or(Ok((Outcome::Unknown, None)))
                }
                Err(cause) => Err(failure("write to its data folder", cause).into()),
            };
            let (outcome, state) = ending.unwrap_or_else(|stopped| (Outcome::Stopped(stopped), None));
            if let Some(state) = &state {
                self.secure(&phase.run, state).await;
            }
            relay.flush().await;
            self.settle(&relay.line, &phase, state, outcome).await;
        };
        tokio::select! {
            () = work => Ok(()),
            never = relay.keep_up(self.lease) => match never {},
        }
    }

    /// Also returns the state that the engine could not save.
    async fn run_engine(self: Arc<Self>, relay: Arc<Relay>) -> Result<(Outcome, Option<Vec<u8>>), Stopped> {
        let cancel = relay.cancel.clone();
        match cancel.run_until_cancelled(self.fetch(&relay.line)).await.ok_or(Stopped::Canceled)?? {
            Work::Plan(job) => Ok((Outcome::Planned(self.executor.plan(*job, &*relay, cancel).await?.into()), None)),
            Work::Apply(job) => {
                let applied = self.executor.apply(*job, &*relay, cancel).await;
                let (killed, left_state) = (applied.killed, applied.errored_state.is_some());
                Ok((Outcome::Applied { result: applied.result, killed, left_state }, applied.errored_state))
            }
            Work::Stopped(stopped) => Err(stopped),
        }
    }

    async fn fetch(&self, line: &Line) -> Result<Work, Stopped> {
        let mut engines = self.engines.installed().await;
        engines.retain(|engine| check_version(&engine.version).is_ok());
        let machine = Machine { url: line.url().to_owned(), engines };
        let mut work: Work =
            line.patiently("work", &machine).await.map_err(|problem| failure("fetch the run", problem))?;
        let engine = match &mut work {
            Work::Plan(plan) => &mut plan.job.engine,
            Work::Apply(apply) => &mut apply.job.engine,
            Work::Stopped(_) => return Ok(work),
        };
        let found = self.engines.ensure(engine.kind, &engine.version).await;
        *engine =
            found.map_err(|it| Failure { next_step: it.next_step.replace("the server's", "the worker's"), ..it })?;
        Ok(work)
    }

    /// The run's folder may be a temporary one, which the next boot empties.
    async fn secure(&self, run: &RunId, state: &[u8]) {
        match self.home.keep_state(run, state) {
            Ok(()) => {
                tracing::warn!(%run, file = %self.home.state_file(run).display(), "keeping state until the server takes it");
                self.executor.remove_leftover(run).await;
            }
            Err(cause) => tracing::error!(%run, %cause, "cannot copy undelivered state to the data folder"),
        }
    }

    async fn settle(&self, line: &Line, phase: &Begun, state: Option<Vec<u8>>, outcome: Outcome) {
        let (run, file) = (&phase.run, self.home.state_file(&phase.run));
        let mut is_settled = true;
        if let Some(state) = state {
            match line.deliver(&state).await {
                Ok(()) => {
                    tracing::info!(%run, "delivered state");
                    self.executor.remove_leftover(run).await;
                    let _ = fs::remove_file(file);
                }
                Err(problem) => {
                    tracing::error!(%run, %problem, file = %file.display(), "the server refuses this state, which is kept");
                    is_settled = false;
                }
            }
        }
        if let Err(problem) = line.patiently::<()>("end", &outcome).await {
            tracing::warn!(%run, %problem, "the server does not take the end of a run");
            // Only a plan is safe to call failed: nothing has changed.
            let second_best = match outcome {
                Outcome::Planned(_) => Outcome::Stopped(failure("deliver the plan", problem).into()),
                _ => Outcome::Unknown,
            };
            let _ = line.once::<()>("end", &second_best, self.lease).await;
        }
        if is_settled {
            self.home.forget(phase);
        }
        tracing::info!(%run, "run stopped");
    }

    /// What this worker was at when it last stopped. The engines have ended when this returns.
    pub async fn leftovers(&self) -> Vec<Leftover> {
        let mut states = Vec::new();
        for folder in self.executor.leftovers(|_| true).await {
            match folder.errored_state {
                Some(state) => {
                    self.secure(&folder.run, &state).await;
                    states.push((folder.run, state));
                }
                None => self.executor.remove_leftover(&folder.run).await,
            }
        }
        let with_state = |phase: Begun| {
            let found = states.iter().find(|(run, _)| *run == phase.run).map(|(_, state)| Ok(state.clone()));
            match found.unwrap_or_else(|| fs::read(self.home.state_file(&phase.run))) {
                Ok(state) => Some(Leftover(phase, Some(state))),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Some(Leftover(phase, None)),
                Err(cause) => {
                    tracing::error!(run = %phase.run, %cause, "cannot read undelivered state; the next start tries again");
                    None
                }
            }
        };
        self.home.remembered().into_iter().filter_map(with_state).collect()
    }

    pub async fn settle_after_restart(&self, Leftover(phase, state): Leftover) {
        match self.line.with(&phase.key) {
            Ok(line) => self.settle(&line, &phase, state, Outcome::Unknown).await,
            Err(problem) => tracing::error!(run = %phase.run, %problem, "the key to a run is damaged"),
        }
    }
}
