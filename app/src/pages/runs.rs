//! `/workspaces/WS/runs?before=`.

use crate::ui::workspace::{Tab, cli, tab};
use crate::ui::*;
use crate::{Paging, Permit, RunSummary, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    /// Newest first.
    pub runs: Vec<RunSummary>,
    pub paging: Paging,
    pub plan: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let name = &model.head.name;
    let listed = match (model.runs.is_empty(), model.paging.has_newer) {
        (true, false) => {
            let text = "Every plan and apply is kept here, with its log.";
            empty("No runs yet", text, nothing(), Some(&cli("plan", &model.head, "")))
        }
        (true, true) => none("There are no older runs."),
        (false, _) => run::runs(shell.now, &model.runs),
    };
    tab(shell, &model.head, Tab::Runs)
        .lead("Every run of this workspace, newest first.")
        .actions(action_link("button primary", &url::workspace(name, "/runs/new"), "Start a run", &model.plan))
        .render(parts![listed, paging::by_cursor(&url::workspace(name, "/runs"), &[], &model.paging)])
}
