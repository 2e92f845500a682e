//! Pull requests.

use axum::{Json, extract::State};
use lockhouse_api::vcs as wire;
use lockhouse_domain::{PullId, Result, WorkspaceName};
use lockhouse_infra::vcs::pulls::{self, Detail, Touched};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{Input, field},
    runs::run,
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_pull_requests))
        .routes(routes!(get_pull_request))
        .routes(routes!(plan_pull_request))
        .routes(routes!(apply_pull_request))
        .routes(routes!(unlock_pull_request))
}

/// List up to 100 pull requests that touch the caller's workspaces, open ones first
#[utoipa::path(get, path = "/api/v1/pull-requests", tag = "pull requests", responses((status = OK, body = Vec<wire::PullRequest>)))]
async fn list_pull_requests(Caller(ctx): Caller) -> Reply<Vec<wire::PullRequest>> {
    Ok(Json(pulls::list(&ctx).await?.into_iter().map(pull_request).collect()))
}

/// Show a pull request
#[utoipa::path(get, path = "/api/v1/pull-requests/{pull}", tag = "pull requests", params(("pull" = String, Path)),
    responses((status = OK, body = wire::PullRequest)))]
async fn get_pull_request(Caller(ctx): Caller, Param(id): Param<PullId>) -> Reply<wire::PullRequest> {
    Ok(Json(pull_request(pulls::get(&ctx, &id).await?)))
}

/// Plan a pull request again, or approve a fork's commit
#[utoipa::path(post, path = "/api/v1/pull-requests/{pull}/plan", tag = "pull requests", params(("pull" = String, Path)),
    request_body = wire::PullAct, responses((status = OK, body = wire::PullRequest)))]
async fn plan_pull_request(
    caller: Caller,
    id: Param<PullId>,
    Input(act): Input<wire::PullAct>,
) -> Reply<wire::PullRequest> {
    pulls::plan(&caller.0, &id.0, act.commit.as_deref(), &names(&act)?).await?;
    get_pull_request(caller, id).await
}

/// Apply an approved, mergeable pull request before its merge, and lock its workspaces to it
#[utoipa::path(post, path = "/api/v1/pull-requests/{pull}/apply", tag = "pull requests", params(("pull" = String, Path)),
    request_body = wire::PullAct, responses((status = OK, body = wire::PullRequest)))]
async fn apply_pull_request(
    caller: Caller,
    State(app): State<App>,
    id: Param<PullId>,
    Input(act): Input<wire::PullAct>,
) -> Reply<wire::PullRequest> {
    pulls::apply(&caller.0, &app.infra, &id.0, act.commit.as_deref().unwrap_or_default(), &names(&act)?).await?;
    get_pull_request(caller, id).await
}

/// Free the workspaces that a pull request has locked
#[utoipa::path(post, path = "/api/v1/pull-requests/{pull}/unlock", tag = "pull requests", params(("pull" = String, Path)),
    request_body = wire::PullAct, responses((status = OK, body = wire::PullRequest)))]
async fn unlock_pull_request(
    caller: Caller,
    id: Param<PullId>,
    Input(act): Input<wire::PullAct>,
) -> Reply<wire::PullRequest> {
    pulls::unlock(&caller.0, &id.0, &names(&act)?).await?;
    get_pull_request(caller, id).await
}

fn names(act: &wire::PullAct) -> Result<Vec<WorkspaceName>> {
    act.workspaces.iter().map(|name| field("workspaces", name)).collect()
}

fn pull_request(Detail { pull, touched }: Detail) -> wire::PullRequest {
    let workspace = |it: Touched| wire::TouchedWorkspace {
        name: it.workspace.name.to_string(),
        run: it.run.map(run),
        is_locked: it.is_locked,
    };
    let facts = pull.facts.0;
    wire::PullRequest {
        id: pull.id.to_string(),
        repository: pull.address,
        number: facts.number,
        title: facts.title,
        url: facts.url,
        author: facts.author.login,
        state: facts.state.to_string(),
        commit: facts.commit,
        is_fork: facts.is_fork,
        workspaces: touched.into_iter().map(workspace).collect(),
        report_error: pull.reported.0.error,
    }
}
