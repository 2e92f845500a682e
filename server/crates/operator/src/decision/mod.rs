//! What to do next, as a pure function of what the resource wishes and what Lockhouse holds.

#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::key::{Goal, RunKey};

const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(3_600);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wish {
    /// `values` is there only if a change to them is to start a run.
    Apply {
        spec: String,
        values: Option<String>,
    },
    /// The spec cannot be used, so nothing is started or confirmed.
    Nothing,
    Destroy {
        spec: String,
    },
    /// Leave the workspace and its resources to people.
    Abandon,
}

/// The workspace, as it stands to this resource.
#[derive(Debug, Clone)]
pub enum Standing {
    Missing,
    /// It was this resource's, and someone deleted it. `spec` is the digest of the last run.
    Gone {
        spec: String,
    },
    Foreign,
    /// It belongs to the earlier resource that this one names.
    Adoptable,
    Owned(Owned),
}

#[derive(Debug, Clone, Default)]
pub struct Owned {
    /// The newest run that this resource started.
    pub last: Option<OwnRun>,
    /// A newer apply was prepared and never started, so the workspace may have some of its variables and settings.
    pub is_half_prepared: bool,
    /// Someone else's apply is under way.
    pub is_busy: bool,
    /// An interrupted apply, whoever's, waits for a person.
    pub is_held: bool,
    pub has_resources: bool,
    /// How many destroys in a row have ended without removing everything.
    pub spent_destroys: u32,
}

#[derive(Debug, Clone)]
pub struct OwnRun {
    pub key: RunKey,
    pub phase: Phase,
    pub ended_ago: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Queued or planning: nothing has been changed yet.
    Planning,
    /// Applying, or on its way to a stop.
    Finishing,
    /// `is_blocked`: by a policy, the need for a second person, or a recovery copy of the state.
    Waiting {
        destroys: bool,
        is_blocked: bool,
    },
    /// It waits, and nobody can confirm it any more, or another account started it.
    Stale,
    Succeeded,
    Failed,
    /// Canceled, discarded or interrupted.
    Stopped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Create,
    Adopt,
    Start {
        number: u64,
        goal: Goal,
    },
    Confirm,
    Cancel,
    Discard,
    DeleteWorkspace,
    /// Take the resource's mark off the workspace.
    Unmark,
    /// Remove the finalizer.
    Release,
    Rest(Rest),
}

/// Why there is nothing to do now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Done,
    Following,
    Busy,
    Held,
    Unconfirmed,
    Failed,
    Stopped,
    RetryIn(Duration),
    Refused,
    Foreign,
    Gone,
}

/// `may_destroy` is the resource's `CONFIRM_DESTROY`.
pub fn decide(wish: &Wish, standing: &Standing, may_destroy: bool) -> Step {
    match (wish, standing) {
        (Wish::Apply { spec, values }, Standing::Owned(owned)) => apply(spec, values.as_deref(), owned, may_destroy),
        (Wish::Destroy { spec }, Standing::Owned(owned)) => destroy(spec, owned, may_destroy),
        (Wish::Abandon, Standing::Owned(owned)) => match owned.last.as_ref().map(|run| run.phase) {
            Some(Phase::Planning) => Step::Cancel,
            Some(Phase::Waiting { .. } | Phase::Stale) => Step::Discard,
            _ => Step::Unmark,
        },
        (Wish::Destroy { .. } | Wish::Abandon, _) => Step::Release,
        (Wish::Nothing, _) => Step::Rest(Rest::Refused),
        (Wish::Apply { spec, .. }, Standing::Gone { spec: last }) if spec == last => Step::Rest(Rest::Gone),
        (Wish::Apply { .. }, Standing::Missing | Standing::Gone { .. }) => Step::Create,
        (Wish::Apply { .. }, Standing::Adoptable) => Step::Adopt,
        (Wish::Apply { .. }, Standing::Foreign) => Step::Rest(Rest::Foreign),
    }
}

fn apply(spec: &str, values: Option<&str>, owned: &Owned, may_destroy: bool) -> Step {
    let Some(OwnRun { key, phase, .. }) = &owned.last else { return start(owned, Goal::Apply) };
    let is_current = key.goal == Goal::Apply && key.spec == spec && values.is_none_or(|values| key.values == values);
    match phase {
        // A plan reads the variables when it starts, so those of a newer spec must wait.
        Phase::Planning | Phase::Finishing => Step::Rest(Rest::Following),
        _ if owned.is_held => Step::Rest(Rest::Held),
        _ if !is_current || owned.is_half_prepared => start(owned, Goal::Apply),
        Phase::Stale => start(owned, Goal::Apply),
        Phase::Waiting { destroys, is_blocked } => confirm(*destroys, *is_blocked, may_destroy),
        Phase::Succeeded => Step::Rest(Rest::Done),
        Phase::Failed => Step::Rest(Rest::Failed),
        Phase::Stopped => Step::Rest(Rest::Stopped),
    }
}

fn destroy(spec: &str, owned: &Owned, may_destroy: bool) -> Step {
    let last = owned.last.as_ref();
    let is_needless = |run: &OwnRun| run.key.goal == Goal::Apply || !owned.has_resources;
    match last.map(|run| (run.phase, is_needless(run))) {
        Some((Phase::Planning, true)) => return Step::Cancel,
        Some((Phase::Planning | Phase::Finishing, _)) => return Step::Rest(Rest::Following),
        Some((Phase::Waiting { .. } | Phase::Stale, true)) => return Step::Discard,
        _ if owned.is_held => return Step::Rest(Rest::Held),
        _ if !owned.has_resources => return if owned.is_busy { Step::Rest(Rest::Busy) } else { Step::DeleteWorkspace },
        _ => {}
    }
    let Some(run) = last.filter(|run| run.key.goal == Goal::Destroy && run.key.spec == spec) else {
        return start(owned, Goal::Destroy);
    };
    let pause = back_off(FIRST_RETRY, owned.spent_destroys, LONGEST_RETRY);
    match run.phase {
        Phase::Waiting { destroys, is_blocked } => confirm(destroys, is_blocked, may_destroy),
        // A person said no, or has to look.
        Phase::Stopped => Step::Rest(Rest::Stopped),
        Phase::Failed | Phase::Succeeded if run.ended_ago < pause => Step::Rest(Rest::RetryIn(pause - run.ended_ago)),
        _ => start(owned, Goal::Destroy),
    }
}

fn start(owned: &Owned, goal: Goal) -> Step {
    // The other run may be queued behind the plan that this one supersedes.
    let supersedes = owned.last.as_ref().is_some_and(|run| matches!(run.phase, Phase::Waiting { .. } | Phase::Stale));
    match () {
        () if owned.is_held => Step::Rest(Rest::Held),
        () if owned.is_busy && !supersedes => Step::Rest(Rest::Busy),
        () => Step::Start { number: owned.last.as_ref().map_or(1, |run| run.key.number.saturating_add(1)), goal },
    }
}

fn confirm(destroys: bool, is_blocked: bool, may_destroy: bool) -> Step {
    if is_blocked || destroys && !may_destroy { Step::Rest(Rest::Unconfirmed) } else { Step::Confirm }
}

/// `first` after one failure, and twice as long after each further one.
pub fn back_off(first: Duration, failures: u32, longest: Duration) -> Duration {
    first.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1))).min(longest)
}
