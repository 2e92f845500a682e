//! What people do with requests.

use lockhouse_domain::{
    Error, Period, RequestId, Result, ServiceId,
    text::{prose, quoted},
};
use lockhouse_kernel::{
    Audit, Config, Ctx, Permission, Tx,
    catalogue::{self, ServiceSpec},
    identity::user_by_id,
};

use super::{Detail, Event, Request, Status, advance, effects, queries, rules, store};
use crate::grants::Grant;

/// The limit on a reason or a comment, in characters.
pub const LONGEST_TEXT: usize = 1_000;
/// How many pending, approved and active requests one person can have.
pub const MOST_OPEN: i64 = 100;

pub struct NewRequest {
    pub service: ServiceId,
    pub roles: Vec<String>,
    pub period: Period,
    pub reason: String,
}

#[derive(Default)]
pub struct Approval {
    /// Shorter than asked; by default, as asked.
    pub period: Option<Period>,
    pub comment: String,
}

/// The services that offer the caller a role.
pub async fn requestable(ctx: &Ctx) -> Result<Vec<ServiceSpec>> {
    let specs = catalogue::list(ctx).await?.into_iter().map(|service| service.spec);
    Ok(specs.filter(|spec| !spec.access.roles.is_empty() && ctx.can(Permission::Request, &spec.id)).collect())
}

pub async fn create(ctx: &Ctx, new: NewRequest) -> Result<Detail> {
    let (user, config) = (ctx.user()?, ctx.kernel().config());
    let mut tx = ctx.begin().await?;
    let spec = catalogue::spec(&mut tx, &new.service).await?;
    let refuse = |error| ctx.refuse(error, Audit::new("access.requested", &spec.id).service(&spec.id));
    ctx.check(Permission::Request, &spec.id).map_err(refuse)?;
    let grants = grants_for(&new.roles, &spec, config)?;
    rules::check_period(new.period, &spec).map_err(refuse)?;
    let reason = prose("reason", &new.reason, LONGEST_TEXT)?;
    if reason.is_empty() {
        return Err(Error::invalid("reason", "the reason is empty").hint("tell the reviewer why you need this access"));
    }
    if store::count_open(&mut tx, &user.id).await? >= MOST_OPEN {
        let error = Error::conflict(format!("you have {MOST_OPEN} open requests, which is the limit"));
        return Err(refuse(error.hint("release one that you no longer need: lockhouse access release ID")));
    }

    let now = ctx.now();
    let request = Request {
        id: RequestId::random(),
        service: spec.id.clone(),
        requester_id: user.id.clone(),
        requester: user.name.clone(),
        reason,
        asked_period: new.period,
        period: new.period,
        status: Status::Pending,
        created_at: now,
        review_by: now + config.access.pending_limit,
        active_at: None,
        expires_at: None,
        end: None,
        ended_at: None,
        reviews: Vec::new(),
        grants,
    };
    store::save(&mut tx, None, &request).await?;
    effects::await_deadline(&mut tx, &request).await?;
    let entry = effects::entry("access.requested", &request).with("roles", request.role_names());
    tx.commit(entry.with("period", request.period).with("reason", &request.reason)).await?;
    queries::detail(ctx, request).await
}

fn grants_for(names: &[String], spec: &ServiceSpec, config: &Config) -> Result<Vec<Grant>> {
    let offered = || match spec.access.roles.iter().map(|role| role.name.as_str()).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => format!("{} offers no role yet: ask an admin to add one", spec.id),
        names => format!("{} offers: {names}", spec.id),
    };
    let mut grants: Vec<Grant> = Vec::new();
    for name in names {
        let role = spec.role(name).ok_or_else(|| {
            Error::invalid("roles", format!("{} is not a role of {}", quoted(name), spec.id)).hint(offered())
        })?;
        if let Some(why) = rules::forbidden_by_config(role, config) {
            return Err(Error::invalid("roles", why).hint("choose another role, or ask an admin"));
        }
        if !grants.iter().any(|grant| grant.role.name == *name) {
            grants.push(Grant::new(role));
        }
    }
    if grants.is_empty() {
        return Err(Error::invalid("roles", "choose at least one role").hint(offered()));
    }
    Ok(grants)
}

pub async fn approve(ctx: &Ctx, id: &RequestId, approval: Approval) -> Result<Detail> {
    let (mut tx, request) = open(ctx, id).await?;
    let refuse = refusal(ctx, "access.approved", &request);
    let requester = user_by_id(&mut tx, &request.requester_id).await?;
    rules::may_review(ctx, &request, &requester).map_err(&refuse)?;
    let comment = prose("comment", &approval.comment, LONGEST_TEXT)?;
    let event = Event::Approve { by: ctx.user()?.name.clone(), period: approval.period, comment };
    let approved = request.after(event.clone(), ctx.now()).map_err(&refuse)?;

    // Any of this can have changed while the request waited.
    let spec = catalogue::spec(&mut tx, &request.service).await?;
    if let Some(why) = rules::lapse(&request, &requester, &spec, ctx.kernel().config()) {
        return Err(refuse(Error::conflict(format!("cannot approve {id}: {why}")).hint("a new request is needed")));
    }
    rules::check_period(approved.period, &spec).map_err(&refuse)?;
    finish(tx, &request, event, refuse).await
}

pub async fn deny(ctx: &Ctx, id: &RequestId, comment: &str) -> Result<Detail> {
    let (mut tx, request) = open(ctx, id).await?;
    let refuse = refusal(ctx, "access.denied", &request);
    let requester = user_by_id(&mut tx, &request.requester_id).await?;
    rules::may_review(ctx, &request, &requester).map_err(&refuse)?;
    let event = Event::Deny { by: ctx.user()?.name.clone(), comment: prose("comment", comment, LONGEST_TEXT)? };
    finish(tx, &request, event, refuse).await
}

/// The requester is done with the access, or no longer wants a pending request.
pub async fn release(ctx: &Ctx, id: &RequestId, comment: &str) -> Result<Detail> {
    let (tx, request) = open(ctx, id).await?;
    let refuse = refusal(ctx, "access.released", &request);
    rules::may_release(ctx, &request).map_err(&refuse)?;
    let note = prose("comment", comment, LONGEST_TEXT)?;
    finish(tx, &request, Event::Release { note }, refuse).await
}

pub async fn revoke(ctx: &Ctx, id: &RequestId, comment: &str) -> Result<Detail> {
    let (tx, request) = open(ctx, id).await?;
    let refuse = refusal(ctx, "access.revoked", &request);
    rules::may_revoke(ctx, &request).map_err(&refuse)?;
    let note = prose("comment", comment, LONGEST_TEXT)?;
    finish(tx, &request, Event::Revoke { by: Some(ctx.user()?.name.clone()), note }, refuse).await
}

/// Starts a person's transaction. A deadline that has passed is stored first, so that it is not audited as their act.
async fn open(ctx: &Ctx, id: &RequestId) -> Result<(Tx, Request)> {
    loop {
        let mut tx = ctx.begin().await?;
        let request = store::load(&mut tx, id).await?;
        if request.deadline().is_none_or(|deadline| ctx.now() < deadline) {
            return Ok((tx, request));
        }
        drop(tx);
        super::jobs::apply_clock(&Ctx::system(ctx.kernel(), None), id).await?;
    }
}

/// The caller can read the entry, so it says nothing about a request that they may not see.
fn refusal(ctx: &Ctx, action: &'static str, request: &Request) -> impl Fn(Error) -> Error + use<> {
    let (ctx, entry) = (ctx.clone(), Audit::new(action, &request.id).service(&request.service));
    move |error| ctx.refuse(error, entry.clone())
}

async fn finish(mut tx: Tx, request: &Request, event: Event, refuse: impl Fn(Error) -> Error) -> Result<Detail> {
    let ctx = tx.ctx().clone();
    request.after(event.clone(), ctx.now()).map_err(refuse)?;
    let request = advance(&mut tx, request, event).await?;
    tx.commit_bookkeeping().await?;
    queries::detail(&ctx, request).await
}
