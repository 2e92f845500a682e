//! What the pages about drift and proposals share.

use super::*;
use crate::{Aftermath, DriftStatus, DriftSummary, Lead, ProposalStatus, ProposalSummary};

pub fn badge(state: DriftStatus) -> Html {
    match state {
        DriftStatus::Drifted => status(Tone::Warning, "Drifted"),
        DriftStatus::Failed => status(Tone::Danger, "Check failed"),
        DriftStatus::NotApplied => status(Tone::Info, "Code not applied"),
        DriftStatus::Unchecked => status(Tone::Idle, "Not checked"),
        DriftStatus::Clean => status(Tone::Ok, "No drift"),
    }
}

pub fn drift_row(now: i64, drift: &DriftSummary) -> Html {
    let href = url::workspace(&drift.workspace, "/drift");
    let title =
        format!("{} of {} changed outside the code", words::count(drift.resources, "resource"), drift.workspace);
    let about = parts![format!("{} · found ", drift.environment), drift.found_at.map(|at| time::relative(now, at))];
    row(Tone::Warning, row_link(&href, title), about, button_link(&href, "See the drift"))
}

pub fn proposal_look(state: ProposalStatus) -> (Tone, &'static str) {
    match state {
        ProposalStatus::Preparing => (Tone::Running, "Preparing"),
        ProposalStatus::Preview => (Tone::Gate, "Preview"),
        ProposalStatus::Open => (Tone::Gate, "Open"),
        ProposalStatus::Merged => (Tone::Ok, "Merged"),
        ProposalStatus::Closed => (Tone::Closed, "Closed"),
        ProposalStatus::Empty => (Tone::Closed, "Nothing written"),
        ProposalStatus::Failed => (Tone::Danger, "Failed"),
    }
}

pub fn proposal_row(now: i64, it: &ProposalSummary) -> Html {
    let (tone, word) = proposal_look(it.status);
    let proof = match it.status {
        ProposalStatus::Open | ProposalStatus::Preview if it.is_verified => "Verified · ",
        ProposalStatus::Open | ProposalStatus::Preview => "Not verified · ",
        _ => "",
    };
    let about = parts![format!("{proof}{} · ", it.author), time::relative(now, it.created_at)];
    row(tone, row_link(&url::proposal(&it.id, ""), &it.title), about, span(tone.class(), word))
}

pub fn proposals(now: i64, title: &str, all: &[ProposalSummary]) -> Option<Html> {
    (!all.is_empty()).then(|| section(title, list("rows", all.iter().map(|it| proposal_row(now, it)))))
}

pub fn leads(all: &[Lead]) -> Html {
    let one = |it: &Lead| {
        let (tone, verb) = match it {
            Lead { is_break_glass: true, .. } => (Tone::Glass, "broke glass for"),
            Lead { is_operation: true, .. } => (Tone::Info, "ran:"),
            _ => (Tone::Info, "held"),
        };
        let until = it.ended_at.map_or(", and still in force".html(), |at| parts![" to ", time::dated(at)].html());
        let about = parts![format!("“{}” · ", words::clip(&it.reason, 300)), time::dated(it.began_at), until];
        row(tone, row_link(&it.path, format!("{} {verb} {}", it.person, it.what)), about, nothing())
    };
    let body = match all.is_empty() {
        true => none("Nobody has held a grant or run an operation on this service since the last clean check."),
        false => parts![
            paragraph(muted("Since the last clean check. These are leads, not proof.")),
            list("rows", all.iter().map(one))
        ]
        .html(),
    };
    section("Who had access", body)
}

pub fn aftermath(now: i64, Aftermath { drift, proposals }: &Aftermath) -> Option<Html> {
    let rows: Vec<_> =
        drift.iter().map(|it| drift_row(now, it)).chain(proposals.iter().map(|it| proposal_row(now, it))).collect();
    let caution = paragraph(muted("The times overlap. That makes this a lead, and no proof."));
    (!rows.is_empty()).then(|| section("Drift since then", parts![caution, list("rows", rows)]))
}
