//! Failure rules, and the failures that none explains.

use axum::{Json, extract::Path, http::StatusCode};
use lockhouse_api::{failures as wire, services::ServiceFile};
use lockhouse_infra::failures::{self, Rule};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Done, Reply, extract::Input, runs::run};
use crate::{App, Caller};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_unclassified_failures))
        .routes(routes!(list_failure_rules, apply_failure_rules))
        .routes(routes!(delete_failure_rule))
        .routes(routes!(try_failure_rule))
}

/// Rank the failures that no rule explains, among the newest 1000 that the caller may read
#[utoipa::path(get, path = "/api/v1/failures/unclassified", tag = "failures", responses((status = OK, body = Vec<wire::Unclassified>)))]
async fn list_unclassified_failures(Caller(ctx): Caller) -> Reply<Vec<wire::Unclassified>> {
    let group = |failures::Unclassified { shape, provider, count, workspaces, latest }| wire::Unclassified {
        shape,
        provider,
        count,
        workspaces,
        latest: run(latest),
    };
    Ok(Json(failures::unclassified(&ctx).await?.into_iter().map(group).collect()))
}

/// List the failure rules
#[utoipa::path(get, path = "/api/v1/failures/rules", tag = "failures", responses((status = OK, body = Vec<wire::FailureRule>)))]
async fn list_failure_rules(Caller(ctx): Caller) -> Reply<Vec<wire::FailureRule>> {
    Ok(Json(failures::list(&ctx).await?.into_iter().map(rule).collect()))
}

/// Add or replace the rules of a TOML file (admins and editors)
#[utoipa::path(post, path = "/api/v1/failures/rules", tag = "failures", request_body = ServiceFile,
    responses((status = OK, body = Vec<wire::FailureRule>)))]
async fn apply_failure_rules(Caller(ctx): Caller, Input(file): Input<ServiceFile>) -> Reply<Vec<wire::FailureRule>> {
    Ok(Json(
        failures::apply_file(&ctx, file.file_name.as_deref().unwrap_or("the file"), &file.toml)
            .await?
            .into_iter()
            .map(rule)
            .collect(),
    ))
}

/// Delete a failure rule (admins and editors)
#[utoipa::path(delete, path = "/api/v1/failures/rules/{rule}", tag = "failures", params(("rule" = String, Path)),
    responses((status = NO_CONTENT)))]
async fn delete_failure_rule(Caller(ctx): Caller, Path(name): Path<String>) -> Done {
    Ok(failures::delete(&ctx, &name).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Find the past failures that a pattern matches
#[utoipa::path(post, path = "/api/v1/failures/trial", tag = "failures", request_body = wire::RuleDraft,
    responses((status = OK, body = wire::RuleMatches)))]
async fn try_failure_rule(Caller(ctx): Caller, Input(draft): Input<wire::RuleDraft>) -> Reply<wire::RuleMatches> {
    let found =
        failures::trial(&ctx, Rule { pattern: draft.pattern, provider: draft.provider, ..Rule::default() }).await?;
    Ok(Json(wire::RuleMatches {
        looked_at: found.looked_at,
        count: found.count,
        newest: found.newest.into_iter().map(run).collect(),
    }))
}

fn rule(Rule { name, pattern, provider, class, message, link }: Rule) -> wire::FailureRule {
    wire::FailureRule { name, pattern, provider, class, message, link }
}
