//! After a run has left the state matching the code: publishes its contracts, and settles its locks.

use std::collections::BTreeMap;

use lockhouse_domain::{Error, ErrorKind, Result, ServiceId, random_word};
use lockhouse_execution::{Failure, StateDocument, StateOutput};
use lockhouse_kernel::{
    Json, Kernel, Permission, Tx, blobs,
    notices::{Audience, Notice, Occasion},
    sql,
};

use super::{
    assessment::{Assessment, Update, assess, is_complete},
    declared::{self, Declared, Findings},
    locks, mirror,
    model::{Change, Content, Contract},
    outputs::Outputs,
    propagation, review, store, waivers,
};
use crate::{
    runs::Run,
    state, variables,
    workspaces::{self, Workspace},
};

/// The slow part of publishing, done before the run's closing commit.
pub(crate) struct Prepared {
    declared: Declared,
    findings: Findings,
    assessment: Assessment,
}

pub(crate) async fn prepare(kernel: &Kernel, run: &Run) -> Result<Option<Prepared>> {
    let Some((declared, findings)) = declared::load(kernel.db().into(), kernel.vault(), &run.id).await? else {
        return Ok(None);
    };
    // A partial run publishes only what its plan showed, whatever else the state holds.
    let only = (!is_complete(run)).then_some(&findings.touched[..]);
    let assessment = match outputs_of(kernel, run).await {
        Ok(outputs) => assess(kernel, run, declared.offers.clone(), Outputs::of_state(outputs), only).await?,
        Err(error) if matches!(error.kind, ErrorKind::Internal | ErrorKind::Unavailable) => return Err(error),
        Err(_) if only.map_or(declared.offers.is_empty(), <[_]>::is_empty) => {
            assess(kernel, run, Vec::new(), Outputs::of_state(Vec::new()), only).await?
        }
        Err(error) => {
            Assessment { faults: vec![format!("the state's outputs cannot be read: {error}")], ..Default::default() }
        }
    };
    Ok(Some(Prepared { declared, findings, assessment }))
}

async fn outputs_of(kernel: &Kernel, run: &Run) -> Result<Vec<StateOutput>> {
    let Some(version) = state::store::current(kernel.db(), &run.workspace_id).await? else { return Ok(Vec::new()) };
    if version.opaque {
        return Err(Error::conflict("OpenTofu has encrypted it"));
    }
    let secrets = variables::store::secrets(kernel, &run.workspace_id).await?;
    let bytes = blobs::read(kernel, &version.blob_id).await?;
    let read = move || StateDocument::parse(&bytes, &secrets).map(|state| state.outputs());
    tokio::task::spawn_blocking(read).await.map_err(Error::internal)?
}

/// Publishes all of the run's contracts or none. Returns text for its log, or why it has failed.
pub(crate) async fn settle(tx: &mut Tx, run: &Run, prepared: &Prepared) -> Result<Result<String, Failure>> {
    let Prepared { declared, findings, assessment } = prepared;
    let (kernel, has_applied) = (tx.ctx().kernel().clone(), run.apply_started_at.is_some());
    let workspace = workspaces::store::by_id(&mut *tx, &run.workspace_id).await?;

    // The breaks that a confirmed plan showed were allowed then, and its apply cannot be taken back.
    let mut to_check = Findings { breaks: assessment.breaks.clone(), ..findings.clone() };
    to_check.breaks.retain(|it| !has_applied || findings.breaks.iter().all(|seen| seen.how != it.how));
    let mut refusal = review::refusal((&mut *tx).into(), &workspace, assessment, &to_check, &kernel).await?;
    if !has_applied && refusal.is_none() {
        let moved = locks::unavailable((&mut *tx).into(), &workspace.id, findings).await?;
        refusal = moved.map(|moved| Error::conflict(format!("{moved} since it was read")).hint("start a new run"));
    }
    if run.basis.as_ref().is_some_and(|basis| basis.settings_version != workspace.settings_version)
        && !assessment.updates.is_empty()
    {
        let moved =
            Error::conflict("the workspace's repository, folder, environment, pool or engine changed during the run");
        refusal.get_or_insert(moved.hint("start a new run"));
    }
    if has_applied || refusal.is_none() {
        locks::take_all(tx, run, findings).await?;
        if is_complete(run) {
            locks::keep_only(tx, run, declared, findings).await?;
        }
        if let Some(moved) = locks::outdated((&mut *tx).into(), findings).await? {
            propagation::wake(tx, &workspace.id, &moved).await?;
        }
        propagation::wake_for_latecomers(tx, run, &workspace, declared).await?;
    }
    if let Some(mut error) = refusal {
        if has_applied {
            error.message = format!("the apply is done, but nothing was published: {}", error.message);
        }
        return Ok(Err(review::failure(error)));
    }

    if is_complete(run) {
        sql("UPDATE contracts SET broken_by = NULL WHERE workspace_id = $1")
            .bind(&workspace.id)
            .execute(&mut *tx)
            .await?;
    }
    let mut log = String::new();
    for update in &assessment.updates {
        let contract = publish(tx, run, &workspace, update).await?;
        if assessment.breaks.iter().any(|it| it.contract == contract.id) {
            waivers::spend(tx, &contract).await?;
        }
        let manner = if contract.is_sensitive { ", as sensitive" } else { "" };
        log += &format!("Contracts: published {}, version {}{manner}.\n", contract.name, contract.version);
    }
    for contract in &assessment.removed {
        remove(tx, contract).await?;
        log += &format!("Contracts: removed {}.\n", contract.name);
    }
    if !log.is_empty() {
        mirror::refresh(tx).await?;
    }
    Ok(Ok(log))
}

async fn publish(tx: &mut Tx, run: &Run, workspace: &Workspace, update: &Update) -> Result<Contract> {
    let Update { offer, output, before, changes } = update;
    let version = before.as_ref().map_or(1, |before| before.version + 1);
    let reaches_readers =
        changes.iter().any(|it| matches!(it, Change::Published | Change::Value | Change::Sensitivity));
    let contract = Contract {
        id: before.as_ref().map_or_else(|| random_word(16), |before| before.id.clone()),
        name: offer.name.clone(),
        environment: workspace.environment.clone(),
        fabric: store::fabric_of(workspace).to_owned(),
        workspace_id: workspace.id.clone(),
        producer: workspace.name.clone(),
        service: workspace.service.clone(),
        output: offer.output.clone(),
        version,
        value_version: before.as_ref().filter(|_| !reaches_readers).map_or(version, |before| before.value_version),
        is_sensitive: output.is_sensitive,
        deprecated: offer.deprecated.clone(),
        readers: offer.readers.clone().map(Json),
        broken_by: None,
        waiver: None,
        outside_locks: Json::default(),
        updated_at: tx.now(),
    };
    let content =
        Content { value: output.value.clone(), schema: offer.schema.clone(), is_sensitive: output.is_sensitive };
    store::add_version(tx, &contract, &content, changes, run).await?;
    let entry = contract.entry("contract.published").with("version", version).with("changes", changes);
    tx.audit(entry.with("run", &run.id).with("readers", contract.allowed()).with("deprecated", &contract.deprecated));

    let why = format!("the contract {} has changed", contract.name);
    for holder in store::holders((&mut *tx).into(), &contract).await? {
        if reaches_readers || !contract.admits(&holder.service) {
            propagation::wake(tx, &holder.workspace_id, &why).await?;
        }
    }
    if changes.iter().any(|change| matches!(change, Change::Published | Change::Readers | Change::Sensitivity)) {
        propagation::wake_new_readers(tx, &contract).await?;
    }
    if let Some(advice) = contract.deprecated.as_ref().filter(|_| changes.contains(&Change::Deprecation)) {
        let title = format!("The contract {} is deprecated", contract.name);
        tell_holders(tx, &contract, Occasion::ContractDeprecated, &title, advice).await?;
    }
    Ok(contract)
}

/// It has holders only if an admin has overridden their locks.
pub(super) async fn remove(tx: &mut Tx, contract: &Contract) -> Result<()> {
    let holders = store::holders((&mut *tx).into(), contract).await?;
    for holder in &holders {
        propagation::wake(tx, &holder.workspace_id, &format!("the contract {} has been removed", contract.name))
            .await?;
    }
    waivers::spend(tx, contract).await?;
    let names: Vec<_> = holders.iter().map(|holder| &holder.workspace).collect();
    tx.audit(contract.entry("contract.removed").with("holders", names));
    sql("DELETE FROM contracts WHERE id = $1").bind(&contract.id).execute(tx).await.map(drop)
}

/// One notice to the owners of each service that reads the contract.
pub(super) async fn tell_holders(
    tx: &mut Tx,
    contract: &Contract,
    occasion: Occasion,
    title: &str,
    quote: &str,
) -> Result<()> {
    let mut by_service: BTreeMap<ServiceId, Vec<String>> = BTreeMap::new();
    for holder in store::holders((&mut *tx).into(), contract).await? {
        by_service.entry(holder.service).or_default().push(holder.workspace.to_string());
    }
    for (service, workspaces) in by_service {
        let notice = Notice::new(occasion, &contract.name, title.to_owned(), contract.path())
            .service(&service)
            .quote(quote)
            .fact("Producer", Some(&contract.producer))
            .fact("Read by", Some(locks::listed(workspaces)));
        tx.notify(notice.to(Audience::Holders(Permission::Manage))).await?;
    }
    Ok(())
}
