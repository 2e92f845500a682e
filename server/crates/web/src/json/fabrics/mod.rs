//! Fabrics.

mod views;

use axum::{
    Json,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
};
use lockhouse_api::fabrics as wire;
use lockhouse_domain::{Result, WorkspaceName};
use lockhouse_infra::fabrics::{self, Go, LARGEST_FILE, Reach, Submission};
use lockhouse_kernel::Ctx;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{Input, Query, field, from_json, read_body, wait},
};
use crate::{ApiError, App, Caller, Param};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_fabrics, build_fabric))
        .routes(routes!(check_fabric))
        .routes(routes!(get_fabric, delete_fabric))
        .routes(routes!(get_fabric_progress))
        .routes(routes!(get_fabric_member))
        .routes(routes!(resume_fabric))
        .routes(routes!(approve_fabric))
        .routes(routes!(stop_fabric))
        .routes(routes!(review_fabric_destroy))
        .routes(routes!(destroy_fabric))
}

/// List the fabrics that have a member which the caller may read
#[utoipa::path(get, path = "/api/v1/fabrics", tag = "fabrics", responses((status = OK, body = Vec<wire::Fabric>)))]
async fn list_fabrics(Caller(ctx): Caller) -> Reply<Vec<wire::Fabric>> {
    Ok(Json(fabrics::list(&ctx).await?.iter().map(|(fabric, counts)| views::fabric(fabric, counts)).collect()))
}

/// Escapes make the body larger than the file in it.
async fn read_file(headers: &HeaderMap, body: Body) -> Result<wire::FabricFile> {
    from_json(&read_body(headers, body, 3 * LARGEST_FILE).await?)
}

fn submission(file: &wire::FabricFile) -> Result<Submission<'_>> {
    Ok(Submission {
        name: field("name", &file.name)?,
        file_name: file.file_name.as_deref().unwrap_or("the fabric file"),
        text: file.toml.expose(),
        yes: file.auto_confirm,
        all: file.all,
    })
}

async fn summary(ctx: &Ctx, name: &WorkspaceName) -> Result<wire::Fabric> {
    let progress = fabrics::progress(ctx, name, i64::MAX, None).await?;
    Ok(views::fabric(&progress.fabric, &progress.counts))
}

/// Build a fabric from its file, or update and resume the one of that name
#[utoipa::path(post, path = "/api/v1/fabrics", tag = "fabrics", request_body = wire::FabricFile,
    responses((status = OK, body = wire::FabricBuild)))]
async fn build_fabric(
    State(app): State<App>,
    Caller(ctx): Caller,
    headers: HeaderMap,
    body: Body,
) -> Reply<wire::FabricBuild> {
    let file = read_file(&headers, body).await?;
    let submission = submission(&file)?;
    let outline = views::outline(fabrics::build(&ctx, &app.infra, &submission).await?);
    Ok(Json(wire::FabricBuild { fabric: summary(&ctx, &submission.name).await?, outline }))
}

/// Check a fabric's file and say what building it would do
#[utoipa::path(post, path = "/api/v1/fabric-checks", tag = "fabrics", request_body = wire::FabricFile,
    responses((status = OK, body = wire::FabricOutline)))]
async fn check_fabric(
    State(app): State<App>,
    Caller(ctx): Caller,
    headers: HeaderMap,
    body: Body,
) -> Reply<wire::FabricOutline> {
    let file = read_file(&headers, body).await?;
    Ok(Json(views::outline(fabrics::check(&ctx, &app.infra, &submission(&file)?).await?)))
}

/// Show a fabric, with its members and what blocks each
#[utoipa::path(get, path = "/api/v1/fabrics/{fabric}", tag = "fabrics", params(("fabric" = String, Path)),
    responses((status = OK, body = wire::FabricDetail)))]
async fn get_fabric(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<wire::FabricDetail> {
    Ok(Json(views::detail(fabrics::get(&ctx, &name).await?)))
}

/// Delete a destroyed fabric, with its members' workspaces
#[utoipa::path(delete, path = "/api/v1/fabrics/{fabric}", tag = "fabrics", params(("fabric" = String, Path)),
    responses((status = NO_CONTENT)))]
async fn delete_fabric(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Result<StatusCode, ApiError> {
    fabrics::delete(&ctx, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Follow a fabric: its counts, and the members that have changed
#[utoipa::path(get, path = "/api/v1/fabrics/{fabric}/progress", tag = "fabrics",
    params(("fabric" = String, Path), wire::ProgressQuery), responses((status = OK, body = wire::FabricProgress)))]
async fn get_fabric_progress(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(query): Query<wire::ProgressQuery>,
) -> Reply<wire::FabricProgress> {
    let found = fabrics::progress(&ctx, &name, query.after.unwrap_or(0), wait(query.wait)?).await?;
    let changed = found.changed.into_iter().map(|member| views::member(&found.fabric, member)).collect();
    Ok(Json(wire::FabricProgress { fabric: views::fabric(&found.fabric, &found.counts), changed }))
}

/// Show what the file says about a member
#[utoipa::path(get, path = "/api/v1/fabrics/{fabric}/members/{member}", tag = "fabrics",
    params(("fabric" = String, Path), ("member" = String, Path)),
    responses((status = OK, body = wire::MemberDefinition)))]
async fn get_fabric_member(
    Caller(ctx): Caller,
    Path((name, member)): Path<(String, String)>,
) -> Reply<wire::MemberDefinition> {
    let fabric = fabrics::head(&ctx, &field("fabric", &name)?).await?;
    Ok(Json(views::definition(&fabric, fabrics::definition(&ctx, &fabric, &member).await?)))
}

fn go(go: wire::FabricGo) -> Go {
    Go { yes: go.auto_confirm, revision: go.revision }
}

/// Go on after a stop, and try the failed members again
#[utoipa::path(post, path = "/api/v1/fabrics/{fabric}/resume", tag = "fabrics", params(("fabric" = String, Path)),
    request_body = wire::FabricGo, responses((status = OK, body = wire::Fabric)))]
async fn resume_fabric(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(input): Input<wire::FabricGo>,
) -> Reply<wire::Fabric> {
    fabrics::resume(&ctx, &name, go(input)).await?;
    Ok(Json(summary(&ctx, &name).await?))
}

/// Accept the members that are in the caller's services, and let them run (owners)
#[utoipa::path(post, path = "/api/v1/fabrics/{fabric}/approve", tag = "fabrics", params(("fabric" = String, Path)),
    request_body = wire::FabricGo, responses((status = OK, body = wire::Fabric)))]
async fn approve_fabric(
    State(app): State<App>,
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(input): Input<wire::FabricGo>,
) -> Reply<wire::Fabric> {
    fabrics::approve(&ctx, &app.infra, &name, go(input)).await?;
    Ok(Json(summary(&ctx, &name).await?))
}

/// Start no more members, and let the applies under way finish
#[utoipa::path(post, path = "/api/v1/fabrics/{fabric}/stop", tag = "fabrics", params(("fabric" = String, Path)),
    responses((status = OK, body = wire::Fabric)))]
async fn stop_fabric(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<wire::Fabric> {
    fabrics::stop(&ctx, &name).await?;
    Ok(Json(summary(&ctx, &name).await?))
}

fn reach(only_removed: bool) -> Reach {
    if only_removed { Reach::Removed } else { Reach::All }
}

/// List what a teardown would destroy, with its one-time code
#[utoipa::path(post, path = "/api/v1/fabrics/{fabric}/destroy-code", tag = "fabrics",
    params(("fabric" = String, Path)), request_body = wire::DestroyReach,
    responses((status = OK, body = wire::DestroyReview)))]
async fn review_fabric_destroy(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(input): Input<wire::DestroyReach>,
) -> Reply<wire::DestroyReview> {
    Ok(Json(views::review(&name, fabrics::review(&ctx, &name, reach(input.only_removed)).await?)))
}

/// Destroy the members that the code covers, dependents first
#[utoipa::path(post, path = "/api/v1/fabrics/{fabric}/destroy", tag = "fabrics", params(("fabric" = String, Path)),
    request_body = wire::DestroyOrder, responses((status = OK, body = wire::Fabric)))]
async fn destroy_fabric(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(order): Input<wire::DestroyOrder>,
) -> Reply<wire::Fabric> {
    fabrics::destroy(&ctx, &name, reach(order.only_removed), &order.code).await?;
    Ok(Json(summary(&ctx, &name).await?))
}
