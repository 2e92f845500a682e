//! What happens to requests by itself: a scheduled start, a warning, and the end at a deadline or when what allowed
//! them is gone.

use std::collections::HashSet;

use lockhouse_domain::{RequestId, Result, Time};
use lockhouse_kernel::{
    Config, Ctx, Permission,
    catalogue::{self, ServiceChanged},
    db::{Conn, Sql},
    identity::{UserChanged, user_by_id},
    jobs::{Handlers, Job},
};
use serde::{Deserialize, Serialize};

use super::{Event, Request, advance, notices, rules, store};

const ENDED_AT_ONCE: i64 = 100;

/// Ends every request whose deadline has come. It calls no target, so nothing can hold it up.
#[derive(Serialize, Deserialize)]
pub(super) struct Deadlines {}

impl Job for Deadlines {
    const KIND: &'static str = "access.deadlines";

    fn lane(&self) -> Option<String> {
        Some("access-deadlines".to_owned())
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub request: RequestId,
}

impl Job for Start {
    const KIND: &'static str = "access.start";
}

#[derive(Serialize, Deserialize)]
pub(super) struct Warn {
    pub request: RequestId,
    /// An extension makes this warning void, and queues another.
    pub of_end: Time,
}

impl Job for Warn {
    const KIND: &'static str = "access.warn";
}

pub(crate) fn register(handlers: &mut Handlers) {
    handlers.on(start);
    handlers.on(warn);
    handlers.on(end_overdue);
    handlers.subscribe("access.service_changed", |ctx: Ctx, event: ServiceChanged| async move {
        end_lapsed(&ctx, store::select_open().push_bind(" AND service_id = ", &event.service)).await
    });
    handlers.subscribe("access.user_changed", |ctx: Ctx, event: UserChanged| async move {
        end_lapsed(&ctx, store::select_open().push_bind(" AND requester_id = ", &event.user)).await
    });
}

async fn end_overdue(ctx: Ctx, job: Deadlines) -> Result<()> {
    let mut tx = Ctx::system(ctx.kernel(), None).begin().await?;
    let overdue =
        store::select_open().push_bind(" AND end_cause IS NULL AND COALESCE(expires_at, review_by) <= ", tx.now());
    let overdue = store::matching(&mut tx, overdue.push_bind(" LIMIT ", ENDED_AT_ONCE)).await?;
    for request in &overdue {
        advance(&mut tx, request, Event::Clock).await?;
    }
    if overdue.len() as i64 == ENDED_AT_ONCE {
        tx.enqueue(&job).await?;
    }
    tx.commit_bookkeeping().await
}

/// Weeks can lie between an approval and its start, so the requester must qualify again.
async fn start(ctx: Ctx, job: Start) -> Result<()> {
    let mut tx = Ctx::system(ctx.kernel(), None).begin().await?;
    let request = store::load(&mut tx, &job.request).await?;
    if !request.is_scheduled() {
        return Ok(());
    }
    let spec = catalogue::spec(&mut tx, &request.service).await?;
    let too_long =
        rules::check_period(&request, &spec).err().map(|error| Event::Revoke { by: None, note: error.message });
    let event = ending_event(&ctx, (&mut tx).into(), &request, ctx.kernel().config()).await?.or(too_long);
    advance(&mut tx, &request, event.unwrap_or(Event::Start)).await?;
    tx.commit_bookkeeping().await
}

async fn warn(ctx: Ctx, job: Warn) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let request = store::load(&mut tx, &job.request).await?.as_of(ctx.now());
    if request.is_held() && request.deadline() == Some(job.of_end) {
        tx.notify(notices::expiring(&request)).await?;
    }
    tx.commit_bookkeeping().await
}

pub(super) async fn apply_clock(ctx: &Ctx, id: &RequestId) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let request = store::load(&mut tx, id).await?;
    advance(&mut tx, &request, Event::Clock).await?;
    tx.commit_bookkeeping().await
}

pub(crate) async fn end_lapsed_on(ctx: &Ctx, target: &str) -> Result<()> {
    let query =
        store::select_open().push_bind(" AND id IN (SELECT request_id FROM access_grants WHERE target = ", target);
    end_lapsed(ctx, query.push(" AND state IN ('requested', 'granting', 'in_force'))")).await
}

/// The requests that the service's last change ends, each with the reason.
pub async fn ended_by_change(ctx: &Ctx, service: &catalogue::Service) -> Result<Vec<(Request, String)>> {
    ctx.authorize(Permission::Manage, &service.spec.id)?;
    let query = store::select().push_bind(" service_id = ", &service.spec.id);
    let query = query.push_bind(" AND (ended_at IS NULL OR ended_at >= ", service.updated_at).push(") ORDER BY seq");
    let mut ended = Vec::new();
    for request in store::matching(ctx.db(), query).await? {
        let holder = user_by_id(ctx.db(), &request.requester_id).await?;
        let why = rules::lapse(&request, &holder, &service.spec, ctx.kernel().config());
        let was_open = request.end.as_ref().is_none_or(|end| end.at >= service.updated_at);
        ended.extend(why.filter(|_| was_open).map(|why| (request, why)));
    }
    Ok(ended)
}

async fn end_lapsed(ctx: &Ctx, query: Sql) -> Result<()> {
    let config = ctx.kernel().config();
    let (requests, mut seen) = (store::matching(ctx.db(), query.push(" AND end_cause IS NULL")).await?, HashSet::new());
    for request in requests {
        // Removals wait for this, so what was found in order for one request is not looked up again for its like.
        let kind = (
            request.requester_id.clone(),
            request.requester.clone(),
            request.service.clone(),
            format!("{:?}", Vec::from_iter(request.grants.iter().map(|grant| &grant.role))),
        );
        if seen.contains(&kind) && request.deadline() > Some(ctx.now()) {
            continue;
        }
        // Nearly all are fine, so look before taking the write lock, and again under it.
        if ending_event(ctx, ctx.db().into(), &request, config).await?.is_none() {
            seen.insert(kind);
            continue;
        }
        let mut tx = ctx.begin().await?;
        let request = store::load(&mut tx, &request.id).await?;
        if let Some(event) = ending_event(ctx, (&mut tx).into(), &request, config).await? {
            advance(&mut tx, &request, event).await?;
            tx.commit_bookkeeping().await?;
        }
    }
    Ok(())
}

async fn ending_event(ctx: &Ctx, mut conn: Conn<'_>, request: &Request, config: &Config) -> Result<Option<Event>> {
    let Some(deadline) = request.deadline() else { return Ok(None) };
    if deadline <= ctx.now() {
        return Ok(Some(Event::Clock));
    }
    let holder = user_by_id(conn.lend(), &request.requester_id).await?;
    let spec = catalogue::spec(conn.lend(), &request.service).await?;
    Ok(rules::lapse(request, &holder, &spec, config).map(|note| Event::Revoke { by: None, note }))
}
