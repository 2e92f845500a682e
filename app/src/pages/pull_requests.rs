//! `/pull-requests`.
//!
//! - `POST /repositories/ID/report {report: description|comment}` and `POST /repositories/ID/refresh`

use std::cmp::Reverse;

use crate::ui::*;
use crate::{PullRequest, Shell, TouchedWorkspace};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub pulls: Vec<PullRequest>,
    pub repositories: Vec<Repository>,
}

#[derive(Clone, Debug, Default)]
pub struct Repository {
    pub id: String,
    pub address: String,
    /// Absent for a plain remote.
    pub forge: Option<String>,
    pub reports_in_comment: bool,
    pub workspaces: usize,
    pub synced_at: Option<i64>,
    pub error: Option<String>,
    pub hook_error: Option<String>,
    pub can_manage: bool,
}

pub(super) fn badge(pull: &PullRequest) -> Html {
    match pull.state.as_str() {
        "open" if pull.is_fork && pull.workspaces.iter().any(|it| it.run.is_none()) => {
            status(Tone::Gate, "Needs approval")
        }
        "open" => status(Tone::Info, "Open"),
        "merged" => status(Tone::Ok, "Merged"),
        _ => status(Tone::Closed, "Closed"),
    }
}

pub(super) fn run_badge(touched: &TouchedWorkspace) -> Html {
    match &touched.run {
        Some(run) => classed_link("quiet-link", &url::run(&run.id, ""), run::badge(run.status)),
        None => status(Tone::Idle, "Not planned"),
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    const MOST: usize = 4;
    let row = |pull: &PullRequest| {
        let touched = pull.workspaces.iter().take(MOST).map(|it| parts![&it.name, " ", run_badge(it)].html());
        let more = (pull.workspaces.len() > MOST).then(|| detail(format!("and {} more", pull.workspaces.len() - MOST)));
        let about =
            detail(parts![format!("{} by {} · ", pull.label, pull.author), time::relative(shell.now, pull.updated_at)]);
        parts![
            parts![row_link(&url::pull(&pull.id, ""), words::clip(&pull.title, 120)), about],
            badge(pull),
            parts![list("plain-list", touched), more]
        ]
    };
    let window = Listing::new(shell, &model.pulls, "Open first")
        .filter("title, author or workspace", |it| {
            [&it.title, &it.label, &it.author].into_iter().chain(it.workspaces.iter().map(|it| &it.name))
        })
        .sort("Last changed", |it| Reverse(it.updated_at))
        .sort("Author", |it| &it.author)
        .at(&paging::Place::at("/pull-requests", "content"));
    let listed = match model.pulls.is_empty() {
        true => empty(
            "No pull requests yet",
            "Once an admin has added your Git host under `[[forges]]`, every pull request that touches a workspace is planned.",
            button_link("/onboard", "Onboard a repository"),
            Some("lockhouse pr list"),
        ),
        false => window.table(&["Pull request", "Status", "Workspaces"], row),
    };
    let repositories = (!model.repositories.is_empty()).then(|| {
        let window = Listing::with_parameters(parameters!("repositories"), shell, &model.repositories, "Address")
            .filter("address", |it| [&it.address])
            .sort("Failing first", |it| it.error.is_none())
            .at(&paging::Place::at("/pull-requests", "repositories"));
        section("Repositories", window.table(&["Repository", "Last look", "Report", ""], |it| repository(shell, it)))
    });
    workflow::page(shell, "/pull-requests")
        .lead("A pull request plans what it touches. Its merge starts the apply.")
        .render(parts![listed, repositories])
}

fn repository(shell: &Shell, repository: &Repository) -> Vec<Html> {
    let Repository { id, address, forge, .. } = repository;
    let path = |tail: &str| format!("/repositories/{}/{tail}", url::encode(id));
    let how = match (forge, &repository.hook_error) {
        (Some(forge), None) => format!("By webhook from {forge}"),
        (Some(_), Some(error)) => format!("Polled, since its webhook could not be registered: {error}"),
        (None, _) => "Polled".to_owned(),
    };
    let looked = repository.synced_at.map_or_else(|| muted("Not yet"), |at| time::relative(shell.now, at));
    let (place, other, switch) = if repository.reports_in_comment {
        ("In one comment", "description", "Use the description")
    } else {
        ("In the description", "comment", "Use a comment")
    };
    let switch = (forge.is_some() && repository.can_manage)
        .then(|| button(switch).class("button small").about(address).sends("report", other).posts_to(path("report")));
    parts![
        parts![code(address), detail(words::count(repository.workspaces, "workspace"))],
        parts![connection::health(repository.error.as_ref(), looked), detail(how)],
        if forge.is_some() { place.html() } else { muted("None") },
        post_button(shell, &path("refresh"), parts![switch, button("Look now").class("button small").about(address)]),
    ]
}
