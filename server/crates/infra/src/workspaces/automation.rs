//! What a workspace does about pushes, pull requests and drift.

use std::ops::RangeInclusive;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use lockhouse_domain::{
    Error, Period, Result,
    text::{self, quoted},
    word_enum,
};
use serde::{Deserialize, Serialize};

const MOST_PATTERNS: usize = 50;
const DRIFT_PERIODS: RangeInclusive<Period> = Period::minutes(5)..=Period::days(90);

word_enum! {
    /// What follows when a check finds drift, besides a notice.
    pub enum OnDrift {
        Nothing = "nothing",
        /// A proposal that keeps the change.
        Propose = "propose",
        /// A run that undoes it. Whatever would hold another run holds this one.
        Undo = "undo",
    }
}

word_enum! {
    /// What a new commit on the branch starts, if it touches the workspace.
    pub enum OnPush {
        Nothing = "nothing",
        /// A run that waits for confirmation.
        Plan = "plan",
        /// One that needs none, unless it destroys, a policy holds it or the workspace wants a second person.
        Apply = "apply",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Automation {
    pub on_push: OnPush,
    pub plan_pull_requests: bool,
    pub apply_before_merge: bool,
    /// Reports carry counts and a link, and no addresses, values or messages.
    pub counts_only: bool,
    /// Globs, from the top of the repository, of more files that touch it.
    pub also_watch: Vec<String>,
    /// On a schedule, and after each grant or operation on the service.
    pub check_drift: bool,
    pub drift_every: Period,
    pub on_drift: OnDrift,
}

impl Default for Automation {
    fn default() -> Self {
        Self { on_push: OnPush::Plan, plan_pull_requests: true, check_drift: true, ..Self::none() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct AutomationEdit {
    pub on_push: Option<OnPush>,
    pub plan_pull_requests: Option<bool>,
    pub apply_before_merge: Option<bool>,
    pub counts_only: Option<bool>,
    pub also_watch: Option<Vec<String>>,
    pub check_drift: Option<bool>,
    pub drift_every: Option<Period>,
    pub on_drift: Option<OnDrift>,
}

impl Automation {
    pub(crate) fn none() -> Self {
        Self {
            on_push: OnPush::Nothing,
            plan_pull_requests: false,
            apply_before_merge: false,
            counts_only: false,
            also_watch: Vec::new(),
            check_drift: false,
            drift_every: Period::days(1),
            on_drift: OnDrift::Nothing,
        }
    }

    /// Whether it starts plans with nobody there.
    pub(crate) fn plans(&self) -> bool {
        self.on_push != OnPush::Nothing
            || self.plan_pull_requests
            || self.check_drift
            || self.on_drift != OnDrift::Nothing
    }

    pub(super) fn applies(&self) -> bool {
        self.on_push == OnPush::Apply || self.on_drift == OnDrift::Undo
    }

    pub(super) fn does_more_than(&self, before: &Self) -> bool {
        self.on_push > before.on_push
            || self.plan_pull_requests && !before.plan_pull_requests
            || self.check_drift && !before.check_drift
            || self.on_drift > before.on_drift
    }

    pub(super) fn edited(&self, edit: AutomationEdit) -> Result<Self> {
        let also_watch = edit.also_watch.unwrap_or_else(|| self.also_watch.clone());
        if also_watch.len() > MOST_PATTERNS {
            return Err(Error::invalid("also_watch", format!("a workspace watches at most {MOST_PATTERNS} patterns")));
        }
        if edit.drift_every.is_some_and(|every| !DRIFT_PERIODS.contains(&every)) {
            let (least, most) = DRIFT_PERIODS.into_inner();
            return Err(Error::invalid(
                "drift_every",
                format!("checks for drift must be from {least} to {most} apart"),
            ));
        }
        let edited = Self {
            check_drift: edit.check_drift.unwrap_or(self.check_drift),
            drift_every: edit.drift_every.unwrap_or(self.drift_every),
            on_drift: edit.on_drift.unwrap_or(self.on_drift),
            on_push: edit.on_push.unwrap_or(self.on_push),
            plan_pull_requests: edit.plan_pull_requests.unwrap_or(self.plan_pull_requests),
            apply_before_merge: edit.apply_before_merge.unwrap_or(self.apply_before_merge),
            counts_only: edit.counts_only.unwrap_or(self.counts_only),
            also_watch: also_watch
                .iter()
                .map(|pattern| text::line("also_watch", pattern, 200))
                .collect::<Result<_>>()?,
        };
        edited.watched().map(|_| edited)
    }

    pub(crate) fn watched(&self) -> Result<GlobSet> {
        let mut set = GlobSetBuilder::new();
        for pattern in &self.also_watch {
            let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_start_matches('/'))
                .literal_separator(true)
                .build();
            set.add(glob.map_err(|cause| {
                Error::invalid("also_watch", format!("{} is not a pattern: {}", quoted(pattern), cause.kind()))
            })?);
        }
        set.build().map_err(|cause| Error::invalid("also_watch", cause.to_string()))
    }
}
