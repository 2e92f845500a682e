//! A request's life, as one pure function.

use lockhouse_domain::{
    Error, GrantId, Period, RequestId, Result, ServiceId, Time, UserId, UserName, text::prose, word_enum,
};
use lockhouse_kernel::Ctx;
use serde::{Deserialize, Serialize};

use crate::grants::{Grant, GrantState, Outcome};

word_enum! {
    pub enum Status {
        Pending = "pending",
        /// Not every target has confirmed yet.
        Approved = "approved",
        Active = "active",
        Denied = "denied",
        Expired = "expired",
        Released = "released",
        Revoked = "revoked",
        /// The period ended before every target had confirmed.
        Failed = "failed",
    }
}

impl Status {
    pub const OPEN: [Self; 3] = [Self::Pending, Self::Approved, Self::Active];

    pub fn is_open(self) -> bool {
        Self::OPEN.contains(&self)
    }
}

word_enum! {
    pub enum Decision {
        Approved = "approved",
        Denied = "denied",
        Extended = "extended",
        /// The requester's own approval, in an emergency.
        BreakGlass = "break_glass",
        /// The requester's own approval, while PagerDuty had them on call.
        OnCall = "on_call",
        /// A reviewer has looked into a use of break-glass.
        SignedOff = "signed_off",
    }
}

#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct Review {
    pub user_id: UserId,
    pub reviewer: UserName,
    pub decision: Decision,
    /// The shorter period of an approval, or the time that an extension adds.
    pub period: Option<Period>,
    pub comment: String,
    /// The outside door that it came by.
    pub via: Option<String>,
    pub at: Time,
}

impl Review {
    pub(crate) fn by(ctx: &Ctx, decision: Decision, period: Option<Period>, comment: &str) -> Result<Self> {
        let (user, comment, via) =
            (ctx.user()?, prose("comment", comment, super::LONGEST_TEXT)?, ctx.via().map(str::to_owned));
        Ok(Self {
            user_id: user.id.clone(),
            reviewer: user.name.clone(),
            decision,
            period,
            comment,
            via,
            at: ctx.now(),
        })
    }
}

/// Why a request is over. It takes this status once nothing of it is left on any target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub status: Status,
    pub at: Time,
    /// `None` when the clock or a rule ended it.
    pub by: Option<UserName>,
    pub note: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub id: RequestId,
    pub service: ServiceId,
    pub requester_id: UserId,
    pub requester: UserName,
    pub reason: String,
    pub asked_period: Period,
    /// The period approved, or else the one asked for.
    pub period: Period,
    /// The limit on its whole life when it was approved. A later edit of the service can only lower that.
    pub cap: Option<Period>,
    pub status: Status,
    pub created_at: Time,
    /// When it expires if nobody has reviewed it.
    pub review_by: Time,
    pub break_glass: bool,
    /// Why being on call did not approve it.
    pub note: String,
    pub asked_start: Option<Time>,
    /// When the period begins: at approval, or at the start asked for if that is later.
    pub starts_at: Option<Time>,
    pub active_at: Option<Time>,
    pub expires_at: Option<Time>,
    pub end: Option<End>,
    pub ended_at: Option<Time>,
    pub reviews: Vec<Review>,
    pub grants: Vec<Grant>,
}

#[derive(Debug, Clone)]
pub(crate) enum Event {
    /// Only time has passed.
    Clock,
    /// `completes` says that it meets the last quorum.
    Approve {
        review: Review,
        completes: bool,
    },
    Deny(Review),
    /// The scheduled start has come.
    Start,
    Extend(Review),
    SignOff(Review),
    Release {
        note: String,
    },
    Revoke {
        by: Option<UserName>,
        note: String,
    },
    Target(GrantId, Outcome),
}

impl Request {
    /// The status that this will have once every removal is confirmed.
    pub fn ending(&self) -> Option<Status> {
        self.end.as_ref().filter(|_| self.status.is_open()).map(|end| end.status)
    }

    /// Whether it was approved, extended or ended, and a target has yet to confirm that.
    pub fn awaits_target(&self) -> bool {
        self.grants.iter().any(|grant| matches!(grant.state, GrantState::Granting | GrantState::Removing))
    }

    /// Whether it is approved, and its start has yet to come.
    pub fn is_scheduled(&self) -> bool {
        self.status == Status::Approved
            && self.end.is_none()
            && self.grants.iter().all(|grant| grant.state == GrantState::Requested)
    }

    /// Whether any of its roles is in force, and it is not over.
    pub fn is_held(&self) -> bool {
        self.grants.iter().any(Grant::is_usable)
    }

    /// The period with its extensions.
    pub fn total_period(&self) -> Period {
        self.starts_at
            .zip(self.expires_at)
            .map_or(self.period, |(start, end)| Period::seconds(end.since(start).as_secs() as i64))
    }

    /// Until when the requester holds every one of its roles, by this request or by others that overlap it.
    pub fn access_until(&self) -> Option<Time> {
        self.grants.iter().map(|grant| grant.held_until.max(self.expires_at)).min().flatten()
    }

    pub fn review(&self, decision: Decision) -> Option<&Review> {
        self.reviews.iter().rfind(|review| review.decision == decision)
    }

    pub fn role_names(&self) -> Vec<String> {
        self.grants.iter().map(|grant| grant.role.name.clone()).collect()
    }

    /// The cause of the first grant that is failing.
    pub fn failure(&self) -> Option<&str> {
        self.grants.iter().find_map(|grant| Some(grant.failure.as_ref()?.cause.as_str()))
    }

    pub(crate) fn grant(&self, id: &GrantId) -> Option<&Grant> {
        self.grants.iter().find(|grant| grant.id == *id)
    }

    /// When the clock next changes this request.
    pub(crate) fn deadline(&self) -> Option<Time> {
        self.end.is_none().then(|| self.expires_at.unwrap_or(self.review_by))
    }

    /// The request with its deadline applied, whether or not the job for that has run.
    #[must_use]
    pub(crate) fn as_of(&self, now: Time) -> Self {
        let mut next = self.clone();
        if let Some(deadline) = self.deadline().filter(|deadline| *deadline <= now) {
            let (status, note) = match self.status {
                Status::Pending => (Status::Expired, "nobody reviewed it in time".to_owned()),
                Status::Approved => {
                    let cause = self.failure().map(|cause| format!(": {cause}")).unwrap_or_default();
                    (Status::Failed, format!("the period ended before every target had confirmed{cause}"))
                }
                _ => (Status::Expired, String::new()),
            };
            next.begin_end(End { status, at: deadline, by: None, note }, now);
            next.follow_grants(now);
        }
        next
    }

    pub(crate) fn after(&self, event: Event, now: Time) -> Result<Self> {
        let mut next = self.as_of(now);
        match event {
            Event::Clock => {}
            Event::Approve { review, completes } => next.approve(review, completes, now)?,
            Event::Deny(review) => {
                next.check_pending("deny")?;
                next.begin_end(
                    End {
                        status: Status::Denied,
                        at: now,
                        by: Some(review.reviewer.clone()),
                        note: review.comment.clone(),
                    },
                    now,
                );
                next.reviews.push(review);
            }
            Event::Start => next.start_if_due(now),
            Event::Extend(review) => {
                next.check_active()?;
                next.expires_at = next.expires_at.zip(review.period).map(|(end, by)| end + by);
                next.reviews.push(review);
            }
            Event::SignOff(review) => {
                next.check_unsigned()?;
                next.reviews.push(review);
            }
            Event::Release { note } => {
                next.check_open("release")?;
                let by = Some(next.requester.clone());
                next.begin_end(End { status: Status::Released, at: now, by, note }, now);
            }
            Event::Revoke { by, note } => {
                next.check_open("revoke")?;
                next.begin_end(End { status: Status::Revoked, at: now, by, note }, now);
            }
            Event::Target(id, outcome) => {
                if let Some(grant) = next.grants.iter_mut().find(|grant| grant.id == id) {
                    grant.note(outcome, now);
                }
            }
        }
        next.follow_grants(now);
        Ok(next)
    }

    fn approve(&mut self, review: Review, completes: bool, now: Time) -> Result<()> {
        self.check_pending("approve")?;
        if review.period > Some(self.period) {
            return Err(Error::invalid(
                "period",
                format!("a reviewer may shorten the period of {}, not lengthen it", self.period),
            ));
        }
        self.period = review.period.unwrap_or(self.period);
        let start = self.asked_start.map_or(review.at, |asked| asked.max(review.at));
        self.reviews.push(review);
        if completes {
            (self.status, self.starts_at, self.expires_at) = (Status::Approved, Some(start), Some(start + self.period));
            self.start_if_due(now);
        }
        Ok(())
    }

    fn start_if_due(&mut self, now: Time) {
        if self.is_scheduled() && self.starts_at <= Some(now) {
            self.grants.iter_mut().for_each(|grant| grant.start(now));
        }
    }

    pub(crate) fn check_pending(&self, verb: &str) -> Result<()> {
        if self.status == Status::Pending { Ok(()) } else { Err(self.too_late(verb)) }
    }

    pub(crate) fn check_active(&self) -> Result<()> {
        let status = self.ending().unwrap_or(self.status);
        match status {
            Status::Active => Ok(()),
            // One target that is down must not cost the holder the roles that work.
            Status::Approved if self.is_held() => Ok(()),
            _ if status.is_open() => {
                Err(Error::conflict(format!("cannot extend {}: it is {status}, and not yet active", self.id)))
            }
            _ => Err(Error::conflict(format!("cannot extend {}: it is {status}", self.id))
                .hint(format!("ask again: lockhouse access again {}", self.id))),
        }
    }

    pub(crate) fn check_unsigned(&self) -> Result<()> {
        match self.review(Decision::SignedOff) {
            _ if !self.break_glass => {
                Err(Error::conflict(format!("{} is no use of break-glass, so it needs no sign-off", self.id)))
            }
            Some(review) => Err(Error::conflict(format!("{} has already signed {} off", review.reviewer, self.id))),
            None if self.end.is_none() => Err(Error::conflict(format!("{} is still in force", self.id))
                .hint("sign it off once it has ended, or revoke it first")),
            None => Ok(()),
        }
    }

    pub(crate) fn check_open(&self, verb: &str) -> Result<()> {
        if self.status.is_open() { Ok(()) } else { Err(self.too_late(verb)) }
    }

    fn too_late(&self, verb: &str) -> Error {
        Error::conflict(format!("cannot {verb} {}: its status is already {}", self.id, self.status))
            .hint(format!("see what happened: lockhouse access show {}", self.id))
    }

    /// The first end stands.
    fn begin_end(&mut self, end: End, now: Time) {
        if self.end.is_none() {
            self.end = Some(end);
            self.grants.iter_mut().for_each(|grant| grant.stop(now));
        }
    }

    /// Only what the targets confirmed makes a request active, or closes it.
    fn follow_grants(&mut self, now: Time) {
        // After an extension, and after a write that an extension overtook, the target has the wrong end.
        for grant in self.grants.iter_mut().filter(|grant| grant.state == GrantState::InForce) {
            if grant.confirmed_until != self.expires_at {
                grant.start(now);
            }
        }
        let all = |state| self.grants.iter().all(|grant| grant.state == state);
        match self.ending() {
            Some(status) if all(GrantState::Removed) => (self.status, self.ended_at) = (status, Some(now)),
            None if self.status == Status::Approved && all(GrantState::InForce) => {
                (self.status, self.active_at) = (Status::Active, Some(now));
            }
            _ => {}
        }
    }
}
