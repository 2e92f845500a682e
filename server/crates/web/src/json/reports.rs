//! Reports on access.

use axum::{Json, response::Response};
use lockhouse_access::reports::{self, Report};
use lockhouse_api::reports as wire;
use lockhouse_domain::{Error, Result};
use lockhouse_kernel::audit::Format;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{Query, optional},
};
use crate::{ApiError, App, Caller, Param, download};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_report)).routes(routes!(export_report))
}

/// Report on the services whose audit trail the caller may read: access, history, grants, break-glass or approvals
#[utoipa::path(get, path = "/api/v1/reports/{report}", tag = "audit", params(("report" = String, Path), wire::ReportQuery),
    responses((status = OK, body = wire::Report)))]
async fn get_report(
    Caller(ctx): Caller,
    Param(report): Param<Report>,
    Query(asked): Query<wire::ReportQuery>,
) -> Reply<wire::Report> {
    if asked.format.is_some() {
        return Err(Error::invalid("format", "format: a report is always JSON")
            .hint(format!("use /api/v1/reports/{report}/export"))
            .into());
    }
    let table = reports::run(&ctx, report, &query(asked)?).await?;
    Ok(Json(wire::Report { rows: table.objects(), columns: table.columns.into_iter().map(str::to_owned).collect() }))
}

/// Export a report as a file
#[utoipa::path(get, path = "/api/v1/reports/{report}/export", tag = "audit", params(("report" = String, Path), wire::ReportQuery),
    responses((status = OK, content((Vec<Object> = "application/json"), (String = "text/csv")))))]
async fn export_report(
    Caller(ctx): Caller,
    Param(report): Param<Report>,
    Query(asked): Query<wire::ReportQuery>,
) -> Result<Response, ApiError> {
    let format = optional("format", asked.format.clone())?.unwrap_or(Format::Json);
    Ok(download::table(report.as_str(), format, reports::export(&ctx, report, &query(asked)?, format).await?.into()))
}

fn query(asked: wire::ReportQuery) -> Result<reports::Query> {
    Ok(reports::Query {
        service: optional("service", asked.service)?,
        person: asked.person,
        at: optional("at", asked.at)?,
        since: optional("since", asked.since)?,
        until: optional("until", asked.until)?,
        by: optional("by", asked.by)?,
    })
}
