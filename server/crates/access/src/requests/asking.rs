//! Making a request. Break-glass and being on call approve it in the same commit.

use lockhouse_domain::{
    Error, ErrorKind, Period, RequestId, Result, ServiceId, Time,
    text::{prose, quoted},
};
use lockhouse_kernel::{
    Audit, Config, Ctx, Permission,
    catalogue::{self, ServiceSpec},
};

use super::{
    Decision, Detail, Event, Request, Review, Status, advance, detail, effects, notices, on_call, rules, store,
};
use crate::grants::Grant;

/// The limit on a reason or a comment, in characters.
pub const LONGEST_TEXT: usize = 1_000;
/// How many pending, approved and active requests one person can have.
const MOST_OPEN: i64 = 100;
const FURTHEST_START: Period = Period::days(30);

pub struct NewRequest {
    pub service: ServiceId,
    pub roles: Vec<String>,
    pub period: Period,
    pub reason: String,
    pub break_glass: bool,
    /// By default, at approval.
    pub start: Option<Time>,
}

/// The services that offer the caller a role.
pub async fn requestable(ctx: &Ctx) -> Result<Vec<ServiceSpec>> {
    let specs = catalogue::specs(ctx, &ctx.scope(Permission::Request)).await?;
    Ok(specs.into_iter().filter(|spec| !spec.access.roles.is_empty()).collect())
}

pub async fn create(ctx: &Ctx, new: NewRequest) -> Result<Detail> {
    create_as(ctx, RequestId::random(), new).await
}

/// A second call with the same id makes nothing.
pub(crate) async fn create_as(ctx: &Ctx, id: RequestId, new: NewRequest) -> Result<Detail> {
    // PagerDuty cannot be asked inside the transaction, so the request is checked before that call and again after.
    let asked_under = catalogue::spec(ctx.db(), &new.service).await?;
    let verdict = on_call::verdict(ctx, &asked_under, &checked(ctx, &id, &new, &asked_under)?).await;

    let mut tx = ctx.begin().await?;
    match store::load(&mut tx, &id).await {
        Err(error) if error.kind == ErrorKind::NotFound => {}
        made => {
            drop(tx);
            return detail::of(ctx, made?).await;
        }
    }
    let spec = catalogue::spec(&mut tx, &new.service).await?;
    let mut request = checked(ctx, &id, &new, &spec)?;
    if store::count_open(&mut tx, &request.requester_id).await? >= MOST_OPEN {
        let error = Error::conflict(format!("you have {MOST_OPEN} open requests, which is the limit"));
        return Err(refuse(ctx, &spec, error.hint("release one that you no longer need: lockhouse access release ID")));
    }
    let shortcut = match verdict.filter(|_| spec == asked_under) {
        _ if new.break_glass => Some(Review::by(ctx, Decision::BreakGlass, None, "")?),
        Some(Ok(shift)) => Some(Review::by(ctx, Decision::OnCall, None, &shift)?),
        Some(Err(why_not)) => {
            request.note = format!("it needs a review, because {why_not}");
            None
        }
        None => None,
    };

    store::save(&mut tx, None, &request).await?;
    let entry =
        effects::entry("access.requested", &request).with("roles", request.role_names()).with("period", request.period);
    tx.audit(entry.with("reason", &request.reason).with("start", request.asked_start));
    match shortcut {
        Some(review) => {
            let approval = Event::Approve { review, completes: true };
            request.cap = Some(rules::longest(&request.after(approval.clone(), tx.now())?, &spec));
            request = advance(&mut tx, &request, approval).await?;
        }
        None => {
            effects::await_deadline(&mut tx, &request).await?;
            tx.notify(notices::requested(&request)).await?;
        }
    }
    tx.commit_bookkeeping().await?;
    detail::of(ctx, request).await
}

fn refuse(ctx: &Ctx, spec: &ServiceSpec, error: Error) -> Error {
    ctx.refuse(error, Audit::new("access.requested", &spec.id).service(&spec.id))
}

pub(crate) fn required_reason(reason: &str) -> Result<String> {
    let reason = prose("reason", reason, LONGEST_TEXT)?;
    if reason.is_empty() {
        return Err(Error::invalid("reason", "the reason is empty")
            .hint("say why you need this; reviewers and auditors read it"));
    }
    Ok(reason)
}

fn checked(ctx: &Ctx, id: &RequestId, new: &NewRequest, spec: &ServiceSpec) -> Result<Request> {
    let (user, config, now) = (ctx.user()?, ctx.kernel().config(), ctx.now());
    let refuse = |error| refuse(ctx, spec, error);
    ctx.check(Permission::Request, &spec.id).map_err(refuse)?;
    let request = Request {
        id: id.clone(),
        service: spec.id.clone(),
        requester_id: user.id.clone(),
        requester: user.name.clone(),
        grants: grants_for(&new.roles, spec, config)?,
        reason: required_reason(&new.reason)?,
        asked_period: new.period,
        period: new.period,
        cap: None,
        status: Status::Pending,
        created_at: now,
        review_by: now + config.access.pending_limit,
        break_glass: new.break_glass,
        note: String::new(),
        asked_start: new.start,
        starts_at: None,
        active_at: None,
        expires_at: None,
        end: None,
        ended_at: None,
        reviews: Vec::new(),
    };
    rules::check_period(&request, spec).map_err(refuse)?;
    if new.break_glass {
        rules::check_break_glass(&request, spec).map_err(refuse)?;
    }
    match new.start {
        Some(_) if new.break_glass => {
            Err(Error::invalid("start", "break-glass starts at once, so it cannot be scheduled"))
        }
        Some(start) if start <= now => {
            Err(Error::invalid("start", format!("{start} has passed")).hint("leave the start out to begin at approval"))
        }
        Some(start) if start > now + FURTHEST_START => {
            Err(Error::invalid("start", format!("the start can be at most {FURTHEST_START} away")))
        }
        _ => Ok(request),
    }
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
