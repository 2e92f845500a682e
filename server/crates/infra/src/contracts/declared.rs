//! What one run's code publishes and reads, kept from its plan to its end.

use lockhouse_domain::{Result, RunId};
use lockhouse_kernel::{Json, Tx, Vault, db::Conn, sql};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::manifest::Consume;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Declared {
    pub offers: Vec<Offer>,
    pub consume: Vec<Consume>,
    pub reads: Vec<Read>,
}

/// A `[[publish]]`, with its schema read.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Offer {
    pub name: String,
    pub output: String,
    pub schema: Option<Value>,
    pub deprecated: Option<String>,
    pub readers: Option<Vec<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Read {
    pub contract: String,
    pub name: String,
    pub version: i64,
    pub is_sensitive: bool,
    pub value: Value,
}

/// What a confirmation must check again. It holds no value.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Findings {
    pub notes: Vec<Note>,
    /// Each contract's id, name and version.
    pub reads: Vec<(String, String, i64)>,
    pub breaks: Vec<Break>,
    /// The names of the contracts that the plan publishes, changes or removes.
    pub touched: Vec<String>,
}

/// One line about contracts, for whoever reads a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub is_warning: bool,
    pub text: String,
}

impl Note {
    pub(super) fn plain(text: String) -> Self {
        Self { is_warning: false, text }
    }

    pub(super) fn warning(text: String) -> Self {
        Self { is_warning: true, text }
    }

    pub(crate) fn lines(notes: &[Self]) -> String {
        notes
            .iter()
            .map(|it| format!("{}: {}\n", if it.is_warning { "Warning" } else { "Contracts" }, it.text))
            .collect()
    }
}

/// A change that no reader may be exposed to.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Break {
    pub contract: String,
    /// Completes "this plan …".
    pub how: String,
    /// The services whose readers it does not touch.
    pub spared: Vec<String>,
}

fn context(run: &RunId) -> String {
    format!("{run} contracts")
}

pub(super) async fn save(tx: &mut Tx, run: &RunId, declared: &Declared, findings: &Findings) -> Result<()> {
    let sealed = tx.ctx().kernel().vault().seal_json(&context(run), declared)?;
    let upsert = sql("INSERT INTO run_contracts (run_id, findings, sealed) VALUES ($1, $2, $3)
                      ON CONFLICT (run_id) DO UPDATE SET findings = $2, sealed = $3");
    upsert.bind(run).bind(Json(findings)).bind(sealed).execute(tx).await.map(drop)
}

pub(super) async fn save_findings(tx: &mut Tx, run: &RunId, findings: &Findings) -> Result<()> {
    sql("UPDATE run_contracts SET findings = $2 WHERE run_id = $1")
        .bind(run)
        .bind(Json(findings))
        .execute(tx)
        .await
        .map(drop)
}

/// `None` for a run that has nothing to do with contracts.
pub(super) async fn findings(conn: Conn<'_>, run: &RunId) -> Result<Option<Findings>> {
    let found =
        sql("SELECT findings FROM run_contracts WHERE run_id = $1").bind(run).column::<Json<Findings>>(conn).await?;
    Ok(found.into_iter().next().map(|findings| findings.0))
}

pub(super) async fn load(conn: Conn<'_>, vault: &Vault, run: &RunId) -> Result<Option<(Declared, Findings)>> {
    let query = sql("SELECT sealed, findings FROM run_contracts WHERE run_id = $1 AND sealed IS NOT NULL");
    let Some((sealed, Json(findings))) = query.bind(run).optional::<(Vec<u8>, Json<Findings>)>(conn).await? else {
        return Ok(None);
    };
    Ok(Some((vault.open_json(&context(run), &sealed)?, findings)))
}

pub(super) async fn erase(tx: &mut Tx, run: &RunId) -> Result<()> {
    sql("UPDATE run_contracts SET sealed = NULL WHERE run_id = $1").bind(run).execute(tx).await.map(drop)
}
