use std::collections::BTreeSet;

use lockhouse_domain::{Error, Result, ServiceId, Time};

use super::{Service, ServiceSpec, bounds::Bounds};
use crate::{
    Json, Tx,
    db::{Conn, Db},
    identity::{User, principal_key},
    sql,
};

#[derive(sqlx::FromRow)]
pub(super) struct Stored {
    pub spec: Json<ServiceSpec>,
    pub bounds: Json<Bounds>,
    updated_by: String,
    updated_at: Time,
}

impl From<Stored> for Service {
    fn from(stored: Stored) -> Self {
        Self { spec: stored.spec.0, updated_by: stored.updated_by, updated_at: stored.updated_at }
    }
}

pub(super) async fn find<'a>(conn: impl Into<Conn<'a>>, id: &ServiceId) -> Result<Option<Stored>> {
    sql("SELECT * FROM services WHERE id = $1").bind(id).optional(conn).await
}

pub(super) async fn get<'a>(conn: impl Into<Conn<'a>>, id: &ServiceId) -> Result<Stored> {
    find(conn, id).await?.ok_or_else(|| {
        Error::not_found(format_args!("service {id}"))
            .field("service")
            .hint("see the catalogue: lockhouse service list")
    })
}

pub(super) async fn namesake(tx: &mut Tx, id: &ServiceId) -> Result<Option<String>> {
    Ok(sql("SELECT id FROM services WHERE LOWER(id) = LOWER($1) AND id <> $1").bind(id).column(tx).await?.pop())
}

/// A service's file, for other features' own checks.
pub async fn spec<'a>(conn: impl Into<Conn<'a>>, id: &ServiceId) -> Result<ServiceSpec> {
    Ok(get(conn, id).await?.spec.0)
}

pub(crate) async fn specs_naming(db: &Db, user: &User) -> Result<Vec<ServiceSpec>> {
    let query = sql("SELECT spec FROM services WHERE id IN (SELECT service_id FROM service_members");
    let specs: Vec<Json<ServiceSpec>> =
        query.push_in(" WHERE principal", user.principal_keys()).push(")").column(db).await?;
    Ok(specs.into_iter().map(|spec| spec.0).collect())
}

pub(super) async fn save(tx: &mut Tx, spec: &ServiceSpec, bounds: &Bounds) -> Result<Service> {
    let stored: Stored =
        sql("INSERT INTO services (id, spec, bounds, updated_by, updated_at) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (id) DO UPDATE SET spec = $2, bounds = $3, updated_by = $4, updated_at = $5 RETURNING *")
        .bind(&spec.id)
        .bind(Json(spec))
        .bind(Json(bounds))
        .bind(tx.ctx().actor_name())
        .bind(tx.now())
        .one(&mut *tx)
        .await?;
    sql("DELETE FROM service_members WHERE service_id = $1").bind(&spec.id).execute(&mut *tx).await?;
    for principal in spec.principals().map(principal_key).collect::<BTreeSet<_>>() {
        let query = sql("INSERT INTO service_members (principal, service_id) VALUES ($1, $2)");
        query.bind(principal).bind(&spec.id).execute(&mut *tx).await?;
    }
    Ok(stored.into())
}
