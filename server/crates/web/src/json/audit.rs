//! The audit trail.

use axum::{Json, body::Body, response::Response};
use lockhouse_api::audit as wire;
use lockhouse_domain::{Error, Result};
use lockhouse_kernel::audit::{self, AuditEvent, Filter, Format};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{Query, optional, page_size},
};
use crate::{ApiError, App, Caller};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_audit)).routes(routes!(export_audit)).routes(routes!(verify_audit))
}

/// List the events that the caller may see, newest first
#[utoipa::path(get, path = "/api/v1/audit", tag = "audit", params(wire::AuditQuery),
    responses((status = OK, body = Vec<wire::AuditEvent>)))]
async fn list_audit(Caller(ctx): Caller, Query(query): Query<wire::AuditQuery>) -> Reply<Vec<wire::AuditEvent>> {
    if query.format.is_some() {
        return Err(Error::invalid("format", "format: a list is always JSON").hint("use /api/v1/audit/export").into());
    }
    let limit = page_size(query.limit);
    Ok(Json(audit::list(&ctx, &filter(query)?, limit).await?.into_iter().map(event).collect()))
}

/// Export every matching event, oldest first
#[utoipa::path(get, path = "/api/v1/audit/export", tag = "audit", params(wire::AuditQuery),
    responses((status = OK, content((Vec<wire::AuditEvent> = "application/json"), (String = "text/csv")))))]
async fn export_audit(Caller(ctx): Caller, Query(query): Query<wire::AuditQuery>) -> Result<Response, ApiError> {
    if query.limit.is_some() {
        return Err(Error::invalid("limit", "limit: an export has every matching event").hint("use since").into());
    }
    let format = optional("format", query.format.clone())?.unwrap_or(Format::Json);
    let pieces = audit::export(&ctx, filter(query)?, format).await?;
    Ok(crate::download::table("audit", format, Body::from_stream(pieces)))
}

/// Check that no event was changed or removed (admins)
#[utoipa::path(get, path = "/api/v1/audit/verify", tag = "audit",
    responses((status = OK, description = "The verdict, good or bad", body = wire::AuditVerification)))]
async fn verify_audit(Caller(ctx): Caller) -> Reply<wire::AuditVerification> {
    let audit::Verification { events, head, problem } = audit::verify(&ctx).await?;
    Ok(Json(wire::AuditVerification { ok: problem.is_none(), events, head, problem }))
}

fn filter(query: wire::AuditQuery) -> Result<Filter> {
    Ok(Filter {
        service: optional("service", query.service)?,
        actor: query.actor,
        action: query.action,
        subject: query.subject,
        workspace: optional("workspace", query.workspace)?,
        since: optional("since", query.since)?,
        until: optional("until", query.until)?,
        before: query.before,
    })
}

fn event(event: AuditEvent) -> wire::AuditEvent {
    let details = event.details_json();
    let AuditEvent { seq, at, actor, action, outcome, service, subject, request_id, hash, .. } = event;
    wire::AuditEvent { seq, at: at.into(), actor, action, outcome, service, subject, details, request_id, hash }
}
