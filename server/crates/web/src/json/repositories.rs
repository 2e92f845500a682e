//! Repositories, finding their root modules, and accounts on forges.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use lockhouse_api::{vcs as wire, workspaces::WorkspaceSettings};
use lockhouse_domain::RepositoryId;
use lockhouse_infra::vcs::{
    accounts::{self, Link},
    onboarding::{self, Candidate},
    repositories::{self, Listed},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Done, Reply,
    extract::{Input, Query, field},
    workspaces::credential,
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_repositories))
        .routes(routes!(update_repository))
        .routes(routes!(refresh_repository))
        .routes(routes!(survey_repository))
        .routes(routes!(list_forges))
        .routes(routes!(link_account))
        .routes(routes!(unlink_account))
}

/// List the repositories that the caller's workspaces follow
#[utoipa::path(get, path = "/api/v1/repositories", tag = "pull requests", responses((status = OK, body = Vec<wire::Repository>)))]
async fn list_repositories(Caller(ctx): Caller, State(app): State<App>) -> Reply<Vec<wire::Repository>> {
    let repository = |Listed { repository, forge, workspaces, .. }| wire::Repository {
        id: repository.id.to_string(),
        address: repository.address,
        forge: forge.map(|kind| kind.to_string()),
        report: repository.report.to_string(),
        workspaces: workspaces.iter().map(ToString::to_string).collect(),
        synced_at: repository.synced_at.map(Into::into),
        error: repository.error,
        hook_error: repository.hook_error,
    };
    Ok(Json(repositories::list(&ctx, &app.infra).await?.into_iter().map(repository).collect()))
}

/// Choose where a repository's reports go (owners of any of its workspaces)
#[utoipa::path(patch, path = "/api/v1/repositories/{repository}", tag = "pull requests", params(("repository" = String, Path)),
    request_body = wire::RepositorySettings, responses((status = NO_CONTENT)))]
async fn update_repository(
    Caller(ctx): Caller,
    Param(id): Param<RepositoryId>,
    Input(settings): Input<wire::RepositorySettings>,
) -> Done {
    Ok(repositories::set_report_place(&ctx, &id, field("report", &settings.report)?)
        .await
        .map(|()| StatusCode::NO_CONTENT)?)
}

/// Look for new commits and pull requests now, and check the webhook
#[utoipa::path(post, path = "/api/v1/repositories/{repository}/refresh", tag = "pull requests",
    params(("repository" = String, Path)), responses((status = NO_CONTENT)))]
async fn refresh_repository(Caller(ctx): Caller, Param(id): Param<RepositoryId>) -> Done {
    Ok(repositories::refresh(&ctx, &id).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Find a repository's root modules, or read its atlantis.yaml, and offer a workspace for each (owners)
#[utoipa::path(post, path = "/api/v1/surveys", tag = "workspaces", request_body = wire::NewSurvey,
    responses((status = OK, body = Vec<wire::Candidate>)))]
async fn survey_repository(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(new): Input<wire::NewSurvey>,
) -> Reply<Vec<wire::Candidate>> {
    let (service, given) = (field("service", &new.service)?, credential(new.credential.unwrap_or_default())?);
    let survey = onboarding::survey(&ctx, &app.infra, &service, &new.repo, new.branch.clone(), given).await?;
    let offer = |it: Candidate| {
        let settings = WorkspaceSettings {
            repo: Some(survey.repo.clone()),
            branch: new.branch.clone(),
            dir: Some(it.dir),
            environment: Some(it.environment),
            engine: it.engine.map(|kind| kind.to_string()),
            engine_version: it.engine_version,
            plan_pull_requests: Some(it.plan_pull_requests),
            also_watch: Some(it.also_watch),
            ..WorkspaceSettings::default()
        };
        wire::Candidate { name: it.name, settings, notes: it.notes, existing: it.existing }
    };
    Ok(Json(survey.candidates.iter().cloned().map(offer).collect()))
}

/// List the forges and the linked accounts (admins)
#[utoipa::path(get, path = "/api/v1/forges", tag = "pull requests", responses((status = OK, body = wire::Forges)))]
async fn list_forges(Caller(ctx): Caller, State(app): State<App>) -> Reply<wire::Forges> {
    let (forges, links) = accounts::list(&ctx, &app.infra).await?;
    let forges = forges.into_iter().map(|(kind, url)| wire::Forge { kind: kind.to_string(), url });
    Ok(Json(wire::Forges { forges: forges.collect(), links: links.into_iter().map(link).collect() }))
}

/// Let an account on a forge give commands as a Lockhouse user (admins)
#[utoipa::path(post, path = "/api/v1/forges/links", tag = "pull requests", request_body = wire::AccountLink,
    responses((status = OK, body = wire::AccountLink)))]
async fn link_account(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(new): Input<wire::AccountLink>,
) -> Reply<wire::AccountLink> {
    Ok(Json(link(
        accounts::link(&ctx, &app.infra, new.forge.as_deref(), &new.login, &field("user", &new.user)?).await?,
    )))
}

/// Remove such a link (admins)
#[utoipa::path(delete, path = "/api/v1/forges/links/{login}", tag = "pull requests",
    params(("login" = String, Path), wire::ForgeChoice), responses((status = NO_CONTENT)))]
async fn unlink_account(
    Caller(ctx): Caller,
    State(app): State<App>,
    Path(login): Path<String>,
    Query(choice): Query<wire::ForgeChoice>,
) -> Done {
    Ok(accounts::unlink(&ctx, &app.infra, choice.forge.as_deref(), &login).await.map(|()| StatusCode::NO_CONTENT)?)
}

fn link(Link { forge, login, name }: Link) -> wire::AccountLink {
    wire::AccountLink { forge: Some(forge), login, user: name.to_string() }
}
