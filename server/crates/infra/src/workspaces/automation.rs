//! What a workspace does about pushes and pull requests.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use lockhouse_domain::{
    Error, Result,
    text::{self, quoted},
    word_enum,
};
use serde::{Deserialize, Serialize};

const MOST_PATTERNS: usize = 50;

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
}

impl Default for Automation {
    fn default() -> Self {
        Self { on_push: OnPush::Plan, plan_pull_requests: true, ..Self::none() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct AutomationEdit {
    pub on_push: Option<OnPush>,
    pub plan_pull_requests: Option<bool>,
    pub apply_before_merge: Option<bool>,
    pub counts_only: Option<bool>,
    pub also_watch: Option<Vec<String>>,
}

impl Automation {
    pub(crate) fn none() -> Self {
        Self {
            on_push: OnPush::Nothing,
            plan_pull_requests: false,
            apply_before_merge: false,
            counts_only: false,
            also_watch: Vec::new(),
        }
    }

    /// Whether it starts plans with nobody there.
    pub(super) fn plans(&self) -> bool {
        self.on_push != OnPush::Nothing || self.plan_pull_requests
    }

    pub(super) fn applies(&self) -> bool {
        self.on_push == OnPush::Apply
    }

    pub(super) fn does_more_than(&self, before: &Self) -> bool {
        self.on_push > before.on_push || self.plan_pull_requests && !before.plan_pull_requests
    }

    pub(super) fn edited(&self, edit: AutomationEdit) -> Result<Self> {
        let also_watch = edit.also_watch.unwrap_or_else(|| self.also_watch.clone());
        if also_watch.len() > MOST_PATTERNS {
            return Err(Error::invalid("also_watch", format!("a workspace watches at most {MOST_PATTERNS} patterns")));
        }
        let edited = Self {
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
