use lockhouse_domain::{Error, PullId, RepositoryId, Result, WorkspaceId};
use lockhouse_kernel::{
    Json, Tx,
    db::{Conn, Sql},
    sql,
};

use super::{Facts, Pull, Reported, State};
use crate::runs::{self, Run};

pub(super) fn select_where() -> Sql {
    sql(
        "SELECT pull.*, address FROM pull_requests pull JOIN repositories ON repositories.id = pull.repository_id WHERE",
    )
}

pub async fn find<'a>(conn: impl Into<Conn<'a>>, id: &PullId) -> Result<Option<Pull>> {
    select_where().push_bind(" pull.id = ", id).optional(conn).await
}

pub async fn get<'a>(conn: impl Into<Conn<'a>>, id: &PullId) -> Result<Pull> {
    find(conn, id)
        .await?
        .ok_or_else(|| Error::not_found(format_args!("pull request {id}")).hint("see them: lockhouse pr list"))
}

pub async fn open_in<'a>(conn: impl Into<Conn<'a>>, repository: &RepositoryId) -> Result<Vec<Pull>> {
    select_where()
        .push_bind(" pull.is_open AND pull.repository_id = ", repository)
        .push(" ORDER BY pull.number")
        .all(conn)
        .await
}

/// The pull request whose merge made this commit, among those that closed last.
pub async fn merged_as(tx: &mut Tx, repository: &RepositoryId, commit: &str) -> Result<Option<Pull>> {
    let closed = select_where()
        .push_bind(" NOT pull.is_open AND pull.repository_id = ", repository)
        .push(" ORDER BY pull.updated_at DESC LIMIT 50");
    Ok(closed.all::<Pull>(tx).await?.into_iter().find(|pull| pull.facts.merge_commit.as_deref() == Some(commit)))
}

pub(super) async fn save_facts(tx: &mut Tx, repository: &RepositoryId, facts: &Facts) -> Result<Pull> {
    let id =
        sql("INSERT INTO pull_requests (id, repository_id, number, is_open, facts, last_comment, reported, updated_at)
         VALUES ($1, $2, $3, $4, $5, 0, $6, $7)
         ON CONFLICT (repository_id, number) DO UPDATE SET is_open = $4, facts = $5, updated_at = $7 RETURNING id")
        .bind(PullId::random())
        .bind(repository)
        .bind(facts.number)
        .bind(facts.state == State::Open)
        .bind(Json(facts))
        .bind(Json(Reported::default()))
        .bind(tx.now())
        .scalar(&mut *tx)
        .await?;
    get(tx, &id).await
}

/// Newest first.
pub(super) async fn runs_of<'a>(conn: impl Into<Conn<'a>>, pull: &PullId, after: i64) -> Result<Vec<Run>> {
    runs::store::select_where()
        .push_bind(" run.pull_id = ", pull)
        .push_bind(" AND run.seq > ", after)
        .push(" ORDER BY run.seq DESC")
        .all(conn)
        .await
}

/// The newest of each pull request in each workspace.
pub(super) async fn newest_runs(conn: Conn<'_>, pulls: &[Pull]) -> Result<Vec<Run>> {
    let newest = runs::store::select_where().push(" run.seq IN (SELECT MAX(seq) FROM runs");
    newest
        .push_in(" WHERE pull_id", pulls.iter().map(|it| &it.id))
        .push(" GROUP BY pull_id, workspace_id)")
        .all(conn)
        .await
}

pub(super) async fn holder<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Option<Pull>> {
    select_where()
        .push_bind(" pull.id IN (SELECT pull_id FROM pull_locks WHERE workspace_id = ", workspace)
        .push(")")
        .optional(conn)
        .await
}

pub(super) async fn touch(tx: &mut Tx, pull: &PullId, workspace: &WorkspaceId) -> Result<()> {
    let insert = sql("INSERT INTO pull_workspaces (pull_id, workspace_id) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    insert.bind(pull).bind(workspace).execute(tx).await.map(drop)
}
