//! What the pages around workspaces share: their tabs, reaches, policy findings and sandboxes.

use super::*;
use crate::{Findings, Reaches, Sandbox, SandboxPhase, Shell};

/// One of the Infrastructure section's tabs, named by its path.
pub fn page<'a>(shell: &'a Shell, current: &str) -> Page<'a> {
    let tabs = [
        ("Workspaces", "/workspaces"),
        ("Queue", "/queue"),
        ("Drift", "/drift"),
        ("Pull requests", "/pull-requests"),
        ("Contracts", "/contracts"),
        ("Fabrics", "/fabrics"),
        ("Modules", "/modules"),
        ("Providers", "/providers"),
        ("Upgrades", "/upgrades"),
        ("Sandboxes", "/sandboxes"),
        ("Variable sets", "/variable-sets"),
        ("Policies", "/policies"),
        ("Failures", "/failures"),
    ];
    let title = tabs.iter().find(|(_, path)| *path == current).map_or("", |(label, _)| label);
    Page::new(shell, title).tabs(&tabs.map(|(label, path)| (label, path.to_owned(), path == current)))
}

pub fn reach_fields(fields: &Fields, reaches: &Reaches) -> Html {
    side_by_side(parts![
        fields.one_of("service", "Service", reaches.all_services.then_some("Every service"), &reaches.services),
        fields.select("environment", "Environment", options(Some("Every environment"), &reaches.environments)),
    ])
}

pub fn findings(findings: &Findings) -> Html {
    let line = |tone, word: &str, text: &String| parts![status(tone, word), " ", span("written", text)].html();
    let denials = findings.denials.iter().map(|text| line(Tone::Danger, "Deny", text));
    let warnings = findings.warnings.iter().map(|text| line(Tone::Warning, "Warn", text));
    let error = findings.error.iter().map(|text| parts![status(Tone::Danger, "No answer"), div("value", text)].html());
    let all: Vec<_> = error.chain(denials).chain(warnings).collect();
    if all.is_empty() { status(Tone::Ok, "Passes") } else { list("plain-list", all) }
}

pub fn sandbox_look(phase: SandboxPhase) -> (Tone, &'static str) {
    match phase {
        SandboxPhase::Active => (Tone::Ok, "Active"),
        SandboxPhase::Expired => (Tone::Warning, "Expired"),
        SandboxPhase::Destroying => (Tone::Running, "Being destroyed"),
        SandboxPhase::Stuck => (Tone::Danger, "Not destroyed"),
        SandboxPhase::Destroyed => (Tone::Closed, "Destroyed"),
    }
}

/// What happens to it next.
pub fn sandbox_outlook(now: i64, sandbox: &Sandbox) -> Html {
    let (expiry, end) = (time::relative(now, sandbox.expires_at), time::relative(now, sandbox.destroy_at));
    match (sandbox.phase, &sandbox.problem) {
        (_, Some((problem, at))) => {
            parts![format!("{problem}. Its state is kept. Next try "), time::relative(now, *at), "."].html()
        }
        (SandboxPhase::Active, _) => parts!["It expires ", expiry, ", and destroys itself ", end, "."].html(),
        (SandboxPhase::Expired, _) => parts!["It takes only a destroy, and destroys itself ", end, "."].html(),
        (SandboxPhase::Destroyed, _) => "Nothing of it is left. Its runs are kept for a week.".html(),
        _ => "It is destroying itself.".html(),
    }
}
