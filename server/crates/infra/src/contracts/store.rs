use std::collections::HashMap;

use lockhouse_domain::{Result, WorkspaceId};
use lockhouse_kernel::{
    Json, Kernel, Tx,
    db::{Conn, Sql},
    sql,
};

use super::model::{Change, Content, Contract, Holder, Version};
use crate::{runs::Run, workspaces::Workspace};

const KEPT_VERSIONS: i64 = 100;

pub(super) fn select_where() -> Sql {
    sql("SELECT contract.*, workspace.name AS producer, workspace.service AS service
         FROM contracts contract JOIN workspaces workspace ON workspace.id = contract.workspace_id WHERE")
}

pub(super) fn holders_where() -> Sql {
    sql("SELECT held.*, workspace.name AS workspace, workspace.service AS service,
                wakeup.workspace_id IS NOT NULL AS is_waking, wakeup.run_id AS run_id
         FROM contract_locks held JOIN workspaces workspace ON workspace.id = held.workspace_id
         LEFT JOIN contract_wakeups wakeup ON wakeup.workspace_id = held.workspace_id WHERE")
}

pub(super) fn fabric_of(workspace: &Workspace) -> &str {
    workspace.fabric.as_deref().unwrap_or_default()
}

pub(super) async fn find(conn: Conn<'_>, id: &str) -> Result<Option<Contract>> {
    select_where().push_bind(" contract.id = ", id).optional(conn).await
}

pub(super) async fn published_by(conn: Conn<'_>, workspace: &WorkspaceId) -> Result<Vec<Contract>> {
    let mut found: Vec<Contract> = select_where().push_bind(" contract.workspace_id = ", workspace).all(conn).await?;
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

/// Another workspace's contract that has this name where `workspace` publishes.
pub(super) async fn namesake(conn: Conn<'_>, workspace: &Workspace, name: &str) -> Result<Option<Contract>> {
    let query = select_where().push_bind(" contract.environment = ", &workspace.environment);
    let query =
        query.push_bind(" AND contract.fabric = ", fabric_of(workspace)).push_bind(" AND contract.name = ", name);
    query.push_bind(" AND contract.workspace_id <> ", &workspace.id).optional(conn).await
}

/// The contracts that are published in the environment itself, outside any fabric.
pub(crate) async fn names_in(conn: Conn<'_>, environment: &str) -> Result<Vec<String>> {
    sql("SELECT name FROM contracts WHERE environment = $1 AND fabric = ''").bind(environment).column(conn).await
}

/// The producer of each contract of a fabric that somebody reads, by the contract's name.
pub(crate) async fn locked_in(conn: Conn<'_>, fabric: &str) -> Result<HashMap<String, String>> {
    let query = sql("SELECT contract.name, workspace.name AS producer
                     FROM contracts contract JOIN workspaces workspace ON workspace.id = contract.workspace_id
                     WHERE contract.fabric = $1 AND contract.id IN (SELECT contract_id FROM contract_locks)");
    Ok(query.bind(fabric).all(conn).await?.into_iter().collect())
}

pub(super) async fn holders(conn: Conn<'_>, contract: &Contract) -> Result<Vec<Holder>> {
    let mut found: Vec<Holder> = holders_where().push_bind(" held.contract_id = ", &contract.id).all(conn).await?;
    found.sort_by(|a, b| a.workspace.cmp(&b.workspace));
    Ok(found)
}

pub(super) async fn held_by(conn: Conn<'_>, workspace: &WorkspaceId) -> Result<Vec<String>> {
    sql("SELECT contract_id FROM contract_locks WHERE workspace_id = $1").bind(workspace).column(conn).await
}

/// Each reader, with a workspace that it reads from.
pub(super) async fn edges(conn: Conn<'_>) -> Result<Vec<(WorkspaceId, WorkspaceId)>> {
    sql("SELECT DISTINCT held.workspace_id AS reader, contract.workspace_id AS producer
         FROM contract_locks held JOIN contracts contract ON contract.id = held.contract_id")
    .all(conn)
    .await
}

fn context(contract: &Contract, number: i64) -> String {
    format!("contract {} version {number}", contract.id)
}

pub(super) async fn content(kernel: &Kernel, contract: &Contract, number: i64) -> Result<Option<Content>> {
    let query = sql("SELECT sealed FROM contract_versions WHERE contract_id = $1 AND number = $2");
    let sealed = query.bind(&contract.id).bind(number).column::<Vec<u8>>(kernel.db()).await?.pop();
    sealed.map(|sealed| kernel.vault().open_json(&context(contract, number), &sealed)).transpose()
}

/// Newest first.
pub(super) async fn history(conn: Conn<'_>, contract: &Contract) -> Result<Vec<Version>> {
    let query = sql("SELECT number, changes, run_id, published_by, published_at FROM contract_versions
                     WHERE contract_id = $1 ORDER BY number DESC");
    query.bind(&contract.id).all(conn).await
}

/// Stores the contract as its `version`. Locks and the waiver have writers of their own.
pub(super) async fn add_version(
    tx: &mut Tx,
    contract: &Contract,
    content: &Content,
    changes: &[Change],
    run: &Run,
) -> Result<()> {
    sql("INSERT INTO contracts (id, environment, fabric, name, workspace_id, output, version, value_version, is_sensitive,
             deprecated, readers, outside_locks, updated_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, '[]', $12)
         ON CONFLICT (id) DO UPDATE SET output = $6, version = $7, value_version = $8, is_sensitive = $9, deprecated = $10,
             readers = $11, updated_at = $12")
    .bind(&contract.id)
    .bind(&contract.environment)
    .bind(&contract.fabric)
    .bind(&contract.name)
    .bind(&contract.workspace_id)
    .bind(&contract.output)
    .bind(contract.version)
    .bind(contract.value_version)
    .bind(contract.is_sensitive)
    .bind(&contract.deprecated)
    .bind(&contract.readers)
    .bind(contract.updated_at)
    .execute(&mut *tx)
    .await?;
    sql("INSERT INTO contract_versions (contract_id, number, changes, sealed, run_id, published_by, published_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)")
    .bind(&contract.id)
    .bind(contract.version)
    .bind(Json(changes))
    .bind(tx.ctx().kernel().vault().seal_json(&context(contract, contract.version), content)?)
    .bind(&run.id)
    .bind(run.responsible())
    .bind(contract.updated_at)
    .execute(&mut *tx)
    .await?;
    let old = sql("DELETE FROM contract_versions WHERE contract_id = $1 AND number <= $2");
    old.bind(&contract.id).bind(contract.version - KEPT_VERSIONS).execute(tx).await.map(drop)
}
