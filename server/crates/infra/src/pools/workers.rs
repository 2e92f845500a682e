//! Which workers there are. Each says so now and then; nothing that must be right depends on this list.

use std::time::Duration;

use lockhouse_domain::{Error, Period, Result, Time, word_enum};
use lockhouse_execution::remote::WorkerKind;
use lockhouse_kernel::{Audit, Ctx, Kernel, sql};

const LISTED_AFTER_LOSS: Period = Period::hours(1);
const MOST_WORKERS: i64 = 1_000;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Worker {
    pub pool: String,
    pub name: String,
    pub kind: WorkerKind,
    pub slots: i64,
    /// How many runs it holds.
    pub busy: i64,
    draining: bool,
    pub seen_at: Time,
    is_alive: bool,
}

word_enum! {
    pub enum WorkerStatus {
        Ready = "ready",
        Draining = "draining",
        Lost = "lost",
    }
}

impl Worker {
    pub fn status(&self) -> WorkerStatus {
        match (self.is_alive, self.draining) {
            (false, _) => WorkerStatus::Lost,
            (true, true) => WorkerStatus::Draining,
            (true, false) => WorkerStatus::Ready,
        }
    }
}

pub(crate) struct Presence<'a> {
    /// What its runs have as their holder.
    pub id: &'a str,
    pub pool: &'a str,
    pub name: &'a str,
    pub kind: WorkerKind,
    /// Zero takes it off the list.
    pub slots: u16,
    pub is_draining: bool,
}

/// How long a worker may wait between two signs of life. A proxy lets a request idle for longer.
pub(crate) fn heartbeat(kernel: &Kernel) -> Duration {
    (kernel.config().execution.lease.to_duration() / 3).min(Duration::from_secs(20))
}

pub async fn workers(ctx: &Ctx) -> Result<Vec<Worker>> {
    let all = sql("SELECT *, alive_until > $1 AS is_alive,
                       (SELECT COUNT(*) FROM runs WHERE status IN ('planning', 'applying') AND holder = workers.id) AS busy
                   FROM workers WHERE alive_until > $2 ORDER BY name, id");
    all.bind(ctx.now()).bind(ctx.now() - LISTED_AFTER_LOSS).all(ctx.db()).await
}

impl Presence<'_> {
    pub async fn announce(&self, kernel: &Kernel) -> Result<()> {
        let (now, until) = (kernel.now(), kernel.now() + kernel.config().execution.lease);
        if self.slots == 0 {
            return sql("DELETE FROM workers WHERE id = $1").bind(self.id).execute(kernel.db()).await.map(drop);
        }
        let described = |text| {
            let query = sql(text).bind(self.id).bind(self.pool).bind(self.name).bind(self.kind);
            query.bind(i64::from(self.slots)).bind(self.is_draining).bind(now).bind(until)
        };
        let update = "UPDATE workers SET pool = $2, name = $3, kind = $4, slots = $5, draining = $6, seen_at = $7,
                          alive_until = $8 WHERE id = $1";
        if described(update).execute(kernel.db()).await? == 1 {
            return Ok(());
        }
        let mut tx = Ctx::system(kernel, None).begin().await?;
        sql("DELETE FROM workers WHERE alive_until < $1").bind(now - LISTED_AFTER_LOSS).execute(&mut tx).await?;
        let count = sql("SELECT COUNT(*) FROM workers WHERE pool = $1").bind(self.pool);
        if self.kind != WorkerKind::Server {
            if count.scalar::<i64>(&mut tx).await? >= MOST_WORKERS {
                return Err(Error::unavailable(format!("{} already has {MOST_WORKERS} workers", self.pool)));
            }
            tx.audit(Audit::new("pool.worker_joined", self.pool).with("worker", self.name).with("kind", self.kind));
        }
        let insert = "INSERT INTO workers (id, pool, name, kind, slots, draining, seen_at, alive_until)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING";
        described(insert).execute(&mut tx).await?;
        tx.commit_bookkeeping().await
    }
}
