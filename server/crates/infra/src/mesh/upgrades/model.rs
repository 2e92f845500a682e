//! An upgrade, and the statuses that it goes through.

use lockhouse_domain::{MeshUpgradeId, ServiceId, Time, word_enum};
use lockhouse_kernel::{Ctx, Json, Permission};
use serde::{Deserialize, Serialize};

use crate::mesh::{
    health::{Compared, Verdict},
    install::Release,
};

word_enum! {
    pub enum Status {
        Queued = "queued",
        Planning = "planning",
        NeedsConfirmation = "needs_confirmation",
        Confirmed = "confirmed",
        Applying = "applying",
        /// Applied, and waiting for the probes.
        Checking = "checking",
        Applied = "applied",
        Regressed = "regressed",
        /// Applied, with no proof that traffic flows.
        Unverified = "unverified",
        NoChanges = "no_changes",
        Failed = "failed",
        Discarded = "discarded",
        Interrupted = "interrupted",
    }
}

impl Status {
    pub fn may_become(self, next: Self) -> bool {
        use Status::*;
        match self {
            Queued => matches!(next, Planning | Discarded),
            Planning => matches!(next, Queued | NeedsConfirmation | NoChanges | Failed | Discarded),
            NeedsConfirmation => matches!(next, Confirmed | Discarded),
            Confirmed => matches!(next, Applying | Discarded),
            Applying => matches!(next, Checking | Failed | Interrupted),
            Checking => matches!(next, Applied | Regressed | Unverified),
            Applied | Regressed | Unverified | NoChanges | Failed | Discarded | Interrupted => false,
        }
    }

    /// It will go on with nobody's help.
    pub fn is_moving(self) -> bool {
        self < Self::Applied && self != Self::NeedsConfirmation
    }

    /// The tool did all its work.
    pub fn is_installed(self) -> bool {
        (Self::Checking..=Self::Unverified).contains(&self)
    }
}

word_enum! {
    pub enum Cause {
        Push = "push",
        Manual = "manual",
        Rollback = "rollback",
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Upgrade {
    pub id: MeshUpgradeId,
    pub mesh: String,
    pub seq: i64,
    pub service: ServiceId,
    pub cause: Cause,
    pub status: Status,
    pub git_commit: String,
    pub author: String,
    pub confirmed_by: Option<String>,
    pub plan: Option<Json<Plan>>,
    pub comparison: Option<Json<Vec<Compared>>>,
    /// Why it failed, was discarded or is unverified.
    pub error: Option<String>,
    pub created_at: Time,
    pub apply_started_at: Option<Time>,
    pub apply_ended_at: Option<Time>,
    pub(super) holder: Option<String>,
    pub(super) leased_until: Option<Time>,
}

/// A commit, with the version of Istio that it names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub commit: String,
    pub version: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub version: String,
    /// What the changes are measured from: the last apply that was started.
    pub from: Option<Revision>,
    /// That apply did not finish, or can no longer be rendered.
    pub may_change_more: bool,
    /// Objects removed, changed and added.
    pub counts: [usize; 3],
    /// Needed to confirm a plan that removes something.
    pub destroy_code: Option<String>,
    pub(super) digest: String,
    /// Helm's, of this commit and of those whose applies it follows.
    pub(super) releases: Vec<Release>,
}

impl Upgrade {
    /// It was applied, and no probe was seen to fail after it.
    pub(super) fn is_sound(&self) -> bool {
        let mut compared = self.comparison.iter().flat_map(|it| &it.0);
        matches!(self.status, Status::Applied | Status::Unverified)
            && compared.all(|it| Verdict::of(it.after.as_ref()) != Verdict::Failing)
    }

    /// The code is for those who may confirm.
    pub(super) fn shown_to(mut self, ctx: &Ctx) -> Self {
        if let Some(plan) = self.plan.as_mut().filter(|_| !ctx.can(Permission::Apply, &self.service)) {
            plan.0.destroy_code = None;
        }
        self
    }

    pub fn revision(&self) -> Option<Revision> {
        self.plan.as_ref().map(|plan| Revision { commit: self.git_commit.clone(), version: plan.version.clone() })
    }

    /// Such as "Istio 1.26.2 to 1.27.0".
    pub fn title(&self) -> String {
        let Some(plan) = &self.plan else { return format!("Istio at {:.10}", self.git_commit) };
        match plan.from.as_ref().filter(|from| from.version != plan.version) {
            _ if self.cause == Cause::Rollback => format!("Rollback to Istio {}", plan.version),
            Some(from) => format!("Istio {} to {}", from.version, plan.version),
            None => format!("Istio {} at {:.10}", plan.version, self.git_commit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Status::*, *};

    #[test]
    fn any_path_applies_at_most_once_and_only_after_a_confirmation() {
        let (mut rng, mut ends) = (fastrand::Rng::with_seed(12), std::collections::BTreeSet::new());
        for _ in 0..2_000 {
            let mut path = vec![Queued];
            loop {
                let next: Vec<_> = Status::ALL.iter().filter(|next| path[path.len() - 1].may_become(**next)).collect();
                let Some(next) = rng.choice(next) else { break };
                path.push(*next);
            }
            let (applies, end): (Vec<_>, _) =
                (path.windows(3).filter(|it| it[2] == Applying).collect(), path[path.len() - 1]);
            assert!(
                applies.len() <= 1 && applies.iter().all(|it| it[..2] == [NeedsConfirmation, Confirmed]),
                "{path:?}"
            );
            assert!(!end.is_moving() && end.is_installed() == path.contains(&Checking), "{path:?}");
            ends.insert(end);
        }
        assert_eq!(ends.len(), 7);
    }
}
