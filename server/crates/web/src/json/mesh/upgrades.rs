//! Reviews of a mesh's pull requests, and its upgrades.

use axum::{
    Json,
    extract::{Path, State},
};
use lockhouse_api::{changes::ResourceChange, mesh as wire};
use lockhouse_domain::{MeshUpgradeId, Result};
use lockhouse_infra::mesh::{
    as_resources,
    health::Compared,
    reviews,
    upgrades::{self, Status, Upgrade},
};
use lockhouse_kernel::Ctx;
use lockhouse_mesh_rules::diff::ObjectChange;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{finding, measure};
use crate::{
    App, Caller, Param,
    json::{Created, Reply, changes, created, extract::Input},
};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_mesh_reviews))
        .routes(routes!(get_mesh_review))
        .routes(routes!(list_mesh_upgrades, start_mesh_upgrade))
        .routes(routes!(get_mesh_upgrade))
        .routes(routes!(get_mesh_upgrade_changes))
        .routes(routes!(confirm_mesh_upgrade))
        .routes(routes!(discard_mesh_upgrade))
        .routes(routes!(roll_back_mesh_upgrade))
}

/// List the open pull requests that touch a mesh
#[utoipa::path(get, path = "/api/v1/meshes/{mesh}/reviews", tag = "mesh",
    params(("mesh" = String, Path)), responses((status = OK, body = Vec<wire::MeshReview>)))]
async fn list_mesh_reviews(Caller(ctx): Caller, Path(name): Path<String>) -> Reply<Vec<wire::MeshReview>> {
    Ok(Json(reviews::list(&ctx, &name).await?.into_iter().map(review).collect()))
}

/// Show a pull request's findings, and what it changes in the installation
#[utoipa::path(get, path = "/api/v1/meshes/{mesh}/reviews/{pull}", tag = "mesh",
    params(("mesh" = String, Path), ("pull" = String, Path)), responses((status = OK, body = wire::MeshReviewDetail)))]
async fn get_mesh_review(
    Caller(ctx): Caller,
    Path((name, pull)): Path<(String, String)>,
) -> Reply<wire::MeshReviewDetail> {
    let (listed, found) = reviews::get(&ctx, &name, &pull.parse()?).await?;
    Ok(Json(wire::MeshReviewDetail {
        review: review(listed),
        errors: found.errors,
        notes: found.notes,
        findings: found.lint.into_iter().flat_map(|it| it.findings).map(|it| finding(None, it)).collect(),
        changes: found.upgrade.map(|it| objects(it.changes)).unwrap_or_default(),
    }))
}

/// List a mesh's newest 100 upgrades
#[utoipa::path(get, path = "/api/v1/meshes/{mesh}/upgrades", tag = "mesh",
    params(("mesh" = String, Path)), responses((status = OK, body = Vec<wire::MeshUpgrade>)))]
async fn list_mesh_upgrades(Caller(ctx): Caller, Path(name): Path<String>) -> Reply<Vec<wire::MeshUpgrade>> {
    Ok(Json(upgrades::list(&ctx, &name).await?.into_iter().map(upgrade).collect()))
}

/// Plan an upgrade to the branch's newest commit (the mesh's owners)
#[utoipa::path(post, path = "/api/v1/meshes/{mesh}/upgrades", tag = "mesh",
    params(("mesh" = String, Path)), responses((status = CREATED, body = wire::MeshUpgradeDetail)))]
async fn start_mesh_upgrade(
    Caller(ctx): Caller,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Created<wire::MeshUpgradeDetail> {
    created(detail(&ctx, &upgrades::start(&ctx, &app.infra, &name).await?.id).await?)
}

/// Show an upgrade, with its log
#[utoipa::path(get, path = "/api/v1/mesh-upgrades/{upgrade}", tag = "mesh",
    params(("upgrade" = String, Path)), responses((status = OK, body = wire::MeshUpgradeDetail)))]
async fn get_mesh_upgrade(Caller(ctx): Caller, Param(id): Param<MeshUpgradeId>) -> Reply<wire::MeshUpgradeDetail> {
    Ok(Json(detail(&ctx, &id).await?))
}

/// Show what an upgrade changes, with removals first
#[utoipa::path(get, path = "/api/v1/mesh-upgrades/{upgrade}/changes", tag = "mesh",
    params(("upgrade" = String, Path)), responses((status = OK, body = Vec<ResourceChange>)))]
async fn get_mesh_upgrade_changes(Caller(ctx): Caller, Param(id): Param<MeshUpgradeId>) -> Reply<Vec<ResourceChange>> {
    Ok(Json(objects(upgrades::changes(&ctx, &id).await?)))
}

/// Apply an upgrade that waits (the mesh's owners)
#[utoipa::path(post, path = "/api/v1/mesh-upgrades/{upgrade}/confirm", tag = "mesh",
    params(("upgrade" = String, Path)), request_body = wire::MeshConfirmation, responses((status = OK, body = wire::MeshUpgradeDetail)))]
async fn confirm_mesh_upgrade(
    Caller(ctx): Caller,
    Param(id): Param<MeshUpgradeId>,
    Input(given): Input<wire::MeshConfirmation>,
) -> Reply<wire::MeshUpgradeDetail> {
    upgrades::confirm(&ctx, &id, given.code.as_deref()).await?;
    Ok(Json(detail(&ctx, &id).await?))
}

/// Discard an upgrade that is not being applied yet (the mesh's owners)
#[utoipa::path(post, path = "/api/v1/mesh-upgrades/{upgrade}/discard", tag = "mesh",
    params(("upgrade" = String, Path)), responses((status = OK, body = wire::MeshUpgradeDetail)))]
async fn discard_mesh_upgrade(Caller(ctx): Caller, Param(id): Param<MeshUpgradeId>) -> Reply<wire::MeshUpgradeDetail> {
    upgrades::discard(&ctx, &id).await?;
    Ok(Json(detail(&ctx, &id).await?))
}

/// Plan the way back from the last upgrade (the mesh's owners)
#[utoipa::path(post, path = "/api/v1/mesh-upgrades/{upgrade}/rollback", tag = "mesh",
    params(("upgrade" = String, Path)), responses((status = CREATED, body = wire::MeshUpgradeDetail)))]
async fn roll_back_mesh_upgrade(
    Caller(ctx): Caller,
    Param(id): Param<MeshUpgradeId>,
) -> Created<wire::MeshUpgradeDetail> {
    created(detail(&ctx, &upgrades::roll_back(&ctx, &id).await?.id).await?)
}

fn objects(changed: Vec<ObjectChange>) -> Vec<ResourceChange> {
    as_resources(changed).into_iter().map(changes::resource).collect()
}

fn review(it: reviews::Listed) -> wire::MeshReview {
    wire::MeshReview {
        id: it.pull_id.to_string(),
        title: it.facts.0.title,
        url: it.facts.0.url,
        commit: it.git_commit,
        headline: it.headline.unwrap_or_default(),
        failed: it.has_failed,
        reviewed_at: it.reviewed_at.into(),
    }
}

async fn detail(ctx: &Ctx, id: &MeshUpgradeId) -> Result<wire::MeshUpgradeDetail> {
    let it = upgrades::get(ctx, id).await?;
    let (rollback_to, check_at) = (it.rollback_to.map(|it| it.version), it.check_at.map(Into::into));
    Ok(wire::MeshUpgradeDetail { upgrade: upgrade(it.upgrade), log: it.log, rollback_to, check_at })
}

pub(super) fn upgrade(it: Upgrade) -> wire::MeshUpgrade {
    let (title, plan) = (it.title(), it.plan.as_deref());
    let compared = |it: Compared| wire::ProbeComparison {
        scenario: it.scenario,
        status: it.verdict.to_string(),
        reason: it.reason,
        before: it.before.map(measure),
        after: it.after.map(measure),
    };
    wire::MeshUpgrade {
        id: it.id.to_string(),
        mesh: it.mesh,
        title,
        status: it.status.to_string(),
        cause: it.cause.to_string(),
        commit: it.git_commit,
        version: plan.map(|it| it.version.clone()),
        from_version: plan.and_then(|it| Some(it.from.as_ref()?.version.clone())),
        changes: plan.map(|it| it.counts).map(|[remove, change, add]| wire::MeshObjectCounts { remove, change, add }),
        destroy_code: plan.and_then(|it| it.destroy_code.clone()).filter(|_| it.status == Status::NeedsConfirmation),
        author: it.author,
        confirmed_by: it.confirmed_by,
        created_at: it.created_at.into(),
        apply_started_at: it.apply_started_at.map(Into::into),
        apply_ended_at: it.apply_ended_at.map(Into::into),
        reason: it.error,
        probes: it.comparison.into_iter().flat_map(|it| it.0).map(compared).collect(),
    }
}
