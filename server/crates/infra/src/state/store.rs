use lockhouse_domain::{Error, Result, WorkspaceId};
use lockhouse_kernel::{
    Tx, blobs,
    db::{Conn, Db},
    sql,
};

use super::StateVersion;
use crate::{runs::Run, workspaces::Workspace};

pub async fn current<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Option<StateVersion>> {
    let query = sql(
        "SELECT * FROM state_versions WHERE workspace_id = $1 AND origin <> 'recovery' ORDER BY number DESC LIMIT 1",
    );
    query.bind(workspace).optional(conn).await
}

pub async fn numbered(db: &Db, workspace: &Workspace, number: i64) -> Result<StateVersion> {
    let query =
        sql("SELECT * FROM state_versions WHERE workspace_id = $1 AND number = $2").bind(&workspace.id).bind(number);
    query.optional(db).await?.ok_or_else(|| {
        Error::not_found(format_args!("state version {number} of {}", workspace.name))
            .hint(format!("see them: lockhouse state versions {}", workspace.name))
    })
}

pub(super) async fn newest_first(
    db: &Db,
    workspace: &WorkspaceId,
    before: Option<i64>,
    limit: i64,
) -> Result<Vec<StateVersion>> {
    let query =
        sql("SELECT * FROM state_versions WHERE workspace_id = $1").bind(workspace).push_if(" AND number < ", before);
    query.push_bind(" ORDER BY number DESC LIMIT ", limit).all(db).await
}

/// The newest version, if it is a recovery copy.
pub async fn unused_recovery<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Option<StateVersion>> {
    let newest =
        sql("SELECT * FROM state_versions WHERE workspace_id = $1 ORDER BY number DESC LIMIT 1").bind(workspace);
    Ok(newest.optional::<StateVersion>(conn).await?.filter(|version| version.origin == super::Origin::Recovery))
}

/// The run's last recovery copy, unless the workspace has had a newer state since.
pub async fn undecided_recovery<'a>(conn: impl Into<Conn<'a>>, run: &Run) -> Result<Option<StateVersion>> {
    sql("SELECT * FROM state_versions WHERE workspace_id = $1 AND run_id = $2 AND origin = 'recovery'
         AND number > (SELECT COALESCE(MAX(number), 0) FROM state_versions WHERE workspace_id = $1 AND origin <> 'recovery')
         ORDER BY number DESC LIMIT 1")
    .bind(&run.workspace_id)
    .bind(&run.id)
    .optional(conn)
    .await
}

pub(super) async fn run_has_stored(tx: &mut Tx, run: &Run, sha256: &str) -> Result<bool> {
    let query = sql("SELECT 1 FROM state_versions WHERE workspace_id = $1 AND run_id = $2 AND sha256 = $3");
    query.bind(&run.workspace_id).bind(&run.id).bind(sha256).exists(tx).await
}

pub(super) async fn next_number(tx: &mut Tx, workspace: &WorkspaceId) -> Result<i64> {
    sql("SELECT COALESCE(MAX(number), 0) + 1 FROM state_versions WHERE workspace_id = $1")
        .bind(workspace)
        .scalar(tx)
        .await
}

pub(super) async fn insert(tx: &mut Tx, version: &StateVersion) -> Result<()> {
    blobs::keep(tx, &version.blob_id).await?;
    sql("INSERT INTO state_versions (workspace_id, number, origin, lineage, serial, engine_version, resource_count, blob_id,
             size, sha256, run_id, restored_from, created_by, created_at, opaque)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)")
    .bind(&version.workspace_id)
    .bind(version.number)
    .bind(version.origin)
    .bind(&version.lineage)
    .bind(version.serial)
    .bind(&version.engine_version)
    .bind(version.resource_count)
    .bind(&version.blob_id)
    .bind(version.size)
    .bind(&version.sha256)
    .bind(&version.run_id)
    .bind(version.restored_from)
    .bind(&version.created_by)
    .bind(version.created_at)
.bind(version.opaque)
    .execute(tx)
    .await
    .map(drop)
}
