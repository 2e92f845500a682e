//! A request's life, as one pure function.

use lockhouse_domain::{Error, GrantId, Period, RequestId, Result, ServiceId, Time, UserId, UserName, word_enum};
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
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Review {
    pub reviewer: UserName,
    pub decision: Decision,
    pub comment: String,
    pub at: Time,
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
    pub status: Status,
    pub created_at: Time,
    /// When it expires if nobody has reviewed it.
    pub review_by: Time,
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
    Approve {
        by: UserName,
        period: Option<Period>,
        comment: String,
    },
    Deny {
        by: UserName,
        comment: String,
    },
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

    /// Whether it was approved or ended, and a target has yet to confirm that.
    pub fn awaits_target(&self) -> bool {
        self.status == Status::Approved || self.ending().is_some()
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
            Event::Approve { by, period, comment } => {
                next.check_pending("approve")?;
                next.period = period.unwrap_or(next.asked_period);
                if next.period > next.asked_period {
                    let message =
                        format!("a reviewer may shorten the {} asked for, not lengthen it", next.asked_period);
                    return Err(Error::invalid("period", message));
                }
                next.reviews.push(Review { reviewer: by, decision: Decision::Approved, comment, at: now });
                (next.status, next.expires_at) = (Status::Approved, Some(now + next.period));
                next.grants.iter_mut().for_each(|grant| grant.start(now));
            }
            Event::Deny { by, comment } => {
                next.check_pending("deny")?;
                let end = End { status: Status::Denied, at: now, by: Some(by.clone()), note: comment.clone() };
                next.reviews.push(Review { reviewer: by, decision: Decision::Denied, comment, at: now });
                next.begin_end(end, now);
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

    pub(crate) fn check_pending(&self, verb: &str) -> Result<()> {
        if self.status == Status::Pending { Ok(()) } else { Err(self.too_late(verb)) }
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
