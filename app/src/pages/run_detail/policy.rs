//! What the policies said, and overriding that.

use super::Model;
use crate::ui::*;
use crate::{Act, Findings, Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Policies {
    /// Each set's name and level, and what it said.
    pub verdicts: Vec<(String, String, Findings)>,
    pub overridden: Option<Act>,
    /// Set while the plan waits for an override.
    pub may_override: Option<Permit>,
}

pub(super) fn verdicts(shell: &Shell, model: &Model) -> Option<Html> {
    let Policies { verdicts, overridden, may_override } = &model.policies;
    let rows = verdicts
        .iter()
        .map(|(set, level, findings)| parts![parts![strong(set), detail(level)], workflow::findings(findings)]);
    let done = overridden.as_ref().map(|act| {
        notice(
            Tone::Warning,
            parts![format!("Overridden by {} ", act.by), time::relative(shell.now, act.at)],
            div("written", &act.comment),
        )
    });
    let form = may_override.as_ref().map(|permit| {
        let reason = permit
            .is_allowed()
            .then(|| Fields::new("override", &model.form).area("reason", "Why may this plan go ahead?", 2).required());
        post(
            shell,
            &url::run(&model.run.id, "/override"),
            parts![reason, buttons(button("Override the denials").permit(permit))],
        )
    });
    (!verdicts.is_empty())
        .then(|| section("Policies", div("flow", parts![table(&["Set", "Verdict"], rows), done, form])))
}
