use lockhouse_domain::{Error, Result, word_enum};

word_enum! {
    pub enum Status {
        Queued = "queued",
        Planning = "planning",
        /// A plan-only run is done.
        Planned = "planned",
        NeedsConfirmation = "needs_confirmation",
        /// Confirmed. The apply may still be waiting for a worker.
        Applying = "applying",
        Applied = "applied",
        NoChanges = "no_changes",
        Failed = "failed",
        Canceled = "canceled",
        Discarded = "discarded",
        /// The apply was cut off. It holds the workspace until a person resolves it.
        Interrupted = "interrupted",
    }
}

word_enum! {
    /// Each word completes "cannot … a run".
    pub(crate) enum Event {
        StartPlan = "plan",
        FinishPlanOnly = "finish the plan-only plan of",
        FindChanges = "record changes for",
        FindNoChanges = "record no changes for",
        Confirm = "confirm",
        Discard = "discard",
        FinishApply = "finish the apply of",
        Fail = "fail",
        Cancel = "cancel",
        LoseWorker = "take the worker from",
    }
}

impl Status {
    pub(crate) fn on(self, event: Event) -> Result<Self> {
        use {Event::*, Status::*};
        Ok(match (self, event) {
            (Queued, StartPlan) => Planning,
            (Planning, FinishPlanOnly) => Planned,
            (Planning, FindChanges) => NeedsConfirmation,
            (Planning, FindNoChanges) => NoChanges,
            // Planning again is safe. Applying again is not, so a person decides.
            (Planning, LoseWorker) => Queued,
            (Applying, LoseWorker) => Interrupted,
            (NeedsConfirmation, Confirm) => Applying,
            (Queued | NeedsConfirmation, Discard) => Discarded,
            (Applying, FinishApply) => Applied,
            (Planning | Applying, Fail) => Failed,
            (Queued | Planning | NeedsConfirmation | Applying, Cancel) => Canceled,
            _ => return Err(Error::conflict(format!("cannot {event} a run that is {}", self.in_words()))),
        })
    }

    /// Nothing more will happen to the run.
    pub fn is_final(self) -> bool {
        !self.is_moving() && self != Self::NeedsConfirmation
    }

    /// The run will go on without a person.
    pub fn is_moving(self) -> bool {
        matches!(self, Self::Queued | Self::Planning | Self::Applying)
    }

    /// Completes "a run that is …".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Planned => "plan-only",
            Self::NeedsConfirmation => "waiting for confirmation",
            Self::NoChanges => "finished with no changes",
            Self::Applied => "already applied",
            Self::Applying => "already applying",
            other => other.as_str(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_order_of_events_applies_twice_or_without_a_confirmed_plan() {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut reached = std::collections::BTreeSet::new();
        for _ in 0..5_000 {
            let mut path = vec![Status::Queued];
            for _ in 0..40 {
                let (now, event) = (path[path.len() - 1], *rng.choice(Event::ALL).unwrap());
                let Ok(next) = now.on(event) else { continue };
                assert!(!now.is_final(), "{now} is final, yet {event:?} moved it");
                assert!(next != Status::Applying || (now, event) == (Status::NeedsConfirmation, Event::Confirm));
                assert!(now != Status::Applying || next.is_final(), "an apply went back to {next}");
                path.push(next);
            }
            assert!(path.iter().filter(|&&status| status == Status::Applying).count() <= 1);
            reached.extend(path);
        }
        assert_eq!(reached.len(), Status::ALL.len());
    }
}
