//! Before a plan: reads the code's `lockhouse.toml`, and finds the contracts that it asks for.

use std::{collections::BTreeMap, io};

use lockhouse_domain::{Error, Result, text::quoted};
use lockhouse_execution::{CodeFiles, Input, PlanMode, secrets_in};
use lockhouse_kernel::{Kernel, Tx, sql};
use serde_json::{Map, Value};

use super::{
    MANIFEST, Manifest,
    declared::{self, Declared, Findings, Note, Offer, Read},
    locks,
    manifest::Consume,
    model::Contract,
    propagation, schema, store,
};
use crate::{
    runs::Run,
    workspaces::{self, Workspace},
};

const LARGEST_FILE: u64 = 256 << 10;
const LARGEST_INPUTS: usize = 32 << 20;

/// What a run's code publishes and reads.
pub(crate) struct Found {
    declared: Declared,
    findings: Findings,
}

impl Found {
    pub fn variables(&self) -> Vec<Input> {
        variables(&self.declared.consume, &self.declared.reads)
    }

    /// Returns text for the run's log.
    pub async fn keep(&self, tx: &mut Tx, run: &Run) -> Result<String> {
        declared::save(tx, &run.id, &self.declared, &self.findings).await?;
        if run.is_whole() && !run.only_plans() && locks::outdated((&mut *tx).into(), &self.findings).await?.is_none() {
            propagation::adopt(tx, run).await?;
        }
        Ok(Note::lines(&self.findings.notes))
    }
}

/// `None` if the run has nothing to do with contracts. A fault in the code is an error of the kind `Invalid`.
pub(crate) async fn inputs(kernel: &Kernel, run: &Run, files: CodeFiles) -> Result<Option<Found>> {
    let is_destroy = run.options.mode == PlanMode::Destroy;
    let read = tokio::task::spawn_blocking(move || read_code(&files, is_destroy)).await.map_err(Error::internal)??;
    let past = sql("SELECT id FROM contracts WHERE workspace_id = $1
                    UNION ALL SELECT workspace_id FROM contract_locks WHERE workspace_id = $1
                    UNION ALL SELECT workspace_id FROM contract_consumers WHERE workspace_id = $1");
    if read.is_none() && !past.bind(&run.workspace_id).exists(kernel.db()).await? {
        return Ok(None);
    }
    let (manifest, mut offers) = read.unwrap_or_default();
    let workspace = workspaces::store::by_id(kernel.db(), &run.workspace_id).await?;
    let mut notes = Vec::new();
    if workspace.sandbox.is_some() && !std::mem::take(&mut offers).is_empty() {
        notes.push(Note::plain("publishes nothing, since it is a sandbox's.".to_owned()));
    }
    let mut reads = choose(kernel, &workspace, &manifest, is_destroy, &mut notes).await?;
    if is_destroy {
        // What is gone must not keep its last reader from being destroyed.
        let mut last = locks::last_reads(kernel, &workspace.id).await?;
        last.retain(|old| reads.iter().all(|read| read.name != old.name));
        reads.extend(last);
    }
    let versions = reads.iter().map(|read| (read.contract.clone(), read.name.clone(), read.version));
    let findings = Findings { notes, reads: versions.filter(|_| !is_destroy).collect(), ..Findings::default() };
    Ok(Some(Found { declared: Declared { offers, consume: manifest.consume, reads }, findings }))
}

fn read_code(files: &CodeFiles, is_destroy: bool) -> Result<Option<(Manifest, Vec<Offer>)>> {
    let text = |path: &str| match files.read(path, LARGEST_FILE).map(String::from_utf8) {
        Ok(Ok(text)) => Ok(Some(text)),
        Ok(Err(_)) => Err(Error::invalid("file", format!("{} is not UTF-8 text", quoted(path)))),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::invalid("file", format!("{} cannot be read: {cause}", quoted(path)))
            .hint("make it a file of at most 256 KiB inside the repository")),
    };
    let path = files.path(MANIFEST).unwrap_or_default();
    let Some(manifest) = text(&path)?.map(|text| Manifest::parse(&path, &text)).transpose()? else { return Ok(None) };
    let mut offers = Vec::new();
    for publish in manifest.publish.iter().filter(|_| !is_destroy) {
        let load = |file: &String| schema::load(&files.directory, file, &text);
        let schema = publish.schema.as_ref().map(load).transpose().map_err(|mut error| {
            error.message = format!("the schema of {}: {}", publish.name, error.message);
            error
        })?;
        offers.push(Offer {
            name: publish.name.clone(),
            output: publish.output().to_owned(),
            schema,
            deprecated: publish.deprecated.as_ref().map(|text| text.trim().to_owned()),
            readers: publish.readers.clone(),
        });
    }
    Ok(Some((manifest, offers)))
}

/// By name. One of the workspace's fabric hides its environment's.
async fn matching(kernel: &Kernel, workspace: &Workspace, manifest: &Manifest) -> Result<BTreeMap<String, Contract>> {
    let mut query = store::select_where().push_bind(" contract.environment = ", &workspace.environment);
    query = query.push_in(" AND contract.fabric", ["", store::fabric_of(workspace)]);
    if manifest.consume.iter().all(Consume::is_spelled_out) {
        query = query.push_in(" AND contract.name", manifest.consume.iter().flat_map(Consume::named));
    }
    let mut found: Vec<Contract> = query.all(kernel.db()).await?;
    found.retain(|it| {
        it.workspace_id != workspace.id && manifest.consume.iter().any(|consume| consume.matches(&it.name))
    });
    // A pattern passes over what depends on this workspace, or one of its own readers could stop it by publishing.
    let is_named = |it: &Contract| manifest.consume.iter().flat_map(Consume::named).any(|name| name == it.name);
    if !found.iter().all(is_named) {
        let below = propagation::downstream(&store::edges(kernel.db().into()).await?, [&workspace.id]);
        found.retain(|it| is_named(it) || !below.contains(&it.workspace_id));
    }
    found.sort_by_key(|contract| !contract.fabric.is_empty());
    Ok(found.into_iter().map(|contract| (contract.name.clone(), contract)).collect())
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > LARGEST_INPUTS {
        return Err(Error::invalid("match", "the contracts that match hold more than the limit of 32 MiB")
            .hint("narrow the patterns"));
    }
    Ok(())
}

async fn choose(
    kernel: &Kernel,
    workspace: &Workspace,
    manifest: &Manifest,
    is_destroy: bool,
    notes: &mut Vec<Note>,
) -> Result<Vec<Read>> {
    let (open, closed): (BTreeMap<_, _>, BTreeMap<_, _>) =
        matching(kernel, workspace, manifest).await?.into_iter().partition(|(_, it)| it.admits(&workspace.service));
    for consume in manifest.consume.iter().filter(|_| !is_destroy) {
        let mut missing = consume.missing(open.keys().map(String::as_str));
        let has_some = open.keys().any(|name| consume.matches(name));
        missing.retain(|name| !(has_some && manifest.publishes(name)));
        if let Some(contract) = missing.iter().find_map(|name| closed.get(name)) {
            let Contract { name, service, .. } = contract;
            let why = if contract.readers.is_none() { ", which is sensitive" } else { "" };
            return Err(Error::invalid("match", format!("the service {} may not read {name}{why}", workspace.service))
                .hint(format!("ask an owner of {service} to add \"{}\" to its readers", workspace.service)));
        }
        if missing.is_empty() {
            continue;
        }
        let names: Vec<_> = missing.iter().map(|name| quoted(name)).collect();
        let message = format!(
            "nobody in {} publishes a contract that {} may read and that matches {}",
            workspace.fabric.as_ref().unwrap_or(&workspace.environment),
            workspace.service,
            names.join(" or ")
        );
        if !has_some {
            return Err(Error::invalid("match", message)
                .hint("apply its producer first, or set optional = true; see what exists: lockhouse contract list"));
        }
        notes.push(Note::warning(format!("{message}.")));
    }
    let (mut reads, mut size) = (Vec::new(), 0);
    for (name, contract) in open {
        let Some(content) = store::content(kernel, &contract, contract.version).await? else { continue };
        size += content.value.to_string().len();
        check_size(size)?;
        if let Some(advice) = contract.deprecated.as_ref().filter(|_| !is_destroy) {
            notes.push(Note::warning(format!("the contract {name} is deprecated: {advice}")));
        }
        let Contract { id, version, is_sensitive, .. } = contract;
        reads.push(Read { contract: id, name, version, is_sensitive, value: content.value });
    }
    if !reads.is_empty() {
        let names = reads.iter().map(|read| format!("{} (version {})", read.name, read.version));
        notes.insert(0, Note::plain(format!("reads {}.", locks::listed(names))));
    }
    Ok(reads)
}

/// Two `[[consume]]` tables with one variable fill one map.
fn variables(consume: &[Consume], reads: &[Read]) -> Vec<Input> {
    let mut chosen: BTreeMap<&str, Vec<&Read>> = BTreeMap::new();
    for consume in consume {
        chosen.entry(&consume.variable).or_default().extend(reads.iter().filter(|read| consume.matches(&read.name)));
    }
    let input = |(variable, reads): (&str, Vec<&Read>)| Input {
        variable: variable.to_owned(),
        value: Value::Object(reads.iter().map(|read| (read.name.clone(), read.value.clone())).collect::<Map<_, _>>()),
        is_sensitive: reads.iter().any(|read| read.is_sensitive),
        secrets: reads.iter().filter(|read| read.is_sensitive).flat_map(|read| secrets_in(&read.value)).collect(),
    };
    chosen.into_iter().map(input).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_reads_32_mib() {
        check_size(32 << 20).unwrap();
        assert!(check_size((32 << 20) + 1).unwrap_err().message.contains("the limit of 32 MiB"));
    }
}
