//! `/workspaces/WS/upgrade`.
//!
//! - `POST /workspaces/WS/upgrade {to, engine}`
//! - `POST /workspaces/WS/upgrade/rollback {force}`

use super::target_fields;
use crate::ui::*;
use crate::{Engine, Form, Permit, ProposalSummary, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    pub engine: Option<String>,
    /// The engine that wrote its state, if that is an older one.
    pub older_state: Option<String>,
    pub installed: Vec<Engine>,
    pub open: Option<ProposalSummary>,
    /// Newest first.
    pub history: Vec<Past>,
    pub rollback: Option<Rollback>,
    pub form: Form,
    pub plan: Permit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    Pending,
    #[default]
    Done,
    Failed,
    RolledBack,
}

#[derive(Clone, Debug, Default)]
pub struct Past {
    pub proposal: String,
    pub from: String,
    pub to: String,
    pub outcome: Outcome,
    pub by: String,
    pub at: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Rollback {
    pub engine: String,
    pub state_version: Option<i64>,
    /// The state has changed since the upgrade.
    pub needs_force: bool,
    pub permit: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (head, fields) = (&model.head, Fields::new("upgrade", &model.form));
    let lead = match (&model.engine, &model.older_state) {
        (_, Some(older)) => format!("The state of {} is from {older}.", head.name),
        (Some(engine), None) => format!("{} is on {engine}.", head.name),
        (None, None) => format!("{} has no engine yet.", head.name),
    };
    let form = parts![
        target_fields(&fields, &model.installed),
        buttons(button("Propose the upgrade").primary().permit(&model.plan))
    ];
    let guide = Facts::default()
        .maybe("Engine", model.engine.as_ref())
        .with("Code", "Lockhouse rewrites what the new engine rejects, on a branch.")
        .with("Proof", "A plan with the new engine, on a copy of the state.")
        .with("From a terminal", command(&workspace::cli("upgrade", head, "--to VERSION")));
    let history = model.history.iter().map(|it| {
        let (tone, word) = match it.outcome {
            Outcome::Pending => (Tone::Running, "Waits for an apply"),
            Outcome::Done => (Tone::Ok, "Done"),
            Outcome::Failed => (Tone::Danger, "Failed"),
            Outcome::RolledBack => (Tone::Closed, "Rolled back"),
        };
        let title = row_link(&url::proposal(&it.proposal, ""), format!("From {} to {}", it.from, it.to));
        row(tone, title, parts![format!("{} · ", it.by), time::relative(shell.now, it.at)], span(tone.class(), word))
    });
    workspace::subpage(shell, head, "Upgrade")
        .lead(format!("{lead} A proposal changes nothing until it is merged."))
        .errors(&model.form)
        .facts(guide)
        .render(parts![
            drift::proposals(shell.now, "Open upgrade", model.open.as_slice()),
            post(shell, &url::workspace(&head.name, "/upgrade"), form),
            (!model.history.is_empty()).then(|| section("Merged upgrades", list("rows", history))),
            model.rollback.as_ref().map(|it| rollback(shell, head, &fields, it)),
        ])
}

fn rollback(shell: &Shell, head: &WorkspaceHead, fields: &Fields, it: &Rollback) -> Html {
    let state = it.state_version.map(|number| format!(" and to version {number} of its state")).unwrap_or_default();
    let lost = "The state has changed since the upgrade. The old one knows nothing of what was applied since.";
    let form = parts![
        paragraph(format!(
            "This returns {} to {}{state}. To undo the code too, revert its commit.",
            head.name, it.engine
        )),
        it.needs_force.then(|| fields.checkbox("force", "Drop the newer state", lost)),
        buttons(button("Roll back the upgrade").destructive().permit(&it.permit)),
    ];
    section("Roll back", post(shell, &url::workspace(&head.name, "/upgrade/rollback"), form))
}
