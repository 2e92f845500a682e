use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::{ErrorKind, GrantId, Period, RequestId, Time, UserId};
use lockhouse_kernel::catalogue::Role;

use super::{Decision, Review};
use super::{Event, Request, Status};
use crate::grants::{Grant, GrantState, Outcome};

const START: Time = Time::from_millis(1_000_000);
const ASKED: Period = Period::minutes(10);

fn pending(roles: usize) -> Request {
    let role = |n| Role {
        name: format!("role-{n}"),
        target: "cluster".into(),
        role: "edit".into(),
        scope: Some("payments".into()),
        ..Role::default()
    };
    Request {
        id: RequestId::random(),
        service: "payments".parse().unwrap(),
        requester_id: UserId::random(),
        requester: "developer".parse().unwrap(),
        reason: "an incident".into(),
        asked_period: ASKED,
        period: ASKED,
        cap: None,
        status: Status::Pending,
        created_at: START,
        review_by: START + Period::minutes(30),
        break_glass: false,
        note: String::new(),
        asked_start: None,
        starts_at: None,
        active_at: None,
        expires_at: None,
        end: None,
        ended_at: None,
        reviews: Vec::new(),
        grants: (0..roles).map(|n| Grant::new(&role(n))).collect(),
    }
}

fn review(decision: Decision, period: Option<Period>) -> Review {
    let (user_id, reviewer) = (UserId::random(), "reviewer".parse().unwrap());
    Review { user_id, reviewer, decision, period, comment: String::new(), via: None, at: START }
}

fn approve(period: Option<Period>, at: Time) -> Event {
    Event::Approve { review: Review { at, ..review(Decision::Approved, period) }, completes: true }
}

#[test]
fn the_period_starts_at_approval_and_can_only_shrink() {
    let (request, later) = (pending(1), START + Period::minutes(20));
    assert_eq!(request.after(approve(None, later), later).unwrap().expires_at, Some(later + ASKED));
    let shorter = Period::minutes(1);
    assert_eq!(request.after(approve(Some(shorter), later), later).unwrap().expires_at, Some(later + shorter));
    assert_eq!(request.after(approve(Some(Period::minutes(11)), later), later).unwrap_err().kind, ErrorKind::Invalid);
}

#[test]
fn a_request_cannot_be_approved_at_its_deadline() {
    let request = pending(1);
    assert_eq!(
        request.after(approve(None, request.review_by), request.review_by).unwrap_err().kind,
        ErrorKind::Conflict
    );
    assert_eq!(request.as_of(request.review_by).status, Status::Expired);
}

/// A request, a target that fails in every way, and one call at a time, as the target's lane allows.
struct World {
    request: Request,
    now: Time,
    on_target: BTreeMap<GrantId, Time>,
    /// The answer to a call that has had its effect, and is not stored yet.
    answer: Option<(GrantId, Outcome)>,
}

impl World {
    fn apply(&mut self, event: Event) {
        let Ok(after) = self.request.after(event, self.now) else { return };
        let before = std::mem::replace(&mut self.request, after);
        let after = &self.request;
        if !before.status.is_open() {
            assert_eq!(before, *after, "a closed request changed");
        }
        if before.end.is_some() {
            assert_eq!(before.end, after.end, "the first end did not stand");
        }
        if after.status == Status::Active && before.status != Status::Active {
            assert_eq!(self.on_target.len(), after.grants.len(), "active before every target held its grant");
            assert!(Some(self.now) < after.expires_at);
        }
        if !after.status.is_open() || after.status == Status::Pending {
            assert!(self.on_target.is_empty(), "{} with access left on a target", after.status);
        }
        if after.starts_at > Some(self.now) {
            assert!(self.on_target.is_empty(), "written before its start");
        }
        if after.end.is_none() {
            assert!(after.deadline() > Some(self.now));
        }
        assert!(after.period <= ASKED);
        assert!(after.status != Status::Failed || after.active_at.is_none());
        for grant in &after.grants {
            let has_work = matches!(grant.state, GrantState::Granting | GrantState::Removing);
            if grant.state == GrantState::InForce {
                assert_eq!(self.on_target.get(&grant.id), after.expires_at.as_ref(), "the target has another end");
            }
            assert_eq!(grant.due_at.is_some(), has_work, "work that nothing will pick up");
        }
    }

    fn call(&mut self, id: &GrantId, takes_effect: bool, answers: bool) {
        self.apply(Event::Target(id.clone(), Outcome::WriteBegun));
        let cause = "down".to_owned();
        let outcome = match self.request.grant(id).unwrap().state {
            GrantState::Granting => {
                if takes_effect {
                    self.on_target.insert(id.clone(), self.request.expires_at.unwrap());
                }
                if takes_effect && answers {
                    Outcome::Written { until: self.request.expires_at.unwrap() }
                } else {
                    Outcome::WriteFailed { cause, may_have_written: !answers }
                }
            }
            GrantState::Removing => {
                if takes_effect {
                    self.on_target.remove(id);
                }
                if takes_effect && answers { Outcome::Removed } else { Outcome::RemovalFailed { cause } }
            }
            _ => return,
        };
        self.answer = Some((id.clone(), outcome));
    }

    fn store_answer(&mut self) {
        if let Some((id, outcome)) = self.answer.take() {
            self.apply(Event::Target(id, outcome));
        }
    }
}

#[test]
fn the_status_never_claims_more_than_the_target_has_done() {
    let mut ends = BTreeSet::new();
    for seed in 0..3_000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut world = World { request: pending(rng.usize(1..4)), now: START, on_target: [].into(), answer: None };
        world.request.asked_start = (seed % 3 == 0).then(|| START + Period::minutes(5));
        let ids: Vec<_> = world.request.grants.iter().map(|grant| grant.id.clone()).collect();
        for _ in 0..60 {
            let id = rng.choice(&ids).unwrap();
            match rng.u8(..100) {
                0 => world.apply(Event::Release { note: String::new() }),
                1 => world.apply(Event::Revoke { by: None, note: String::new() }),
                2 => world.apply(Event::Deny(review(Decision::Denied, None))),
                3..15 => world.apply(approve(rng.bool().then(|| Period::minutes(rng.i64(1..15))), world.now)),
                15..25 => world.now = world.now + Period::seconds(rng.i64(1..200)),
                // The server dies before it stores the answer.
                25..30 => world.answer = None,
                30..33 => world.apply(Event::Target(id.clone(), Outcome::FoundMissing)),
                33..36 => world.apply(Event::Target(id.clone(), Outcome::HeldUp { cause: "slow".into() })),
                36..42 => world.apply(Event::Extend(review(Decision::Extended, Some(Period::minutes(1))))),
                42..50 => world.apply(Event::Start),
                _ if world.answer.is_some() => world.store_answer(),
                _ => world.call(id, rng.u8(..4) > 0, rng.u8(..4) > 0),
            }
        }

        world.store_answer();
        world.now = world.now + Period::hours(2);
        for id in &ids {
            world.call(id, true, true);
            world.store_answer();
        }
        assert!(!world.request.status.is_open(), "seed {seed}: {:?}", world.request);
        ends.insert(world.request.status);
    }
    assert_eq!(ends.len(), Status::ALL.len() - Status::OPEN.len(), "the walk reached only {ends:?}");
}
