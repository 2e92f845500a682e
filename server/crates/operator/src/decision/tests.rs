use super::{Goal::*, Phase::*, *};

const HARMLESS: Phase = Waiting { destroys: false, is_blocked: false };
const DESTROYS: Phase = Waiting { destroys: true, is_blocked: false };
const BLOCKED: Phase = Waiting { destroys: true, is_blocked: true };

fn wish(spec: &str) -> Wish {
    Wish::Apply { spec: spec.into(), values: None }
}

/// After run 3, for the spec "a" with the values "v".
fn after(goal: Goal, phase: Phase) -> Owned {
    let key = RunKey { number: 3, goal, spec: "a".into(), values: "v".into() };
    Owned { last: Some(OwnRun { key, phase, ended_ago: Duration::ZERO }), has_resources: true, ..Owned::default() }
}

#[test]
fn a_workspace_that_is_not_owned_is_never_touched() {
    let gone = || Standing::Gone { spec: "a".into() };
    for (wish, standing, step) in [
        (wish("a"), Standing::Missing, Step::Create),
        (wish("a"), Standing::Foreign, Step::Rest(Rest::Foreign)),
        (wish("a"), Standing::Adoptable, Step::Adopt),
        (wish("a"), gone(), Step::Rest(Rest::Gone)),
        (wish("b"), gone(), Step::Create),
        (Wish::Nothing, Standing::Adoptable, Step::Rest(Rest::Refused)),
        (Wish::Destroy { spec: "a".into() }, Standing::Foreign, Step::Release),
        (Wish::Destroy { spec: "a".into() }, Standing::Adoptable, Step::Release),
        (Wish::Abandon, Standing::Missing, Step::Release),
    ] {
        assert_eq!(decide(&wish, &standing, true), step, "{wish:?} {standing:?}");
    }
}

#[test]
fn each_situation_has_its_step() {
    let (rest, start) = (Step::Rest, |goal| Step::Start { number: 4, goal });
    let (delete, opted_in) = (
        |spec: &str| Wish::Destroy { spec: spec.into() },
        |it: &str| Wish::Apply { spec: "a".into(), values: Some(it.into()) },
    );
    let empty = |goal, phase| Owned { has_resources: false, ..after(goal, phase) };
    let failed = |times, seconds| {
        let mut owned = Owned { spent_destroys: times, ..after(Destroy, Failed) };
        owned.last.as_mut().unwrap().ended_ago = Duration::from_secs(seconds);
        owned
    };
    for (wish, owned, may_destroy, step) in [
        (wish("a"), Owned::default(), false, Step::Start { number: 1, goal: Apply }),
        (wish("a"), after(Apply, Succeeded), true, rest(Rest::Done)),
        (wish("a"), after(Apply, Failed), true, rest(Rest::Failed)),
        (wish("a"), after(Apply, Stopped), true, rest(Rest::Stopped)),
        (wish("a"), after(Apply, Stale), false, start(Apply)),
        (wish("a"), after(Apply, HARMLESS), false, Step::Confirm),
        (wish("a"), after(Apply, DESTROYS), false, rest(Rest::Unconfirmed)),
        (wish("a"), after(Apply, DESTROYS), true, Step::Confirm),
        (wish("a"), after(Apply, BLOCKED), true, rest(Rest::Unconfirmed)),
        (wish("b"), after(Apply, DESTROYS), true, start(Apply)),
        (wish("b"), after(Apply, Planning), true, rest(Rest::Following)),
        (wish("b"), Owned { is_held: true, ..after(Apply, Stopped) }, true, rest(Rest::Held)),
        (wish("b"), Owned { is_busy: true, ..after(Apply, Succeeded) }, true, rest(Rest::Busy)),
        (wish("a"), Owned { is_half_prepared: true, ..after(Apply, Succeeded) }, true, start(Apply)),
        (opted_in("v"), after(Apply, Succeeded), true, rest(Rest::Done)),
        (opted_in("w"), after(Apply, Succeeded), true, start(Apply)),
        (Wish::Nothing, after(Apply, DESTROYS), true, rest(Rest::Refused)),
        (delete("a"), Owned::default(), false, Step::DeleteWorkspace),
        (delete("a"), empty(Apply, Failed), false, Step::DeleteWorkspace),
        (delete("a"), empty(Destroy, Succeeded), false, Step::DeleteWorkspace),
        (delete("a"), empty(Apply, Planning), false, Step::Cancel),
        (delete("a"), empty(Apply, Finishing), false, rest(Rest::Following)),
        (delete("a"), Owned { is_held: true, ..empty(Apply, Stopped) }, true, rest(Rest::Held)),
        (delete("a"), after(Apply, DESTROYS), true, Step::Discard),
        (delete("a"), after(Apply, Failed), false, start(Destroy)),
        (delete("a"), after(Destroy, DESTROYS), false, rest(Rest::Unconfirmed)),
        (delete("a"), after(Destroy, DESTROYS), true, Step::Confirm),
        (delete("a"), after(Destroy, Stopped), true, rest(Rest::Stopped)),
        (delete("b"), after(Destroy, Stopped), true, start(Destroy)),
        (delete("a"), failed(1, 5), true, start(Destroy)),
        (delete("a"), failed(3, 5), true, rest(Rest::RetryIn(Duration::from_secs(15)))),
        (delete("a"), failed(90, 0), true, rest(Rest::RetryIn(LONGEST_RETRY))),
        (Wish::Abandon, after(Destroy, DESTROYS), true, Step::Discard),
        (Wish::Abandon, after(Destroy, Failed), true, Step::Unmark),
    ] {
        assert_eq!(decide(&wish, &Standing::Owned(owned.clone()), may_destroy), step, "{wish:?} {owned:?}");
    }
}

/// Lockhouse and its people, as far as the decision sees them.
struct World {
    rng: fastrand::Rng,
    owned: Owned,
    may_destroy: bool,
    starts: u32,
}

impl World {
    /// Takes one step, and checks what must hold of every step.
    fn pass(&mut self, wish: &Wish) -> Step {
        let step = decide(wish, &Standing::Owned(self.owned.clone()), self.may_destroy);
        let phase = self.owned.last.as_ref().map(|run| run.phase);
        let is_open = matches!(phase, Some(Planning | Finishing | Waiting { .. } | Stale));
        match (step, wish) {
            (Step::Start { number, goal }, Wish::Apply { spec, .. } | Wish::Destroy { spec }) => {
                assert!(!self.owned.is_held && !matches!(phase, Some(Planning | Finishing)));
                self.starts += 1;
                assert_eq!(number, u64::from(self.starts));
                let key = RunKey { number, goal, spec: spec.clone(), values: String::new() };
                self.owned.last = Some(OwnRun { key, phase: Planning, ended_ago: Duration::ZERO });
            }
            (Step::Confirm, Wish::Apply { spec, .. } | Wish::Destroy { spec }) => {
                assert!(phase == Some(HARMLESS) || phase == Some(DESTROYS) && self.may_destroy);
                assert_eq!(&self.owned.last.as_ref().unwrap().key.spec, spec);
                self.set(Finishing);
            }
            (Step::Cancel | Step::Discard, _) => {
                assert!(is_open && phase != Some(Finishing));
                self.set(Stopped);
            }
            (Step::DeleteWorkspace, _) => assert!(!self.owned.has_resources && !self.owned.is_held && !is_open),
            (step, _) => assert!(matches!(step, Step::Rest(_)), "{step:?}"),
        }
        step
    }

    fn set(&mut self, phase: Phase) {
        self.owned.last.as_mut().unwrap().phase = phase;
    }

    /// Lets the run move on, or a person act.
    fn tick(&mut self) {
        self.owned.is_busy = self.rng.u8(..10) == 0;
        self.owned.is_held &= self.rng.bool();
        let Some(run) = &mut self.owned.last else { return };
        run.ended_ago += Duration::from_secs(3);
        let next: &[Phase] = match run.phase {
            Planning => &[Planning, HARMLESS, DESTROYS, BLOCKED, Failed],
            Waiting { .. } => &[run.phase, run.phase, Finishing, Stopped],
            Finishing => &[Finishing, Succeeded, Succeeded, Failed, Stopped],
            _ => return,
        };
        let next = next[self.rng.usize(..next.len())];
        if run.phase == Finishing && next != Finishing {
            self.owned.has_resources = !(run.key.goal == Destroy && next == Succeeded);
            self.owned.is_held = next == Stopped;
        }
        run.phase = next;
    }
}

#[test]
fn whatever_happens_each_change_gets_one_run_and_deletion_ends() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut world = World { rng: rng.fork(), owned: Owned::default(), may_destroy: rng.bool(), starts: 0 };
        let (mut spec, mut changes) = ("", 0);
        for _ in 0..rng.usize(..8) {
            let next = ["a", "b", "c"][rng.usize(..3)];
            changes += u32::from(next != spec);
            spec = next;
            for _ in 0..100 {
                world.pass(&if rng.u8(..10) == 0 { Wish::Nothing } else { wish(spec) });
                world.tick();
            }
            assert_eq!(world.starts, changes, "seed {seed}");
        }
        let mut asked_again = 0;
        let is_deleted = (0..2_000).any(|_| {
            let step = world.pass(&Wish::Destroy { spec: asked_again.to_string() });
            asked_again += u32::from(step == Step::Rest(Rest::Stopped));
            world.tick();
            step == Step::DeleteWorkspace
        });
        assert!(is_deleted, "seed {seed}");
    }
}
