//! The registry's modules.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use lockhouse_api::registry as wire;
use lockhouse_domain::Result;
use lockhouse_infra::registry::{self, Address, Contents, Detail, Listed, Origin, Synced, Version};
use lockhouse_kernel::Ctx;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Done, Reply, created,
    extract::{Input, Query},
    workspaces::credential,
};
use crate::{App, Caller};

type Named = Path<(String, String, String)>;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_modules, add_module))
        .routes(routes!(get_module, update_module, remove_module))
        .routes(routes!(sync_module))
}

fn address(Path((service, name, system)): Named) -> Result<Address> {
    Address::in_path(&service, &name, &system)
}

/// List the registry's modules
#[utoipa::path(get, path = "/api/v1/modules", tag = "registry", responses((status = OK, body = Vec<wire::Module>)))]
async fn list_modules(Caller(ctx): Caller, State(app): State<App>) -> Reply<Vec<wire::Module>> {
    Ok(Json(registry::list(&ctx).await?.into_iter().map(|listed| module(&app, listed)).collect()))
}

/// Add a module, and publish the tags that its repository has (owners)
#[utoipa::path(post, path = "/api/v1/modules", tag = "registry", request_body = wire::NewModule,
    responses((status = CREATED, body = wire::SyncedModule)))]
async fn add_module(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(new): Input<wire::NewModule>,
) -> Created<wire::SyncedModule> {
    let wire::NewModule { address, repo, dir, tag_prefix, credential } = new;
    let (address, edit) = (address.parse()?, wire::ModuleEdit { repo: Some(repo), dir, tag_prefix, credential });
    let outcome = registry::add(&ctx, &app.infra, &address, origin(edit)?).await?;
    created(synced(&ctx, &app, &address, outcome).await?)
}

/// Show a module, one of its versions, and the workspaces that use it
#[utoipa::path(get, path = "/api/v1/modules/{service}/{module}/{system}", tag = "registry",
    params(("service" = String, Path), ("module" = String, Path), ("system" = String, Path), wire::ModuleQuery),
    responses((status = OK, body = wire::ModuleDetail)))]
async fn get_module(
    Caller(ctx): Caller,
    State(app): State<App>,
    path: Named,
    Query(query): Query<wire::ModuleQuery>,
) -> Reply<wire::ModuleDetail> {
    let Detail { listed, shown, uses, .. } = registry::get(&ctx, &address(path)?, query.version.as_deref()).await?;
    let uses = uses.into_iter().map(|it| wire::ModuleUse {
        workspace: it.workspace.to_string(),
        version: it.version,
        run: it.run_id.to_string(),
        applied_at: it.applied_at.into(),
    });
    Ok(Json(wire::ModuleDetail { module: module(&app, listed), shown: shown.map(version), uses: uses.collect() }))
}

/// Change where a module's new versions come from (owners)
#[utoipa::path(patch, path = "/api/v1/modules/{service}/{module}/{system}", tag = "registry",
    params(("service" = String, Path), ("module" = String, Path), ("system" = String, Path)),
    request_body = wire::ModuleEdit, responses((status = OK, body = wire::SyncedModule)))]
async fn update_module(
    Caller(ctx): Caller,
    State(app): State<App>,
    path: Named,
    Input(edit): Input<wire::ModuleEdit>,
) -> Reply<wire::SyncedModule> {
    let address = address(path)?;
    let outcome = registry::update(&ctx, &app.infra, &address, origin(edit)?).await?;
    Ok(Json(synced(&ctx, &app, &address, outcome).await?))
}

/// Publish a module's new tags now (owners)
#[utoipa::path(post, path = "/api/v1/modules/{service}/{module}/{system}/sync", tag = "registry",
    params(("service" = String, Path), ("module" = String, Path), ("system" = String, Path)),
    responses((status = OK, body = wire::SyncedModule)))]
async fn sync_module(Caller(ctx): Caller, State(app): State<App>, path: Named) -> Reply<wire::SyncedModule> {
    let address = address(path)?;
    let outcome = registry::sync(&ctx, &app.infra, &address).await?;
    Ok(Json(synced(&ctx, &app, &address, outcome).await?))
}

/// Remove a module with all its versions (owners)
#[utoipa::path(delete, path = "/api/v1/modules/{service}/{module}/{system}", tag = "registry",
    params(("service" = String, Path), ("module" = String, Path), ("system" = String, Path), wire::ModuleRemoval),
    responses((status = NO_CONTENT)))]
async fn remove_module(Caller(ctx): Caller, path: Named, Query(query): Query<wire::ModuleRemoval>) -> Done {
    Ok(registry::remove(&ctx, &address(path)?, query.force).await.map(|()| StatusCode::NO_CONTENT)?)
}

fn origin(edit: wire::ModuleEdit) -> Result<Origin> {
    let credential = credential(edit.credential.unwrap_or_default())?;
    Ok(Origin { repo: edit.repo, dir: edit.dir, tag_prefix: edit.tag_prefix, credential })
}

async fn synced(ctx: &Ctx, app: &App, address: &Address, outcome: Synced) -> Result<wire::SyncedModule> {
    let module = module(app, registry::get(ctx, address, None).await?.listed);
    Ok(wire::SyncedModule { module, published: outcome.published, left: outcome.left as u64 })
}

fn module(app: &App, listed: Listed) -> wire::Module {
    let latest = listed.latest().map(|it| it.version.clone());
    let Listed { module, versions, workspace_count } = listed;
    wire::Module {
        source: format!("{}/{}", registry::source_host(&app.infra), module.address),
        address: module.address,
        repo: module.repo,
        dir: module.dir,
        tag_prefix: module.tag_prefix,
        versions: versions.into_iter().map(|it| it.version).collect(),
        latest,
        workspace_count: workspace_count as u64,
        synced_at: module.synced_at.map(Into::into),
        error: module.error,
        problems: module
            .problems
            .0
            .into_iter()
            .map(|it| wire::TagProblem { tag: it.tag, message: it.message })
            .collect(),
    }
}

fn version((version, Contents { readme, interface }): (Version, Contents)) -> wire::ModuleVersion {
    let inputs = interface.inputs.into_iter().map(|it| wire::ModuleInput {
        name: it.name,
        kind: it.kind,
        default: it.default,
        required: it.is_required,
        sensitive: it.is_sensitive,
        description: it.description,
    });
    let outputs = interface.outputs.into_iter().map(|it| wire::ModuleOutput {
        name: it.name,
        sensitive: it.is_sensitive,
        description: it.description,
    });
    wire::ModuleVersion {
        version: version.version,
        tag: version.tag,
        commit: version.commit,
        sha256: version.sha256,
        published_at: version.published_at.into(),
        readme,
        inputs: inputs.collect(),
        outputs: outputs.collect(),
        unread: interface.unread,
    }
}
