//! Asks for runs while there is a free slot, and tells the server that this worker is alive.

use std::{collections::HashMap, time::Duration};

use lockhouse_api::Result;
use lockhouse_execution::remote::{Offer, Poll, Polled};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::line::{Line, PAUSE, is_refusal};

/// Returns after `drain`, or after the server has refused the token, once the last run has ended.
pub async fn serve<F: Future<Output = ()> + Send + 'static>(
    line: &Line,
    mut poll: Poll,
    lease: Duration,
    drain: &CancellationToken,
    start: impl Fn(Offer) -> F,
) -> Result<()> {
    let (mut running, mut runs, mut is_in_touch) = (JoinSet::new(), HashMap::new(), None);
    let limit = lease.max(Duration::from_secs(10));
    while !(drain.is_cancelled() && running.is_empty()) {
        poll.is_draining = drain.is_cancelled();
        poll.wants_a_run = !poll.is_draining && running.len() < poll.slots.into();
        poll.starting = runs.values().cloned().collect();
        // Only a poll that waits may be dropped: the other kind can bring an offer.
        let answer = tokio::select! {
            answer = line.once::<Polled>("poll", &poll, limit) => Some(answer),
            () = drain.cancelled(), if poll.waits && !poll.is_draining => None,
            Some(ended) = running.join_next_with_id(), if poll.waits => {
                runs.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
                None
            }
        };
        poll.waits = matches!(answer, Some(Ok(Polled { offer: None, .. }))) && !poll.waits;
        match answer {
            Some(Ok(Polled { pool, offer })) => {
                if is_in_touch.replace(true) != Some(true) {
                    tracing::info!(pool, server = line.url(), "ready");
                }
                if let Some(offer) = offer {
                    let run = offer.run.clone();
                    runs.insert(running.spawn(start(offer)).id(), run);
                }
            }
            Some(Err(problem)) if is_refusal(&problem) => {
                if !running.is_empty() {
                    tracing::error!(%problem, "stopping after the runs that have begun");
                }
                while running.join_next().await.is_some() {}
                return Err(problem);
            }
            Some(Err(problem)) => {
                if is_in_touch.replace(false) != Some(false) {
                    tracing::warn!(%problem, "cannot ask for runs; trying again");
                }
                tokio::time::sleep(PAUSE).await;
            }
            None => {}
        }
        while let Some(ended) = running.try_join_next_with_id() {
            runs.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
        }
    }
    let farewell = Poll { slots: 0, wants_a_run: false, waits: false, ..poll };
    let _ = line.once::<Polled>("poll", &farewell, Duration::from_secs(5)).await;
    tracing::info!("stopped");
    Ok(())
}
