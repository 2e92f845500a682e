//! The queue, pools and their tokens.

use axum::{Json, extract::Path, http::StatusCode};
use lockhouse_api::{SecretText, pools as wire};
use lockhouse_domain::ServiceId;
use lockhouse_infra::{
    pools::{self, Edit, Pool, Token, Worker},
    runs::line::{self, Waiting},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Done, Reply, created,
    extract::{Input, optional},
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_queue))
        .routes(routes!(limit_runs))
        .routes(routes!(list_pools, add_pool))
        .routes(routes!(update_pool, delete_pool))
        .routes(routes!(list_pool_tokens, create_pool_token))
        .routes(routes!(revoke_pool_token))
}

/// Show the runs that wait, with the reason, and those at work
#[utoipa::path(get, path = "/api/v1/queue", tag = "pools", responses((status = OK, body = wire::Queue)))]
async fn get_queue(Caller(ctx): Caller) -> Reply<wire::Queue> {
    let waiting = line::waiting(&ctx).await?.into_iter().map(|run| wire::WaitingRun {
        waiting: wait(&run),
        id: run.id.to_string(),
        status: run.status.to_string(),
        workspace: run.workspace.to_string(),
        service: run.service.to_string(),
        pool: run.pool,
        created_at: run.created_at.into(),
    });
    let running = line::at_work(&ctx).await?.into_iter().map(|run| wire::RunningRun {
        id: run.id.to_string(),
        status: run.status.to_string(),
        workspace: run.workspace.to_string(),
        service: run.service.to_string(),
        pool: run.pool,
        worker: run.worker,
        since: run.since.into(),
    });
    let limit =
        |(service, most): (ServiceId, i64)| wire::ServiceLimit { service: service.to_string(), most_runs: Some(most) };
    let limits = line::limits(&ctx).await?.into_iter().map(limit).collect();
    Ok(Json(wire::Queue { waiting: waiting.collect(), running: running.collect(), limits }))
}

/// Set how many runs a service may have at work (admins)
#[utoipa::path(put, path = "/api/v1/services/{service}/run-limit", tag = "pools", params(("service" = String, Path)),
    request_body = wire::RunLimit, responses((status = OK, body = wire::ServiceLimit)))]
async fn limit_runs(
    Caller(ctx): Caller,
    Param(service): Param<ServiceId>,
    Input(wire::RunLimit { most_runs }): Input<wire::RunLimit>,
) -> Reply<wire::ServiceLimit> {
    line::set_limit(&ctx, &service, most_runs).await?;
    Ok(Json(wire::ServiceLimit { service: service.to_string(), most_runs }))
}

/// List the pools, with their workers
#[utoipa::path(get, path = "/api/v1/pools", tag = "pools", responses((status = OK, body = Vec<wire::Pool>)))]
async fn list_pools(Caller(ctx): Caller) -> Reply<Vec<wire::Pool>> {
    let workers = pools::workers(&ctx).await?;
    Ok(Json(pools::list(&ctx).await?.into_iter().map(|it| pool(it, &workers)).collect()))
}

/// Add a pool (admins)
#[utoipa::path(post, path = "/api/v1/pools", tag = "pools", request_body = wire::NewPool,
    responses((status = CREATED, body = wire::Pool)))]
async fn add_pool(Caller(ctx): Caller, Input(new): Input<wire::NewPool>) -> Created<wire::Pool> {
    created(pool(
        pools::add(&ctx, &new.name, Edit { services: new.services, environments: new.environments }).await?,
        &[],
    ))
}

/// Change whose workspaces may use a pool (admins)
#[utoipa::path(patch, path = "/api/v1/pools/{pool}", tag = "pools", params(("pool" = String, Path)),
    request_body = wire::PoolEdit, responses((status = OK, body = wire::Pool)))]
async fn update_pool(
    Caller(ctx): Caller,
    Path(name): Path<String>,
    Input(wire::PoolEdit { services, environments }): Input<wire::PoolEdit>,
) -> Reply<wire::Pool> {
    Ok(Json(pool(pools::update(&ctx, &name, Edit { services, environments }).await?, &pools::workers(&ctx).await?)))
}

/// Delete a pool that no workspace uses, with its tokens (admins)
#[utoipa::path(delete, path = "/api/v1/pools/{pool}", tag = "pools", params(("pool" = String, Path)),
    responses((status = NO_CONTENT)))]
async fn delete_pool(Caller(ctx): Caller, Path(name): Path<String>) -> Done {
    pools::delete(&ctx, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a pool's tokens (admins)
#[utoipa::path(get, path = "/api/v1/pools/{pool}/tokens", tag = "pools", params(("pool" = String, Path)),
    responses((status = OK, body = Vec<wire::PoolToken>)))]
async fn list_pool_tokens(Caller(ctx): Caller, Path(name): Path<String>) -> Reply<Vec<wire::PoolToken>> {
    Ok(Json(pools::tokens(&ctx, &name).await?.into_iter().map(token).collect()))
}

/// Make a token with which workers join a pool (admins)
#[utoipa::path(post, path = "/api/v1/pools/{pool}/tokens", tag = "pools", params(("pool" = String, Path)),
    request_body = wire::NewPoolToken, responses((status = CREATED, body = wire::PoolToken)))]
async fn create_pool_token(
    Caller(ctx): Caller,
    Path(name): Path<String>,
    Input(new): Input<wire::NewPoolToken>,
) -> Created<wire::PoolToken> {
    let (made, secret) = pools::create_token(&ctx, &name, optional("expires_in", new.expires_in)?).await?;
    created(wire::PoolToken { token: Some(SecretText(secret)), ..token(made) })
}

/// Revoke a pool's token; its workers finish their runs and get no more (admins)
#[utoipa::path(delete, path = "/api/v1/pools/{pool}/tokens/{id}", tag = "pools",
    params(("pool" = String, Path), ("id" = String, Path)), responses((status = NO_CONTENT)))]
async fn revoke_pool_token(Caller(ctx): Caller, Path((name, id)): Path<(String, String)>) -> Done {
    pools::revoke_token(&ctx, &name, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) fn wait(run: &Waiting) -> wire::Wait {
    wire::Wait { reason: run.reason.to_string(), message: run.in_words() }
}

fn pool(Pool { name, services, environments }: Pool, workers: &[Worker]) -> wire::Pool {
    let workers = workers.iter().filter(|worker| worker.pool == name).map(|worker| wire::Worker {
        name: worker.name.clone(),
        kind: worker.kind.to_string(),
        status: worker.status().to_string(),
        slots: worker.slots,
        busy: worker.busy,
        seen_at: worker.seen_at.into(),
    });
    wire::Pool { workers: workers.collect(), name, services: services.0, environments: environments.0 }
}

fn token(Token { id, pool, created_by, created_at, expires_at }: Token) -> wire::PoolToken {
    wire::PoolToken {
        id: id.to_string(),
        pool,
        created_by,
        created_at: created_at.into(),
        expires_at: expires_at.into(),
        token: None,
    }
}
