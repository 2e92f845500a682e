//! Contracts.

use axum::Json;
use lockhouse_api::contracts as wire;
use lockhouse_domain::{Result, RunId};
use lockhouse_infra::contracts::{self, Address, ContractName, Detail, Listed};
use lockhouse_kernel::Ctx;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{Input, Query},
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_contracts))
        .routes(routes!(show_contract))
        .routes(routes!(override_contract))
}

/// List the contracts that the caller's services publish or may read
#[utoipa::path(get, path = "/api/v1/contracts", tag = "contracts", params(wire::ContractFilter),
    responses((status = OK, body = Vec<wire::Contract>)))]
async fn list_contracts(Caller(ctx): Caller, Query(filter): Query<wire::ContractFilter>) -> Reply<Vec<wire::Contract>> {
    let found = contracts::list(&ctx, filter.environment.as_deref(), filter.fabric.as_deref()).await?;
    Ok(Json(found.into_iter().map(contract).collect()))
}

/// Show a contract's value, schema, readers and history
#[utoipa::path(get, path = "/api/v1/contracts/{contract}", tag = "contracts", params(("contract" = String, Path), wire::ContractQuery),
    responses((status = OK, body = wire::ContractDetail)))]
async fn show_contract(
    Caller(ctx): Caller,
    Param(name): Param<ContractName>,
    Query(wire::ContractQuery { environment, fabric, version }): Query<wire::ContractQuery>,
) -> Reply<wire::ContractDetail> {
    Ok(Json(detail(contracts::get(&ctx, &Address { name, environment, fabric }, version).await?)))
}

/// Let a producer break the readers that its contract has now, once and within a day
#[utoipa::path(post, path = "/api/v1/contracts/{contract}/override", tag = "contracts", params(("contract" = String, Path)),
    request_body = wire::NewContractOverride, responses((status = OK, body = wire::ContractDetail)))]
async fn override_contract(
    Caller(ctx): Caller,
    Param(name): Param<ContractName>,
    Input(wire::NewContractOverride { reason, environment, fabric }): Input<wire::NewContractOverride>,
) -> Reply<wire::ContractDetail> {
    let address = Address { name, environment, fabric };
    contracts::waive(&ctx, &address, &reason).await?;
    Ok(Json(detail(contracts::get(&ctx, &address, None).await?)))
}

pub(super) async fn notes(ctx: &Ctx, run: &RunId) -> Result<Vec<wire::ContractNote>> {
    let notes = contracts::notes(ctx, run).await?.into_iter();
    Ok(notes.map(|it| wire::ContractNote { warning: it.is_warning, text: it.text }).collect())
}

fn contract(Listed { contract, holders }: Listed) -> wire::Contract {
    wire::Contract {
        readers: contract.allowed(),
        name: contract.name,
        environment: contract.environment,
        fabric: Some(contract.fabric).filter(|fabric| !fabric.is_empty()),
        producer: contract.producer.to_string(),
        service: contract.service.to_string(),
        version: contract.version,
        deprecated: contract.deprecated,
        sensitive: contract.is_sensitive,
        locks: holders.iter().map(|holder| holder.workspace.to_string()).collect(),
        outside_locks: contract.outside_locks.0,
        waiver: contract.waiver.map(|waiver| waiver.0).map(|it| wire::ContractOverride {
            by: it.by,
            reason: it.reason,
            holders: it.holders,
            expires_at: it.expires_at.into(),
        }),
        updated_at: contract.updated_at.into(),
    }
}

fn detail(Detail { listed, shown, value, schema, history, mirror_problem }: Detail) -> wire::ContractDetail {
    let holders = listed.holders.iter().map(|it| wire::ContractHolder {
        workspace: it.workspace.to_string(),
        service: it.service.to_string(),
        version: it.version,
        behind: it.is_behind(&listed.contract),
        run: it.run_id.as_ref().map(ToString::to_string),
        since: it.taken_at.into(),
    });
    let history = history.into_iter().map(|it| wire::ContractVersion {
        version: it.number,
        changes: it.changes.iter().map(ToString::to_string).collect(),
        run: it.run_id.to_string(),
        by: it.published_by,
        at: it.published_at.into(),
    });
    let (holders, history) = (holders.collect(), history.collect());
    wire::ContractDetail {
        contract: contract(listed),
        shown_version: shown,
        value,
        schema,
        holders,
        history,
        mirror_problem,
    }
}
