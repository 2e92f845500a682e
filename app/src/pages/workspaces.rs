//! `/workspaces?q=&service=&sort=&page=`.

use crate::ui::*;
use crate::{Form, Pages, Permit, RunSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// One page of those that match the filter.
    pub workspaces: Vec<Row>,
    pub pages: Pages,
    /// `q`, `service` and `sort`.
    pub filter: Form,
    /// Choices for the service filter.
    pub services: Vec<String>,
    pub create: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub name: String,
    pub description: String,
    pub service: String,
    pub environment: String,
    /// The Kubernetes operator manages it.
    pub is_managed: bool,
    pub last_run: Option<RunSummary>,
}

const SORTS: [(&str, &str); 4] =
    [("name", "Name"), ("service", "Service"), ("environment", "Environment"), ("newest", "Newest first")];

pub fn render(shell: &Shell, model: &Model) -> String {
    let create = action_link("button primary", "/workspaces/new", "Create a workspace", &model.create);
    let create =
        buttons(parts![model.create.is_allowed().then(|| button_link("/onboard", "Onboard a repository")), create]);
    let page = workflow::page(shell, "/workspaces");
    let is_filtered = ["q", "service"].iter().any(|name| !model.filter.get(name).is_empty());
    if model.workspaces.is_empty() && !is_filtered {
        return page
            .lead("Infrastructure changes here by a reviewed plan.")
            .render(run::first_workspace(create, "SERVICE"));
    }
    let fields = Fields::new("filter", &model.filter);
    let filter = parts![
        fields.text("q", "Name"),
        fields.any_service(&model.services),
        fields.select("sort", "Sort by", labelled(&SORTS)),
        button("Filter"),
        is_filtered.then(|| link("/workspaces", "Clear")),
    ];
    let found = if model.workspaces.is_empty() {
        none("No workspace matches this filter.")
    } else {
        rows(shell.now, &model.workspaces)
    };
    let keep = ["q", "service", "sort"].map(|name| (name, model.filter.get(name)));
    let place = paging::Place { path: "/workspaces".to_owned(), keep: &keep, anchor: "content" };
    let pager = paging::by_number(&place, model.pages);
    page.lead(lead(model)).actions(create).render(parts![filters("/workspaces", filter), found, pager])
}

fn lead(Model { workspaces, pages, .. }: &Model) -> String {
    let needs_a_look = |run: &&RunSummary| matches!(run::look(run.status).0, Tone::Gate | Tone::Danger);
    let total = words::count(pages.total, "workspace");
    let place = if pages.total > workspaces.len() { " on this page" } else { "" };
    match workspaces.iter().filter_map(|row| row.last_run.as_ref()).filter(needs_a_look).count() {
        0 => format!("{total}."),
        some => format!("{total}, {}{place} with a run that failed or waits for a person.", words::number(some)),
    }
}

pub(super) fn rows(now: i64, workspaces: &[Row]) -> Html {
    let rows = workspaces.iter().map(|row| {
        let last_run = match &row.last_run {
            Some(last) => parts![
                classed_link("quiet-link", &url::run(&last.id, ""), run::badge(last.status)),
                detail(time::relative(now, last.created_at)),
            ],
            None => parts![muted("Never run")],
        };
        let managed = row.is_managed.then(|| parts![" ", tag("Kubernetes")]);
        let name =
            parts![row_link(&url::workspace(&row.name, ""), &row.name), managed, filled(&row.description).map(detail)];
        parts![
            name,
            classed_link("quiet-link", &url::service(&row.service, ""), &row.service),
            tag(&row.environment),
            last_run
        ]
    });
    table(&["Workspace", "Service", "Environment", "Last run"], rows)
}
