//! Lists of the requests that people may see.

use std::collections::{BTreeSet, HashMap};

use lockhouse_domain::{Error, Period, RequestId, Result, ServiceId, Time, UserId};
use lockhouse_kernel::{
    Ctx, Permission,
    catalogue::{self, BUILT_IN_TARGET},
    db::Sql,
    sql,
};

use super::{Decision, Request, Status, rules, store};
use crate::parties::Parties;

pub const LARGEST_PAGE: i64 = 1_000;
const INBOX_ROWS: i64 = 200;
/// No index serves a part of a text, so this bounds the work of a search.
const NEWEST_SEARCHED: i64 = 10_000;

#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub service: Option<ServiceId>,
    pub status: Option<Status>,
    /// Only the caller's own.
    pub mine: bool,
    /// Only those that wait for the caller's review or sign-off.
    pub to_review: bool,
    pub break_glass: bool,
    /// Only uses of break-glass that are, or are not, signed off.
    pub signed_off: Option<bool>,
    /// Only requests older than this one: the next page.
    pub before: Option<RequestId>,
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
        let waiting = [to_review(ctx).await?, to_sign_off(ctx).await?];
        store::select().push_in(" id", waiting.iter().flatten().map(|request| &request.id))
    } else {
        readable(ctx, store::select())?
    };
    let mut query = visible
        .push_if(" AND requester_id = ", filter.mine.then_some(me))
        .push_if(" AND service_id = ", filter.service.as_ref())
        .push_if(" AND status = ", filter.status)
        .push(if filter.break_glass { " AND break_glass" } else { "" })
        .push_if(" AND break_glass AND signed_off = ", filter.signed_off);
    if let Some(before) = &filter.before {
        query = query.push_bind(" AND seq < (SELECT seq FROM access_requests WHERE id = ", before).push(")");
    }
    current(ctx, query.push_bind(" ORDER BY seq DESC LIMIT ", limit)).await
}

/// Continues a query that ends in `WHERE`.
fn readable(ctx: &Ctx, query: Sql) -> Result<Sql> {
    let of_services = ctx.scope(Permission::Read).limit(query.push(" ("), "service_id");
    Ok(of_services.push_bind(" OR requester_id = ", &ctx.user()?.id).push(")"))
}

/// Newest first, each with its service and its reason. `text` is in lower case.
pub async fn search(ctx: &Ctx, text: &str, most: usize) -> Result<Vec<(RequestId, ServiceId, String)>> {
    let query = readable(ctx, sql("SELECT id, service_id, reason FROM access_requests WHERE"))?
        .push_bind(" AND seq > (SELECT MAX(seq) FROM access_requests) - ", NEWEST_SEARCHED)
        .push_possibly_holding(" AND LOWER(reason)", text);
    let rows: Vec<(RequestId, ServiceId, String)> = query.push(" ORDER BY seq DESC").all(ctx.db()).await?;
    Ok(rows.into_iter().filter(|(.., reason)| reason.to_lowercase().contains(text)).take(most).collect())
}

/// The pending requests that wait for the caller, oldest first.
pub async fn to_review(ctx: &Ctx) -> Result<Vec<Request>> {
    let me = &ctx.user()?.id;
    let mut pending =
        reviewable(ctx, store::select().push_bind(" status = 'pending' AND review_by > ", ctx.now())).await?;
    pending.retain(|request| {
        !request.reviews.iter().any(|review| review.decision == Decision::Approved && review.user_id == *me)
    });
    Ok(pending)
}

/// The uses of break-glass that are over and that the caller can sign off, oldest first.
pub async fn to_sign_off(ctx: &Ctx) -> Result<Vec<Request>> {
    // With `NOT signed_off`, SQLite would pass the index by.
    reviewable(ctx, store::select().push(" break_glass AND signed_off = FALSE AND end_cause IS NOT NULL")).await
}

async fn reviewable(ctx: &Ctx, query: Sql) -> Result<Vec<Request>> {
    let query = ctx.scope(Permission::Review).limit(query.push(" AND"), "service_id");
    let mut requests = current(ctx, query.push_bind(" ORDER BY seq LIMIT ", LARGEST_PAGE)).await?;
    let parties =
        Parties::load(ctx, requests.iter().map(|it| (it.requester_id.clone(), it.service.clone())).collect()).await?;
    requests.retain(|request| {
        let known = parties.of(&request.requester_id, &request.service);
        known.is_some_and(|(requester, spec)| rules::may_review(ctx, request, requester, spec).is_ok())
    });
    requests.truncate(INBOX_ROWS as usize);
    Ok(requests)
}

/// The caller's requests that are pending, approved, active or ending, newest first.
pub async fn mine_open(ctx: &Ctx) -> Result<Vec<Request>> {
    let query = store::select_open().push_bind(" AND requester_id = ", &ctx.user()?.id);
    current(ctx, query.push_bind(" ORDER BY seq DESC LIMIT ", INBOX_ROWS)).await
}

/// Break-glass that is open now: the caller's own, and that of the services that they own or review.
pub async fn glass_broken_now(ctx: &Ctx) -> Result<Vec<Request>> {
    let query =
        ctx.scope(Permission::ReadAudit).limit(store::select_open().push(" AND break_glass AND ("), "service_id");
    let query = query.push_bind(" OR requester_id = ", &ctx.user()?.id);
    current(ctx, query.push_bind(") ORDER BY seq DESC LIMIT ", INBOX_ROWS)).await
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
    let mut requests: Vec<_> =
        store::matching(ctx.db(), query).await?.iter().map(|request| request.as_of(ctx.now())).collect();
    note_overlaps(ctx, &mut requests).await?;
    Ok(requests)
}

/// Fills in [`crate::grants::Grant::held_until`].
pub(super) async fn note_overlaps(ctx: &Ctx, requests: &mut [Request]) -> Result<()> {
    let is_held = |request: &Request| request.starts_at.is_some() && request.status.is_open();
    let holders: BTreeSet<_> =
        requests.iter().filter(|request| is_held(request)).map(|request| &request.requester_id).collect();
    if holders.is_empty() {
        return Ok(());
    }
    let query = sql("SELECT requester_id, service_id, target, role, scope, MAX(confirmed_until)
                     FROM access_grants JOIN access_requests ON access_requests.id = request_id
                     WHERE end_cause IS NULL AND confirmed_until IS NOT NULL");
    let query =
        query.push_in(" AND requester_id", holders).push(" GROUP BY requester_id, service_id, target, role, scope");
    let reach = |holder: &UserId, service: &ServiceId, target: &str, role: &str, scope: Option<&str>| {
        let scope = if target == BUILT_IN_TARGET { Some(service.as_str()) } else { scope };
        format!("{holder} {target} {role} {scope:?}")
    };
    let mut latest = HashMap::new();
    for (holder, service, target, role, scope, until) in
        query.all::<(UserId, ServiceId, String, String, Option<String>, Time)>(ctx.db()).await?
    {
        let known = latest.entry(reach(&holder, &service, &target, &role, scope.as_deref())).or_insert(until);
        *known = until.max(*known);
    }
    for request in requests.iter_mut().filter(|request| is_held(request)) {
        // A difference of less than a second is not worth a word.
        let own_end = request.expires_at.map(|end| end + Period::seconds(1));
        for grant in &mut request.grants {
            let key = reach(
                &request.requester_id,
                &request.service,
                &grant.role.target,
                &grant.role.role,
                grant.role.scope.as_deref(),
            );
            grant.held_until = latest.get(&key).copied().filter(|until| Some(*until) > own_end);
        }
    }
    Ok(())
}
