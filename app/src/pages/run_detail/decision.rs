//! Confirming, discarding and canceling.

use super::{Model, plan};
use crate::ui::*;
use crate::{RunMode, RunStatus, Shell};

pub fn actions(shell: &Shell, model: &Model) -> Html {
    let run = &model.run;
    match run.status {
        RunStatus::Queued | RunStatus::Planning | RunStatus::Applying => {
            post_button(shell, &url::run(&run.id, "/cancel"), button("Cancel run").permit(&model.cancel))
        }
        RunStatus::NeedsConfirmation => button_link("#decision", "Go to the decision"),
        RunStatus::Interrupted if model.interruption.as_ref().is_some_and(|cut| cut.resolved.is_none()) => nothing(),
        RunStatus::Applied => button_link(&url::workspace(&run.workspace, "/state"), "See the state"),
        _ => button_link(&again(model), "Start another run"),
    }
}

/// The new-run form, filled in with this run's options so that none is dropped by accident.
fn again(model: &Model) -> String {
    let mode = match model.run.mode {
        RunMode::Normal => "",
        RunMode::Destroy => "destroy",
        RunMode::RefreshOnly => "refresh_only",
    };
    let plan_only = if model.run.plan_only { "on" } else { "" };
    let (targets, replace) = (model.targets.join("\n"), model.replace.join("\n"));
    url::query(
        &url::workspace(&model.run.workspace, "/runs/new"),
        &[("mode", mode), ("plan_only", plan_only), ("targets", &targets), ("replace", &replace)],
    )
}

pub fn confirm(shell: &Shell, model: &Model) -> Html {
    let (id, fields) = (&model.run.id, Fields::new("confirm", &model.form));
    let changes = model.plan.as_ref().map_or(0, |plan| plan.changes.len());
    let apply = match (plan::destroyed(model), changes) {
        (0, 0) => button("Apply to the state").primary(),
        (0, changes) => button(&format!("Apply {}", words::count(changes, "change"))).primary(),
        (destroyed, _) => button(&format!("Apply and destroy {}", words::number(destroyed))).destructive(),
    };
    let code_field = model.destroy_code.as_ref().filter(|_| model.confirm.is_allowed()).map(|code| {
        let prompt =
            paragraph(parts!["To go ahead, type this code. It works for this plan only. ", span("destroy-code", code)]);
        parts![prompt, div("short", fields.text("code", "Destroy code").mono().required())]
    });
    let may_act = model.confirm.is_allowed() || model.discard.is_allowed();
    let discard = button("Discard plan").posts_to(url::run(id, "/discard"));
    let discard = if model.discard == model.confirm {
        discard.disabled_unless(&model.discard)
    } else {
        discard.permit(&model.discard)
    };
    let form = parts![
        paragraph(parts![
            "Confirming applies exactly this plan to ",
            strong(&model.run.workspace),
            format!(" in {}.", model.environment)
        ]),
        (!model.targets.is_empty())
            .then(|| paragraph("It is limited to its targets, so other changes in the code are left out.")),
        code_field,
        // In a text area, Enter cannot apply by accident.
        may_act.then(|| fields.area("comment", "Comment", 2).optional()),
        buttons(parts![apply.permit(&model.confirm), discard]),
    ];
    div("gate", section("Decision", post(shell, &url::run(id, "/confirm"), form)))
}
