//! The catalogue. A person sees a contract if they may read the runs of its producer, or of a service that may read it.

use std::collections::HashMap;

use lockhouse_domain::{Error, Result, RunId, check_label, text::quoted};
use lockhouse_kernel::{Ctx, Permission, Scope};
use serde_json::Value;

use super::{
    declared::{self, Note},
    locks, mirror,
    model::{Address, Contract, ContractName, Holder, Version},
    store,
};
use crate::{runs, workspaces};

pub struct Listed {
    pub contract: Contract,
    pub holders: Vec<Holder>,
}

pub struct Detail {
    pub listed: Listed,
    /// The version that `value` and `schema` are of.
    pub shown: i64,
    /// `None` if it is sensitive.
    pub value: Option<Value>,
    pub schema: Option<Value>,
    /// Newest first.
    pub history: Vec<Version>,
    /// Why the locks in a mirror may be out of date.
    pub mirror_problem: Option<String>,
}

async fn visible(
    ctx: &Ctx,
    name: Option<&str>,
    environment: Option<&str>,
    fabric: Option<&str>,
) -> Result<Vec<Contract>> {
    for (field, text) in [("environment", environment), ("fabric", fabric)] {
        text.map(|text| check_label(field, text)).transpose()?;
    }
    let query = store::select_where().push(" TRUE").push_if(" AND contract.name = ", name);
    let query = query.push_if(" AND contract.environment = ", environment).push_if(" AND contract.fabric = ", fabric);
    let mut found: Vec<Contract> = query.all(ctx.db()).await?;
    if let Scope::Only(services) = ctx.scope(Permission::Read) {
        found.retain(|contract| services.iter().any(|service| contract.admits(service)));
    }
    for contract in &mut found {
        contract.waiver.take_if(|waiver| waiver.expires_at <= ctx.now());
    }
    found.sort_by(|a, b| (&a.environment, &a.fabric, &a.name).cmp(&(&b.environment, &b.fabric, &b.name)));
    Ok(found)
}

pub async fn list(ctx: &Ctx, environment: Option<&str>, fabric: Option<&str>) -> Result<Vec<Listed>> {
    let contracts = visible(ctx, None, environment, fabric).await?;
    let mut all: Vec<Holder> = store::holders_where().push(" TRUE").all(ctx.db()).await?;
    all.sort_by(|a, b| a.workspace.cmp(&b.workspace));
    let mut holders: HashMap<String, Vec<Holder>> = HashMap::new();
    all.into_iter().for_each(|holder| holders.entry(holder.contract_id.clone()).or_default().push(holder));
    let listed = |contract: Contract| Listed { holders: holders.remove(&contract.id).unwrap_or_default(), contract };
    Ok(contracts.into_iter().map(listed).collect())
}

pub(super) async fn resolve(
    ctx: &Ctx,
    Address { name: ContractName(name), environment, fabric }: &Address,
) -> Result<Contract> {
    let absent =
        || Error::not_found(format_args!("contract {}", quoted(name))).hint("see them: lockhouse contract list");
    let mut found = visible(ctx, Some(name), environment.as_deref(), fabric.as_deref()).await?;
    if environment.is_some() && found.iter().any(|contract| contract.fabric.is_empty()) {
        found.retain(|contract| contract.fabric.is_empty());
    }
    if found.len() > 1 {
        return Err(Error::conflict(format!("{} contracts are named {name}", found.len()))
            .hint(format!("choose among {}", locks::listed(found.iter().map(Contract::arguments)))));
    }
    found.pop().ok_or_else(absent)
}

/// Looks for outside locks first, if the contract is mirrored.
pub async fn get(ctx: &Ctx, address: &Address, version: Option<i64>) -> Result<Detail> {
    let producer = workspaces::store::by_id(ctx.db(), &resolve(ctx, address).await?.workspace_id).await?;
    let mirror_problem = mirror::look_for_locks(ctx.kernel(), &producer).await.err().map(|error| error.message);
    let contract = resolve(ctx, address).await?;
    let shown = version.unwrap_or(contract.version);
    let content = store::content(ctx.kernel(), &contract, shown).await?;
    let content = content.ok_or_else(|| Error::not_found(format_args!("version {shown} of {}", contract.name)))?;
    // An older version may have been meant for other readers.
    let may_see = shown >= contract.value_version || ctx.can(Permission::Read, &contract.service);
    Ok(Detail {
        shown,
        value: (may_see && !content.is_sensitive && !contract.is_sensitive).then_some(content.value),
        schema: content.schema,
        history: store::history(ctx.db().into(), &contract).await?,
        mirror_problem,
        listed: Listed { holders: store::holders(ctx.db().into(), &contract).await?, contract },
    })
}

/// What a run reads, and what its plan does to contracts.
pub async fn notes(ctx: &Ctx, run: &RunId) -> Result<Vec<Note>> {
    ctx.authorize(Permission::Read, &runs::store::get(ctx.db(), run).await?.service)?;
    Ok(declared::findings(ctx.db().into(), run).await?.unwrap_or_default().notes)
}
