//! Sandboxes, and runs from an uploaded folder.

use axum::{Json, body::Body, http::HeaderMap};
use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_api::{runs::RunDetail, sandboxes as wire, workspaces::Workspace};
use lockhouse_domain::{Error, Time, WorkspaceName};
use lockhouse_execution::LARGEST_UPLOAD;
use lockhouse_infra::{
    runs,
    sandboxes::{self, NewSandbox, Sandbox},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    extract::{Input, from_json, optional, read_body},
    runs::{detail, new_run},
    workspaces::workspace,
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_sandboxes)).routes(routes!(create_sandbox)).routes(routes!(upload))
}

/// List the sandboxes that the caller may read
#[utoipa::path(get, path = "/api/v1/sandboxes", tag = "sandboxes", responses((status = OK, body = Vec<Workspace>)))]
async fn list_sandboxes(Caller(ctx): Caller) -> Reply<Vec<Workspace>> {
    Ok(Json(sandboxes::list(&ctx).await?.into_iter().map(|it| workspace(&ctx, it)).collect()))
}

/// Make the caller's own copy of a workspace, in a test environment and with an empty state
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/sandboxes", tag = "sandboxes", params(("workspace" = String, Path)),
    request_body = wire::NewSandbox, responses((status = CREATED, body = Workspace)))]
async fn create_sandbox(
    Caller(ctx): Caller,
    Param(source): Param<WorkspaceName>,
    Input(new): Input<wire::NewSandbox>,
) -> Created<Workspace> {
    let new = NewSandbox {
        name: optional("name", new.name)?,
        branch: new.branch,
        environment: new.environment,
        ttl: optional("ttl", new.ttl)?,
        grace: optional("grace", new.grace)?,
    };
    created(workspace(&ctx, sandboxes::create(&ctx, &source, new).await?))
}

/// Queue a run from an uploaded folder; a workspace with a repository only plans one, unless it is a sandbox
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/uploads", tag = "sandboxes", params(("workspace" = String, Path)),
    request_body = wire::Upload, responses((status = CREATED, body = RunDetail)))]
async fn upload(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    headers: HeaderMap,
    body: Body,
) -> Created<RunDetail> {
    runs::uploads::authorize_any(&ctx, &name).await?;
    let wire::Upload { run, archive } = from_json(&read_body(&headers, body, LARGEST_UPLOAD / 2 * 3).await?)?;
    let archive =
        BASE64_STANDARD.decode(archive.expose()).map_err(|_| Error::invalid("archive", "archive: is not base64"))?;
    let (new, extras) = new_run(run)?;
    created(detail(&ctx, runs::uploads::run(&ctx, &name, new, extras, archive).await?).await?)
}

pub(super) fn sandbox(sandbox: &Sandbox, now: Time) -> wire::Sandbox {
    wire::Sandbox {
        source: sandbox.source.clone(),
        owner: sandbox.owner.clone(),
        phase: sandbox.phase(now).to_string(),
        expires_at: sandbox.expires_at.into(),
        destroy_at: sandbox.destroy_at.into(),
        problem: sandbox.problem.clone(),
        retry_at: sandbox.retry_at.map(Into::into),
    }
}
