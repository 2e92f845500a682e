//! `/drift`.

use crate::ui::*;
use crate::{Browse, DriftStatus, DriftSummary, ProposalSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Those that need a look first.
    pub workspaces: Vec<DriftSummary>,
    pub proposals: Vec<ProposalSummary>,
    pub browse: Browse,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let count = |status| model.workspaces.iter().filter(|it| it.status == status).count();
    let lead = match (model.workspaces.iter().filter(|it| it.resources > 0).count(), count(DriftStatus::Failed)) {
        (0, 0) => "No check has found a change made outside the code.".to_owned(),
        (0, failed) => format!("{} could not be checked.", words::count(failed, "workspace")),
        (drifted, _) => format!("{} changed outside the code.", words::count(drifted, "workspace")),
    };
    let place = paging::Place { path: "/drift".to_owned(), keep: &[], anchor: "workspaces" };
    let window =
        paging::window(model.workspaces.iter().collect(), |it: &DriftSummary| &it.workspace, &model.browse, &place);
    let rows = window.items.iter().map(|it| {
        parts![
            parts![
                row_link(&url::workspace(&it.workspace, "/drift"), &it.workspace),
                detail(format!("{} · {}", it.service, it.environment))
            ],
            parts![drift::badge(it.status), (it.resources > 0).then(|| detail(words::count(it.resources, "resource")))],
            it.checked_at.map_or(muted("Never"), |at| time::relative(shell.now, at)),
        ]
    });
    let listed = match model.workspaces.is_empty() {
        true => empty(
            "No workspaces to check",
            "Each workspace is checked daily, and after every grant on its service.",
            button_link("/workspaces", "See workspaces"),
            None,
        ),
        false => {
            section("Workspaces", parts![window.filter, table(&["Workspace", "Status", "Checked"], rows), window.pager])
        }
    };
    workflow::page(shell, "/drift")
        .lead(lead)
        .render(parts![listed, drift::proposals(shell.now, "Proposals", &model.proposals)])
}
