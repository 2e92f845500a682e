//! The search.

use axum::Json;
use lockhouse_api::search as wire;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Reply, extract::Query};
use crate::{App, Caller, search};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(find))
}

/// Find services, workspaces, modules, resources, runs and requests that the caller may see
#[utoipa::path(get, path = "/api/v1/search", tag = "services", operation_id = "search", params(wire::SearchQuery),
    responses((status = OK, body = wire::SearchResults)))]
async fn find(Caller(ctx): Caller, Query(asked): Query<wire::SearchQuery>) -> Reply<wire::SearchResults> {
    Ok(Json(search::find(&ctx, &asked.q.unwrap_or_default()).await?))
}
