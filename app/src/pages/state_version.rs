//! `/workspaces/WS/state/versions/N?q=&page=`.
//!
//! - `GET /workspaces/WS/state/versions/N/download`
//! - `POST /workspaces/WS/state/versions/N/rollback`, for a recovery copy too

use crate::ui::*;
use crate::{ChangeAction, Form, Output, Permit, ResourceChange, Shell, StateResource, StateVersion, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    pub version: StateVersion,
    /// The current version's number.
    pub current: Option<u64>,
    /// From the current version to this one. Only the actions are used.
    pub changes: Vec<ResourceChange>,
    pub resources: Vec<StateResource>,
    pub outputs: Vec<Output>,
    /// Carries a refused rollback's error.
    pub form: Form,
    pub read: Permit,
    pub roll_back: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (name, version) = (&model.head.name, &model.version);
    let path = state::version_url(name, version.number, "");
    let resources = words::count(version.resources, "resource");
    let lead = match (version.is_current, version.is_recovery) {
        (true, _) => format!("This is the current state. It records {resources}."),
        (false, true) => format!(
            "This copy arrived after its run had lost the workspace, so it did not become current. It records {resources}."
        ),
        (false, false) => format!("This is an earlier state. It records {resources}."),
    };
    workspace::subpage(shell, &model.head, &format!("State version {}", version.number))
        .under("State versions", &url::workspace(name, "/state/versions"))
        .badge(state::standing(version))
        .lead(lead)
        .actions(action_link("button", &format!("{path}/download"), "Download", &model.read))
        .errors(&model.form)
        .facts(state::facts(version))
        .render(parts![
            (!version.is_current).then(|| roll_back(shell, model)),
            state::locked_out(&model.read, &model.head.service),
            state::outputs(&model.outputs),
            state::resources(shell, &model.resources, &model.read, path),
        ])
}

fn roll_back(shell: &Shell, model: &Model) -> Html {
    let (name, number) = (&model.head.name, model.version.number);
    let (title, label) = match model.version.is_recovery {
        true => ("Make this copy current", format!("Make version {number} current")),
        false => ("Roll back", format!("Roll back to version {number}")),
    };
    let total = |action| model.changes.iter().filter(|change| change.action == action).count();
    let (lost, gained) = (total(ChangeAction::Delete), total(ChangeAction::Create));
    let effect = model.current.map(|current| {
        let text = format!(
            "Compared with version {current}, the state would gain {}, lose {lost} and differ in {}. ",
            words::count(gained, "resource"),
            model.changes.len() - lost - gained
        );
        paragraph(parts![text, link(&state::diff_url(name, current, number), "See the difference")])
    });
    let warning = (lost > 0).then(|| {
        let title = format!("Lockhouse would lose track of {}", words::count(lost, "resource"));
        notice(
            Tone::Warning,
            title,
            paragraph("Whatever leaves the state keeps existing, and the next plan may try to create it again."),
        )
    });
    let body = parts![
        paragraph("This copies the version to a new, current one. No infrastructure changes, and no version is lost."),
        effect,
        warning,
        post_button(
            shell,
            &state::version_url(name, number, "/rollback"),
            button(&label).primary().permit(&model.roll_back)
        ),
    ];
    section(title, body)
}
