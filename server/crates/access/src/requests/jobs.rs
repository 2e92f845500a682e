//! Ends requests that nobody ended by hand: at their deadline, or when what allowed them is gone.

use lockhouse_domain::{RequestId, Result};
use lockhouse_kernel::{
    Config, Ctx,
    catalogue::{self, ServiceChanged},
    db::{Conn, Sql},
    identity::{UserChanged, user_by_id},
    jobs::{Handlers, Job},
};
use serde::{Deserialize, Serialize};

use super::{Event, Request, advance, rules, store};

/// Has no lane and calls no target, so nothing can hold it up.
#[derive(Serialize, Deserialize)]
pub(super) struct Deadline {
    pub request: RequestId,
}

impl Job for Deadline {
    const KIND: &'static str = "access.deadline";
}

pub(crate) fn register(handlers: &mut Handlers) {
    handlers
        .on(|ctx: Ctx, job: Deadline| async move { apply_clock(&Ctx::system(ctx.kernel(), None), &job.request).await });
    handlers.subscribe("access.service_changed", |ctx: Ctx, event: ServiceChanged| async move {
        end_lapsed(&ctx, store::select_open().push_bind(" AND service_id = ", &event.service)).await
    });
    handlers.subscribe("access.user_changed", |ctx: Ctx, event: UserChanged| async move {
        end_lapsed(&ctx, store::select_open().push_bind(" AND requester_id = ", &event.user)).await
    });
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

async fn end_lapsed(ctx: &Ctx, query: Sql) -> Result<()> {
    let config = ctx.kernel().config();
    for request in store::matching(ctx.db(), query.push(" AND end_cause IS NULL")).await? {
        // Nearly all are fine, so look before taking the write lock, and again under it.
        if ending_event(ctx, ctx.db().into(), &request, config).await?.is_none() {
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
