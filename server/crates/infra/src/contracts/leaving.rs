//! A workspace that is deleted, or moves to another environment, takes its contracts from their readers.

use lockhouse_domain::Result;
use lockhouse_kernel::{Audit, Tx, sql};

use super::{assessment::removal, locks, mirror, publishing, store};
use crate::workspaces::Workspace;

/// Call it before a workspace is deleted. It refuses while another workspace reads one of its contracts.
pub(crate) async fn forget(tx: &mut Tx, workspace: &Workspace) -> Result<()> {
    withdraw(tx, workspace, "deleting", "workspace.deleted").await
}

/// Its next apply publishes and reads in the new environment. It keeps its locks until then.
pub(crate) async fn moved(tx: &mut Tx, workspace: &Workspace) -> Result<()> {
    withdraw(tx, workspace, "moving", "workspace.updated").await.map_err(|error| error.field("environment"))?;
    let patterns = sql("UPDATE contract_consumers SET patterns = NULL WHERE workspace_id = $1");
    patterns.bind(&workspace.id).execute(tx).await.map(drop)
}

/// For a workspace that has ended without a destroy run.
pub(crate) async fn stop_reading(tx: &mut Tx, workspace: &Workspace) -> Result<()> {
    sql("DELETE FROM contract_consumers WHERE workspace_id = $1").bind(&workspace.id).execute(&mut *tx).await?;
    if sql("DELETE FROM contract_locks WHERE workspace_id = $1").bind(&workspace.id).execute(&mut *tx).await? == 0 {
        return Ok(());
    }
    tx.audit(Audit::new("contract.released", &workspace.name).service(&workspace.service));
    mirror::refresh(tx).await
}

async fn withdraw(tx: &mut Tx, workspace: &Workspace, deed: &str, action: &'static str) -> Result<()> {
    let (published, now) = (store::published_by((&mut *tx).into(), &workspace.id).await?, tx.now());
    let (subject, breaks) = (format!("{deed} {}", workspace.name), published.iter().map(removal).collect::<Vec<_>>());
    if let Some(error) = locks::refusal((&mut *tx).into(), now, &subject, &breaks).await? {
        return Err(tx.ctx().refuse(error, Audit::new(action, &workspace.name).service(&workspace.service)));
    }
    for contract in &published {
        publishing::remove(tx, contract).await?;
    }
    mirror::refresh(tx).await
}
