//! Readers' locks: taking and releasing them, and what they refuse.

use std::collections::{HashMap, HashSet};

use lockhouse_domain::{Error, Result, Time, WorkspaceId};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{Audit, Json, Kernel, Tx, db::Conn, sql};

use super::{
    declared::{self, Break, Declared, Findings, Read},
    mirror,
    model::Contract,
    propagation, store,
};
use crate::runs::{Run, Status};

const MOST_NAMED: usize = 50;

pub(super) fn listed(names: impl IntoIterator<Item = String>) -> String {
    let mut names: Vec<_> = names.into_iter().collect();
    if names.len() > MOST_NAMED {
        let rest = names.drain(MOST_NAMED - 1..).count();
        names.push(format!("{rest} more"));
    }
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// All who hold a lock, here or in a mirror, but for the workspaces of the `spared` services.
pub(super) async fn holder_names(conn: Conn<'_>, contract: &Contract, spared: &[String]) -> Result<Vec<String>> {
    let own = store::holders(conn, contract).await?.into_iter().filter(|it| !spared.contains(&it.service.to_string()));
    let outside = contract.outside_locks.iter().map(|name| format!("{name} (outside Lockhouse)"));
    Ok(own.map(|holder| holder.workspace.to_string()).chain(outside).collect())
}

/// `subject` starts a sentence that each break completes.
pub(super) async fn refusal(mut conn: Conn<'_>, now: Time, subject: &str, breaks: &[Break]) -> Result<Option<Error>> {
    let (mut sentences, mut first) = (Vec::new(), None);
    for Break { contract, how, spared } in breaks {
        let Some(contract) = store::find(conn.lend(), contract).await? else { continue };
        let waived = contract.waiver.as_ref().filter(|waiver| now < waiver.expires_at).map(|waiver| &waiver.holders);
        let mut names = holder_names(conn.lend(), &contract, spared).await?;
        names.retain(|name| !waived.is_some_and(|waived| waived.contains(name)));
        if !names.is_empty() {
            sentences.push(format!("{subject} {how}, but it is locked by {}", listed(names)));
            first.get_or_insert(contract);
        }
    }
    Ok(first.map(|contract| {
        Error::conflict(sentences.join("; ")).hint(format!(
            "its readers must first be applied without it (a new form can be published beside it, under a new name); \
             or ask an admin: lockhouse contract override {} --reason TEXT",
            contract.arguments()
        ))
    }))
}

/// Says which of the contracts that a plan read has changed since.
pub(super) async fn outdated(conn: Conn<'_>, findings: &Findings) -> Result<Option<String>> {
    let query =
        sql("SELECT id, value_version FROM contracts WHERE").push_in(" id", findings.reads.iter().map(|it| &it.0));
    let now: HashMap<String, i64> = query.all(conn).await?.into_iter().collect();
    Ok(findings.reads.iter().find_map(|(id, name, version)| match now.get(id) {
        None => Some(format!("the contract {name} has been removed")),
        Some(changed) => (changed > version).then(|| format!("the contract {name} has changed")),
    }))
}

/// The contracts that a plan reads and its workspace has no lock on.
async fn newly_read(mut conn: Conn<'_>, reader: &WorkspaceId, findings: &Findings) -> Result<Vec<Contract>> {
    let held: HashSet<_> = store::held_by(conn.lend(), reader).await?.into_iter().collect();
    let ids = findings.reads.iter().map(|it| &it.0).filter(|id| !held.contains(*id));
    store::select_where().push_in(" contract.id", ids).all(conn).await
}

/// Says which contract the workspace can no longer start to read. Without a lock, nothing kept its terms.
pub(super) async fn unavailable(
    mut conn: Conn<'_>,
    reader: &WorkspaceId,
    findings: &Findings,
) -> Result<Option<String>> {
    let is_read_as_it_is =
        |it: &Contract| findings.reads.iter().any(|(id, _, read)| (id, *read) == (&it.id, it.version));
    Ok(newly_read(conn.lend(), reader, findings).await?.iter().find_map(|contract| match &contract.broken_by {
        Some(run) => Some(format!("{run} has begun to change or remove the contract {}", contract.name)),
        None => (!is_read_as_it_is(contract)).then(|| format!("the contract {} has changed", contract.name)),
    }))
}

/// Workspaces that read from each other could never be destroyed, and could wake each other for ever.
pub(super) async fn cycle(mut conn: Conn<'_>, reader: &WorkspaceId, findings: &Findings) -> Result<Option<String>> {
    let is_read =
        sql("SELECT id FROM contracts JOIN contract_locks ON contract_id = id WHERE contracts.workspace_id = $1");
    if findings.reads.is_empty() || !is_read.bind(reader).exists(conn.lend()).await? {
        return Ok(None);
    }
    let fresh = newly_read(conn.lend(), reader, findings).await?;
    if fresh.is_empty() {
        return Ok(None);
    }
    let below = propagation::downstream(&store::edges(conn).await?, [reader]);
    Ok(fresh.iter().find(|contract| below.contains(&contract.workspace_id)).map(
        |Contract { name, producer, .. }| {
            format!("reading {name} would make a cycle, since {producer} depends on this workspace's contracts")
        },
    ))
}

async fn take(tx: &mut Tx, run: &Run, contract: &str, version: i64) -> Result<bool> {
    let insert = sql("INSERT INTO contract_locks (contract_id, workspace_id, version, taken_by, taken_at)
                      SELECT id, $2, $3, $4, $5 FROM contracts WHERE id = $1 ON CONFLICT DO NOTHING");
    Ok(insert.bind(contract).bind(&run.workspace_id).bind(version).bind(&run.id).bind(tx.now()).execute(tx).await? > 0)
}

/// Locks are taken when a run is confirmed, since its apply may leave things half done. One that never starts gives them back.
pub(super) async fn follow(tx: &mut Tx, run: &Run) -> Result<()> {
    if run.confirmation.is_none() {
        return Ok(());
    }
    let Some(findings) = declared::findings((&mut *tx).into(), &run.id).await? else { return Ok(()) };
    if run.status == Status::Applying {
        let mark = sql("UPDATE contracts SET broken_by = $1 WHERE broken_by IS NULL").bind(&run.id);
        mark.push_in(" AND id", findings.breaks.iter().map(|it| &it.contract)).execute(&mut *tx).await?;
        return take_all(tx, run, &findings).await;
    }
    // After an apply that stopped halfway, what a contract describes may be gone. It stays shut until a whole one succeeds.
    if run.status == Status::Applied || run.apply_started_at.is_none() {
        let unmark = sql("UPDATE contracts SET broken_by = NULL WHERE workspace_id = $1 AND broken_by = $2");
        unmark.bind(&run.workspace_id).bind(&run.id).execute(&mut *tx).await?;
    }
    if run.apply_started_at.is_none() {
        let taken = sql("SELECT contract_id FROM contract_locks WHERE workspace_id = $1 AND taken_by = $2");
        let taken = taken.bind(&run.workspace_id).bind(&run.id).column(&mut *tx).await?;
        release(tx, run, taken).await?;
    }
    Ok(())
}

pub(super) async fn take_all(tx: &mut Tx, run: &Run, findings: &Findings) -> Result<()> {
    let mut taken = Vec::new();
    for (contract, name, version) in &findings.reads {
        taken.extend(take(tx, run, contract, *version).await?.then_some(name));
    }
    if !taken.is_empty() {
        tx.audit(lock_entry("contract.locked", run).with("contracts", taken));
        mirror::refresh(tx).await?;
    }
    Ok(())
}

async fn release(tx: &mut Tx, run: &Run, contracts: Vec<String>) -> Result<()> {
    if contracts.is_empty() {
        return Ok(());
    }
    let names: Vec<String> =
        sql("SELECT name FROM contracts WHERE").push_in(" id", &contracts).column(&mut *tx).await?;
    let delete = sql("DELETE FROM contract_locks WHERE workspace_id = $1").bind(&run.workspace_id);
    delete.push_in(" AND contract_id", &contracts).execute(&mut *tx).await?;
    tx.audit(lock_entry("contract.released", run).with("contracts", names));
    mirror::refresh(tx).await
}

fn lock_entry(action: &'static str, run: &Run) -> Audit {
    Audit::new(action, &run.workspace).service(&run.service).with("run", &run.id)
}

fn reads_context(workspace: &WorkspaceId) -> String {
    format!("{workspace} contract reads")
}

/// After all of the code is applied: the workspace holds a lock on what that code reads, and on nothing else.
pub(super) async fn keep_only(tx: &mut Tx, run: &Run, declared: &Declared, findings: &Findings) -> Result<()> {
    let mut unread = store::held_by((&mut *tx).into(), &run.workspace_id).await?;
    unread.retain(|held| findings.reads.iter().all(|(id, ..)| id != held));
    release(tx, run, unread).await?;
    for (contract, _, version) in &findings.reads {
        let update = sql("UPDATE contract_locks SET version = $3 WHERE contract_id = $1 AND workspace_id = $2");
        update.bind(contract).bind(&run.workspace_id).bind(version).execute(&mut *tx).await?;
    }
    sql("DELETE FROM contract_consumers WHERE workspace_id = $1").bind(&run.workspace_id).execute(&mut *tx).await?;
    if declared.consume.is_empty() || run.options.mode == PlanMode::Destroy {
        return propagation::forget(tx, &run.workspace_id).await;
    }
    let is_read = |name: &str| declared.reads.iter().any(|read| read.name == name);
    let open: Vec<_> = declared.consume.iter().filter(|it| !it.is_spelled_out() || !it.named().all(is_read)).collect();
    let sealed = tx.ctx().kernel().vault().seal_json(&reads_context(&run.workspace_id), &declared.reads)?;
    let insert = sql("INSERT INTO contract_consumers (workspace_id, patterns, sealed_reads) VALUES ($1, $2, $3)");
    insert
        .bind(&run.workspace_id)
        .bind((!open.is_empty()).then_some(Json(open)))
        .bind(sealed)
        .execute(tx)
        .await
        .map(drop)
}

pub(super) async fn last_reads(kernel: &Kernel, workspace: &WorkspaceId) -> Result<Vec<Read>> {
    let query = sql("SELECT sealed_reads FROM contract_consumers WHERE workspace_id = $1").bind(workspace);
    let sealed = query.column::<Vec<u8>>(kernel.db()).await?.pop();
    sealed.map_or(Ok(Vec::new()), |sealed| kernel.vault().open_json(&reads_context(workspace), &sealed))
}
