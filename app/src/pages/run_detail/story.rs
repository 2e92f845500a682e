//! The run told in one sentence, and as a timeline.

use super::Model;
use crate::ui::*;
use crate::{RunMode, RunStatus};

pub fn lead(model: &Model) -> Html {
    let (run, service) = (&model.run, &model.service);
    let changes = match model.plan.as_ref().map_or(0, |plan| plan.changes.len()) {
        0 if run.mode == RunMode::RefreshOnly => "an update of the state".into(),
        0 => "the plan".into(),
        some => words::count(some, "change"),
    };
    let by = model.stopped.as_ref().map(|act| format!(" by {}", act.by)).unwrap_or_default();
    let is_resolved = model.interruption.as_ref().is_some_and(|interruption| interruption.resolved.is_some());
    let apply_began = model.apply_started_at.is_some();
    if let Some(ahead) = &model.queued_behind {
        return parts!["Waiting for ", link(&url::run(ahead, ""), "an earlier run"), " to finish."].html();
    }
    if let Some(why) = &model.waiting {
        return parts![why, " ", link("/queue", "See the queue")].html();
    }
    let text = match run.status {
        RunStatus::Queued => "Waiting for a free worker.".into(),
        RunStatus::Planning | RunStatus::Applying if model.stopped.is_some() => {
            format!("Canceled{by}. Waiting for the engine to stop safely.")
        }
        RunStatus::Planning => "Working out what would change. Nothing is applied yet.".into(),
        RunStatus::Planned => "The plan is ready to read. This run was plan-only, so it applies nothing.".into(),
        RunStatus::NeedsConfirmation if model.policies.may_override.is_some() => {
            "A policy denies this plan. It can be confirmed only after an override.".into()
        }
        RunStatus::NeedsConfirmation if model.confirm.is_allowed() => {
            format!("Waiting for you to confirm {changes} to {}.", run.workspace)
        }
        RunStatus::NeedsConfirmation if model.require_other_confirmer => {
            format!("Waiting for an owner of {service} other than {} to confirm {changes}.", run.author)
        }
        RunStatus::NeedsConfirmation => format!("Waiting for an owner of {service} to confirm {changes}."),
        RunStatus::Applying => format!("Applying {changes} to {}.", run.workspace),
        RunStatus::Applied => format!("Applied {changes} to {}.", run.workspace),
        RunStatus::NoChanges if run.mode == RunMode::Destroy => "There is nothing to destroy.".into(),
        RunStatus::NoChanges if run.mode == RunMode::RefreshOnly => {
            "The state already matches the infrastructure.".into()
        }
        RunStatus::NoChanges if !model.targets.is_empty() => "The targeted resources already match the code.".into(),
        RunStatus::NoChanges => "The infrastructure already matches the code.".into(),
        RunStatus::Failed if apply_began => {
            "The apply failed. Some changes may have been made: plan again to see what is left.".into()
        }
        RunStatus::Failed => "The run failed before anything was applied.".into(),
        RunStatus::Canceled if apply_began => format!("Canceled{by} during the apply. Plan again to see what is left."),
        RunStatus::Canceled => format!("Canceled{by}. Nothing was applied."),
        RunStatus::Discarded => match &model.superseded_by {
            Some(newer) => {
                return parts![link(&url::run(newer, ""), "A newer run"), " replaced this plan. Nothing was applied."]
                    .html();
            }
            None => format!("Discarded{by}. Nothing was applied."),
        },
        RunStatus::Interrupted if is_resolved => {
            "The apply was interrupted. It has been resolved, and no longer holds the workspace.".into()
        }
        RunStatus::Interrupted => {
            "The apply was cut off partway. It will not be retried, and holds the workspace until it is resolved."
                .into()
        }
    };
    text.html()
}

pub fn steps(now: i64, model: &Model) -> Html {
    let run = &model.run;
    let tone = if run.status == RunStatus::Queued && model.confirmed.is_none() { Tone::Running } else { Tone::Ok };
    let queued = Step::new("Queued", tone, format!("By {}", run.author)).timing(time::relative(now, run.created_at));
    let mut steps = vec![queued, plan(now, model)];
    if !run.plan_only {
        steps.extend([review(now, model), apply(now, model)]);
    }
    timeline(steps)
}

fn timed(step: Step, now: i64, start: Option<i64>, end: Option<i64>) -> Step {
    match (start, end) {
        (Some(start), Some(end)) => step.timing(format!("Took {}", time::duration(end.saturating_sub(start)))),
        (Some(start), None) => step.timing(parts!["Began ", time::relative(now, start)]),
        (None, _) => step,
    }
}

fn ended(name: &'static str, model: &Model) -> Step {
    let (tone, word) = run::look(model.run.status);
    match &model.stopped {
        Some(act) if tone == Tone::Closed => Step::new(name, tone, format!("{word} by {}", act.by)),
        _ => Step::new(name, tone, word),
    }
}

fn not_reached(name: &'static str, model: &Model) -> Step {
    match model.run.status {
        RunStatus::NoChanges => Step::new(name, Tone::Closed, "Not needed"),
        status if status.is_open() => Step::new(name, Tone::Idle, "Not yet"),
        _ => Step::new(name, Tone::Closed, "Not reached"),
    }
}

fn has_plan(model: &Model) -> bool {
    model.plan.is_some() || model.run.counts.is_some() || model.confirmed.is_some()
}

fn plan(now: i64, model: &Model) -> Step {
    let step = match model.run.status {
        RunStatus::Planning => Step::new("Plan", Tone::Running, "Running"),
        RunStatus::NoChanges => Step::new("Plan", Tone::Ok, "No changes"),
        _ if has_plan(model) => Step::new("Plan", Tone::Ok, "Done"),
        RunStatus::Queued => return not_reached("Plan", model),
        _ => ended("Plan", model),
    };
    timed(step, now, model.plan_started_at, model.plan_finished_at.or(model.finished_at))
}

fn review(now: i64, model: &Model) -> Step {
    if let Some(act) = &model.confirmed {
        return Step::new("Review", Tone::Ok, format!("Confirmed by {}", act.by)).timing(time::relative(now, act.at));
    }
    match model.run.status {
        RunStatus::NeedsConfirmation => {
            timed(Step::new("Review", Tone::Gate, "Waiting"), now, model.plan_finished_at, None)
        }
        RunStatus::Discarded | RunStatus::Canceled | RunStatus::Failed if has_plan(model) => ended("Review", model),
        _ => not_reached("Review", model),
    }
}

fn apply(now: i64, model: &Model) -> Step {
    let step = match model.run.status {
        RunStatus::Applying if model.waiting.is_some() => Step::new("Apply", Tone::Running, "Queued"),
        RunStatus::Applying => Step::new("Apply", Tone::Running, "Running"),
        RunStatus::Applied => Step::new("Apply", Tone::Ok, "Done"),
        status if !status.is_open() && (model.confirmed.is_some() || model.apply_started_at.is_some()) => {
            ended("Apply", model)
        }
        _ => return not_reached("Apply", model),
    };
    timed(step, now, model.apply_started_at, model.finished_at)
}
