//! `/`: what needs the viewer, the access they hold, and what is under way.

use crate::ui::*;
use crate::{DriftSummary, MeshUpgrade, OperationSummary, RequestStatus, RequestSummary, RunSummary, Shell};

/// With more services, one button leads to the choice.
pub const MOST_GLASS_BUTTONS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub to_review: Vec<RequestSummary>,
    /// Uses of break-glass that are over.
    pub to_sign_off: Vec<RequestSummary>,
    pub operations_to_review: Vec<OperationSummary>,
    /// The services on which the viewer can break glass.
    pub glass_services: Vec<String>,
    pub to_confirm: Vec<RunSummary>,
    /// Interrupted applies that nobody has resolved.
    pub interrupted: Vec<RunSummary>,
    pub failing_grants: Vec<FailingGrant>,
    /// The oldest.
    pub drift: Vec<DriftSummary>,
    pub more_drift: usize,
    /// Those that wait for confirmation, or went wrong.
    pub mesh_upgrades: Vec<MeshUpgrade>,
    /// The viewer's requests that are pending, approved, active or ending.
    pub access: Vec<RequestSummary>,
    /// Runs that are queued, running or waiting for someone else.
    pub in_progress: Vec<RunSummary>,
    pub has_more_in_progress: bool,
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
    fn needs_you(&self) -> usize {
        self.to_review.len()
            + self.to_sign_off.len()
            + self.operations_to_review.len()
            + self.to_confirm.len()
            + self.interrupted.len()
            + self.failing_grants.len()
            + self.drift.len()
            + self.more_drift
            + self.mesh_upgrades.len()
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let now = shell.now;
    let lead = match model.needs_you() {
        0 => "Nothing is waiting for you.".into(),
        1 => "One thing is waiting for you.".into(),
        many => format!("{} things are waiting for you.", words::number(many)),
    };
    let held = rows(model.access.iter().map(|request| held(shell, request)), "You hold no temporary access.");
    let runs = |runs: &[RunSummary]| rows(runs.iter().map(|run| run_row(now, run)), "No run is queued or running.");
    let actions = parts![
        break_glass(&model.glass_services),
        button_link("/workspaces", "Start a run"),
        primary_link("/access/new", "Request access")
    ];
    let page = Page::new(shell, "Inbox").lead(lead);
    let page = if model.has_services { page.actions(actions) } else { page };
    let is_quiet = model.needs_you() == 0 && model.access.is_empty();
    let more_drift = (model.more_drift > 0)
        .then(|| detail(link("/drift", format!("And drift in {}", words::count(model.more_drift, "more workspace")))));
    let more_runs = model.has_more_in_progress.then(|| detail(link("/queue", "The queue has more")));
    page.render(parts![
        first_steps(shell, model).filter(|_| is_quiet),
        section("Needs you", parts![needs_you(now, model), more_drift]),
        section_with("Your access", link("/access", "All your requests"), held),
        section("In progress", parts![runs(&model.in_progress), more_runs]),
        (!model.recent.is_empty()).then(|| section("Recently finished", runs(&model.recent))),
    ])
}

/// One tap for each service, since this is the first of the three that break-glass may take.
fn break_glass(services: &[String]) -> Html {
    let offer = |service: &str, label: &str| classed_link("button glass", &url::break_glass(service), label);
    match services {
        [only] => offer(only, "Break glass"),
        _ if services.len() > MOST_GLASS_BUTTONS => offer("", "Break glass"),
        few => each(few, |service| offer(service, &format!("Break glass: {service}"))),
    }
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
        let title = row_link(
            &href,
            format!(
                "{} on {} could not be {verb} {}",
                words::join(&request.failing, "and"),
                request.service,
                request.requester
            ),
        );
        row(Tone::Danger, title, words::clip(error, 200), act(&href, "Inspect"))
    });
    let reviews = model.to_review.iter().map(|request| {
        let href = url::request(&request.id, "");
        let title = row_link(&href, format!("{} asks for {}", request.requester, access::title(request)));
        let about = format!("For {} · “{}” · ", access::period(request), words::clip(&request.reason, 140));
        row(Tone::Gate, title, parts![about, time::relative(now, request.created_at)], act(&href, "Review request"))
    });
    let plans = model.to_confirm.iter().map(|run| {
        let href = url::run(&run.id, "");
        let title =
            parts![row_link(&href, format!("Confirm the plan for {}", run.workspace)), " ", run::counts(run.counts)];
        row(Tone::Gate, title, started(now, run), act(&href, "Review plan"))
    });
    let operations = model.operations_to_review.iter().map(|it| {
        let href = url::operation(&it.id, "");
        let about = format!("{} asks · “{}” · ", it.requester, words::clip(&it.reason, 140));
        row(
            Tone::Gate,
            row_link(&href, format!("{} in {}", it.title, it.namespace)),
            parts![about, time::relative(now, it.created_at)],
            act(&href, "Review operation"),
        )
    });
    let glass = model.to_sign_off.iter().map(|request| {
        let href = url::request(&request.id, "");
        let title = row_link(&href, format!("{} broke glass for {}", request.requester, access::title(request)));
        let about =
            parts![format!("“{}” · ", words::clip(&request.reason, 140)), time::relative(now, request.created_at)];
        row(Tone::Glass, title, about, act(&href, "Look into it"))
    });
    let meshes = model.mesh_upgrades.iter().map(|it| mesh::upgrade_row(now, it));
    let all = interrupted.chain(meshes).chain(failing).chain(reviews).chain(operations).chain(plans).chain(glass);
    let all = all.chain(model.drift.iter().map(|it| drift::drift_row(now, it)));
    rows(all, "Requests to review, plans to confirm and drift will appear here.")
}

fn started(now: i64, run: &RunSummary) -> Html {
    parts![format!("{} · {} · ", run::title(run), run.author), time::relative(now, run.created_at)].html()
}

fn held(shell: &Shell, request: &RequestSummary) -> Html {
    let tone = match request.status {
        _ if request.ending => Tone::Warning,
        _ if request.break_glass => Tone::Glass,
        RequestStatus::Approved if request.starts_at.is_some() => Tone::Idle,
        status => access::look(status).0,
    };
    let about = match request.status {
        _ if request.ending => "Being removed from the target".into(),
        RequestStatus::Pending => format!("Waiting for a reviewer · for {}", access::period(request)),
        RequestStatus::Approved => request
            .starts_at
            .map_or("Approved, and being put in force".into(), |at| format!("Starts {}", time::absolute(at))),
        _ => words::clip(&request.reason, 140),
    };
    let state = access::countdown_to_extend(shell, request).unwrap_or_else(|| access::badge(request));
    row(tone, row_link(&url::request(&request.id, ""), access::title(request)), about, state)
}

fn run_row(now: i64, run: &RunSummary) -> Html {
    let (tone, word) = run::look(run.status);
    let title =
        parts![row_link(&url::run(&run.id, ""), &run.workspace), " ", run.counts.map(|_| run::counts(run.counts))];
    row(tone, title, started(now, run), span(tone.class(), word))
}
