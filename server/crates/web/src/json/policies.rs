//! Policy sets, drafts and overrides.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use lockhouse_api::{policies as wire, runs::RunDetail};
use lockhouse_domain::{Result, RunId};
use lockhouse_infra::{
    Reach,
    policies::{self, NewPolicySet, PolicySet, Tried, Verdict},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Done, Reply,
    extract::{Input, field, optional},
    runs::detail,
    workspaces::credential,
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_policy_sets, save_policy_set))
        .routes(routes!(delete_policy_set))
        .routes(routes!(try_policy))
        .routes(routes!(override_policies))
}

/// List the policy sets that the caller may read
#[utoipa::path(get, path = "/api/v1/policy-sets", tag = "policies", responses((status = OK, body = Vec<wire::PolicySet>)))]
async fn list_policy_sets(Caller(ctx): Caller) -> Reply<Vec<wire::PolicySet>> {
    Ok(Json(policies::list(&ctx).await?.into_iter().map(set).collect()))
}

/// Add a policy set, or replace the one of its name (owners for their service, otherwise admins)
#[utoipa::path(post, path = "/api/v1/policy-sets", tag = "policies", request_body = wire::NewPolicySet,
    responses((status = OK, body = wire::PolicySet)))]
async fn save_policy_set(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(new): Input<wire::NewPolicySet>,
) -> Reply<wire::PolicySet> {
    let new = NewPolicySet {
        name: new.name,
        level: field("level", &new.level)?,
        reach: Reach { service: optional("service", new.service)?, environment: new.environment },
        repo: new.repo,
        branch: new.branch,
        dir: new.dir.unwrap_or_default(),
        credential: credential(new.credential.unwrap_or_default())?,
        overriders: new.overriders.iter().map(|one| field("overriders", one)).collect::<Result<_>>()?,
    };
    Ok(Json(set(policies::save(&ctx, &app.infra, new).await?)))
}

/// Delete a policy set
#[utoipa::path(delete, path = "/api/v1/policy-sets/{set}", tag = "policies", params(("set" = String, Path)),
    responses((status = NO_CONTENT)))]
async fn delete_policy_set(Caller(ctx): Caller, Path(name): Path<String>) -> Done {
    Ok(policies::delete(&ctx, &name).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Try a draft on the newest plans of the services whose state the caller may read
#[utoipa::path(post, path = "/api/v1/policy-trial", tag = "policies", request_body = wire::PolicyDraft,
    responses((status = OK, body = Vec<wire::TriedPlan>)))]
async fn try_policy(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(draft): Input<wire::PolicyDraft>,
) -> Reply<Vec<wire::TriedPlan>> {
    let tried = policies::trial(&ctx, &app.infra, &draft.policy, optional("service", draft.service)?.as_ref()).await?;
    let plan = |Tried { run, denials, warnings, error }| wire::TriedPlan {
        run: run.id.to_string(),
        workspace: run.workspace.to_string(),
        denials,
        warnings,
        error,
    };
    Ok(Json(tried.into_iter().map(plan).collect()))
}

/// Let a plan be confirmed although overridable policies deny it
#[utoipa::path(post, path = "/api/v1/runs/{run}/override", tag = "policies", params(("run" = String, Path)),
    request_body = wire::Override, responses((status = OK, body = RunDetail)))]
async fn override_policies(
    Caller(ctx): Caller,
    Param(id): Param<RunId>,
    Input(body): Input<wire::Override>,
) -> Reply<RunDetail> {
    Ok(Json(detail(&ctx, policies::override_denials(&ctx, &id, &body.reason).await?).await?))
}

fn set(set: PolicySet) -> wire::PolicySet {
    wire::PolicySet {
        overriders: set.overriders.iter().map(ToString::to_string).collect(),
        name: set.name,
        level: set.level.to_string(),
        service: set.reach.service.map(|id| id.to_string()),
        environment: set.reach.environment,
        repo: set.repo,
        branch: set.branch,
        dir: set.dir,
        by_admin: set.by_admin,
    }
}

pub(super) fn verdict(verdict: Verdict) -> wire::Verdict {
    let (effect, Verdict { set, level, commit, denials, warnings, error, .. }) =
        (verdict.effect().to_string(), verdict);
    wire::Verdict { set, level: level.to_string(), effect, commit, denials, warnings, error }
}
