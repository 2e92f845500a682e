//! What people may see of requests.

use std::time::Duration;

use lockhouse_domain::{Error, Period, Principal, RequestId, Result, ServiceId, UserName};
use lockhouse_kernel::{
    Ctx, Permission, catalogue,
    db::Sql,
    identity::{User, user_by_id, users},
    sql,
};
use tokio::time::{Instant, timeout_at};

use super::{Request, Status, rules, store, topic};

pub const LARGEST_PAGE: i64 = 1_000;
const INBOX_ROWS: i64 = 200;

/// A request, with who can act on it. Each `may_` holds the refusal that the caller would get.
#[derive(Debug, Clone)]
pub struct Detail {
    pub request: Request,
    /// The reviewers as the service's file names them.
    pub reviewers: Vec<Principal>,
    /// While it is pending: the accounts of those reviewers, less the requester. Admins can approve as well.
    pub approvers: Vec<UserName>,
    /// The service's limit as it is now.
    pub max_period: Period,
    pub is_own: bool,
    pub may_review: Result<()>,
    pub may_release: Result<()>,
    pub may_revoke: Result<()>,
}

impl Detail {
    /// Set while the request waits and no named reviewer can approve it.
    pub fn warning(&self) -> Option<String> {
        let Request { status, service, requester, .. } = &self.request;
        (*status == Status::Pending && self.approvers.is_empty()).then(|| {
            let why = if self.reviewers.is_empty() {
                format!("{service} names no reviewer")
            } else {
                format!("no reviewer of {service} other than {requester} has a working account yet")
            };
            format!("{why}, so only an admin other than {requester} can approve this request")
        })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub service: Option<ServiceId>,
    pub status: Option<Status>,
    /// Only the caller's own.
    pub mine: bool,
    /// Only those that the caller can review.
    pub to_review: bool,
    /// Only requests older than this one: the next page.
    pub before: Option<RequestId>,
}

pub async fn get(ctx: &Ctx, id: &RequestId) -> Result<Detail> {
    let request = store::load(ctx.db(), id).await?;
    if !rules::is_own(ctx, &request) {
        ctx.authorize(Permission::Read, &request.service)?;
    }
    detail(ctx, request.as_of(ctx.now())).await
}

/// [`get`], once the targets have confirmed, one has failed twice, or `limit` has passed.
pub async fn get_confirmed(ctx: &Ctx, id: &RequestId, limit: Duration) -> Result<Detail> {
    let mut changes = ctx.kernel().signals().subscribe(topic(id));
    let deadline = Instant::now() + limit;
    loop {
        let detail = get(ctx, id).await?;
        let mut failures = detail.request.grants.iter().filter_map(|grant| grant.failure.as_ref());
        let is_stuck = failures.any(|failure| failure.attempts > 1);
        if !detail.request.awaits_target() || is_stuck || timeout_at(deadline, changes.changed()).await.is_err() {
            return Ok(detail);
        }
    }
}

pub(super) async fn detail(ctx: &Ctx, request: Request) -> Result<Detail> {
    let spec = catalogue::spec(ctx.db(), &request.service).await?;
    let requester = user_by_id(ctx.db(), &request.requester_id).await?;
    let mut approvers = Vec::new();
    if request.status == Status::Pending {
        let reviewers = users::holding(ctx.db(), Permission::Review, &spec).await?;
        approvers.extend(reviewers.into_iter().filter(|user| !user.is_same_person(&requester)).map(|user| user.name));
    }
    Ok(Detail {
        reviewers: spec.access.reviewers,
        approvers,
        max_period: spec.access.max_period,
        is_own: rules::is_own(ctx, &request),
        may_review: rules::may_review(ctx, &request, &requester).and_then(|()| request.check_pending("review")),
        may_release: rules::may_release(ctx, &request).and_then(|()| request.check_open("release")),
        may_revoke: rules::may_revoke(ctx, &request).and_then(|()| request.check_open("revoke")),
        request,
    })
}

/// Newest first: the caller's own requests, and those of the services that they can read.
pub async fn list(ctx: &Ctx, filter: &Filter, limit: i64) -> Result<Vec<Request>> {
    if !(1..=LARGEST_PAGE).contains(&limit) {
        return Err(Error::invalid("limit", format!("limit must be between 1 and {LARGEST_PAGE}")));
    }
    if let Some(service) = &filter.service {
        catalogue::spec(ctx.db(), service).await?;
    }
    let me = &ctx.user()?.id;
    let visible = if filter.to_review {
        reviewable(ctx, store::select()).await?
    } else {
        let readable = ctx.scope(Permission::Read).limit(store::select().push(" ("), "service_id");
        readable.push_bind(" OR requester_id = ", me).push(")")
    };
    let mut query = visible
        .push_if(" AND requester_id = ", filter.mine.then_some(me))
        .push_if(" AND service_id = ", filter.service.as_ref())
        .push_if(" AND status = ", filter.status);
    if let Some(before) = &filter.before {
        query = query.push_bind(" AND seq < (SELECT seq FROM access_requests WHERE id = ", before).push(")");
    }
    current(ctx, query.push_bind(" ORDER BY seq DESC LIMIT ", limit)).await
}

/// The pending requests that the caller can review, oldest first.
pub async fn to_review(ctx: &Ctx) -> Result<Vec<Request>> {
    current(ctx, reviewable(ctx, store::select()).await?.push_bind(" ORDER BY seq LIMIT ", INBOX_ROWS)).await
}

pub async fn count_to_review(ctx: &Ctx) -> Result<usize> {
    let query = reviewable(ctx, sql("SELECT COUNT(*) FROM access_requests WHERE")).await?;
    Ok(query.scalar::<i64>(ctx.db()).await? as usize)
}

async fn reviewable(ctx: &Ctx, select: Sql) -> Result<Sql> {
    let me = ctx.user()?;
    let scope = ctx.scope(Permission::Review);
    let pending = |query: Sql| {
        scope.limit(query.push_bind(" status = 'pending' AND review_by > ", ctx.now()).push(" AND"), "service_id")
    };
    let requesters = pending(sql("SELECT * FROM users WHERE id IN (SELECT requester_id FROM access_requests WHERE"));
    let requesters: Vec<User> = requesters.push(")").all(ctx.db()).await?;
    let own_accounts = requesters.iter().filter(|user| user.is_same_person(me)).map(|user| &user.id);
    Ok(own_accounts.fold(pending(select), |query, id| query.push_bind(" AND requester_id <> ", id)))
}

/// The caller's requests that are pending, approved, active or ending, newest first.
pub async fn mine_open(ctx: &Ctx) -> Result<Vec<Request>> {
    let query = store::select_open().push_bind(" AND requester_id = ", &ctx.user()?.id);
    current(ctx, query.push_bind(" ORDER BY seq DESC LIMIT ", INBOX_ROWS)).await
}

/// Requests on which a target is failing, in the services that the caller manages. See [`Request::failure`].
pub async fn failing(ctx: &Ctx) -> Result<Vec<Request>> {
    let query = store::select().push(" id IN (SELECT request_id FROM access_grants WHERE failure IS NOT NULL) AND");
    let query = ctx.scope(Permission::Manage).limit(query, "service_id");
    let mut requests = current(ctx, query.push_bind(" ORDER BY seq LIMIT ", INBOX_ROWS)).await?;
    requests.retain(|request| request.failure().is_some());
    Ok(requests)
}

async fn current(ctx: &Ctx, query: Sql) -> Result<Vec<Request>> {
    Ok(store::matching(ctx.db(), query).await?.iter().map(|request| request.as_of(ctx.now())).collect())
}
