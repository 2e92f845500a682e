use std::{sync::Arc, time::Duration};

use lockhouse_domain::{Error, Period, Result, Time};
use tokio::task::JoinSet;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    Handlers,
    store::{self, Claimed},
};
use crate::{Ctx, Kernel};

const AT_ONCE: usize = 8;
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// Longer than the time limit, so a live holder never loses its lease.
const LEASE: Period = Period::seconds(90);
const TIME_TO_FINISH_AT_SHUTDOWN: Duration = Duration::from_secs(5);

/// Runs jobs as they fall due. It sleeps until a signal or the next job's time; it does not poll.
#[derive(Clone)]
pub struct Runner {
    kernel: Kernel,
    handlers: Arc<Handlers>,
}

impl Runner {
    /// Also takes back the jobs that this server held when it last stopped.
    pub async fn new(kernel: &Kernel, handlers: Handlers) -> Result<Self> {
        store::release_own_leases(kernel).await?;
        Ok(Self { kernel: kernel.clone(), handlers: handlers.into() })
    }

    pub async fn run(&self, stop: CancellationToken) {
        let mut signal = self.kernel.signals().subscribe(store::TOPIC);
        let (mut running, mut ids) = (JoinSet::new(), Vec::new());
        loop {
            let wake_at = self.start_due(&mut running, &mut ids).await.unwrap_or_else(|error| {
                tracing::error!(%error, "cannot read the job queue");
                Some(self.kernel.now() + Period::seconds(1))
            });
            tokio::select! {
                () = stop.cancelled() => break,
                () = signal.changed() => {}
                () = self.kernel.clock().sleep_until(wake_at) => {}
                Some(Ok(ended)) = running.join_next() => ids.retain(|id| *id != ended),
            }
        }
        let _ = tokio::time::timeout(TIME_TO_FINISH_AT_SHUTDOWN, running.join_all()).await;
    }

    /// Waits until no job is due or running. A failed job is not due until its retry.
    pub async fn idle(&self) -> Result<()> {
        let mut signal = self.kernel.signals().subscribe(store::TOPIC);
        while store::any_due_or_running(&self.kernel, &self.kinds()).await? {
            // An event that nobody subscribes to leaves the outbox without a signal.
            let _ = tokio::time::timeout(Duration::from_millis(50), signal.changed()).await;
        }
        Ok(())
    }

    fn kinds(&self) -> Vec<&String> {
        self.handlers.by_kind.keys().collect()
    }

    /// Returns when to look again.
    async fn start_due(&self, running: &mut JoinSet<i64>, ids: &mut Vec<i64>) -> Result<Option<Time>> {
        store::empty_outbox(&self.kernel, &self.handlers.kinds_by_topic).await?;
        let now = self.kernel.now();
        while running.len() < AT_ONCE
            && let Some(job) = store::claim(&self.kernel, &self.kinds(), ids, now, self.kernel.now() + LEASE).await?
        {
            ids.push(job.id);
            running.spawn(self.clone().perform(job));
        }
        store::next_moment(&self.kernel, now).await
    }

    /// Returns the job's id.
    async fn perform(self, job: Claimed) -> i64 {
        let ctx = Ctx::system(&self.kernel, Some(job.caused_by.clone()));
        // A task of its own turns a panic into a failure that is retried.
        let work = AbortOnDropHandle::new(tokio::spawn(self.handlers.by_kind[&job.kind](ctx, job.payload.clone())));
        let outcome = match tokio::time::timeout(TIME_LIMIT, work).await {
            Ok(joined) => joined.unwrap_or_else(|panic| Err(Error::internal(panic))),
            Err(_) => Err(Error::unavailable("the job did not finish in 60 seconds")),
        };
        if let Err(error) = &outcome {
            tracing::warn!(kind = job.kind, attempt = job.claim, %error, "a job failed and will be retried");
        }
        if let Err(error) = store::finish(&self.kernel, &job, outcome.as_ref().copied()).await {
            tracing::error!(kind = job.kind, %error, "cannot record the end of a job; it will run again");
        }
        job.id
    }
}
