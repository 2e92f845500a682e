//! A workspace's state, its versions, its outputs and its lock.

use std::collections::BTreeMap;

use axum::{Json, body::Body, http::HeaderMap, response::Response};
use lockhouse_api::{changes::Differences, runs::Page, state as wire, workspaces::Force};
use lockhouse_domain::WorkspaceName;
use lockhouse_infra::state::{self, LARGEST_STATE, Lock, StateVersion};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply, changes,
    extract::{Input, Query, page_size},
};
use crate::{ApiError, App, Caller, Param, state_body};

const _: () = assert!(wire::LARGEST_STATE == LARGEST_STATE);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_outputs))
        .routes(routes!(get_state))
        .routes(routes!(list_state_versions))
        .routes(routes!(list_state_resources))
        .routes(routes!(diff_state))
        .routes(routes!(pull_state, push_state))
        .routes(routes!(roll_back_state))
        .routes(routes!(unlock_state))
}

/// Read a workspace's outputs, by name
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/outputs", tag = "state",
    params(("workspace" = String, Path), wire::OutputQuery),
    responses((status = OK, body = BTreeMap<String, wire::Output>)))]
async fn get_outputs(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(query): Query<wire::OutputQuery>,
) -> Reply<BTreeMap<String, wire::Output>> {
    let outputs = state::outputs(&ctx, &name, query.version, query.reveal.unwrap_or_default()).await?.into_iter();
    let named = |state::Output { name, value, sensitive, .. }| {
        (name, wire::Output { value: value.unwrap_or_default(), sensitive })
    };
    Ok(Json(outputs.map(named).collect()))
}

/// Show the current state's version, and who holds the lock
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/state", tag = "state", params(("workspace" = String, Path)),
    responses((status = OK, body = wire::StateSummary)))]
async fn get_state(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<wire::StateSummary> {
    let current = state::current(&ctx, &name).await?.map(version);
    Ok(Json(wire::StateSummary {
        current,
        recovery_version: state::unused_recovery(&ctx, &name).await?.map(|copy| copy.number),
        lock: state::lock(&ctx, &name).await?.map(lock),
    }))
}

/// List the state's versions, newest first
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/state/versions", tag = "state",
    params(("workspace" = String, Path), Page), responses((status = OK, body = Vec<wire::StateVersion>)))]
async fn list_state_versions(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(page): Query<Page>,
) -> Reply<Vec<wire::StateVersion>> {
    Ok(Json(state::versions(&ctx, &name, page.before, page_size(page.limit)).await?.into_iter().map(version).collect()))
}

/// List the resources of a state
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/state/resources", tag = "state",
    params(("workspace" = String, Path), wire::VersionQuery), responses((status = OK, body = Vec<wire::StateResource>)))]
async fn list_state_resources(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(query): Query<wire::VersionQuery>,
) -> Reply<Vec<wire::StateResource>> {
    let resources =
        state::resources(&ctx, &name, query.version).await?.into_iter().map(|resource| wire::StateResource {
            address: resource.address,
            provider: resource.provider,
            tainted: resource.tainted,
            attributes: resource.attributes.into_iter().map(|(path, shown)| (path, changes::value(shown))).collect(),
        });
    Ok(Json(resources.collect()))
}

/// Compare two versions of the state
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/state/diff", tag = "state",
    params(("workspace" = String, Path), wire::DiffQuery), responses((status = OK, body = Differences)))]
async fn diff_state(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(query): Query<wire::DiffQuery>,
) -> Reply<Differences> {
    let diff = state::diff(&ctx, &name, query.from, query.to).await?;
    Ok(Json(changes::differences(diff.resources, diff.outputs)))
}

/// Download the state file, secrets included (read-state)
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/state/file", tag = "state",
    params(("workspace" = String, Path), wire::VersionQuery), responses((status = OK, body = Object)))]
async fn pull_state(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(query): Query<wire::VersionQuery>,
) -> Result<Response, ApiError> {
    Ok(state_body::outgoing(state::pull(&ctx, &name, query.version).await?).await?)
}

/// Make a state file current; `force` accepts another lineage or a serial that is not newer (write-state)
#[utoipa::path(put, path = "/api/v1/workspaces/{workspace}/state/file", tag = "state",
    params(("workspace" = String, Path), Force), request_body = Object,
    responses((status = OK, body = wire::StateVersion)))]
async fn push_state(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(query): Query<Force>,
    headers: HeaderMap,
    body: Body,
) -> Reply<wire::StateVersion> {
    let sent = state_body::incoming(&headers, body);
    Ok(Json(version(state::push(&ctx, &name, sent, query.force.unwrap_or_default()).await?)))
}

/// Make a copy of an earlier version current; no infrastructure changes (write-state)
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/state/rollback", tag = "state",
    params(("workspace" = String, Path)), request_body = wire::RollBack,
    responses((status = OK, body = wire::StateVersion)))]
async fn roll_back_state(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(body): Input<wire::RollBack>,
) -> Reply<wire::StateVersion> {
    Ok(Json(version(state::roll_back(&ctx, &name, body.version).await?)))
}

/// Force the lock open; only an admin can take it from a run that still applies (write-state)
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/state/unlock", tag = "state",
    params(("workspace" = String, Path)), responses((status = OK, body = wire::Unlocked)))]
async fn unlock_state(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<wire::Unlocked> {
    let unlocked = state::unlock(&ctx, &name).await?;
    Ok(Json(wire::Unlocked {
        was: unlocked.was.map(lock),
        recovered_as: unlocked.recovered.map(|made| made.number),
        recovery_version: unlocked.recovery.map(|copy| copy.number),
    }))
}

fn lock(Lock { run, who, since, interrupted, .. }: Lock) -> wire::Lock {
    wire::Lock { run: run.map(|run| run.to_string()), who, since: since.into(), interrupted }
}

fn version(version: StateVersion) -> wire::StateVersion {
    wire::StateVersion {
        version: version.number,
        origin: version.origin.to_string(),
        lineage: version.lineage,
        serial: version.serial,
        engine_version: version.engine_version,
        resources: version.resource_count,
        size: version.size,
        sha256: version.sha256,
        run: version.run_id.map(|id| id.to_string()),
        restored_from: version.restored_from,
        created_by: version.created_by,
        created_at: version.created_at.into(),
    }
}
