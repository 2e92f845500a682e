use std::collections::HashMap;

use lockhouse_domain::{Error, Period, RequestId, Result, ServiceId, Time, UserId, UserName};
use lockhouse_kernel::{
    Json, Tx,
    db::{Conn, Db, Sql},
    sql,
};

use super::{Decision, End, Request, Review, Status};
use crate::grants;

/// Well under either database's limit on parameters.
const IDS_PER_QUERY: usize = 500;

#[derive(sqlx::FromRow)]
struct Row {
    id: RequestId,
    service_id: ServiceId,
    requester_id: UserId,
    requester: UserName,
    reason: String,
    asked_period: Period,
    period: Period,
    cap: Option<Period>,
    status: Status,
    created_at: Time,
    review_by: Time,
    break_glass: bool,
    note: String,
    asked_start: Option<Time>,
    starts_at: Option<Time>,
    active_at: Option<Time>,
    expires_at: Option<Time>,
    end_cause: Option<Json<End>>,
    ended_at: Option<Time>,
}

#[derive(sqlx::FromRow)]
struct ReviewRow {
    request_id: RequestId,
    #[sqlx(flatten)]
    review: Review,
}

impl From<Row> for Request {
    fn from(row: Row) -> Self {
        Self {
            id: row.id,
            service: row.service_id,
            requester_id: row.requester_id,
            requester: row.requester,
            reason: row.reason,
            asked_period: row.asked_period,
            period: row.period,
            cap: row.cap,
            status: row.status,
            created_at: row.created_at,
            review_by: row.review_by,
            break_glass: row.break_glass,
            note: row.note,
            asked_start: row.asked_start,
            starts_at: row.starts_at,
            active_at: row.active_at,
            expires_at: row.expires_at,
            end: row.end_cause.map(|end| end.0),
            ended_at: row.ended_at,
            reviews: Vec::new(),
            grants: Vec::new(),
        }
    }
}

/// The start of a query for [`matching`].
pub(crate) fn select() -> Sql {
    sql("SELECT * FROM access_requests WHERE")
}

pub(super) fn select_open() -> Sql {
    select().push_in(" status", Status::OPEN)
}

pub(crate) async fn matching<'a>(conn: impl Into<Conn<'a>>, query: Sql) -> Result<Vec<Request>> {
    match conn.into() {
        // A request's status follows from its grants, so both are read as of one moment.
        Conn::Db(db) => {
            let mut snapshot = db.snapshot().await?;
            let found = with_parts((&mut snapshot).into(), query).await?;
            snapshot.commit().await.map(|()| found)
        }
        within => with_parts(within, query).await,
    }
}

async fn with_parts(mut conn: Conn<'_>, query: Sql) -> Result<Vec<Request>> {
    let mut requests: Vec<Request> = query.all::<Row>(conn.lend()).await?.into_iter().map(Request::from).collect();
    for some in requests.chunks_mut(IDS_PER_QUERY) {
        let ids: Vec<_> = some.iter().map(|request| request.id.clone()).collect();
        let mut by_id: HashMap<_, _> = ids.iter().zip(some).collect();
        for (id, grant) in grants::of_requests(conn.lend(), &ids).await? {
            by_id.get_mut(&id).into_iter().for_each(|request| request.grants.push(grant.clone()));
        }
        let query = sql("SELECT * FROM access_reviews").push_in(" WHERE request_id", &ids).push(" ORDER BY position");
        for ReviewRow { request_id, review } in query.all(conn.lend()).await? {
            by_id.get_mut(&request_id).into_iter().for_each(|request| request.reviews.push(review.clone()));
        }
    }
    Ok(requests)
}

pub(crate) async fn load<'a>(conn: impl Into<Conn<'a>>, id: &RequestId) -> Result<Request> {
    matching(conn, select().push_bind(" id = ", id)).await?.pop().ok_or_else(|| {
        Error::not_found(format_args!("access request {id}")).hint("see your requests: lockhouse access list")
    })
}

pub(crate) async fn all_open(db: &Db) -> Result<Vec<Request>> {
    matching(db, select_open()).await
}

/// Requests that are ending do not count: their holder can do nothing about a target that is down.
pub(super) async fn count_open(tx: &mut Tx, requester: &UserId) -> Result<i64> {
    let query = sql("SELECT COUNT(*) FROM access_requests WHERE requester_id = $1 AND end_cause IS NULL");
    query.bind(requester).scalar(tx).await
}

/// Writes what differs from `before`.
pub(super) async fn save(tx: &mut Tx, before: Option<&Request>, request: &Request) -> Result<()> {
    let query = match before {
        None => sql("INSERT INTO access_requests (id, period, status, active_at, expires_at, end_cause, ended_at, starts_at, signed_off, cap,
                         service_id, requester_id, requester, reason, asked_period, created_at, review_by, break_glass, note, asked_start)
                     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)"),
        Some(_) => sql("UPDATE access_requests SET period = $2, status = $3, active_at = $4, expires_at = $5,
                            end_cause = $6, ended_at = $7, starts_at = $8, signed_off = $9, cap = $10 WHERE id = $1"),
    };
    let mut query = query
        .bind(&request.id)
        .bind(request.period)
        .bind(request.status)
        .bind(request.active_at)
        .bind(request.expires_at)
        .bind(request.end.as_ref().map(Json))
        .bind(request.ended_at)
        .bind(request.starts_at)
        .bind(request.review(Decision::SignedOff).is_some())
        .bind(request.cap);
    if before.is_none() {
        query = query
            .bind(&request.service)
            .bind(&request.requester_id)
            .bind(&request.requester)
            .bind(&request.reason)
            .bind(request.asked_period)
            .bind(request.created_at)
            .bind(request.review_by)
            .bind(request.break_glass)
            .bind(&request.note)
            .bind(request.asked_start);
    }
    query.execute(&mut *tx).await?;

    for (position, grant) in request.grants.iter().enumerate() {
        if before.and_then(|before| before.grants.get(position)) != Some(grant) {
            grants::save(tx, &request.id, position, grant).await?;
        }
    }
    for (position, review) in request.reviews.iter().enumerate().skip(before.map_or(0, |before| before.reviews.len())) {
        sql("INSERT INTO access_reviews (request_id, position, reviewer, decision, comment, at, user_id, period, via)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)")
        .bind(&request.id)
        .bind(position as i64)
        .bind(&review.reviewer)
        .bind(review.decision)
        .bind(&review.comment)
        .bind(review.at)
        .bind(&review.user_id)
        .bind(review.period)
        .bind(&review.via)
        .execute(&mut *tx)
        .await?;
    }
    Ok(())
}
