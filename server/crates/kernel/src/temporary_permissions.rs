//! Permissions in Lockhouse itself that a grant gives for a while. Each is checked against the clock on use, so it
//! ends on time even if nothing removes its row.

use lockhouse_domain::{GrantId, Result, ServiceId, Time, UserId};

use crate::{
    Permission,
    db::{Conn, Db},
    sql,
};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Held {
    pub grant_id: GrantId,
    pub user_id: UserId,
    pub service_id: ServiceId,
    pub permission: Permission,
    pub expires_at: Time,
}

/// Safe to repeat; a repeat moves the end.
pub async fn give<'a>(conn: impl Into<Conn<'a>>, held: &Held) -> Result<()> {
    sql("INSERT INTO temporary_permissions (grant_id, user_id, service_id, permission, expires_at)
         VALUES ($1, $2, $3, $4, $5) ON CONFLICT (grant_id) DO UPDATE SET expires_at = $5")
    .bind(&held.grant_id)
    .bind(&held.user_id)
    .bind(&held.service_id)
    .bind(held.permission)
    .bind(held.expires_at)
    .execute(conn)
    .await
    .map(drop)
}

pub async fn take<'a>(conn: impl Into<Conn<'a>>, grant: &GrantId) -> Result<()> {
    sql("DELETE FROM temporary_permissions WHERE grant_id = $1").bind(grant).execute(conn).await.map(drop)
}

pub async fn all(db: &Db) -> Result<Vec<Held>> {
    sql("SELECT * FROM temporary_permissions").all(db).await
}

pub(crate) async fn held_by(db: &Db, user: &UserId) -> Result<Vec<Held>> {
    sql("SELECT * FROM temporary_permissions WHERE user_id = $1").bind(user).all(db).await
}
