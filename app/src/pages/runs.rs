//! `/workspaces/WS/runs?status=&before=`.

use crate::ui::workspace::{Tab, cli, tab};
use crate::ui::*;
use crate::{Form, Paging, Permit, RunStatus, RunSummary, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    /// Newest first.
    pub runs: Vec<RunSummary>,
    pub status: Option<RunStatus>,
    pub paging: Paging,
    pub plan: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let name = &model.head.name;
    let listed = match (model.runs.is_empty(), model.paging.has_newer) {
        (true, _) if model.status.is_some() => none("No run matches."),
        (true, false) => {
            let text = "Every plan and apply is kept here, with its log.";
            empty("No runs yet", text, nothing(), Some(&cli("plan", &model.head, "")))
        }
        (true, true) => none("There are no older runs."),
        (false, _) => run::runs(shell.now, &model.runs),
    };
    let (path, status) = (url::workspace(name, "/runs"), model.status.map_or("", RunStatus::as_str));
    let filter = (model.status.is_some() || model.runs.len() > 1).then(|| {
        let statuses = RunStatus::ALL.map(|status| (status.as_str(), run::look(status).1));
        let choices = labelled(&[&[("", "Any status")], statuses.as_slice()].concat());
        let form = Form::default().with("status", status);
        filters(&path, parts![Fields::new("filter", &form).select("status", "Status", choices), button("Filter")])
    });
    tab(shell, &model.head, Tab::Runs)
        .lead("Every run of this workspace, newest first.")
        .actions(action_link("button primary", &url::workspace(name, "/runs/new"), "Start a run", &model.plan))
        .render(parts![filter, listed, paging::by_cursor(&path, &[("status", status)], &model.paging)])
}
