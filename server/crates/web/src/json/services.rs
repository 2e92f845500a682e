//! The service catalogue, and environments.

use axum::Json;
use lockhouse_api::services as wire;
use lockhouse_domain::{Principal, ServiceId};
use lockhouse_kernel::{
    Ctx, Permission,
    catalogue::{self, AccessSpec, Applied, Role, Service, Settings, environments},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    extract::{Input, field, optional},
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_services, apply_service))
        .routes(routes!(get_service))
        .routes(routes!(configure_service))
        .routes(routes!(set_destroy_code))
        .routes(routes!(list_environments, add_environment))
}

/// List the services
#[utoipa::path(get, path = "/api/v1/services", tag = "services", responses((status = OK, body = Vec<wire::Service>)))]
async fn list_services(Caller(ctx): Caller) -> Reply<Vec<wire::Service>> {
    Ok(Json(catalogue::list(&ctx).await?.into_iter().map(|found| service(&ctx, found)).collect()))
}

/// Create (admins) or update (owners) a service from its TOML file
#[utoipa::path(post, path = "/api/v1/services", tag = "services", request_body = wire::ServiceFile,
    responses((status = OK, body = wire::AppliedService)))]
async fn apply_service(Caller(ctx): Caller, Input(file): Input<wire::ServiceFile>) -> Reply<wire::AppliedService> {
    let name = file.file_name.as_deref().unwrap_or("the service file");
    let mut done = catalogue::apply(&ctx, name, &file.toml).await?;
    if done.changed {
        let ended = lockhouse_access::requests::ended_by_change(&ctx, &done.service).await?;
        done.differences
            .extend(ended.iter().map(|(it, why)| format!("! this ends {} of {}: {why}", it.id, it.requester)));
    }
    Ok(Json(applied(&ctx, done)))
}

/// Change break-glass, the longest period or whom to mention, inside the bounds that an admin set (owners)
#[utoipa::path(patch, path = "/api/v1/services/{service}/settings", tag = "services",
    params(("service" = String, Path)), request_body = wire::ServiceSettings,
    responses((status = OK, body = wire::AppliedService)))]
async fn configure_service(
    Caller(ctx): Caller,
    Param(id): Param<ServiceId>,
    Input(new): Input<wire::ServiceSettings>,
) -> Reply<wire::AppliedService> {
    let mention = new.mention.map(|all| all.iter().map(|one| field("mention", one)).collect()).transpose()?;
    let settings = Settings {
        service: None,
        enable_breakglass: new.enable_breakglass,
        max_period: optional("max_period", new.max_period)?,
        mention,
    };
    Ok(Json(applied(&ctx, catalogue::configure(&ctx, &id, settings).await?)))
}

/// Show a service
#[utoipa::path(get, path = "/api/v1/services/{service}", tag = "services", params(("service" = String, Path)),
    responses((status = OK, body = wire::Service)))]
async fn get_service(Caller(ctx): Caller, Param(id): Param<ServiceId>) -> Reply<wire::Service> {
    Ok(Json(service(&ctx, catalogue::get(&ctx, &id).await?)))
}

/// Choose whether a plan that destroys anything waits for a one-time code
#[utoipa::path(put, path = "/api/v1/services/{service}/destroy-code", tag = "services",
    params(("service" = String, Path)), request_body = wire::DestroyCodeRule,
    responses((status = OK, body = wire::Service)))]
async fn set_destroy_code(
    Caller(ctx): Caller,
    Param(id): Param<ServiceId>,
    Input(rule): Input<wire::DestroyCodeRule>,
) -> Reply<wire::Service> {
    Ok(Json(service(&ctx, catalogue::set_destroy_code(&ctx, &id, rule.required).await?)))
}

/// List the environments
#[utoipa::path(get, path = "/api/v1/environments", tag = "services",
    responses((status = OK, body = Vec<wire::Environment>)))]
async fn list_environments(Caller(ctx): Caller) -> Reply<Vec<wire::Environment>> {
    Ok(Json(environments::list(&ctx).await?.into_iter().map(environment).collect()))
}

/// Add an environment (admins)
#[utoipa::path(post, path = "/api/v1/environments", tag = "services", request_body = wire::NewEnvironment,
    responses((status = CREATED, body = wire::Environment)))]
async fn add_environment(Caller(ctx): Caller, Input(new): Input<wire::NewEnvironment>) -> Created<wire::Environment> {
    let class = optional("class", new.class)?.unwrap_or(environments::Class::Production);
    created(environment(environments::add(&ctx, &new.name, class).await?))
}

fn service(ctx: &Ctx, Service { spec, updated_by, updated_at }: Service) -> wire::Service {
    let namespaces = spec
        .operations
        .namespaces
        .iter()
        .cloned()
        .map(|it| wire::ServiceNamespace { target: it.target, name: it.name });
    let held = Permission::ALL.iter().filter(|permission| ctx.can(**permission, &spec.id));
    wire::Service {
        id: spec.id.to_string(),
        description: spec.description.clone(),
        owners: names(&spec.owners),
        readers: names(&spec.readers),
        runs: wire::ServiceRuns { destroy_code: spec.runs.destroy_code },
        access: wire::ServiceAccess {
            reviewers: names(&spec.access.reviewers),
            requesters: names(spec.requesters()),
            max_period: spec.access.max_period.to_string(),
            enable_breakglass: spec.access.enable_breakglass,
            quorum: spec.access.quorum,
            mention: spec.access.mention.iter().map(ToString::to_string).collect(),
            settings_workspace: spec.access.settings_workspace.as_ref().map(ToString::to_string),
            roles: spec.access.roles.iter().map(|one| role(&spec.access, one)).collect(),
        },
        operations: wire::ServiceOperations {
            namespaces: namespaces.collect(),
            require_review: spec.operations.require_review.clone(),
            max_replicas: spec.operations.max_replicas,
        },
        permissions: held.map(ToString::to_string).collect(),
        toml: spec.to_toml(),
        updated_by,
        updated_at: updated_at.into(),
    }
}

fn applied(ctx: &Ctx, Applied { service: now, created, changed, differences }: Applied) -> wire::AppliedService {
    wire::AppliedService { service: service(ctx, now), created, changed, differences }
}

fn names(principals: &[Principal]) -> Vec<String> {
    principals.iter().map(ToString::to_string).collect()
}

fn role(access: &AccessSpec, role: &Role) -> wire::ServiceRole {
    wire::ServiceRole {
        name: role.name.clone(),
        target: role.target.clone(),
        role: role.role.clone(),
        scope: role.scope.clone(),
        description: role.description.clone(),
        reviewers: names(access.reviewers_of(role)),
        quorum: access.quorum_of(role),
        max_period: access.max_period_of(role).to_string(),
        enable_breakglass: access.allows_breakglass(role),
        on_call: access.is_given_on_call(role),
    }
}

fn environment(environment: environments::Environment) -> wire::Environment {
    wire::Environment { name: environment.name, class: environment.class.to_string() }
}
