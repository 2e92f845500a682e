use lockhouse_domain::{GrantId, RequestId, Result, Time};
use lockhouse_kernel::{
    Json, Tx,
    catalogue::Role,
    db::{Conn, Db},
    sql,
};

use super::{Failure, Grant, GrantState};

#[derive(sqlx::FromRow)]
struct Row {
    id: GrantId,
    request_id: RequestId,
    name: String,
    target: String,
    role: String,
    scope: Option<String>,
    state: GrantState,
    unanswered_writes: i64,
    due_at: Option<Time>,
    failure: Option<Json<Failure>>,
    granted_at: Option<Time>,
    confirmed_until: Option<Time>,
    removed_at: Option<Time>,
}

pub(crate) async fn of_requests(conn: Conn<'_>, requests: &[RequestId]) -> Result<Vec<(RequestId, Grant)>> {
    let query = sql("SELECT * FROM access_grants").push_in(" WHERE request_id", requests).push(" ORDER BY position");
    let rows: Vec<Row> = query.all(conn).await?;
    let grant = |row: Row| {
        let role = Role { name: row.name, target: row.target, role: row.role, scope: row.scope, ..Role::default() };
        let Row { id, state, unanswered_writes, due_at, granted_at, confirmed_until, removed_at, .. } = row;
        let failure = row.failure.map(|failure| failure.0);
        (
            row.request_id,
            Grant {
                id,
                role,
                state,
                unanswered_writes,
                due_at,
                failure,
                granted_at,
                confirmed_until,
                removed_at,
                held_until: None,
            },
        )
    };
    Ok(rows.into_iter().map(grant).collect())
}

pub(crate) async fn save(tx: &mut Tx, request: &RequestId, position: usize, grant: &Grant) -> Result<()> {
    sql("INSERT INTO access_grants (id, request_id, position, name, target, role, scope, state, unanswered_writes,
                                    due_at, failure, granted_at, removed_at, confirmed_until)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
         ON CONFLICT (id) DO UPDATE SET state = $8, unanswered_writes = $9, due_at = $10, failure = $11,
                                        granted_at = $12, removed_at = $13, confirmed_until = $14")
    .bind(&grant.id)
    .bind(request)
    .bind(position as i64)
    .bind(&grant.role.name)
    .bind(&grant.role.target)
    .bind(&grant.role.role)
    .bind(&grant.role.scope)
    .bind(grant.state)
    .bind(grant.unanswered_writes)
    .bind(grant.due_at)
    .bind(grant.failure.as_ref().map(Json))
    .bind(grant.granted_at)
    .bind(grant.removed_at)
    .bind(grant.confirmed_until)
    .execute(tx)
    .await
    .map(drop)
}

/// Removals come first, so that access never stays on because new grants keep a target busy. One that has failed waits
/// its turn, so that it cannot keep new grants out either.
pub(super) async fn next_due(
    db: &Db,
    target: &str,
    now: Time,
    most_removals: i64,
) -> Result<Vec<(RequestId, GrantId)>> {
    let query = sql("SELECT request_id, id, state FROM access_grants
         WHERE target = $1 AND state IN ('granting', 'removing') AND due_at <= $2
         ORDER BY (state = 'removing' AND failure IS NULL) DESC, due_at LIMIT $3");
    let mut due: Vec<(RequestId, GrantId, GrantState)> =
        query.bind(target).bind(now).bind(most_removals).all(db).await?;
    due.truncate(due.iter().take_while(|(.., state)| *state == GrantState::Removing).count().max(1));
    Ok(due.into_iter().map(|(request, id, _)| (request, id)).collect())
}

/// New grants, and those in `state`. A removal behind a grant is not held up: it goes next.
pub(super) async fn waiting_untried(tx: &mut Tx, target: &str, state: GrantState) -> Result<Vec<(RequestId, GrantId)>> {
    let query = sql(
        "SELECT request_id, id FROM access_grants WHERE target = $1 AND state IN ('granting', $2) AND failure IS NULL",
    );
    query.bind(target).bind(state).all(tx).await
}

pub(super) async fn retry_all_now(tx: &mut Tx) -> Result<()> {
    let query = sql("UPDATE access_grants SET due_at = $1 WHERE failure IS NOT NULL AND due_at > $1");
    query.bind(tx.now()).execute(tx).await.map(drop)
}

/// Keeps every call away from a target that has asked for a pause.
pub(super) async fn pause(tx: &mut Tx, target: &str, until: Time) -> Result<()> {
    let query = sql(
        "UPDATE access_grants SET due_at = $1 WHERE target = $2 AND state IN ('granting', 'removing') AND due_at < $1",
    );
    query.bind(until).bind(target).execute(tx).await.map(drop)
}

/// Includes targets that have since left the configuration.
pub(super) async fn targets_in_use(tx: &mut Tx) -> Result<Vec<String>> {
    sql("SELECT DISTINCT target FROM access_grants WHERE state <> 'removed'").column(tx).await
}

pub(crate) async fn scopes_ever_used(db: &Db, target: &str) -> Result<Vec<String>> {
    sql("SELECT DISTINCT scope FROM access_grants WHERE target = $1 AND scope IS NOT NULL")
        .bind(target)
        .column(db)
        .await
}

#[derive(sqlx::FromRow)]
pub(super) struct Schedule {
    pub due_at: Time,
    pub watch_until: Option<Time>,
}

pub(super) async fn schedule<'a>(conn: impl Into<Conn<'a>>, target: &str) -> Result<Option<Schedule>> {
    sql("SELECT due_at, watch_until FROM access_checks WHERE target = $1").bind(target).optional(conn).await
}

pub(super) async fn set_due(tx: &mut Tx, target: &str, at: Time) -> Result<()> {
    sql("INSERT INTO access_checks (target, due_at) VALUES ($1, $2) ON CONFLICT (target) DO UPDATE SET due_at = $2")
        .bind(target)
        .bind(at)
        .execute(tx)
        .await
        .map(drop)
}

pub(super) async fn set_watch(tx: &mut Tx, target: &str, until: Time) -> Result<()> {
    let query = sql("UPDATE access_checks SET watch_until = $1 WHERE target = $2");
    query.bind(until).bind(target).execute(tx).await.map(drop)
}

pub(super) async fn set_checked(tx: &mut Tx, target: &str, error: Option<&str>) -> Result<()> {
    let query = sql("UPDATE access_checks SET checked_at = $1, error = $2 WHERE target = $3");
    query.bind(tx.now()).bind(error).bind(target).execute(tx).await.map(drop)
}

pub(crate) async fn last_check<'a>(
    conn: impl Into<Conn<'a>>,
    target: &str,
) -> Result<Option<(Option<Time>, Option<String>)>> {
    sql("SELECT checked_at, error FROM access_checks WHERE target = $1").bind(target).optional(conn).await
}
