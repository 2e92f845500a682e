//! Workspaces, by organization and name or by id.

use axum::{
    extract::{FromRequestParts, RawPathParams, State},
    http::request::Parts,
};
use lockhouse_domain::{Error, ErrorKind, Result, ServiceId, WorkspaceName, text::quoted};
use lockhouse_infra::{
    runs, state,
    workspaces::{self, Filter, NewWorkspace, OnPush, Workspace},
};
use lockhouse_kernel::{Ctx, Permission};
use serde_json::{Value, json};

use super::{
    ids, organizations, tags,
    wire::{Data, Query, Reply, Resource, created, link, no_content, one},
    workspace_edit::{Attributes, Client, edit},
};
use crate::{ApiError, App, Caller, Param, Routes};

pub fn router() -> Routes {
    let all = "/api/v2/organizations/{service}/workspaces";
    let one = ["/api/v2/organizations/{service}/workspaces/{workspace}", "/api/v2/workspaces/{workspace_id}"];
    one.into_iter().fold(Routes::new().get(all, list).post(all, create), |routes, path| {
        routes
            .get(path, show)
            .patch(path, update)
            .delete(path, async |found: Found| delete(found, true).await)
            .post(&format!("{path}/actions/safe-delete"), async |found: Found| delete(found, false).await)
    })
}

/// The caller, and the workspace that the path names, which they may read.
pub(super) struct Found(pub Ctx, pub Workspace);

impl FromRequestParts<App> for Found {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let Caller(ctx) = Caller::from_request_parts(parts, app).await?;
        let path = RawPathParams::from_request_parts(parts, app).await.map_err(|_| Error::not_found("that address"))?;
        let part = |name: &str| path.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
        let workspace = match (part("service"), part("workspace")) {
            (Some(service), Some(name)) => named(&ctx, service, name).await?,
            _ => workspaces::get_by_id(&ctx, &part("workspace_id").unwrap_or_default().parse()?).await?,
        };
        Ok(Self(ctx, workspace))
    }
}

/// One of another service is "not found". The CLI then tries to create it, and hears why it cannot.
pub(super) async fn named(ctx: &Ctx, service: &str, name: &str) -> Result<Workspace> {
    let missing = || Error::not_found(format_args!("workspace {} of {}", quoted(name), quoted(service)));
    let (service, name): (ServiceId, WorkspaceName) =
        service.parse().ok().zip(name.parse().ok()).ok_or_else(missing)?;
    organizations::authorize(ctx, &service).await?;
    let all = workspaces::list(ctx, &Filter { service: Some(service), text: Some(name.to_string()) }).await?;
    all.into_iter().find(|workspace| workspace.name == name).ok_or_else(missing)
}

pub(super) fn applies_by_itself(workspace: &Workspace) -> bool {
    workspace.automation.on_push == OnPush::Apply
}

pub(super) async fn resource(ctx: &Ctx, workspace: &Workspace) -> Result<Value> {
    let Workspace { id, name, service, .. } = workspace;
    let (lock, current) = (state::lock(ctx, name).await?, state::current(ctx, name).await?);
    let [read_state, write_state, plan, apply, manage] =
        [Permission::ReadState, Permission::WriteState, Permission::Plan, Permission::Apply, Permission::Manage]
            .map(|permission| ctx.can(permission, service));
    let permissions = json!({
        "can-queue-run": plan, "can-queue-apply": apply, "can-queue-destroy": apply, "can-read-settings": true,
        "can-update": manage, "can-update-variable": manage, "can-destroy": manage, "can-force-delete": manage && write_state,
        "can-lock": write_state, "can-unlock": write_state, "can-force-unlock": write_state,
        "can-read-state-versions": read_state,
    });
    // A CLI that sees a repository refuses to apply.
    let repository = (!workspace.applies_uploads()).then(
        || json!({ "identifier": workspace.repo, "repository-http-url": workspace.repo, "branch": workspace.branch }),
    );
    let version = workspace.engine_version.as_deref().filter(|_| !workspace.state_only).unwrap_or("latest");
    let attributes = json!({
        "name": name, "description": workspace.description, "environment": workspace.environment,
        "created-at": workspace.created_at.to_string(), "auto-apply": applies_by_itself(workspace),
        "execution-mode": if workspace.state_only { "local" } else { "remote" }, "operations": !workspace.state_only,
        "terraform-version": version, "working-directory": if workspace.dir == "." { "" } else { &workspace.dir },
        "vcs-repo": repository, "tag-names": tags::names(workspace), "locked": lock.is_some(),
        "resource-count": current.as_ref().map_or(0, |version| version.resource_count),
        "allow-destroy-plan": true, "speculative-enabled": true, "global-remote-state": false,
        "structured-run-output-enabled": false, "permissions": permissions, "actions": { "is-destroyable": true },
    });
    let relationships = json!({
        "organization": link("organizations", Some(service)),
        "project": link("projects", tags::project(workspace).map(ids::project)),
        "current-run": link("runs", runs::ahead(ctx, name).await?.map(|run| run.id)),
        "current-state-version": link("state-versions", current.map(|version| ids::state_version(id, version.number))),
    });
    Ok(json!({ "type": "workspaces", "id": id, "attributes": attributes, "relationships": relationships }))
}

async fn list(Caller(ctx): Caller, Param(service): Param<ServiceId>, query: Query) -> Reply {
    organizations::authorize(&ctx, &service).await?;
    let filter = Filter { service: Some(service), text: query.get("search[name]").map(str::to_owned) };
    let mut all = workspaces::list(&ctx, &filter).await?;
    let is_wanted = tags::filter(&query)?;
    all.retain(|workspace| {
        is_wanted(&workspace.tags) && fits(query.get("search[wildcard-name]"), workspace.name.as_str())
    });
    let ((page, shown), mut resources) = (query.page(all)?, Vec::new());
    for workspace in &shown {
        resources.push(resource(&ctx, workspace).await?);
    }
    page.reply(resources)
}

/// A pattern has a star at either end, at both or at neither.
fn fits(pattern: Option<&str>, name: &str) -> bool {
    let Some(pattern) = pattern else { return true };
    let text = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => name.contains(text),
        (true, false) => name.ends_with(text),
        (false, true) => name.starts_with(text),
        (false, false) => name == text,
    }
}

async fn create(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(service): Param<ServiceId>,
    client: Client,
    Data(sent): Data<Resource<Attributes>>,
) -> Reply {
    let name = sent.attributes.name.as_deref().unwrap_or_default().parse()?;
    let settings = edit(&app, client, None, sent).await?;
    let made = workspaces::create(&ctx, &app.infra, NewWorkspace { name, service, settings }).await;
    // Clients take a conflict for something that passes, and a name in use does not.
    let made = made.map_err(|error| {
        if error.kind == ErrorKind::Conflict { Error { kind: ErrorKind::Invalid, ..error } } else { error }
    })?;
    created(resource(&ctx, &made).await?)
}

async fn show(Found(ctx, workspace): Found) -> Reply {
    one(resource(&ctx, &workspace).await?)
}

async fn update(
    Found(ctx, workspace): Found,
    State(app): State<App>,
    client: Client,
    Data(sent): Data<Resource<Attributes>>,
) -> Reply {
    ctx.authorize(Permission::Manage, &workspace.service)?;
    let settings = edit(&app, client, Some(&workspace), sent).await?;
    one(resource(&ctx, &workspaces::update(&ctx, &app.infra, &workspace.name, settings).await?).await?)
}

async fn delete(Found(ctx, workspace): Found, force: bool) -> Reply {
    workspaces::delete(&ctx, &workspace.name, force).await?;
    no_content()
}
