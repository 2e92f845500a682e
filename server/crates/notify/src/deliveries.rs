//! The stored deliveries, and what each channel has asked for or failed at.

use lockhouse_domain::{Period, Result, Time, word_enum};
use lockhouse_kernel::{
    Json, Tx,
    db::{Conn, Db},
    sql,
};

use crate::Message;

/// Alerts are kept for good, beside the use of break-glass that they report.
const KEPT_FOR: Period = Period::days(30);

word_enum! {
    pub enum Status {
        Waiting = "waiting",
        Delivered = "delivered",
        GivenUp = "given_up",
    }
}

#[derive(sqlx::FromRow)]
pub(crate) struct Delivery {
    pub message: Json<Message>,
    pub is_alert: bool,
    pub status: Status,
    pub attempts: i64,
    pub error: Option<String>,
    pub due_at: Time,
}

/// How far one alert has come.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Alert {
    pub channel: String,
    pub event: String,
    pub status: Status,
    /// Why the last attempt failed.
    pub error: Option<String>,
    pub ended_at: Option<Time>,
}

#[derive(Default, sqlx::FromRow)]
pub(crate) struct ChannelState {
    pub paused_until: Option<Time>,
    pub reported_at: Option<Time>,
}

/// The break-glass alerts about a request, oldest first. The caller must have checked who may see that request.
pub async fn alerts_about(db: &Db, subject: &str) -> Result<Vec<Alert>> {
    let query = sql("SELECT * FROM deliveries WHERE subject = $1 AND is_alert AND event LIKE 'break%' ORDER BY seq");
    query.bind(subject).all(db).await
}

pub(crate) async fn insert(tx: &mut Tx, channel: &str, message: &Message) -> Result<()> {
    let notice = &message.notice;
    sql("INSERT INTO deliveries (id, channel, recipient, event, subject, is_alert, message, status, attempts, created_at, due_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, 'waiting', 0, $8, $8) ON CONFLICT (id) DO NOTHING")
    .bind(&message.id).bind(channel).bind(&message.recipient).bind(notice.occasion).bind(&notice.subject)
    .bind(notice.occasion.is_alert()).bind(Json(message)).bind(message.at)
    .execute(tx).await.map(drop)
}

/// Alerts come first.
pub(crate) async fn next_due(db: &Db, channel: &str, now: Time) -> Result<Option<Delivery>> {
    sql("SELECT * FROM deliveries WHERE channel = $1 AND status = 'waiting' AND due_at <= $2 ORDER BY is_alert DESC, due_at, seq LIMIT 1")
        .bind(channel).bind(now).optional(db).await
}

pub(crate) async fn save(tx: &mut Tx, delivery: &Delivery) -> Result<()> {
    tx.signal(delivery.message.notice.topic());
    sql("UPDATE deliveries SET status = $2, attempts = $3, error = $4, due_at = $5, ended_at = $6 WHERE id = $1")
        .bind(&delivery.message.id)
        .bind(delivery.status)
        .bind(delivery.attempts)
        .bind(&delivery.error)
        .bind(delivery.due_at)
        .bind((delivery.status != Status::Waiting).then(|| tx.now()))
        .execute(tx)
        .await
        .map(drop)
}

pub(crate) async fn delete_old(db: &Db, channel: &str, now: Time) -> Result<()> {
    let query = sql(
        "DELETE FROM deliveries WHERE channel = $1 AND status IN ('delivered', 'given_up') AND due_at < $2 AND NOT is_alert",
    );
    query.bind(channel).bind(now - KEPT_FOR).execute(db).await.map(drop)
}

pub(crate) async fn state<'a>(conn: impl Into<Conn<'a>>, channel: &str) -> Result<ChannelState> {
    Ok(sql("SELECT * FROM channel_states WHERE channel = $1").bind(channel).optional(conn).await?.unwrap_or_default())
}

pub(crate) async fn save_state(tx: &mut Tx, channel: &str, state: &ChannelState) -> Result<()> {
    sql("INSERT INTO channel_states (channel, paused_until, reported_at) VALUES ($1, $2, $3)
         ON CONFLICT (channel) DO UPDATE SET paused_until = $2, reported_at = $3")
    .bind(channel)
    .bind(state.paused_until)
    .bind(state.reported_at)
    .execute(tx)
    .await
    .map(drop)
}
