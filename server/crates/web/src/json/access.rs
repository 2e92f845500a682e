//! Requests for temporary access.

use axum::{Json, extract::State};
use lockhouse_access::{
    grants::Grant,
    requests::{self, Approval, Detail, Filter, NewRequest, Request, Status},
};
use lockhouse_api::access as wire;
use lockhouse_domain::RequestId;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    extract::{Input, Query, field, optional, page_size, wait},
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_access_requests, request_access))
        .routes(routes!(get_access_request))
        .routes(routes!(approve_access))
        .routes(routes!(deny_access))
        .routes(routes!(release_access))
        .routes(routes!(revoke_access))
}

/// List the caller's requests and those of the services that they can read, newest first
#[utoipa::path(get, path = "/api/v1/access/requests", tag = "access", params(wire::AccessQuery),
    responses((status = OK, body = Vec<wire::AccessRequest>)))]
async fn list_access_requests(
    Caller(ctx): Caller,
    Query(query): Query<wire::AccessQuery>,
) -> Reply<Vec<wire::AccessRequest>> {
    let filter = Filter {
        service: optional("service", query.service)?,
        status: optional("status", query.status)?,
        mine: query.mine.unwrap_or_default(),
        to_review: query.to_review.unwrap_or_default(),
        before: optional("before", query.before)?,
    };
    let found = requests::list(&ctx, &filter, page_size(query.limit)).await?;
    Ok(Json(found.into_iter().map(request).collect()))
}

/// Ask for one or more roles of a service
#[utoipa::path(post, path = "/api/v1/access/requests", tag = "access", request_body = wire::NewAccessRequest,
    responses((status = CREATED, body = wire::AccessDetail)))]
async fn request_access(Caller(ctx): Caller, Input(new): Input<wire::NewAccessRequest>) -> Created<wire::AccessDetail> {
    let (service, period) = (field("service", &new.service)?, field("period", &new.period)?);
    created(detail(requests::create(&ctx, NewRequest { service, roles: new.roles, period, reason: new.reason }).await?))
}

/// Read a request, and who can approve it
#[utoipa::path(get, path = "/api/v1/access/requests/{id}", tag = "access",
    params(("id" = String, Path), wire::AccessWait), responses((status = OK, body = wire::AccessDetail)))]
async fn get_access_request(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(id): Param<RequestId>,
    Query(query): Query<wire::AccessWait>,
) -> Reply<wire::AccessDetail> {
    if let Some(wait) = wait(query.wait)? {
        let waiting = requests::get_confirmed(&ctx, &id, wait);
        if let Some(found) = app.shutdown.run_until_cancelled(waiting).await {
            return Ok(Json(detail(found?)));
        }
    }
    Ok(Json(detail(requests::get(&ctx, &id).await?)))
}

/// Approve someone else's request (reviewers and admins)
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/approve", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessApproval, responses((status = OK, body = wire::AccessDetail)))]
async fn approve_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessApproval>,
) -> Reply<wire::AccessDetail> {
    let approval = Approval { period: optional("period", body.period)?, comment: body.comment.unwrap_or_default() };
    Ok(Json(detail(requests::approve(&ctx, &id, approval).await?)))
}

/// Deny someone else's request (reviewers and admins)
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/deny", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessComment, responses((status = OK, body = wire::AccessDetail)))]
async fn deny_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessComment>,
) -> Reply<wire::AccessDetail> {
    Ok(Json(detail(requests::deny(&ctx, &id, &body.comment.unwrap_or_default()).await?)))
}

/// Give up access, or cancel a pending request (the requester)
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/release", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessComment, responses((status = OK, body = wire::AccessDetail)))]
async fn release_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessComment>,
) -> Reply<wire::AccessDetail> {
    Ok(Json(detail(requests::release(&ctx, &id, &body.comment.unwrap_or_default()).await?)))
}

/// End someone's access (reviewers, owners and admins)
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/revoke", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessComment, responses((status = OK, body = wire::AccessDetail)))]
async fn revoke_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessComment>,
) -> Reply<wire::AccessDetail> {
    Ok(Json(detail(requests::revoke(&ctx, &id, &body.comment.unwrap_or_default()).await?)))
}

fn detail(detail: Detail) -> wire::AccessDetail {
    wire::AccessDetail {
        warning: detail.warning(),
        reviewers: detail.reviewers.iter().map(ToString::to_string).collect(),
        approvers: detail.approvers.iter().map(ToString::to_string).collect(),
        request: request(detail.request),
    }
}

fn request(request: Request) -> wire::AccessRequest {
    let reviews = request.reviews.iter().map(|review| wire::AccessReview {
        reviewer: review.reviewer.to_string(),
        decision: review.decision.to_string(),
        comment: review.comment.clone(),
        at: review.at.into(),
    });
    wire::AccessRequest {
        id: request.id.to_string(),
        status: request.status.to_string(),
        ending: request.ending().map(|status| status.to_string()),
        expires_at: request.expires_at.map(Into::into),
        service: request.service.to_string(),
        requester: request.requester.to_string(),
        roles: request.role_names(),
        reason: request.reason,
        period: request.period.to_string(),
        asked_period: request.asked_period.to_string(),
        created_at: request.created_at.into(),
        review_by: (request.status == Status::Pending).then(|| request.review_by.into()),
        active_at: request.active_at.map(Into::into),
        end: request.end.map(|end| wire::AccessEnd {
            at: end.at.into(),
            by: end.by.map(|by| by.to_string()),
            comment: end.note,
        }),
        ended_at: request.ended_at.map(Into::into),
        reviews: reviews.collect(),
        grants: request.grants.into_iter().map(grant).collect(),
    }
}

fn grant(grant: Grant) -> wire::AccessGrant {
    wire::AccessGrant {
        id: grant.id.to_string(),
        name: grant.role.name,
        target: grant.role.target,
        role: grant.role.role,
        scope: grant.role.scope,
        state: grant.state.to_string(),
        failure: grant.failure.map(|failure| wire::GrantFailure {
            cause: failure.cause,
            since: failure.since.into(),
            attempts: failure.attempts,
            next_retry: grant.due_at.map(Into::into),
        }),
        granted_at: grant.granted_at.map(Into::into),
        removed_at: grant.removed_at.map(Into::into),
    }
}
