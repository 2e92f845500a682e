//! Requests for temporary access.

mod views;

use axum::{Json, extract::State};
use lockhouse_access::requests::{self, Approval, Detail, Filter, NewRequest};
use lockhouse_api::SecretText;
use lockhouse_api::access as wire;
use lockhouse_domain::RequestId;
use lockhouse_kernel::Ctx;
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
        .routes(routes!(extend_access))
        .routes(routes!(sign_off_access))
        .routes(routes!(get_access_password))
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
        break_glass: query.break_glass.unwrap_or_default(),
        signed_off: query.signed_off,
        before: optional("before", query.before)?,
    };
    let found = requests::list(&ctx, &filter, page_size(query.limit)).await?;
    Ok(Json(found.into_iter().map(views::request).collect()))
}

/// Ask for one or more roles of a service
#[utoipa::path(post, path = "/api/v1/access/requests", tag = "access", request_body = wire::NewAccessRequest,
    responses((status = CREATED, body = wire::AccessDetail)))]
async fn request_access(Caller(ctx): Caller, Input(new): Input<wire::NewAccessRequest>) -> Created<wire::AccessDetail> {
    let (service, period) = (field("service", &new.service)?, field("period", &new.period)?);
    let new = NewRequest {
        service,
        roles: new.roles,
        period,
        reason: new.reason,
        break_glass: new.break_glass,
        start: optional("start", new.start)?,
    };
    created(views::detail(&ctx, requests::create(&ctx, new).await?).await?)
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
            return answer(&ctx, found?).await;
        }
    }
    answer(&ctx, requests::get(&ctx, &id).await?).await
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
    answer(&ctx, requests::approve(&ctx, &id, approval).await?).await
}

/// Deny someone else's request (reviewers and admins)
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/deny", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessComment, responses((status = OK, body = wire::AccessDetail)))]
async fn deny_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessComment>,
) -> Reply<wire::AccessDetail> {
    answer(&ctx, requests::deny(&ctx, &id, &body.comment.unwrap_or_default()).await?).await
}

/// Give up access, or cancel a pending request (the requester)
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/release", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessComment, responses((status = OK, body = wire::AccessDetail)))]
async fn release_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessComment>,
) -> Reply<wire::AccessDetail> {
    answer(&ctx, requests::release(&ctx, &id, &body.comment.unwrap_or_default()).await?).await
}

/// End someone's access (reviewers, owners and admins)
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/revoke", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessComment, responses((status = OK, body = wire::AccessDetail)))]
async fn revoke_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessComment>,
) -> Reply<wire::AccessDetail> {
    answer(&ctx, requests::revoke(&ctx, &id, &body.comment.unwrap_or_default()).await?).await
}

/// Move the end of one's own active request, with no new review
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/extend", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessExtension, responses((status = OK, body = wire::AccessDetail)))]
async fn extend_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessExtension>,
) -> Reply<wire::AccessDetail> {
    answer(&ctx, requests::extend(&ctx, &id, field("by", &body.by)?, &body.comment.unwrap_or_default()).await?).await
}

/// Say that someone else's use of break-glass has been looked into (reviewers and admins)
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/sign-off", tag = "access", params(("id" = String, Path)),
    request_body = wire::AccessComment, responses((status = OK, body = wire::AccessDetail)))]
async fn sign_off_access(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(body): Input<wire::AccessComment>,
) -> Reply<wire::AccessDetail> {
    answer(&ctx, requests::sign_off(&ctx, &id, &body.comment.unwrap_or_default()).await?).await
}

/// Read the password of one's own database login; this is audited
#[utoipa::path(post, path = "/api/v1/access/requests/{id}/password", tag = "access", params(("id" = String, Path)),
    request_body = wire::PasswordChoice, responses((status = OK, body = wire::GrantPassword)))]
async fn get_access_password(
    Caller(ctx): Caller,
    Param(id): Param<RequestId>,
    Input(choice): Input<wire::PasswordChoice>,
) -> Reply<wire::GrantPassword> {
    Ok(Json(wire::GrantPassword { password: SecretText(requests::password(&ctx, &id, choice.role.as_deref()).await?) }))
}

async fn answer(ctx: &Ctx, detail: Detail) -> Reply<wire::AccessDetail> {
    Ok(Json(views::detail(ctx, detail).await?))
}
