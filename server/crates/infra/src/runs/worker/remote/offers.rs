//! From a worker's poll to the start of a run. A reservation changes nothing about the run, so one that lapses costs
//! only time: an apply counts as started when the process that will perform it says so.

use lockhouse_domain::{Error, Result, Secret, check_label, text};
use lockhouse_execution::{
    Failure,
    remote::{Begun, KEY_PREFIX, Offer, Poll, Polled, Settings, TICKET_PREFIX, WorkerKind},
};
use lockhouse_kernel::{Ctx, Kernel, sql};
use tokio_util::sync::CancellationToken;

use super::{Assignment, ID_PREFIX, backend_token, lease_end};
use crate::{
    pools::{self, Presence},
    runs::{line, store, worker::claim},
};

const MOST_SLOTS: u16 = 1_000;

/// For the holder of a pool's token, or of a ticket.
pub async fn settings(kernel: &Kernel, secret: &Secret) -> Result<Settings> {
    if secret.expose().starts_with(TICKET_PREFIX) {
        Assignment::with_ticket(kernel.db().into(), secret).await?;
    } else {
        pools::admit(kernel, secret, None).await?;
    }
    let config = &kernel.config().execution;
    Ok(Settings { lease: config.lease, machine: crate::machine_settings(config) })
}

/// A poll that waits reserves nothing: its caller may be gone by its end.
pub async fn poll(kernel: &Kernel, token: &Secret, poll: &Poll, stop: &CancellationToken) -> Result<Polled> {
    let pool = pools::admit(kernel, token, poll.pool.as_deref()).await?;
    check(poll)?;
    let (id, name) = (format!("{ID_PREFIX}{pool}/{}", poll.id), text::line("name", &poll.name, 100)?);
    let presence = Presence {
        id: &id,
        pool: &pool,
        name: &name,
        kind: poll.kind,
        slots: poll.slots,
        is_draining: poll.is_draining,
    };
    presence.announce(kernel).await?;
    if !poll.starting.is_empty() {
        let renewal =
            sql("UPDATE assignments SET reserved_until = $1 WHERE reserved_until IS NOT NULL AND worker_id = $2");
        let renewal = renewal.bind(lease_end(kernel)).bind(&id).push_in(" AND run_id", &poll.starting);
        renewal.execute(kernel.db()).await?;
    }

    if !poll.waits {
        let is_ready = poll.wants_a_run && line::has_any_ready(kernel, &pool).await?;
        return Ok(Polled { offer: if is_ready { reserve(kernel, &id, &pool).await? } else { None }, pool });
    }
    let mut changes = kernel.signals().subscribe(store::QUEUE_TOPIC);
    let until_there_is_one = async {
        while !(poll.wants_a_run && line::has_any_ready(kernel, &pool).await.unwrap_or(true)) {
            changes.changed().await;
        }
    };
    stop.run_until_cancelled(tokio::time::timeout(pools::heartbeat(kernel), until_there_is_one)).await;
    Ok(Polled { pool, offer: None })
}

fn check(poll: &Poll) -> Result<()> {
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    if poll.version != VERSION {
        let theirs = text::quoted(&poll.version);
        // It may pass: in the middle of an upgrade, the next server can be of the other version.
        return Err(Error::unavailable(format!("the server is Lockhouse {VERSION}, and this worker is {theirs}"))
            .hint("run the same version on both"));
    }
    if poll.slots > MOST_SLOTS || poll.starting.len() > MOST_SLOTS.into() {
        return Err(Error::invalid("slots", format!("a worker has at most {MOST_SLOTS} slots")));
    }
    if poll.kind == WorkerKind::Server {
        return Err(Error::invalid("kind", "a worker is not a server"));
    }
    check_label("id", &poll.id)
}

async fn reserve(kernel: &Kernel, worker: &str, pool: &str) -> Result<Option<Offer>> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    let Some(first) = line::first(kernel, (&mut tx).into(), pool).await? else { return Ok(None) };
    let ticket = Secret::token(TICKET_PREFIX);
    line::take_turn(&mut tx, &first.service).await?;
    sql("DELETE FROM assignments WHERE run_id = $1").bind(&first.id).execute(&mut tx).await?;
    sql("INSERT INTO assignments (run_id, worker_id, pool, ticket_digest, reserved_until) VALUES ($1, $2, $3, $4, $5)")
        .bind(&first.id)
        .bind(worker)
        .bind(pool)
        .bind(ticket.digest())
        .bind(lease_end(kernel))
        .execute(&mut tx)
        .await?;
    tx.commit_bookkeeping().await.map(|()| Some(Offer { run: first.id, ticket }))
}

/// A ticket is traded for one key. So if Kubernetes starts a pod twice, only one of them gets the run.
pub async fn begin(kernel: &Kernel, ticket: &Secret, key: &Secret) -> Result<Begun> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    let Assignment { run_id, worker_id, pool, key_digest, .. } =
        Assignment::with_ticket((&mut tx).into(), ticket).await?;
    if !key.expose().starts_with(KEY_PREFIX) || key.expose().len() < KEY_PREFIX.len() + 32 {
        return Err(Error::invalid("key", "the key is too short"));
    }
    if let Some(digest) = key_digest {
        return Ok(Begun { run: (digest == key.digest()).then_some(run_id) });
    }
    sql("UPDATE assignments SET reserved_until = NULL WHERE run_id = $1").bind(&run_id).execute(&mut tx).await?;
    let mut claim = None;
    if line::is_ready(&mut tx, &run_id, &pool).await? {
        let run = store::get(&mut tx, &run_id).await?;
        claim = claim::take(&mut tx, run, &worker_id, backend_token(key)).await?;
    }
    let settle = match &claim {
        Some(claim) => {
            let name = sql("SELECT name FROM workers WHERE id = $1").bind(&worker_id).column::<String>(&mut tx).await?;
            let entry = claim.run.entry("run.assigned").with("pool", pool).with("worker", name.first());
            tx.audit(entry.with("status", claim.run.status));
            sql("UPDATE assignments SET key_digest = $1, claim = $2").bind(key.digest()).bind(claim.run.claim)
        }
        None => sql("DELETE FROM assignments"),
    };
    settle.push_bind(" WHERE run_id = ", &run_id).execute(&mut tx).await?;
    tx.signal(store::QUEUE_TOPIC);
    tx.commit_bookkeeping().await.map(|()| Begun { run: claim.map(|_| run_id) })
}

/// Fails a run that could not be started, and voids its ticket. The answer has the run if it has begun after all.
pub async fn decline(kernel: &Kernel, ticket: &Secret, failure: Failure) -> Result<Begun> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    let Assignment { run_id, pool, key_digest, .. } = Assignment::with_ticket((&mut tx).into(), ticket).await?;
    if key_digest.is_some() {
        return Ok(Begun { run: Some(run_id) });
    }
    sql("DELETE FROM assignments WHERE run_id = $1").bind(&run_id).execute(&mut tx).await?;
    if line::is_ready(&mut tx, &run_id, &pool).await? {
        let run = store::get(&mut tx, &run_id).await?;
        claim::fail_unstarted(&mut tx, run, failure).await?;
    }
    tx.signal(store::QUEUE_TOPIC);
    tx.commit_bookkeeping().await.map(|()| Begun { run: None })
}
