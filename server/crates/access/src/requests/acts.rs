//! What people do with a request that exists.

use lockhouse_domain::{
    Error, Period, RequestId, Result, Secret,
    text::{prose, quoted},
};
use lockhouse_kernel::{
    Audit, Ctx, Tx,
    catalogue::{self, ServiceSpec},
    identity::{User, user_by_id},
};

use super::{
    Decision, Detail, Event, LONGEST_TEXT, Quorum, Request, Review, advance, detail, effects, quorum, rules, store,
};
use crate::{grants, targets};

#[derive(Default)]
pub struct Approval {
    /// Shorter than asked; by default, as asked.
    pub period: Option<Period>,
    pub comment: String,
}

/// One person's transaction on one request.
struct Act {
    ctx: Ctx,
    tx: Tx,
    request: Request,
    requester: User,
    spec: ServiceSpec,
    action: &'static str,
}

impl Act {
    /// A deadline that has passed is stored first, so that it is not audited as this person's act.
    async fn begin(ctx: &Ctx, id: &RequestId, action: &'static str) -> Result<Self> {
        loop {
            let mut tx = ctx.begin().await?;
            let request = store::load(&mut tx, id).await?;
            if request.deadline().is_none_or(|deadline| ctx.now() < deadline) {
                let (requester, spec) = (
                    user_by_id(&mut tx, &request.requester_id).await?,
                    catalogue::spec(&mut tx, &request.service).await?,
                );
                return Ok(Self { ctx: ctx.clone(), tx, request, requester, spec, action });
            }
            drop(tx);
            super::jobs::apply_clock(&Ctx::system(ctx.kernel(), None), id).await?;
        }
    }

    /// The caller can read the entry, so it says nothing about a request that they may not see.
    fn require<T>(&self, check: Result<T>) -> Result<T> {
        check.map_err(|error| {
            self.ctx.refuse(error, Audit::new(self.action, &self.request.id).service(&self.request.service))
        })
    }

    fn require_reviewer(&self) -> Result<()> {
        self.require(rules::may_review(&self.ctx, &self.request, &self.requester, &self.spec))
    }

    /// Checks what can have changed since the request was made, as it would be after `event`.
    fn require_still_allowed(&self, verb: &str, event: &Event) -> Result<()> {
        let after = self.require(self.request.after(event.clone(), self.ctx.now()))?;
        if let Some(why) = rules::lapse(&after, &self.requester, &self.spec, self.ctx.kernel().config()) {
            return self.require(Err(
                Error::conflict(format!("cannot {verb} {}: {why}", after.id)).hint("a new request is needed")
            ));
        }
        self.require(rules::check_period(&after, &self.spec))
    }

    /// An outside door repeats a call whose outcome it did not learn.
    fn is_repeat(&self, review: &Review) -> bool {
        let is_it = |made: &Review| {
            (&made.via, made.decision, &made.user_id) == (&review.via, review.decision, &review.user_id)
        };
        review.via.is_some() && self.request.reviews.iter().any(is_it)
    }

    async fn finish(mut self, event: Option<Event>) -> Result<Detail> {
        if let Some(event) = event {
            self.require(self.request.after(event.clone(), self.ctx.now()))?;
            self.request = advance(&mut self.tx, &self.request, event).await?;
        }
        self.tx.commit_bookkeeping().await?;
        detail::of(&self.ctx, self.request).await
    }
}

pub async fn approve(ctx: &Ctx, id: &RequestId, approval: Approval) -> Result<Detail> {
    let mut act = Act::begin(ctx, id, "access.approved").await?;
    act.require_reviewer()?;
    let (user, review) = (ctx.user()?, Review::by(ctx, Decision::Approved, approval.period, &approval.comment)?);
    if act.is_repeat(&review) {
        return act.finish(None).await;
    }
    act.require(act.request.check_pending("approve"))?;
    let mut approvers = quorum::approvers((&mut act.tx).into(), &act.request).await?;
    let has_approved = approvers.iter().any(|approver| approver.is_same_person(user));
    approvers.push(user.clone());
    let tally = quorum::tally((&mut act.tx).into(), &act.request, &act.spec, &act.requester, &approvers).await?;
    let completes = tally.iter().all(Quorum::is_met);
    if has_approved && !completes {
        return act
            .require(Err(Error::conflict(format!("you have already approved {id}"))
                .hint("it needs the approval of someone else")));
    }
    let event = Event::Approve { review, completes };
    act.require_still_allowed("approve", &event)?;
    act.request.cap = completes.then(|| rules::longest(&act.request, &act.spec));
    act.finish(Some(event)).await
}

pub async fn deny(ctx: &Ctx, id: &RequestId, comment: &str) -> Result<Detail> {
    let act = Act::begin(ctx, id, "access.denied").await?;
    act.require_reviewer()?;
    let review = Some(Review::by(ctx, Decision::Denied, None, comment)?).filter(|review| !act.is_repeat(review));
    act.finish(review.map(Event::Deny)).await
}

/// Moves the end of the caller's own active request, with no new review.
pub async fn extend(ctx: &Ctx, id: &RequestId, by: Period, comment: &str) -> Result<Detail> {
    let act = Act::begin(ctx, id, "access.extended").await?;
    act.require(rules::may_extend(ctx, &act.request))?;
    let review = Review::by(ctx, Decision::Extended, Some(by), comment)?;
    if act.is_repeat(&review) {
        return act.finish(None).await;
    }
    let room = act.require(rules::room_to_extend(&act.request, &act.spec))?;
    if by > room {
        let message = format!(
            "{id} can be extended by {room} at most: its whole life is limited to {}",
            rules::longest(&act.request, &act.spec)
        );
        return act.require(Err(
            Error::invalid("by", message).hint(format!("for longer, ask again: lockhouse access again {id}"))
        ));
    }
    let event = Event::Extend(review);
    act.require_still_allowed("extend", &event)?;
    act.finish(Some(event)).await
}

/// A reviewer has looked into a use of break-glass.
pub async fn sign_off(ctx: &Ctx, id: &RequestId, comment: &str) -> Result<Detail> {
    let act = Act::begin(ctx, id, "access.signed_off").await?;
    act.require_reviewer()?;
    act.require(rules::may_sign_off(ctx, &act.request, &act.spec))?;
    let review = Some(Review::by(ctx, Decision::SignedOff, None, comment)?).filter(|review| !act.is_repeat(review));
    act.finish(review.map(Event::SignOff)).await
}

/// The requester is done with the access, or no longer wants a pending request.
pub async fn release(ctx: &Ctx, id: &RequestId, comment: &str) -> Result<Detail> {
    let act = Act::begin(ctx, id, "access.released").await?;
    act.require(rules::may_release(ctx, &act.request))?;
    act.finish(Some(Event::Release { note: prose("comment", comment, LONGEST_TEXT)? })).await
}

pub async fn revoke(ctx: &Ctx, id: &RequestId, comment: &str) -> Result<Detail> {
    let act = Act::begin(ctx, id, "access.revoked").await?;
    act.require(rules::may_revoke(ctx, &act.request))?;
    let (by, note) = (Some(ctx.user()?.name.clone()), prose("comment", comment, LONGEST_TEXT)?);
    act.finish(Some(Event::Revoke { by, note })).await
}

/// The password of one of the caller's own grants. `role` can be left out where only one has a password.
pub async fn password(ctx: &Ctx, id: &RequestId, role: Option<&str>) -> Result<Secret> {
    let mut act = Act::begin(ctx, id, "access.password_shown").await?;
    if !rules::is_own(ctx, &act.request) {
        return act.require(Err(Error::forbidden("only the requester may see a grant's password")));
    }
    let is_meant = |grant: &&grants::Grant| {
        targets::needs_password(ctx.kernel().config(), &grant.role.target)
            && role.is_none_or(|role| role == grant.role.name)
    };
    let grant = match act.request.grants.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [only] if only.granted_at.is_some() && act.request.end.is_none() => only,
        [_] => return Err(Error::conflict(format!("that role of {id} is not in force"))),
        [] => {
            return Err(Error::invalid(
                "role",
                format!(
                    "{id} has no role{} with a password",
                    role.map(|role| format!(" {}", quoted(role))).unwrap_or_default()
                ),
            ));
        }
        _ => return Err(Error::invalid("role", format!("{id} has several roles with a password; name one"))),
    };
    let password = grants::passwords::get_or_make(&mut act.tx, &grant.id).await?;
    act.tx.commit(effects::entry(act.action, &act.request).with("grant", &grant.id)).await?;
    Ok(password)
}
