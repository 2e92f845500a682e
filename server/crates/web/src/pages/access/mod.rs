//! Temporary access: the list of requests, the form, and each request's page.

mod ask;
mod detail;

use lockhouse_access::requests::{self, Filter, Request, Status};
use lockhouse_app::{
    Paging, RequestStatus, RequestSummary, Role, Section,
    pages::requests::{self as view, View},
};
use lockhouse_domain::{Period, Time};
use lockhouse_kernel::catalogue;

use crate::{Asked, PageResult, Routes, Visitor};

const PAGE: usize = 50;

pub fn router() -> Routes {
    Routes::new().page("/access", list).merge(ask::router()).merge(detail::router())
}

async fn list(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let chosen = View::parse(query.get("view"));
    let filter = Filter {
        service: None,
        status: query.optional("status")?,
        mine: chosen == View::Yours,
        to_review: chosen == View::Review,
        before: query.optional("before")?,
    };
    let mut found = requests::list(&visitor.ctx, &filter, PAGE as i64 + 1).await?;
    let older = (found.len() > PAGE).then(|| found[PAGE - 1].id.to_string());
    found.truncate(PAGE);
    let model = view::Model {
        view: chosen,
        status: filter.status.map(status),
        requests: found.iter().map(summary).collect(),
        to_review: requests::count_to_review(&visitor.ctx).await?,
        paging: Paging { older, has_newer: filter.before.is_some() },
    };
    visitor.show(Section::Access, view::render, &model).await
}

pub(crate) fn summary(request: &Request) -> RequestSummary {
    RequestSummary {
        id: request.id.to_string(),
        service: request.service.to_string(),
        requester: request.requester.to_string(),
        roles: request.role_names(),
        reason: request.reason.clone(),
        status: status(request.status),
        ending: request.ending().is_some(),
        period: millis(request.period),
        created_at: request.created_at.as_millis(),
        expires_at: request.expires_at.map(Time::as_millis),
    }
}

fn status(status: Status) -> RequestStatus {
    match status {
        Status::Pending => RequestStatus::Pending,
        Status::Approved => RequestStatus::Approved,
        Status::Active => RequestStatus::Active,
        Status::Denied => RequestStatus::Denied,
        Status::Expired => RequestStatus::Expired,
        Status::Released => RequestStatus::Released,
        Status::Revoked => RequestStatus::Revoked,
        Status::Failed => RequestStatus::Failed,
    }
}

fn role(role: &catalogue::Role) -> Role {
    let catalogue::Role { name, target, role, scope, .. } = role.clone();
    Role { name, target, role, scope: scope.unwrap_or_default() }
}

fn millis(period: Period) -> i64 {
    period.as_secs() * 1_000
}
