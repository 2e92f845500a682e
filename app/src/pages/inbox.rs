//! `/`: what needs the viewer, the access they hold, and what is under way.

use crate::ui::*;
use crate::{RequestStatus, RequestSummary, RunSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub to_review: Vec<RequestSummary>,
    pub to_confirm: Vec<RunSummary>,
    /// Interrupted applies that nobody has resolved.
    pub interrupted: Vec<RunSummary>,
    pub failing_grants: Vec<FailingGrant>,
    /// The viewer's requests that are pending, approved, active or ending.
    pub access: Vec<RequestSummary>,
    /// Runs that are queued, running or waiting for someone else.
    pub in_progress: Vec<RunSummary>,
    /// The last few finished runs. May be left empty.
    pub recent: Vec<RunSummary>,
    /// Whether the viewer can see any service, and any workspace. These choose the first-run guidance.
    pub has_services: bool,
    pub has_workspaces: bool,
}

#[derive(Clone, Debug, Default)]
pub struct FailingGrant {
    pub request: RequestSummary,
    pub error: String,
}

impl Model {
    /// The number for `Shell::inbox_count`.
    pub fn needs_you(&self) -> usize {
        self.to_review.len() + self.to_confirm.len() + self.interrupted.len() + self.failing_grants.len()
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let now = shell.now;
    let lead = match model.needs_you() {
        0 => "Nothing is waiting for you.".into(),
        1 => "One thing is waiting for you.".into(),
        many => format!("{} things are waiting for you.", words::number(many)),
    };
    let held = rows(model.access.iter().map(|request| held(now, request)), "You hold no temporary access.");
    let runs = |runs: &[RunSummary]| rows(runs.iter().map(|run| run_row(now, run)), "No run is queued or running.");
    let actions = parts![button_link("/workspaces", "Start a run"), primary_link("/access/new", "Request access")];
    let page = Page::new(shell, "Inbox").lead(lead);
    let page = if model.has_services { page.actions(actions) } else { page };
    page.render(parts![
        first_steps(shell, model),
        section("Needs you", needs_you(now, model)),
        section_with("Your access", link("/access", "All your requests"), held),
        section("In progress", runs(&model.in_progress)),
        (!model.recent.is_empty()).then(|| section("Recently finished", runs(&model.recent))),
    ])
}

fn rows(rows: impl Iterator<Item = Html>, otherwise: &str) -> Html {
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() { none(otherwise) } else { list("rows", rows) }
}

fn first_steps(shell: &Shell, model: &Model) -> Option<Html> {
    match (model.has_services, model.has_workspaces) {
        (false, _) if shell.is_admin => Some(empty(
            "Start with a service",
            "A service says who owns something, who reviews access to it and which roles can be requested. Workspaces come next.",
            primary_link("/services/new", "Add a service"),
            Some("lockhouse service apply service.toml"),
        )),
        (false, _) => Some(empty(
            "You belong to no service yet",
            "Ask an admin to name you, or one of your groups, in a service.",
            button_link("/account", "See your groups"),
            None,
        )),
        (true, false) => Some(run::first_workspace(primary_link("/workspaces/new", "Create a workspace"), "SERVICE")),
        (true, true) => None,
    }
}

fn needs_you(now: i64, model: &Model) -> Html {
    let act = |href: &str, label: &str| button_link(href, label);
    let interrupted = model.interrupted.iter().map(|run| {
        let href = url::run(&run.id, "");
        let title = row_link(&href, format!("An apply of {} was interrupted", run.workspace));
        row(Tone::Danger, title, parts!["It holds the workspace · ", started(now, run)], act(&href, "Resolve"))
    });
    let failing = model.failing_grants.iter().map(|FailingGrant { request, error }| {
        let href = url::request(&request.id, "");
        let verb = if request.ending { "removed from" } else { "granted to" };
        let title = row_link(&href, format!("{} could not be {verb} {}", access::title(request), request.requester));
        row(Tone::Danger, title, words::clip(error, 200), act(&href, "Inspect"))
    });
    let reviews = model.to_review.iter().map(|request| {
        let href = url::request(&request.id, "");
        let title = row_link(&href, format!("{} asks for {}", request.requester, access::title(request)));
        let about = format!("For {} · “{}” · ", time::duration(request.period), words::clip(&request.reason, 140));
        row(Tone::Gate, title, parts![about, time::relative(now, request.created_at)], act(&href, "Review request"))
    });
    let plans = model.to_confirm.iter().map(|run| {
        let href = url::run(&run.id, "");
        let title =
            parts![row_link(&href, format!("Confirm the plan for {}", run.workspace)), " ", run::counts(run.counts)];
        row(Tone::Gate, title, started(now, run), act(&href, "Review plan"))
    });
    let all = interrupted.chain(failing).chain(reviews).chain(plans);
    rows(all, "Requests to review and plans to confirm will appear here.")
}

fn started(now: i64, run: &RunSummary) -> Html {
    parts![format!("{} · {} · ", run::title(run), run.author), time::relative(now, run.created_at)].html()
}

fn held(now: i64, request: &RequestSummary) -> Html {
    let tone = if request.ending { Tone::Warning } else { access::look(request.status).0 };
    let about = match request.status {
        _ if request.ending => "Being removed from the target".into(),
        RequestStatus::Pending => format!("Waiting for a reviewer · for {}", time::duration(request.period)),
        RequestStatus::Approved => "Approved, and being put in force".into(),
        _ => words::clip(&request.reason, 140),
    };
    let state = access::countdown(now, request).unwrap_or_else(|| access::badge(request));
    row(tone, row_link(&url::request(&request.id, ""), access::title(request)), about, state)
}

fn run_row(now: i64, run: &RunSummary) -> Html {
    let (tone, word) = run::look(run.status);
    let title =
        parts![row_link(&url::run(&run.id, ""), &run.workspace), " ", run.counts.map(|_| run::counts(run.counts))];
    row(tone, title, started(now, run), span(tone.class(), word))
}
