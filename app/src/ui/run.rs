//! Runs in lists.

use super::{Html, Tone, detail, filled, muted, row_link, span, status, table, time, url, words};
use crate::{Counts, RunMode, RunStatus, RunSummary};

pub fn look(state: RunStatus) -> (Tone, &'static str) {
    match state {
        RunStatus::Queued => (Tone::Idle, "Queued"),
        RunStatus::Planning => (Tone::Running, "Planning"),
        RunStatus::Planned => (Tone::Ok, "Planned"),
        RunStatus::NeedsConfirmation => (Tone::Gate, "Needs confirmation"),
        RunStatus::Applying => (Tone::Running, "Applying"),
        RunStatus::Applied => (Tone::Ok, "Applied"),
        RunStatus::NoChanges => (Tone::Ok, "No changes"),
        RunStatus::Failed => (Tone::Danger, "Failed"),
        RunStatus::Canceled => (Tone::Closed, "Canceled"),
        RunStatus::Discarded => (Tone::Closed, "Discarded"),
        RunStatus::Interrupted => (Tone::Danger, "Interrupted"),
    }
}

pub fn badge(state: RunStatus) -> Html {
    let (tone, word) = look(state);
    status(tone, word)
}

pub fn kind(run: &RunSummary) -> &'static str {
    match (run.mode, run.plan_only) {
        (RunMode::Normal, false) => "Plan and apply",
        (RunMode::Normal, true) => "Plan only",
        (RunMode::Destroy, false) => "Destroy",
        (RunMode::Destroy, true) => "Destroy, plan only",
        (RunMode::RefreshOnly, false) => "Refresh state",
        (RunMode::RefreshOnly, true) => "Refresh state, plan only",
    }
}

pub fn title(run: &RunSummary) -> String {
    words::clip(run.message.trim().lines().next().unwrap_or(kind(run)), 100)
}

/// "+2 ~1 −0", with words for a screen reader.
pub fn counts(counts: Option<Counts>) -> Html {
    let Some(counts) = counts else { return muted("No plan") };
    let one = |class, sign: &str, amount: usize, verb: &str| {
        span(if amount == 0 { "muted" } else { class }, parts![sign, words::number(amount), span("unseen", verb)])
    };
    let all = parts![
        one("ok", "+", counts.add, " to add, "),
        one("wait", "~", counts.change, " to change, "),
        one("danger", "−", counts.destroy, " to destroy"),
    ];
    span("counts", all)
}

pub fn runs(now: i64, runs: &[RunSummary]) -> Html {
    let rows = runs.iter().map(|run| {
        let by = match filled(run.message.trim()) {
            Some(_) => format!("{} by {}", kind(run), run.author),
            None => format!("By {}", run.author),
        };
        parts![
            parts![row_link(&url::run(&run.id, ""), title(run)), detail(by)],
            badge(run.status),
            counts(run.counts.or((run.status == RunStatus::NoChanges).then(Counts::default))),
            time::relative(now, run.created_at),
        ]
    });
    table(&["Run", "Status", "Changes", "Started"], rows)
}

/// The empty state of anywhere that workspaces would be listed.
pub fn first_workspace(action: Html, service: &str) -> Html {
    super::empty(
        "No workspaces yet",
        "A workspace ties a folder of Terraform code in Git to one environment, one state and one queue of runs.",
        action,
        Some(&format!("lockhouse workspace create NAME --service {} --repo URL", words::shell_word(service))),
    )
}
