use lockhouse_domain::{Error, Result, WorkspaceId, WorkspaceName};
use lockhouse_kernel::{Tx, blobs, db::Conn, sql};

use super::Workspace;

pub async fn by_name<'a>(conn: impl Into<Conn<'a>>, name: &WorkspaceName) -> Result<Workspace> {
    let found = sql("SELECT * FROM workspaces WHERE name = $1").bind(name).optional(conn).await?;
    found.ok_or_else(|| Error::not_found(format_args!("workspace {name}")).hint("see yours: lockhouse workspace list"))
}

pub async fn by_id<'a>(conn: impl Into<Conn<'a>>, id: &WorkspaceId) -> Result<Workspace> {
    let found = sql("SELECT * FROM workspaces WHERE id = $1").bind(id).optional(conn).await?;
    found.ok_or_else(|| Error::not_found(format_args!("workspace {id}")))
}

/// Two names that differ only in case would be taken for each other.
pub(super) async fn namesake(tx: &mut Tx, name: &WorkspaceName) -> Result<Option<String>> {
    Ok(sql("SELECT name FROM workspaces WHERE LOWER(name) = LOWER($1)").bind(name).column(tx).await?.pop())
}

pub async fn save(tx: &mut Tx, workspace: &Workspace) -> Result<()> {
    crate::pools::check_open((&mut *tx).into(), &workspace.pool, &workspace.service, &workspace.environment).await?;
    sql("INSERT INTO workspaces (id, name, service, environment, description, repo, branch, dir, credential_kind,
             sealed_credential, engine, engine_version, require_other_confirmer, timeout, starts_empty,
             settings_version, variables_version, created_by, created_at, automation, sandbox, fabric, tags,
             state_only, state_readers, managed_by, pool)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22,
             $23, $24, $25, $26, $27)
         ON CONFLICT (id) DO UPDATE SET environment = $4, description = $5, repo = $6, branch = $7, dir = $8,
             credential_kind = $9, sealed_credential = $10, engine = $11, engine_version = $12,
             require_other_confirmer = $13, timeout = $14, starts_empty = $15, settings_version = $16,
             variables_version = $17, automation = $20, sandbox = $21, fabric = $22, tags = $23, state_only = $24,
             state_readers = $25, managed_by = $26, pool = $27")
    .bind(&workspace.id)
    .bind(&workspace.name)
    .bind(&workspace.service)
    .bind(&workspace.environment)
    .bind(&workspace.description)
    .bind(&workspace.repo)
    .bind(&workspace.branch)
    .bind(&workspace.dir)
    .bind(workspace.credential_kind)
    .bind(&workspace.sealed_credential)
    .bind(workspace.engine)
    .bind(&workspace.engine_version)
    .bind(workspace.require_other_confirmer)
    .bind(workspace.timeout)
    .bind(workspace.starts_empty)
    .bind(workspace.settings_version)
    .bind(workspace.variables_version)
    .bind(&workspace.created_by)
    .bind(workspace.created_at)
    .bind(&workspace.automation)
    .bind(&workspace.sandbox)
    .bind(&workspace.fabric)
    .bind(&workspace.tags)
    .bind(workspace.state_only)
    .bind(&workspace.state_readers)
    .bind(&workspace.managed_by)
    .bind(&workspace.pool)
    .execute(tx)
    .await
    .map(drop)
}

/// Takes the workspace's variables, runs and states with it.
pub async fn delete(tx: &mut Tx, id: &WorkspaceId) -> Result<()> {
    let owned = sql("SELECT blob_id FROM state_versions WHERE workspace_id = $1
                     UNION SELECT summary_blob FROM runs WHERE workspace_id = $1 AND summary_blob IS NOT NULL
                     UNION SELECT bundle_blob FROM runs WHERE workspace_id = $1 AND bundle_blob IS NOT NULL
         UNION SELECT json_blob FROM runs WHERE workspace_id = $1 AND json_blob IS NOT NULL
         UNION SELECT code_blob FROM runs WHERE workspace_id = $1 AND code_blob IS NOT NULL
         UNION SELECT log_blob FROM runs WHERE workspace_id = $1 AND log_blob IS NOT NULL
         UNION SELECT blob_id FROM uploads WHERE workspace_id = $1 AND blob_id IS NOT NULL
         UNION SELECT verdicts_blob FROM runs WHERE workspace_id = $1 AND verdicts_blob IS NOT NULL");
    let owned = owned.bind(id).column(&mut *tx).await?;
    sql("DELETE FROM workspaces WHERE id = $1").bind(id).execute(&mut *tx).await?;
    for blob in owned {
        blobs::delete(tx, &blob).await?;
    }
    Ok(())
}
