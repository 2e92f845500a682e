//! `/workspaces/WS`.
//!
//! - `POST /workspaces/WS/runs {plan_only: on, or absent}`: the form of [`super::run_new`], with its defaults.
//! - `POST /workspaces/WS/upload {upload}`, a file, in a sandbox.

use crate::ui::workspace::{Tab, cli, lock_notice, managed_notice, no_engine, tab};
use crate::ui::*;
use crate::{Lock, Permit, RunStatus, RunSummary, Sandbox, SandboxPhase, Shell, StateVersion, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    pub description: String,
    /// Without any credential in it. Empty if the code comes from uploads.
    pub repo: String,
    pub state_only: bool,
    pub tags: Vec<String>,
    pub state_readers: Vec<String>,
    /// Where people reach this server.
    pub url: String,
    /// Empty for the repository's default.
    pub branch: String,
    pub dir: String,
    /// Such as "tofu 1.11.5". Absent when the workspace has none and none is installed.
    pub engine: Option<String>,
    pub require_other_confirmer: bool,
    /// The run at the head of the queue.
    pub current_run: Option<RunSummary>,
    /// The id of the interrupted run that holds the workspace.
    pub held_by: Option<String>,
    pub lock: Option<Lock>,
    /// The id and label of the pull request that was applied before its merge.
    pub locked_by: Option<(String, String)>,
    pub sandbox: Option<Sandbox>,
    /// Newest first.
    pub recent_runs: Vec<RunSummary>,
    pub state: Option<StateVersion>,
    pub plan: Permit,
    pub apply: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let name = &model.head.name;
    let hold = model.held_by.as_ref().map(|run| {
        let text = paragraph("Nothing more is applied here until someone has checked what it did and resolved it.");
        notice(
            Tone::Danger,
            "An interrupted apply holds this workspace",
            parts![text, button_link(&url::run(run, ""), "See what happened")],
        )
    });
    // A run's own lock is ordinary, and the current run already explains it.
    let lock = model
        .lock
        .as_ref()
        .filter(|lock| lock.run.is_none() || model.current_run.is_none())
        .map(|lock| lock_notice(shell.now, lock, paragraph(link(&url::workspace(name, "/state"), "See the lock"))));
    let sandbox = model.sandbox.as_ref().map(|sandbox| {
        let (tone, word) = workflow::sandbox_look(sandbox.phase);
        let title = parts![
            format!("{word}: the sandbox of {} on ", sandbox.owner),
            link(&url::workspace(&sandbox.source, ""), &sandbox.source)
        ];
        notice(tone, title, paragraph(workflow::sandbox_outlook(shell.now, sandbox)))
    });
    let pull = model.locked_by.as_ref().map(|(id, label)| {
        notice(
            Tone::Warning,
            parts!["Locked by ", link(&url::pull(id, ""), label)],
            paragraph(
                "It was applied before its merge. Nothing else is applied here until it is merged, closed or unlocked.",
            ),
        )
    });
    let current = model.current_run.as_ref().map(|current| {
        let (tone, word) = run::look(current.status);
        let href = url::run(&current.id, "");
        let title =
            parts![row_link(&href, run::title(current)), " ", current.counts.map(|_| run::counts(current.counts))];
        let about = parts![format!("{word} · {} · ", current.author), time::relative(shell.now, current.created_at)];
        let open = button_link(&href, if tone == Tone::Gate { "Review plan" } else { "Watch" });
        section("Current run", list("rows", [row(tone, title, about, open)]))
    });
    let is_new = model.recent_runs.is_empty() && (model.state.is_none() || !model.state_only);
    let backend = model.head.managed_by.is_none().then(|| {
        let how = backend::instructions(&model.head, &model.url, model.state_only);
        fold("fold", model.repo.is_empty() && is_new, "Use it from tofu or terraform", div("stack", how))
    });
    let recent = if model.recent_runs.is_empty() && model.repo.is_empty() {
        nothing()
    } else if model.recent_runs.is_empty() {
        let text = "A plan shows what would change and changes nothing. Set any variables first.";
        let variables = button_link(&url::workspace(name, "/variables"), "Set variables");
        empty("No runs yet", text, variables, Some(&cli("plan", &model.head, "")))
    } else {
        section_with(
            "Recent runs",
            link(&url::workspace(name, "/runs"), "All runs"),
            run::runs(shell.now, &model.recent_runs),
        )
    };
    tab(shell, &model.head, Tab::Overview)
        .lead(lead(shell.now, model))
        .actions(start(shell, model))
        .facts(facts(model))
        .render(parts![
            sandbox,
            managed_notice(&model.head),
            hold,
            lock,
            pull,
            (model.engine.is_none() && !model.state_only).then(no_engine),
            current,
            recent,
            backend,
            upload(shell, model)
        ])
}

fn is_over(model: &Model) -> bool {
    model.sandbox.as_ref().is_some_and(|sandbox| sandbox.phase != SandboxPhase::Active)
}

fn upload(shell: &Shell, model: &Model) -> Option<Html> {
    model.sandbox.as_ref().filter(|_| !is_over(model))?;
    let hint = format!(
        "A `.tar.gz` of the repository's top folder. Or, from there: `{}`",
        cli("apply", &model.head, "--upload .")
    );
    let form = parts![
        Fields::new("upload", &Default::default()).file("upload", "Archive").required().hint(&hint),
        buttons(button("Plan this upload").permit(&model.apply))
    ];
    Some(section("Run a working folder", post_with_file(shell, &url::workspace(&model.head.name, "/upload"), form)))
}

fn lead(now: i64, model: &Model) -> Html {
    if model.held_by.is_some() {
        return "Waiting for someone to resolve an interrupted apply.".html();
    }
    if model.state_only {
        return "It only stores state. People run the engine themselves.".html();
    }
    let Some(last) = model.current_run.as_ref().or(model.recent_runs.first()) else {
        return if model.repo.is_empty() { "Waiting for its first upload." } else { "Ready for its first plan." }
            .html();
    };
    let outcome = match last.status {
        RunStatus::Queued => return "A run is waiting for its turn.".html(),
        RunStatus::Planning => return "A plan is being made.".html(),
        RunStatus::NeedsConfirmation => return "A plan is waiting to be confirmed.".html(),
        RunStatus::Applying => return "A plan is being applied.".html(),
        RunStatus::Planned => "made a plan and applied nothing",
        RunStatus::Applied => "was applied",
        RunStatus::NoChanges => "found nothing to change",
        RunStatus::Failed => "failed",
        RunStatus::Canceled => "was canceled",
        RunStatus::Discarded => "was discarded",
        RunStatus::Interrupted => "was interrupted",
    };
    parts!["The last run, started ", time::relative(now, last.created_at), format!(", {outcome}.")].html()
}

fn start(shell: &Shell, model: &Model) -> Html {
    let name = &model.head.name;
    if model.state_only || model.repo.is_empty() && model.recent_runs.is_empty() {
        return nothing();
    }
    let takes_proposals = model.sandbox.is_none() && !model.repo.is_empty();
    if is_over(model) {
        return action_link("button", &url::workspace(name, "/runs/new?mode=destroy"), "Destroy now", &model.apply);
    }
    let controls = parts![
        (model.sandbox.is_none() && model.apply.is_allowed())
            .then(|| link(&url::workspace(name, "/sandbox"), "Make a sandbox")),
        (takes_proposals && model.plan.is_allowed()).then(|| link(&url::workspace(name, "/import"), "Import")),
        model.plan.is_allowed().then(|| link(&url::workspace(name, "/runs/new"), "More options")),
        button("Plan").sends("plan_only", "on").disabled_unless(&model.plan),
        button("Plan and apply").primary().disabled_unless(&model.apply),
    ];
    let reason = model.plan.reason().or(model.apply.reason()).map(|reason| {
        let ask = (!model.plan.is_allowed()).then(|| link(&url::ask_for_access(&model.head.service), "Request access"));
        detail(parts![why_not(reason), " ", ask])
    });
    div("blocked", parts![post_button(shell, &url::workspace(name, "/runs"), controls), reason])
}

fn facts(model: &Model) -> Facts {
    let state = match &model.state {
        Some(state) => link(&url::workspace(&model.head.name, "/state"), words::count(state.resources, "resource")),
        None => muted("None yet"),
    };
    let has_repository = !model.repo.is_empty();
    let listed = |names: &[String]| (!names.is_empty()).then(|| tags(names, ""));
    let upgrade = (model.sandbox.is_none() && has_repository)
        .then(|| detail(link(&url::workspace(&model.head.name, "/upgrade"), "Upgrade")));
    let has_runs = !model.state_only;
    let confirmer =
        if model.require_other_confirmer { "Someone other than the author" } else { "Anyone who may apply" };
    Facts::default()
        .maybe("About", filled(&model.description))
        .with("Service", link(&url::service(&model.head.service, ""), &model.head.service))
        .with("History", link(&url::query("/audit", &[("workspace", &model.head.name)]), "Audit trail"))
        .maybe("Tags", listed(&model.tags))
        .maybe("Repository", filled(&model.repo).map(code))
        .maybe("Branch", has_repository.then(|| filled(&model.branch).map_or_else(|| muted("The default"), code)))
        .maybe("Code", (has_runs && !has_repository).then_some("The upload that was applied last"))
        .maybe("Folder", has_runs.then(|| code(filled(&model.dir).unwrap_or("."))))
        .maybe("Engine", model.engine.as_ref().filter(|_| has_runs).map(|engine| parts![engine, upgrade]))
        .with("State", state)
        .maybe("Outputs are read by", listed(&model.state_readers))
        .maybe("Confirmed by", has_runs.then_some(confirmer))
}
