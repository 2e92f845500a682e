use std::collections::HashMap;

use lockhouse_domain::{Error, Result, Time};

use super::{Event, Job, retry_delay};
use crate::{Json, Kernel, Tx, db::Sql, sql};

pub(super) const TOPIC: &str = "jobs";

#[derive(sqlx::FromRow)]
pub(super) struct Claimed {
    pub id: i64,
    pub kind: String,
    lane: Option<String>,
    pub payload: String,
    pub caused_by: String,
    /// Rises with each claim. Every later write checks it, so a holder whose lease ran out changes nothing.
    pub claim: i64,
}

fn cause(tx: &Tx) -> String {
    tx.ctx().caused_by().unwrap_or(tx.ctx().actor_name()).to_owned()
}

pub(crate) async fn enqueue<J: Job>(tx: &mut Tx, job: &J, at: Time) -> Result<()> {
    tx.signal(TOPIC);
    let query = sql("INSERT INTO jobs (kind, lane, payload, caused_by, run_at) VALUES ($1, $2, $3, $4, $5)");
    query.bind(J::KIND).bind(job.lane()).bind(Json(job)).bind(cause(tx)).bind(at).execute(tx).await.map(drop)
}

pub(crate) async fn publish<E: Event>(tx: &mut Tx, event: &E) -> Result<()> {
    tx.signal(TOPIC);
    let query = sql("INSERT INTO outbox (topic, payload, caused_by) VALUES ($1, $2, $3)");
    query.bind(E::TOPIC).bind(Json(event)).bind(cause(tx)).execute(tx).await.map(drop)
}

/// Turns each event in the outbox into one job for each of its subscribers.
pub(super) async fn empty_outbox(kernel: &Kernel, kinds_by_topic: &HashMap<&str, Vec<String>>) -> Result<()> {
    while sql("SELECT id FROM outbox").exists(kernel.db()).await? {
        let mut tx = kernel.db().write().await?;
        for (id, topic) in
            sql("SELECT id, topic FROM outbox ORDER BY id LIMIT 100").all::<(i64, String)>(&mut tx).await?
        {
            for kind in kinds_by_topic.get(topic.as_str()).into_iter().flatten() {
                sql("INSERT INTO jobs (kind, payload, caused_by, run_at) SELECT $1, payload, caused_by, $2 FROM outbox WHERE id = $3")
                    .bind(kind)
                    .bind(kernel.now())
                    .bind(id)
                    .execute(&mut tx)
                    .await?;
            }
            sql("DELETE FROM outbox WHERE id = $1").bind(id).execute(&mut tx).await?;
        }
        tx.commit().await?;
    }
    Ok(())
}

/// A job that is `running` here keeps its lane even if a jump of the clock has ended its lease.
fn next_due(kinds: &[&String], running: &[i64], now: Time) -> Sql {
    sql("SELECT id FROM jobs job WHERE run_at <= $1 AND (leased_until IS NULL OR leased_until <= $1)
         AND NOT EXISTS (SELECT 1 FROM jobs other WHERE other.lane = job.lane AND other.leased_until > $1)")
    .bind(now)
    .push_in(" AND kind", kinds)
    .push_in(
        " AND NOT EXISTS (SELECT 1 FROM jobs own WHERE (own.id = job.id OR own.lane = job.lane) AND own.id",
        running,
    )
    .push(") ORDER BY run_at, id")
}

pub(super) async fn claim(
    kernel: &Kernel,
    kinds: &[&String],
    running: &[i64],
    now: Time,
    until: Time,
) -> Result<Option<Claimed>> {
    if !next_due(kinds, running, now).exists(kernel.db()).await? {
        return Ok(None);
    }
    let mut tx = kernel.db().write().await?;
    let Some((id,)) = next_due(kinds, running, now).push(" LIMIT 1").optional::<(i64,)>(&mut tx).await? else {
        return Ok(None);
    };
    let query = sql("UPDATE jobs SET claim = claim + 1, holder = $1, leased_until = $2 WHERE id = $3 RETURNING *");
    let claimed: Claimed = query.bind(kernel.instance()).bind(until).bind(id).one(&mut tx).await?;
    if let Some(lane) = &claimed.lane {
        let alike = sql(
            "DELETE FROM jobs WHERE lane = $1 AND leased_until IS NULL AND kind = $2 AND payload = $3 AND run_at <= $4",
        );
        alike.bind(lane).bind(&claimed.kind).bind(&claimed.payload).bind(now).execute(&mut tx).await?;
    }
    tx.commit().await?;
    Ok(Some(claimed))
}

/// When a job next falls due or a lease next runs out.
pub(super) async fn next_moment(kernel: &Kernel, after: Time) -> Result<Option<Time>> {
    let query = sql("SELECT MIN(COALESCE(leased_until, run_at)) FROM jobs WHERE COALESCE(leased_until, run_at) > $1");
    query.bind(after).scalar(kernel.db()).await
}

pub(super) async fn finish(kernel: &Kernel, job: &Claimed, outcome: Result<(), &Error>) -> Result<()> {
    let query = match outcome {
        Ok(()) => sql("DELETE FROM jobs"),
        Err(error) => sql("UPDATE jobs SET holder = NULL, leased_until = NULL, run_at = $1, last_error = $2")
            .bind(kernel.now() + retry_delay(job.claim))
            .bind(&error.message),
    };
    query.push_bind(" WHERE id = ", job.id).push_bind(" AND claim = ", job.claim).execute(kernel.db()).await?;
    // The lane is free again, and the retry has a time to wake for.
    kernel.signals().send(TOPIC).await
}

pub(super) async fn release_own_leases(kernel: &Kernel) -> Result<()> {
    let query = sql("UPDATE jobs SET holder = NULL, leased_until = NULL WHERE holder = $1");
    query.bind(kernel.instance()).execute(kernel.db()).await.map(drop)
}

pub(super) async fn any_due_or_running(kernel: &Kernel, kinds: &[&String]) -> Result<bool> {
    let all = sql("SELECT MIN(run_at) FROM (SELECT 0 AS run_at FROM outbox UNION ALL SELECT run_at FROM jobs");
    let first: Option<Time> = all.push_in(" WHERE kind", kinds).push(") pending").scalar(kernel.db()).await?;
    // The clock is read last, since a job that was queued while the query waited is due too.
    Ok(first.is_some_and(|first| first <= kernel.now()))
}
