use std::collections::BTreeSet;

use lockhouse_domain::{Result, Time};

use crate::{
    Audit, Ctx, Signals, audit,
    db::{Conn, RawTx, Transaction},
    jobs::{self, Event, Job},
    notices::Notice,
};

/// A change, with the audit entries, jobs and events that commit together with it. Dropping it rolls back.
///
/// Other writers wait while it is open: call no other system, and run every query on it rather than on the pool.
pub struct Tx {
    pub(crate) raw: RawTx,
    ctx: Ctx,
    entries: Vec<Audit>,
    topics: BTreeSet<String>,
}

impl Tx {
    pub(crate) async fn begin(ctx: &Ctx) -> Result<Self> {
        Ok(Self { raw: ctx.db().write().await?, ctx: ctx.clone(), entries: Vec::new(), topics: BTreeSet::new() })
    }

    pub fn ctx(&self) -> &Ctx {
        &self.ctx
    }

    pub fn now(&self) -> Time {
        self.ctx.now()
    }

    /// Adds an entry besides the one that `commit` takes.
    pub fn audit(&mut self, entry: Audit) {
        self.entries.push(entry);
    }

    /// Wakes the topic's subscribers once this commits.
    pub fn signal(&mut self, topic: impl Into<String>) {
        self.topics.insert(topic.into());
    }

    pub async fn enqueue<J: Job>(&mut self, job: &J) -> Result<()> {
        self.enqueue_at(job, self.now()).await
    }

    pub async fn enqueue_at<J: Job>(&mut self, job: &J, at: Time) -> Result<()> {
        jobs::enqueue(self, job, at).await
    }

    /// Puts an event in the outbox, for features that this one does not know.
    pub async fn publish<E: Event>(&mut self, event: &E) -> Result<()> {
        jobs::publish(self, event).await
    }

    /// Tells the channels that want it, once this commits.
    pub async fn notify(&mut self, notice: Notice) -> Result<()> {
        let is_wanted = self.ctx.kernel().config().channels.iter().any(|channel| channel.wants(&notice));
        if is_wanted { self.publish(&notice).await } else { Ok(()) }
    }

    /// Takes the audit entry, so that it cannot be forgotten.
    pub async fn commit(mut self, entry: Audit) -> Result<()> {
        self.audit(entry);
        self.commit_bookkeeping().await
    }

    /// For a write that is nobody's decision, such as a lease, or whose entries were already added.
    pub async fn commit_bookkeeping(self) -> Result<()> {
        let Self { mut raw, ctx, entries, topics } = self;
        audit::append(&mut raw, &ctx, entries).await?;
        if matches!(raw.inner, Transaction::Postgres(_)) {
            for topic in &topics {
                Signals::notify(topic).execute(&mut raw).await?;
            }
        }
        // A task of its own: a caller that hangs up must not leave a commit without its wake-ups.
        let commit = tokio::spawn(async move {
            raw.commit().await?;
            topics.iter().for_each(|topic| ctx.kernel().signals().send_here(topic));
            Ok(())
        });
        commit.await.map_err(lockhouse_domain::Error::internal)?
    }
}

impl<'a> From<&'a mut Tx> for Conn<'a> {
    fn from(tx: &'a mut Tx) -> Self {
        Conn::Tx(&mut tx.raw)
    }
}
