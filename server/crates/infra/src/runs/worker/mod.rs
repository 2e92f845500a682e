//! Claims runs, has an executor here or on another machine perform them, and records how they end.

mod claim;
mod ending;
mod leftovers;
mod perform;
mod prepare;
pub mod remote;
mod report;
mod self_configuration;
mod terminal;

use std::time::{Duration, Instant};

pub(crate) use ending::abandon;
pub(crate) use leftovers::until_collected;
use lockhouse_domain::{Period, Result, Time};
use lockhouse_execution::remote::WorkerKind;
use lockhouse_kernel::{Ctx, Kernel, Tx, sql};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{Decision, Run, Status, store};
use crate::{
    Infra,
    pools::{self, Presence},
};

pub(crate) async fn recover(kernel: &Kernel) -> Result<()> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    for mut run in store::select_where().push_bind(" run.holder = ", kernel.instance()).all::<Run>(&mut tx).await? {
        run.collector = run.apply_started_at.map(|_| kernel.instance().to_owned());
        abandon(&mut tx, &mut run, "the server stopped without warning").await?;
    }
    remote::allow_for_an_outage(&mut tx).await?;
    tx.commit_bookkeeping().await
}

/// The server that was backed up may have gone on to apply any of these, so none may be applied here.
pub(crate) async fn stop_restored(tx: &mut Tx) -> Result<Vec<String>> {
    const WHY: &str = "the database was restored from a backup";
    let moving = store::select_where().push(" run.status IN ('queued', 'planning', 'applying') AND NOT run.plan_only");
    let mut stopped = Vec::new();
    for mut run in moving.push(" ORDER BY run.seq").all::<Run>(&mut *tx).await? {
        match run.status {
            Status::Applying => run.apply_started_at = run.apply_started_at.or(Some(tx.now())),
            _ => run.stop = Some(Decision::now(tx.ctx(), WHY.to_owned())),
        }
        abandon(tx, &mut run, WHY).await?;
        stopped.push(run.id.to_string());
    }
    Ok(stopped)
}

pub(crate) async fn work(infra: &Infra, stop: CancellationToken) {
    let Some(awaited) = stop.run_until_cancelled(leftovers::collect_quick_ones(infra)).await else { return };
    tokio::join!(stop.run_until_cancelled(leftovers::collect_applies(infra, awaited)), serve_queue(infra, &stop));
}

async fn serve_queue(infra: &Infra, stop: &CancellationToken) {
    let kernel = &infra.kernel;
    let mut signal = kernel.signals().subscribe(store::QUEUE_TOPIC);

    let mut running = JoinSet::new();
    let (workers, heartbeat) = (kernel.config().execution.workers, pools::heartbeat(kernel).as_millis() as i64);
    let (mut announce_at, mut answered_at) = (kernel.now(), Instant::now());
    while !stop.is_cancelled() {
        if announce_at <= kernel.now() {
            announce(kernel, workers).await;
            announce_at = Time::from_millis(kernel.now().as_millis() + heartbeat);
        }
        let wake_at = start_due(infra, &mut running, &mut answered_at, stop).await.unwrap_or_else(|error| {
            tracing::error!(%error, "cannot read the run queue");
            Some(kernel.now() + Period::seconds(1))
        });
        // The heartbeat also finds a run whose reservation has lapsed.
        let wake_at = wake_at.into_iter().chain([announce_at]).min();
        tokio::select! {
            () = stop.cancelled() => {}
            () = signal.changed() => {}
            () = kernel.clock().sleep_until(wake_at) => {}
            Some(_) = running.join_next() => {}
        }
    }
    announce(kernel, 0).await;
    while running.join_next().await.is_some() {}
}

async fn announce(kernel: &Kernel, slots: u16) {
    let (id, name) = (kernel.instance(), &format!("server {}", kernel.instance()));
    let presence = Presence { id, pool: pools::DEFAULT, name, kind: WorkerKind::Server, slots, is_draining: false };
    if let Err(error) = presence.announce(kernel).await {
        tracing::warn!(%error, "cannot list this server among the workers");
    }
}

/// Returns when the lease of another server or a worker next runs out.
async fn start_due(
    infra: &Infra,
    running: &mut JoinSet<()>,
    answered_at: &mut Instant,
    stop: &CancellationToken,
) -> Result<Option<Time>> {
    let kernel = &infra.kernel;
    let next_expiry = abandon_expired(kernel, answered_at).await?;
    while running.len() < kernel.config().execution.workers.into()
        && let Some(claim) = claim::next(kernel).await?
    {
        running.spawn(perform::perform(infra.clone(), claim, stop.clone()));
    }
    Ok(next_expiry)
}

/// This server's own runs are left alone: it knows that they are alive, even if the machine slept past a lease.
/// `answered_at` is when the database last answered this.
async fn abandon_expired(kernel: &Kernel, answered_at: &mut Instant) -> Result<Option<Time>> {
    loop {
        let earliest =
            sql("SELECT MIN(leased_until) FROM runs WHERE status IN ('planning', 'applying') AND holder <> $1");
        let earliest: Option<Time> = earliest.bind(kernel.instance()).scalar(kernel.db()).await?;
        // A short outage shows as no error, only as a query that took long.
        let was_cut_off = earliest.is_some() && answered_at.elapsed() > pools::heartbeat(kernel) * 2;
        if was_cut_off {
            let mut tx = Ctx::system(kernel, None).begin().await?;
            remote::allow_for_an_outage(&mut tx).await?;
            tx.commit_bookkeeping().await?;
        }
        *answered_at = Instant::now();
        if earliest.is_none_or(|expiry| expiry > kernel.now()) {
            return Ok(earliest);
        }
        let mut tx = Ctx::system(kernel, None).begin().await?;
        let expired = store::select_where().push_bind(" run.holder <> ", kernel.instance());
        for mut run in expired.push_bind(" AND run.leased_until <= ", kernel.now()).all::<Run>(&mut tx).await? {
            abandon(&mut tx, &mut run, "its worker stopped answering, and may still be at work").await?;
        }
        tx.commit_bookkeeping().await?;
    }
}

/// Outlasts a short outage of the database, for a write that must not be lost.
pub(crate) async fn persistently<T, F: Future<Output = Result<T>>>(
    what: &str,
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    for _ in 0..60 {
        match attempt().await {
            Ok(done) => return Ok(done),
            Err(error) => tracing::warn!(%error, "cannot {what}; trying again"),
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    attempt().await
}
