//! Variable sets, and which value a run gets.

use axum::{Json, extract::Path, http::StatusCode};
use lockhouse_api::{
    variable_sets as wire,
    workspaces::{NewVariable, Variable},
};
use lockhouse_domain::WorkspaceName;
use lockhouse_infra::{
    Reach,
    variables::{
        self, Offer,
        sets::{self, VariableSet},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Done, Reply, created,
    extract::{Input, field, optional},
    workspaces::{new_variable, variable},
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_variable_sets, create_variable_set))
        .routes(routes!(get_variable_set, delete_variable_set))
        .routes(routes!(set_shared_variable))
        .routes(routes!(delete_shared_variable))
        .routes(routes!(list_offered_variables))
}

/// List the variable sets that the caller may read
#[utoipa::path(get, path = "/api/v1/variable-sets", tag = "variables", responses((status = OK, body = Vec<wire::VariableSet>)))]
async fn list_variable_sets(Caller(ctx): Caller) -> Reply<Vec<wire::VariableSet>> {
    Ok(Json(sets::list(&ctx).await?.into_iter().map(set).collect()))
}

/// Create a variable set (owners for their service, otherwise admins)
#[utoipa::path(post, path = "/api/v1/variable-sets", tag = "variables", request_body = wire::NewVariableSet,
    responses((status = CREATED, body = wire::VariableSet)))]
async fn create_variable_set(
    Caller(ctx): Caller,
    Input(new): Input<wire::NewVariableSet>,
) -> Created<wire::VariableSet> {
    let reach = Reach { service: optional("service", new.service)?, environment: new.environment };
    created(set(sets::create(&ctx, &new.name, &new.description.unwrap_or_default(), reach).await?))
}

/// Show a variable set
#[utoipa::path(get, path = "/api/v1/variable-sets/{set}", tag = "variables", params(("set" = String, Path)),
    responses((status = OK, body = wire::VariableSetDetail)))]
async fn get_variable_set(Caller(ctx): Caller, Path(name): Path<String>) -> Reply<wire::VariableSetDetail> {
    let (found, variables) = sets::get(&ctx, &name).await?;
    Ok(Json(wire::VariableSetDetail { set: set(found), variables: variables.into_iter().map(variable).collect() }))
}

/// Delete a variable set with its variables
#[utoipa::path(delete, path = "/api/v1/variable-sets/{set}", tag = "variables", params(("set" = String, Path)),
    responses((status = NO_CONTENT)))]
async fn delete_variable_set(Caller(ctx): Caller, Path(name): Path<String>) -> Done {
    Ok(sets::delete(&ctx, &name).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Add or replace a variable of a set
#[utoipa::path(post, path = "/api/v1/variable-sets/{set}/variables", tag = "variables", params(("set" = String, Path)),
    request_body = NewVariable, responses((status = OK, body = Variable)))]
async fn set_shared_variable(
    Caller(ctx): Caller,
    Path(name): Path<String>,
    Input(new): Input<NewVariable>,
) -> Reply<Variable> {
    Ok(Json(variable(sets::set_variable(&ctx, &name, new_variable(new)?).await?)))
}

/// Delete a variable of a set
#[utoipa::path(delete, path = "/api/v1/variable-sets/{set}/variables/{kind}/{key}", tag = "variables",
    params(("set" = String, Path), ("kind" = String, Path), ("key" = String, Path)), responses((status = NO_CONTENT)))]
async fn delete_shared_variable(Caller(ctx): Caller, Path((name, kind, key)): Path<(String, String, String)>) -> Done {
    Ok(sets::delete_variable(&ctx, &name, field("kind", &kind)?, &key).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// List every value that is offered to a workspace, each winner before its losers
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/offered-variables", tag = "variables",
    params(("workspace" = String, Path)), responses((status = OK, body = Vec<wire::OfferedVariable>)))]
async fn list_offered_variables(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
) -> Reply<Vec<wire::OfferedVariable>> {
    let offered = |offer: Offer, why: Option<&str>| wire::OfferedVariable {
        variable: variable(offer.variable),
        set: offer.set.map(|set| set.name),
        loses_because: why.map(str::to_owned),
    };
    let all = variables::resolved(&ctx, &name).await?.into_iter();
    Ok(Json(
        all.flat_map(|it| {
            [offered(it.winner, None)]
                .into_iter()
                .chain(it.losers.into_iter().map(|(offer, why)| offered(offer, Some(why))))
        })
        .collect(),
    ))
}

fn set(VariableSet { name, description, reach, .. }: VariableSet) -> wire::VariableSet {
    wire::VariableSet {
        name,
        description,
        service: reach.service.map(|id| id.to_string()),
        environment: reach.environment,
    }
}
