//! A run, its plan and its apply in this API's words.
//!
//! The CLIs exit with 0 unless a run is `errored` or `canceled`, so whatever did not do its work must be one of those,
//! or be refused where the CLI next reads.

use lockhouse_domain::{Result, Time};
use lockhouse_execution::{Counts, PlanMode};
use lockhouse_infra::runs::{Run, Status};
use lockhouse_kernel::{Ctx, Permission};
use serde_json::{Value, json};

use super::{
    ids,
    logs::{self, Phase},
    wire::{Origin, link},
};

fn status(run: &Run) -> &'static str {
    match run.status {
        Status::Queued => "pending",
        Status::Planning => "planning",
        Status::Planned | Status::NoChanges => "planned_and_finished",
        Status::NeedsConfirmation if run.options.saved => "planned_and_saved",
        Status::NeedsConfirmation => "planned",
        Status::Applying if run.apply_started_at.is_none() => "apply_queued",
        Status::Applying => "applying",
        Status::Applied => "applied",
        Status::Failed | Status::Interrupted => "errored",
        Status::Discarded if run.plan_ended_at.is_some() => "discarded",
        Status::Discarded | Status::Canceled => "canceled",
    }
}

fn phase_status(run: &Run, phase: Phase) -> &'static str {
    let is_confirmed = run.confirmation.is_some();
    match (phase, run.status) {
        (Phase::Plan, Status::Queued) => "queued",
        (Phase::Plan, Status::Planning) => "running",
        (Phase::Plan, Status::Failed) if !is_confirmed => "errored",
        (Phase::Plan, _) if run.plan_ended_at.is_none() => "canceled",
        (Phase::Plan, _) | (Phase::Apply, Status::Applied) => "finished",
        (Phase::Apply, status) if !is_confirmed && status.is_final() => "unreachable",
        (Phase::Apply, _) if !is_confirmed => "pending",
        (Phase::Apply, Status::Applying) if run.apply_started_at.is_none() => "queued",
        (Phase::Apply, Status::Applying) => "running",
        (Phase::Apply, Status::Canceled) => "canceled",
        (Phase::Apply, _) => "errored",
    }
}

fn has_changes(run: &Run) -> bool {
    run.has_changes.unwrap_or(run.counts.as_deref().is_some_and(|counts| *counts != Counts::default()))
}

pub fn run(ctx: &Ctx, run: &Run) -> Value {
    let (options, is_waiting) = (&run.options, run.status == Status::NeedsConfirmation);
    let may_apply = ctx.can(Permission::Apply, &run.service);
    let is_own =
        ctx.person().is_some_and(|user| Some(&user.id) == run.author_id.as_ref()) && run.confirmation.is_none();
    let may_stop = may_apply || is_own || run.plan_only && ctx.can(Permission::Plan, &run.service);
    let at = |time: Option<Time>| time.map(|time| time.to_string());
    let ended_as = |wanted: &str| at(run.ended_at.filter(|_| status(run) == wanted));
    let times = json!({
        "planning-at": at(run.plan_started_at), "planned-at": at(run.plan_ended_at), "applying-at": at(run.apply_started_at),
        "confirmed-at": at(run.confirmation.as_ref().map(|it| it.at)), "applied-at": ended_as("applied"),
        "errored-at": ended_as("errored"), "canceled-at": ended_as("canceled"), "discarded-at": ended_as("discarded"),
    });
    let attributes = json!({
        "status": status(run), "status-timestamps": times, "created-at": run.created_at.to_string(), "source": "tfe-api",
        "message": options.message, "has-changes": has_changes(run), "auto-apply": options.auto_confirm,
        "plan-only": run.plan_only, "save-plan": options.saved, "is-destroy": options.mode == PlanMode::Destroy,
        "refresh": !options.skip_refresh, "refresh-only": options.mode == PlanMode::RefreshOnly,
        "target-addrs": options.targets, "replace-addrs": options.replace,
        "terraform-version": run.basis.as_ref().and_then(|basis| basis.engine.as_ref()).map(|(_, version)| version),
        // Even a run that something holds is confirmable. Otherwise the CLI would end without a word about why.
        "actions": {
            "is-confirmable": is_waiting, "is-discardable": is_waiting,
            "is-cancelable": run.status.is_moving(), "is-force-cancelable": false,
        },
        "permissions": {
            "can-apply": may_apply, "can-cancel": may_stop, "can-discard": may_stop,
            "can-force-cancel": false, "can-force-execute": false,
        },
    });
    let relationships = json!({
        "workspace": link("workspaces", Some(&run.workspace_id)),
        "plan": link("plans", Some(ids::phase("plan", &run.id))),
        "apply": link("applies", Some(ids::phase("apply", &run.id))),
        "configuration-version": link("configuration-versions", options.upload.as_ref()),
        "created-by": link("users", run.author_id.as_ref()),
    });
    json!({ "type": "runs", "id": run.id, "attributes": attributes, "relationships": relationships })
}

pub fn phase(ctx: &Ctx, origin: &Origin, run: &Run, phase: Phase) -> Result<Value> {
    let (kind, name) = if phase == Phase::Plan { ("plans", "plan") } else { ("applies", "apply") };
    let is_counted = phase == Phase::Plan || run.status == Status::Applied;
    let counts = run.counts.as_deref().filter(|_| is_counted).copied().unwrap_or_default();
    let attributes = json!({
        "status": phase_status(run, phase), "log-read-url": logs::LOG.url(origin, ctx, (&run.id, phase))?,
        "has-changes": has_changes(run), "resource-additions": counts.add, "resource-changes": counts.change,
        "resource-destructions": counts.destroy, "resource-imports": counts.import,
    });
    Ok(json!({ "type": kind, "id": ids::phase(name, &run.id), "attributes": attributes }))
}
