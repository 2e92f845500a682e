//! Workspaces and their variables.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use lockhouse_api::workspaces as wire;
use lockhouse_domain::{Error, Result, WorkspaceName};
use lockhouse_infra::{
    variables::{self, NewVariable, Variable, VariableKind},
    workspaces::{self, Automation, AutomationEdit, Credential, Edit, Filter, ManagedBy, NewWorkspace, Workspace},
};
use lockhouse_kernel::Ctx;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    extract::{Input, Query, field, optional},
};
use crate::{ApiError, App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_workspaces, create_workspace))
        .routes(routes!(get_workspace, update_workspace, delete_workspace))
        .routes(routes!(list_variables, set_variable))
        .routes(routes!(delete_variable))
}

/// List the workspaces that the caller may read
#[utoipa::path(get, path = "/api/v1/workspaces", tag = "workspaces", params(wire::WorkspaceQuery),
    responses((status = OK, body = Vec<wire::Workspace>)))]
async fn list_workspaces(
    Caller(ctx): Caller,
    Query(query): Query<wire::WorkspaceQuery>,
) -> Reply<Vec<wire::Workspace>> {
    let filter = Filter { service: optional("service", query.service)?, text: query.search };
    Ok(Json(workspaces::list(&ctx, &filter).await?.into_iter().map(|it| workspace(&ctx, it)).collect()))
}

/// Create a workspace (owners)
#[utoipa::path(post, path = "/api/v1/workspaces", tag = "workspaces", request_body = wire::NewWorkspace,
    responses((status = CREATED, body = wire::Workspace)))]
async fn create_workspace(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(new): Input<wire::NewWorkspace>,
) -> Created<wire::Workspace> {
    let (name, service) = (field("name", &new.name)?, field("service", &new.service)?);
    created(workspace(
        &ctx,
        workspaces::create(&ctx, &app.infra, NewWorkspace { name, service, settings: edit(new.settings)? }).await?,
    ))
}

/// Show a workspace
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}", tag = "workspaces", params(("workspace" = String, Path)),
    responses((status = OK, body = wire::Workspace)))]
async fn get_workspace(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<wire::Workspace> {
    Ok(Json(workspace(&ctx, workspaces::get(&ctx, &name).await?)))
}

/// Change a workspace's settings (owners)
#[utoipa::path(patch, path = "/api/v1/workspaces/{workspace}", tag = "workspaces", params(("workspace" = String, Path)),
    request_body = wire::WorkspaceSettings, responses((status = OK, body = wire::Workspace)))]
async fn update_workspace(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(name): Param<WorkspaceName>,
    Input(settings): Input<wire::WorkspaceSettings>,
) -> Reply<wire::Workspace> {
    Ok(Json(workspace(&ctx, workspaces::update(&ctx, &app.infra, &name, edit(settings)?).await?)))
}

/// Delete a workspace with its runs and states; `force` abandons the resources that its state lists (owners)
#[utoipa::path(delete, path = "/api/v1/workspaces/{workspace}", tag = "workspaces",
    params(("workspace" = String, Path), wire::Force), responses((status = NO_CONTENT)))]
async fn delete_workspace(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(query): Query<wire::Force>,
) -> Result<StatusCode, ApiError> {
    workspaces::delete(&ctx, &name, query.force.unwrap_or_default()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a workspace's variables
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/variables", tag = "workspaces",
    params(("workspace" = String, Path)), responses((status = OK, body = Vec<wire::Variable>)))]
async fn list_variables(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<Vec<wire::Variable>> {
    Ok(Json(variables::list(&ctx, &name).await?.into_iter().map(variable).collect()))
}

/// Add or replace a variable (owners)
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/variables", tag = "workspaces",
    params(("workspace" = String, Path)), request_body = wire::NewVariable,
    responses((status = OK, body = wire::Variable)))]
async fn set_variable(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(new): Input<wire::NewVariable>,
) -> Reply<wire::Variable> {
    Ok(Json(variable(variables::set(&ctx, &name, new_variable(new)?).await?)))
}

pub(super) fn new_variable(
    wire::NewVariable { key, value, kind, hcl, sensitive }: wire::NewVariable,
) -> Result<NewVariable> {
    Ok(NewVariable {
        key,
        kind: optional("kind", kind)?.unwrap_or(VariableKind::Terraform),
        value: value.0,
        hcl,
        sensitive,
    })
}

/// Delete a variable (owners)
#[utoipa::path(delete, path = "/api/v1/workspaces/{workspace}/variables/{kind}/{key}", tag = "workspaces",
    params(("workspace" = String, Path), ("kind" = String, Path), ("key" = String, Path)),
    responses((status = NO_CONTENT)))]
async fn delete_variable(
    Caller(ctx): Caller,
    Path((name, kind, key)): Path<(String, String, String)>,
) -> Result<StatusCode, ApiError> {
    variables::delete(&ctx, &field("workspace", &name)?, field("kind", &kind)?, &key).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn edit(settings: wire::WorkspaceSettings) -> Result<Edit> {
    let unless_empty = |text: String| Some(text).filter(|text| !text.is_empty());
    Ok(Edit {
        description: settings.description,
        repo: settings.repo,
        branch: settings.branch.map(unless_empty),
        dir: settings.dir,
        environment: settings.environment,
        engine: optional("engine", settings.engine)?,
        engine_version: settings.engine_version,
        pool: settings.pool,
        credential: settings.credential.map(credential).transpose()?,
        require_other_confirmer: settings.require_other_confirmer,
        timeout: settings.timeout.map(|text| optional("timeout", unless_empty(text))).transpose()?,
        tags: settings.tags,
        state_only: settings.state_only,
        state_readers: settings.state_readers,
        managed_by: settings.managed_by.map(|wire::ManagedBy { namespace, name, uid }| {
            Some(ManagedBy { namespace, name, uid }).filter(|it| !it.uid.is_empty())
        }),
        automation: AutomationEdit {
            on_push: optional("on_push", settings.on_push)?,
            plan_pull_requests: settings.plan_pull_requests,
            apply_before_merge: settings.apply_before_merge,
            counts_only: settings.counts_only,
            also_watch: settings.also_watch,
            check_drift: settings.check_drift,
            drift_every: optional("drift_every", settings.drift_every)?,
            on_drift: optional("on_drift", settings.on_drift)?,
        },
    })
}

pub(super) fn credential(given: wire::RepositoryCredential) -> Result<Option<Credential>> {
    match (given.token, given.username, given.ssh_key, given.known_hosts) {
        (None, None, None, None) => Ok(None),
        (Some(token), username, None, None) => Ok(Some(Credential::Token { username, token: token.0 })),
        (None, None, Some(key), known_hosts) => Ok(Some(Credential::SshKey { private_key: key.0, known_hosts })),
        _ => Err(Error::invalid(
            "credential",
            "credential: give a token with its username, or an ssh_key with its known_hosts",
        )),
    }
}

pub(super) fn workspace(ctx: &Ctx, workspace: Workspace) -> wire::Workspace {
    let Automation {
        on_push,
        plan_pull_requests,
        apply_before_merge,
        counts_only,
        also_watch,
        check_drift,
        drift_every,
        on_drift,
    } = workspace.automation.0;
    wire::Workspace {
        id: workspace.id.to_string(),
        name: workspace.name.to_string(),
        service: workspace.service.to_string(),
        environment: workspace.environment,
        description: workspace.description,
        repo: workspace.repo,
        branch: workspace.branch,
        dir: workspace.dir,
        credential: workspace.credential_kind.map(|kind| kind.to_string()),
        engine: workspace.engine.map(|kind| kind.to_string()),
        engine_version: workspace.engine_version,
        pool: workspace.pool,
        require_other_confirmer: workspace.require_other_confirmer,
        timeout: workspace.timeout.map(|timeout| timeout.to_string()),
        on_push: on_push.to_string(),
        plan_pull_requests,
        apply_before_merge,
        counts_only,
        also_watch,
        check_drift,
        drift_every: drift_every.to_string(),
        on_drift: on_drift.to_string(),
        sandbox: workspace.sandbox.map(|it| super::sandboxes::sandbox(&it, ctx.now())),
        fabric: workspace.fabric,
        tags: workspace.tags.0,
        state_only: workspace.state_only,
        state_readers: workspace.state_readers.0,
        managed_by: workspace.managed_by.map(|it| it.0).map(|ManagedBy { namespace, name, uid }| wire::ManagedBy {
            namespace,
            name,
            uid,
        }),
        created_by: workspace.created_by,
        created_at: workspace.created_at.into(),
    }
}

pub(super) fn variable(
    Variable { key, kind, value, hcl, sensitive, updated_by, updated_at }: Variable,
) -> wire::Variable {
    wire::Variable { key, kind: kind.to_string(), value, hcl, sensitive, updated_by, updated_at: updated_at.into() }
}
