//! Totals of runs, failures, drift and access.

use axum::Json;
use lockhouse_api::insights as wire;
use lockhouse_kernel::Days;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{Query, optional},
};
use crate::{App, Caller, insights};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_insights))
}

/// Count runs, failures, open drift and access, in the services that the caller may read
#[utoipa::path(get, path = "/api/v1/insights", tag = "audit", params(wire::InsightsQuery),
    responses((status = OK, body = wire::Insights)))]
async fn get_insights(Caller(ctx): Caller, Query(asked): Query<wire::InsightsQuery>) -> Reply<wire::Insights> {
    let days = Days::last(&ctx, asked.days, optional("service", asked.service)?).await?;
    Ok(Json(insights::gather(&ctx, &days).await?))
}
