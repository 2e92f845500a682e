//! Wake-ups between tasks and, on PostgreSQL, between servers. A signal carries no data: the reader looks in the
//! database, so a repeated one does no harm.

use std::{sync::Arc, time::Duration};

use lockhouse_domain::Result;
use sqlx::{PgPool, postgres::PgListener};
use tokio::sync::broadcast::{self, error::RecvError};

use crate::{
    db::{Db, Pool},
    sql,
};

const CHANNEL: &str = "lockhouse";
/// Wakes every subscriber, after signals may have been missed.
const EVERYTHING: &str = "*";

#[derive(Clone)]
pub struct Signals {
    db: Db,
    sender: broadcast::Sender<Arc<str>>,
}

/// Subscribe first and read the database second, so that nothing falls between the two.
pub struct Subscription {
    topic: String,
    receiver: broadcast::Receiver<Arc<str>>,
}

impl Signals {
    pub(crate) fn new(db: Db) -> Self {
        Self { db, sender: broadcast::channel(1024).0 }
    }

    pub fn subscribe(&self, topic: impl Into<String>) -> Subscription {
        Subscription { topic: topic.into(), receiver: self.sender.subscribe() }
    }

    /// For a change made outside a transaction; inside one, use `Tx::signal`.
    pub async fn send(&self, topic: &str) -> Result<()> {
        self.send_here(topic);
        if matches!(self.db.pool, Pool::Postgres(_)) {
            Self::notify(topic).execute(&self.db).await?;
        }
        Ok(())
    }

    pub(crate) fn notify(topic: &str) -> crate::db::Sql {
        sql("SELECT pg_notify($1, $2)").bind(CHANNEL).bind(topic)
    }

    pub(crate) fn send_here(&self, topic: &str) {
        let _ = self.sender.send(topic.into());
    }

    /// Passes on the signals of other servers, until dropped.
    pub(crate) async fn relay(&self) {
        let Pool::Postgres(pool) = &self.db.pool else { return std::future::pending().await };
        loop {
            if let Err(error) = self.listen(pool).await {
                tracing::warn!(%error, "lost the connection that listens for notifications");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    async fn listen(&self, pool: &PgPool) -> sqlx::Result<()> {
        let mut listener = PgListener::connect_with(pool).await?;
        listener.listen(CHANNEL).await?;
        self.send_here(EVERYTHING);
        while let Some(notification) = listener.try_recv().await? {
            self.send_here(notification.payload());
        }
        Ok(())
    }
}

impl Subscription {
    /// Returns once the topic has been signalled since the last call, or may have been.
    pub async fn changed(&mut self) {
        loop {
            match self.receiver.recv().await {
                Ok(topic) if *topic == *self.topic || &*topic == EVERYTHING => break,
                Ok(_) => {}
                Err(RecvError::Lagged(_)) => break,
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
        // The caller is about to read the database, which answers every signal sent so far.
        self.receiver = self.receiver.resubscribe();
    }
}
