use lockhouse_domain::{GrantId, Period, Time, word_enum};
use lockhouse_kernel::{catalogue::Role, jobs::retry_delay};
use serde::{Deserialize, Serialize};

const LOOK_AGAIN: Period = Period::seconds(1);

word_enum! {
    pub enum GrantState {
        /// Not approved, so nothing was written.
        Requested = "requested",
        Granting = "granting",
        InForce = "in_force",
        Removing = "removing",
        /// The target confirmed the removal, or was never written to.
        Removed = "removed",
    }
}

/// An unbroken spell of failures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: String,
    pub since: Time,
    pub attempts: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Grant {
    pub id: GrantId,
    /// The role as it was when asked for: a later edit of the service cannot change what was reviewed.
    pub role: Role,
    pub state: GrantState,
    /// Writes that were begun and whose effect is unknown. Each may have left access behind.
    pub(crate) unanswered_writes: i64,
    /// When the target is next called.
    pub due_at: Option<Time>,
    pub failure: Option<Failure>,
    pub granted_at: Option<Time>,
    /// The end that the target last confirmed.
    pub confirmed_until: Option<Time>,
    pub removed_at: Option<Time>,
    /// A later end, to which another request gives its holder the same access. It is not stored.
    pub held_until: Option<Time>,
}

/// What became of a call to a target.
#[derive(Debug, Clone)]
pub(crate) enum Outcome {
    /// Stored before the call, so that a crash in the middle of it counts as a write.
    WriteBegun,
    Written {
        until: Time,
    },
    /// The target took the call, and is still at work on it.
    Unfinished,
    WriteFailed {
        cause: String,
        may_have_written: bool,
    },
    Removed,
    RemovalFailed {
        cause: String,
    },
    /// The call is still queued, behind one that got no answer.
    HeldUp {
        cause: String,
    },
    /// The target no longer holds the grant as it was written.
    FoundMissing,
}

impl Grant {
    pub(crate) fn new(role: &Role) -> Self {
        let Role { name, target, role, scope, .. } = role.clone();
        Self {
            id: GrantId::random(),
            role: Role { name, target, role, scope, ..Role::default() },
            state: GrantState::Requested,
            unanswered_writes: 0,
            due_at: None,
            failure: None,
            granted_at: None,
            confirmed_until: None,
            removed_at: None,
            held_until: None,
        }
    }

    /// Whether the target has confirmed it, and it is not over. It stays so while an extension is written.
    pub fn is_usable(&self) -> bool {
        self.granted_at.is_some() && matches!(self.state, GrantState::Granting | GrantState::InForce)
    }

    pub(crate) fn start(&mut self, now: Time) {
        self.enter(GrantState::Granting, Some(now));
    }

    pub(crate) fn stop(&mut self, now: Time) {
        if self.may_be_on_target() {
            self.enter(GrantState::Removing, Some(now));
        } else {
            self.enter(GrantState::Removed, None);
        }
    }

    /// An outcome can arrive after the grant was told to stop; it then only adds to what is known.
    pub(crate) fn note(&mut self, outcome: Outcome, now: Time) {
        use GrantState::*;
        match (self.state, outcome) {
            (Granting, Outcome::WriteBegun) => self.unanswered_writes += 1,
            (Granting | Removing, Outcome::Written { until }) => {
                self.confirmed_until = Some(until);
                self.answer_one_write();
                self.granted_at.get_or_insert(now);
                if self.state == Granting {
                    self.enter(InForce, None);
                }
            }
            (Granting | Removing, Outcome::WriteFailed { cause, may_have_written }) => {
                if !may_have_written {
                    self.answer_one_write();
                }
                if self.state == Granting {
                    self.retry_later(cause, now);
                } else if !self.may_be_on_target() {
                    self.enter(Removed, None);
                }
            }
            (Granting | Removing, Outcome::Unfinished) => self.due_at = Some(now + LOOK_AGAIN),
            (Removing, Outcome::Removed) => {
                self.removed_at = Some(now);
                self.enter(Removed, None);
            }
            (Removing, Outcome::RemovalFailed { cause }) => self.retry_later(cause, now),
            (Granting | Removing, Outcome::HeldUp { cause }) => {
                self.failure.get_or_insert(Failure { cause, since: now, attempts: 0 });
            }
            (InForce, Outcome::FoundMissing) => self.start(now),
            _ => {}
        }
    }

    fn may_be_on_target(&self) -> bool {
        self.granted_at.is_some() || self.unanswered_writes > 0
    }

    fn answer_one_write(&mut self) {
        self.unanswered_writes = (self.unanswered_writes - 1).max(0);
    }

    fn enter(&mut self, state: GrantState, due_at: Option<Time>) {
        (self.state, self.due_at, self.failure) = (state, due_at, None);
    }

    fn retry_later(&mut self, cause: String, now: Time) {
        let (since, attempts) = self.failure.as_ref().map_or((now, 1), |spell| (spell.since, spell.attempts + 1));
        self.failure = Some(Failure { cause, since, attempts });
        self.due_at = Some(now + retry_delay(attempts));
    }
}
