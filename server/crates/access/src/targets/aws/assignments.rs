//! Lockhouse's record of Identity Center assignments, which AWS can neither label nor end.

use lockhouse_domain::{GrantId, Result, ServiceId, Time};
use lockhouse_kernel::{Json, db::Db, sql};
use serde::{Deserialize, Serialize};

/// One grant's share in an assignment. It is stored before AWS is called, and deleted only after.
#[derive(Clone, sqlx::FromRow)]
pub(super) struct Share {
    pub grant_id: GrantId,
    pub target: String,
    pub service_id: ServiceId,
    pub account: String,
    pub permission_set: String,
    pub principal: String,
    /// The assignment was there before any grant, and so stays after the last.
    pub standing: bool,
    pub expires_at: Time,
    pub change: Option<Json<Change>>,
}

/// A creation or deletion that AWS may still be working on.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Change {
    pub creates: bool,
    /// `None` if AWS never answered.
    pub request_id: Option<String>,
    pub at: Time,
}

pub(super) async fn of_grant(db: &Db, grant: &GrantId) -> Result<Option<Share>> {
    sql("SELECT * FROM access_assignments WHERE grant_id = $1").bind(grant).optional(db).await
}

pub(super) async fn of_target(db: &Db, target: &str) -> Result<Vec<Share>> {
    sql("SELECT * FROM access_assignments WHERE target = $1").bind(target).all(db).await
}

impl Share {
    /// Every stored share in the same assignment, this one included.
    pub async fn all_alike(&self, db: &Db) -> Result<Vec<Self>> {
        let query =
            sql("SELECT * FROM access_assignments WHERE account = $1 AND permission_set = $2 AND principal = $3");
        query.bind(&self.account).bind(&self.permission_set).bind(&self.principal).all(db).await
    }

    pub async fn save(&self, db: &Db) -> Result<()> {
        sql("INSERT INTO access_assignments (grant_id, target, service_id, account, permission_set, principal, standing, expires_at, change)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (grant_id) DO UPDATE SET standing = $7, expires_at = $8, change = $9")
            .bind(&self.grant_id)
            .bind(&self.target)
            .bind(&self.service_id)
            .bind(&self.account)
            .bind(&self.permission_set)
            .bind(&self.principal)
            .bind(self.standing)
            .bind(self.expires_at)
            .bind(&self.change)
            .execute(db)
            .await
            .map(drop)
    }

    pub async fn delete(&self, db: &Db) -> Result<()> {
        sql("DELETE FROM access_assignments WHERE grant_id = $1").bind(&self.grant_id).execute(db).await.map(drop)
    }
}
