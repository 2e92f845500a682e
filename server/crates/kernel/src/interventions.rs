//! The times when somebody could change a service by hand: under a grant, or by a guided operation.
//!
//! Access records them and drift reads them, so that neither knows the other.

use lockhouse_domain::{Result, ServiceId, Time, word_enum};
use serde::{Deserialize, Serialize};

use crate::{Tx, db::Conn, jobs::Event, sql};

const MOST_LISTED: i64 = 100;

word_enum! {
    pub enum Kind {
        Grant = "grant",
        BreakGlass = "break_glass",
        Operation = "operation",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
pub struct Intervention {
    /// Of the access request or the operation.
    pub id: String,
    pub service: ServiceId,
    pub kind: Kind,
    pub person: String,
    /// The roles, or what the operation did.
    pub what: String,
    pub reason: String,
    pub began_at: Time,
    pub ended_at: Option<Time>,
}

#[derive(Serialize, Deserialize)]
pub struct Ended {
    pub service: ServiceId,
}

impl Event for Ended {
    const TOPIC: &'static str = "intervention.ended";
}

impl Intervention {
    /// Its page in the portal.
    pub fn path(&self) -> String {
        format!("/{}/{}", if self.kind == Kind::Operation { "operations" } else { "access" }, self.id)
    }
}

pub async fn record(tx: &mut Tx, it: Intervention) -> Result<()> {
    sql("INSERT INTO interventions (id, service, kind, person, what, reason, began_at, ended_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE SET ended_at = $8")
    .bind(&it.id)
    .bind(&it.service)
    .bind(it.kind)
    .bind(&it.person)
    .bind(&it.what)
    .bind(&it.reason)
    .bind(it.began_at)
    .bind(it.ended_at)
    .execute(&mut *tx)
    .await?;
    if it.ended_at.is_some() { tx.publish(&Ended { service: it.service }).await } else { Ok(()) }
}

pub async fn find<'a>(conn: impl Into<Conn<'a>>, id: &str) -> Result<Option<Intervention>> {
    sql("SELECT * FROM interventions WHERE id = $1").bind(id).optional(conn).await
}

/// Those in force at any moment from `from` to `to`, the newest first.
pub async fn between<'a>(
    conn: impl Into<Conn<'a>>,
    service: &ServiceId,
    from: Time,
    to: Time,
) -> Result<Vec<Intervention>> {
    sql("SELECT * FROM interventions WHERE service = $1 AND (ended_at IS NULL OR ended_at >= $2) AND began_at <= $3
         ORDER BY began_at DESC LIMIT $4")
    .bind(service)
    .bind(from)
    .bind(to)
    .bind(MOST_LISTED)
    .all(conn)
    .await
}
