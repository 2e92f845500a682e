use lockhouse_domain::{BlobId, Error, Result, WorkspaceId};
use lockhouse_execution::{
    PlanMode, overwritten_values,
    rewrite::{Finding, Settled},
};
use lockhouse_kernel::{Json, Kernel, Tx, Vault, blobs, db::Conn, sql};

use super::{Drift, topic};
use crate::runs::{Options, Run};

/// Every workspace has a row here, whether or not it has been checked.
pub const SELECT_WHERE: &str = "SELECT w.id AS workspace_id, w.name AS workspace, w.service, w.environment, due_at, run_id, checked_at, found_at,
                sealed_findings, COALESCE(has_failed, FALSE) AS has_failed, COALESCE(clean_at, w.created_at) AS clean_at,
                COALESCE(drifted, 0) AS drifted, COALESCE(not_applied, 0) AS not_applied, COALESCE(told, '') AS told,
                COALESCE(acted, '') AS acted
         FROM workspaces w LEFT JOIN drift ON drift.workspace_id = w.id WHERE";

pub async fn get<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Drift> {
    sql(SELECT_WHERE).push_bind(" w.id = ", workspace).one(conn).await
}

pub async fn save(tx: &mut Tx, it: &Drift) -> Result<()> {
    tx.signal(topic(&it.workspace));
    sql("INSERT INTO drift (workspace_id, due_at, run_id, has_failed, checked_at, clean_at, found_at, drifted, not_applied,
                            sealed_findings, told, acted)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
         ON CONFLICT (workspace_id) DO UPDATE SET due_at = $2, run_id = $3, has_failed = $4, checked_at = $5, clean_at = $6,
             found_at = $7, drifted = $8, not_applied = $9, sealed_findings = $10, told = $11, acted = $12")
    .bind(&it.workspace_id).bind(it.due_at).bind(&it.run_id).bind(it.has_failed).bind(it.checked_at).bind(it.clean_at)
    .bind(it.found_at).bind(it.drifted).bind(it.not_applied).bind(&it.sealed_findings).bind(&it.told).bind(&it.acted)
    .execute(tx).await.map(drop)
}

impl Drift {
    pub(super) fn findings(&self, vault: &Vault) -> Result<Vec<Finding>> {
        let context = format!("{} drift", self.workspace_id);
        self.sealed_findings.as_ref().map_or(Ok(Vec::new()), |sealed| vault.open_json(&context, sealed))
    }

    pub(super) fn set_findings(&mut self, vault: &Vault, findings: &[Finding]) -> Result<()> {
        self.drifted = findings.iter().filter(super::is_drift).count() as i64;
        self.not_applied = findings.len() as i64 - self.drifted;
        self.sealed_findings = Some(vault.seal_json(&format!("{} drift", self.workspace_id), &findings)?);
        Ok(())
    }
}

fn state_version(run: &Run) -> i64 {
    run.basis.as_ref().and_then(|basis| basis.state_version).unwrap_or(0)
}

/// What earlier plans have learned about the state version that this run plans from.
pub(crate) async fn settled(kernel: &Kernel, run: &Run) -> Result<Settled> {
    let query = sql("SELECT sealed FROM settled_values WHERE workspace_id = $1 AND state_version = $2");
    let sealed: Option<Vec<u8>> =
        query.bind(&run.workspace_id).bind(state_version(run)).column(kernel.db()).await?.pop();
    match sealed {
        Some(sealed) => kernel.vault().open_json(&format!("{} settled", run.workspace_id), &sealed),
        None => since_last_apply(kernel, run).await,
    }
}

/// A refresh, or a state pushed by hand, records a change without making it part of the code.
async fn since_last_apply(kernel: &Kernel, run: &Run) -> Result<Settled> {
    let query = sql(
        "SELECT blob_id, options FROM state_versions v LEFT JOIN runs ON runs.id = run_id AND origin = 'run'
                     WHERE v.workspace_id = $1 AND number <= $2 AND origin <> 'recovery' ORDER BY number DESC LIMIT 50",
    );
    let versions: Vec<(BlobId, Option<Json<Options>>)> =
        query.bind(&run.workspace_id).bind(state_version(run)).all(kernel.db()).await?;
    let applied =
        versions.iter().position(|(_, options)| options.as_ref().is_some_and(|it| it.mode != PlanMode::RefreshOnly));
    let Some(applied) = applied.filter(|index| *index > 0) else { return Ok(Settled::new()) };
    let (applied, current) =
        (blobs::read(kernel, &versions[applied].0).await?, blobs::read(kernel, &versions[0].0).await?);
    tokio::task::spawn_blocking(move || overwritten_values(&applied, &current)).await.map_err(Error::internal)
}

pub async fn save_settled(tx: &mut Tx, run: &Run, settled: &Settled) -> Result<()> {
    let sealed = tx.ctx().kernel().vault().seal_json(&format!("{} settled", run.workspace_id), settled)?;
    sql("INSERT INTO settled_values (workspace_id, state_version, sealed) VALUES ($1, $2, $3)
         ON CONFLICT (workspace_id) DO UPDATE SET state_version = $2, sealed = $3")
    .bind(&run.workspace_id)
    .bind(state_version(run))
    .bind(sealed)
    .execute(tx)
    .await
    .map(drop)
}
