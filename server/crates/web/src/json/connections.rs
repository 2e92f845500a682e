//! Targets and channels.

use axum::{
    Json,
    extract::{Path, State},
};
use lockhouse_access::health;
use lockhouse_api::connections as wire;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::Reply;
use crate::{App, Caller};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_targets))
        .routes(routes!(test_target))
        .routes(routes!(list_channels))
        .routes(routes!(test_channel))
}

/// List the targets, and how each is doing (admins)
#[utoipa::path(get, path = "/api/v1/targets", tag = "system", responses((status = OK, body = Vec<wire::TargetHealth>)))]
async fn list_targets(Caller(ctx): Caller, State(app): State<App>) -> Reply<Vec<wire::TargetHealth>> {
    let target = |it: health::Health| wire::TargetHealth {
        name: it.name,
        kind: it.kind.to_owned(),
        allowed_roles: it.allowed_roles,
        checked_at: it.checked_at.map(Into::into),
        error: it.error,
        grants_in_force: it.grants_in_force,
        grants_failing: it.grants_failing,
    };
    Ok(Json(health::list(&ctx, &app.access).await?.into_iter().map(target).collect()))
}

/// Try a target's credentials, without changing anything on it (admins)
#[utoipa::path(post, path = "/api/v1/targets/{target}/test", tag = "system", params(("target" = String, Path)),
    responses((status = OK, description = "The verdict, good or bad", body = wire::ConnectionTest)))]
async fn test_target(
    Caller(ctx): Caller,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Reply<wire::ConnectionTest> {
    let probes = health::test(&ctx, &app.access, &name).await?.into_iter();
    verdict(probes.map(|probe| wire::ConnectionCheck { what: probe.what, problem: probe.problem }).collect())
}

/// List the channels, and how each is doing (admins)
#[utoipa::path(get, path = "/api/v1/channels", tag = "system", responses((status = OK, body = Vec<wire::ChannelHealth>)))]
async fn list_channels(Caller(ctx): Caller) -> Reply<Vec<wire::ChannelHealth>> {
    let channel = |it: lockhouse_notify::Health| wire::ChannelHealth {
        name: it.name,
        kind: it.kind.to_string(),
        events: it.events,
        services: it.services.iter().map(ToString::to_string).collect(),
        waiting: it.waiting,
        given_up: it.given_up,
        delivered_at: it.delivered_at.map(Into::into),
        error: it.error,
    };
    Ok(Json(lockhouse_notify::list(&ctx).await?.into_iter().map(channel).collect()))
}

/// Send a test message to a channel (admins)
#[utoipa::path(post, path = "/api/v1/channels/{channel}/test", tag = "system", params(("channel" = String, Path)),
    responses((status = OK, description = "The verdict, good or bad", body = wire::ConnectionTest)))]
async fn test_channel(
    Caller(ctx): Caller,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Reply<wire::ConnectionTest> {
    let problem = lockhouse_notify::test(&ctx, &app.notifier, &name).await?;
    verdict(vec![wire::ConnectionCheck { what: "send a message".to_owned(), problem }])
}

fn verdict(checks: Vec<wire::ConnectionCheck>) -> Reply<wire::ConnectionTest> {
    Ok(Json(wire::ConnectionTest { ok: checks.iter().all(|check| check.problem.is_none()), checks }))
}
