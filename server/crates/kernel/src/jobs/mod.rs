//! Background work, stored in the transaction of the change that needs it.
//!
//! A job names its handler. An event goes to the outbox, and from there becomes one job for each subscriber. Both are
//! retried until they succeed and may run twice, so handlers make the world match the database rather than take a step.

mod runner;
mod store;

use std::{collections::HashMap, sync::Arc};

use futures_util::future::BoxFuture;
use lockhouse_domain::{Error, Period, Result, Time};
pub use runner::Runner;
use serde::{Serialize, de::DeserializeOwned};
pub(crate) use store::{enqueue, publish};

use crate::{Ctx, Kernel, sql};

/// The payload is stored unencrypted: give it ids, never secrets.
pub trait Job: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Stored with each job, so it must never change.
    const KIND: &'static str;

    /// Jobs of one lane run one at a time, and equal ones that are due together run once.
    fn lane(&self) -> Option<String> {
        None
    }
}

pub trait Event: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Stored with each event, so it must never change.
    const TOPIC: &'static str;
}

type Handler = Arc<dyn Fn(Ctx, String) -> BoxFuture<'static, Result<()>> + Send + Sync>;

#[derive(Default)]
pub struct Handlers {
    by_kind: HashMap<String, Handler>,
    kinds_by_topic: HashMap<&'static str, Vec<String>>,
}

impl Handlers {
    pub fn on<J: Job, F>(&mut self, handler: impl Fn(Ctx, J) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.add(J::KIND.to_owned(), handler);
    }

    /// `name` is the kind of the jobs that carry the event to this subscriber.
    pub fn subscribe<E: Event, F>(&mut self, name: &'static str, handler: impl Fn(Ctx, E) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.kinds_by_topic.entry(E::TOPIC).or_default().push(name.to_owned());
        self.add(name.to_owned(), handler);
    }

    fn add<P: DeserializeOwned, F>(&mut self, kind: String, handler: impl Fn(Ctx, P) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let erased: Handler = Arc::new(move |ctx, payload| match serde_json::from_str(&payload) {
            Ok(payload) => Box::pin(handler(ctx, payload)),
            Err(cause) => Box::pin(std::future::ready(Err(Error::internal(cause)))),
        });
        assert!(self.by_kind.insert(kind, erased).is_none(), "two handlers share one kind");
    }
}

/// For a job that orders its own next round: enqueues it, unless one of its kind waits already.
pub async fn repeat_at<J: Job>(kernel: &Kernel, job: &J, at: Time) -> Result<()> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    if !sql("SELECT 1 FROM jobs WHERE kind = $1 AND holder IS NULL").bind(J::KIND).exists(&mut tx).await? {
        tx.enqueue_at(job, at).await?;
    }
    tx.commit_bookkeeping().await
}

/// The wait after a job's `attempt`th failure: 1s, 2s, 4s, and so on up to 30s.
pub fn retry_delay(attempt: i64) -> Period {
    Period::seconds((1 << (attempt - 1).clamp(0, 5)).min(30))
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct FailingJob {
    pub kind: String,
    pub attempts: i64,
    pub last_error: String,
    pub run_at: Time,
}

pub async fn failing(ctx: &Ctx) -> Result<Vec<FailingJob>> {
    ctx.authorize_admin("see background jobs")?;
    sql("SELECT kind, claim AS attempts, last_error, run_at FROM jobs WHERE last_error IS NOT NULL ORDER BY id LIMIT 100")
        .all(ctx.db())
        .await
}

/// How many jobs are due, and how many have failed at least once: for metrics.
pub async fn counts(kernel: &Kernel) -> Result<(i64, i64)> {
    let query = sql("SELECT COUNT(CASE WHEN run_at <= $1 THEN 1 END), COUNT(last_error) FROM jobs");
    query.bind(kernel.now()).one(kernel.db()).await
}
