//! `/drift?show=&q=&sort=&page=`.

use crate::ui::*;
use crate::{DriftSummary, Pages, ProposalSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// One page of those that match the filter.
    pub workspaces: Vec<DriftSummary>,
    pub pages: Pages,
    /// Counts of workspaces, whatever the filter.
    pub drifted: usize,
    pub failed: usize,
    pub to_look_at: usize,
    /// Also those that are clean or unchecked.
    pub shows_all: bool,
    pub has_workspaces: bool,
    pub proposals: Vec<ProposalSummary>,
}

const ORDERS: [(&str, &str); 4] =
    [("", "Status"), ("name", "Name"), ("service", "Service"), ("checked", "Last checked")];

pub fn render(shell: &Shell, model: &Model) -> String {
    let lead = match (model.drifted, model.failed) {
        (0, 0) => "No check has found a change made outside the code.".to_owned(),
        (0, failed) => format!("{} could not be checked.", words::count(failed, "workspace")),
        (drifted, _) => format!("{} changed outside the code.", words::count(drifted, "workspace")),
    };
    let views = (model.to_look_at > 0).then(|| {
        let some = nav_link("/drift", !model.shows_all, format!("Need a look ({})", words::number(model.to_look_at)));
        nav("chips", "Workspaces", parts![some, nav_link("/drift?show=all", model.shows_all, "All")])
    });
    let keep = [("show", if model.shows_all { "all" } else { "" })];
    let place = paging::Place { path: "/drift".to_owned(), keep: &keep, anchor: "workspaces" };
    let window = Window::of_page(shell, &model.workspaces, model.pages, ("name", &ORDERS), &place);
    let row = |it: &DriftSummary| {
        parts![
            parts![
                row_link(&url::workspace(&it.workspace, "/drift"), &it.workspace),
                detail(format!("{} · {}", it.service, it.environment))
            ],
            parts![drift::badge(it.status), (it.resources > 0).then(|| detail(words::count(it.resources, "resource")))],
            it.checked_at.map_or(muted("Never"), |at| time::relative(shell.now, at)),
        ]
    };
    let listed = match model.has_workspaces {
        false => empty(
            "No workspaces to check",
            "Each workspace is checked daily, and after every grant on its service.",
            button_link("/workspaces", "See workspaces"),
            None,
        ),
        true => section("Workspaces", parts![views, window.table(&["Workspace", "Status", "Checked"], row)]),
    };
    workflow::page(shell, "/drift")
        .lead(lead)
        .render(parts![listed, drift::proposals(shell.now, "Proposals", &model.proposals)])
}
