//! `/runs/ID?q=&page=`.
//!
//! - `POST /runs/ID/confirm {code, comment}`. `code` is there only when [`Model::destroy_code`] is.
//! - `POST /runs/ID/discard {comment}` (`code` comes along; ignore it) and `POST /runs/ID/cancel`
//! - `POST /runs/ID/take-over` and `POST /runs/ID/start-empty`, after a failure of class `foreign_backend`
//! - `POST /runs/ID/resolve {comment}`, for an interrupted apply
//! - `POST /runs/ID/override {reason}`, while a policy holds the plan
//! - `GET /runs/ID/help` leads to a failure rule's link.
//! - `GET /runs/ID/log` downloads the log.
//! - `GET /runs/ID/events?offset=BYTES` streams `log` (id: the next byte offset; data: a JSON string) and `status`
//!   (data: the status word). Send `status` on connecting too. The page reloads when it differs.

mod decision;
mod plan;
mod policy;
mod story;
mod trouble;

pub use policy::Policies;

use crate::ui::*;
use crate::{Act, AttributeChange, Form, Permit, ResourceChange, RunStatus, RunSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub run: RunSummary,
    pub service: String,
    pub environment: String,
    pub branch: String,
    /// The commit's full hash, once known.
    pub commit: Option<String>,
    pub commit_subject: String,
    /// Where the code is from, if not from Git.
    pub code: Option<&'static str>,
    /// Such as "tofu 1.11.5".
    pub engine: String,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    pub plan_started_at: Option<i64>,
    pub plan_finished_at: Option<i64>,
    pub confirmed: Option<Act>,
    pub apply_started_at: Option<i64>,
    pub finished_at: Option<i64>,
    /// Who discarded the run or asked to cancel it.
    pub stopped: Option<Act>,
    /// The id of the run that this queued one waits for.
    pub queued_behind: Option<String>,
    /// Why it waits for a worker, in a sentence.
    pub waiting: Option<String>,
    /// The id of the newer run that replaced this discarded one.
    pub superseded_by: Option<String>,
    pub plan: Option<Plan>,
    /// The plan has been deleted for its age.
    pub plan_expired: bool,
    pub policies: Policies,
    /// What it reads and publishes: whether each line is a warning, and its text.
    pub contracts: Vec<(bool, String)>,
    /// Its id and label.
    pub pull_request: Option<(String, String)>,
    /// The code to type, while one is needed. It is shown only when `confirm` is allowed.
    pub destroy_code: Option<String>,
    pub require_other_confirmer: bool,
    pub failure: Option<Failure>,
    /// For a run whose status is `interrupted`.
    pub interruption: Option<Interruption>,
    pub log: Log,
    /// Whichever of the page's forms was refused.
    pub form: Form,
    pub confirm: Permit,
    pub discard: Permit,
    pub cancel: Permit,
    /// Resolving an interruption, taking over a foreign state, or starting empty.
    pub resolve: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// All of them, in any order, without no-ops.
    pub changes: Vec<ResourceChange>,
    pub outputs: Vec<AttributeChange>,
    /// Changes made outside Lockhouse since the last apply.
    pub drift: Vec<ResourceChange>,
    /// The part of that which an apply would take back: addresses, each with its attributes.
    pub undoes: Vec<(String, Vec<String>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub class: String,
    pub message: String,
    pub next_step: String,
    /// Such as `envs/prod/main.tf:3`.
    pub place: Option<String>,
    pub has_link: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Interruption {
    /// The last event seen for each resource.
    pub events: Vec<ResourceEvent>,
    /// The number of the state version kept as a recovery copy.
    pub recovery_version: Option<u64>,
    /// The engine is still stopping, and may yet leave a recovery copy.
    pub stopping: bool,
    /// How many objects were created with a known id, and are not in the state.
    pub importable: usize,
    pub resolved: Option<Act>,
}

#[derive(Clone, Debug, Default)]
pub struct ResourceEvent {
    pub address: String,
    pub action: crate::ChangeAction,
    pub progress: Progress,
    /// Whether the current state reflects this action.
    pub recorded: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Started,
    Done,
    Failed,
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// Plain text without colour codes. The page shows its last 2,000 lines.
    pub text: String,
    /// How many lines come before `text`, if only the tail was loaded.
    pub skipped_lines: usize,
    /// The byte offset at which the stream continues.
    pub next_offset: u64,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let run = &model.run;
    let events = run.status.is_open().then(|| url::run(&run.id, &format!("/events?offset={}", model.log.next_offset)));
    // While the engine works, its log is the news; otherwise the plan is.
    let (log_first, log_last) = match run.status {
        RunStatus::Failed if model.plan.is_some() && model.apply_started_at.is_none() => (None, log_section(model)),
        RunStatus::Queued | RunStatus::Planning | RunStatus::Applying | RunStatus::Failed => (log_section(model), None),
        _ => (None, log_section(model)),
    };
    Page::new(shell, &run::title(run))
        .under("Workspaces", "/workspaces")
        .under(&run.workspace, &url::workspace(&run.workspace, ""))
        .badge(run::badge(run.status))
        .lead(story::lead(model))
        .live(events, run.status.as_str())
        .actions(decision::actions(shell, model))
        .errors(&model.form)
        .facts(facts(model))
        .render(parts![
            story::steps(shell.now, model),
            model.failure.as_ref().map(|failure| trouble::failure(shell, model, failure)),
            model.interruption.as_ref().map(|interruption| trouble::interruption(shell, model, interruption)),
            log_first,
            policy::verdicts(shell, model),
            contracts(model),
            plan::destroy_warning(model),
            plan::undo_warning(model),
            model.plan.as_ref().map(|plan| plan::sections(shell, model, plan)),
            model
                .plan_expired
                .then(|| section("Plan", none("It has been deleted, as this server keeps plans only for a time."))),
            (run.status == RunStatus::NeedsConfirmation).then(|| decision::confirm(shell, model)),
            log_last,
        ])
}

fn contracts(model: &Model) -> Option<Html> {
    let rows = model.contracts.iter().map(|(is_warning, text)| match is_warning {
        true => row(Tone::Warning, words::sentence(text), nothing(), nothing()),
        false => row(Tone::Info, format!("This run {text}"), nothing(), nothing()),
    });
    let catalogue = classed_link("button small", "/contracts", "Catalogue");
    (!model.contracts.is_empty()).then(|| section_with("Contracts", catalogue, list("rows", rows)))
}

fn log_section(model: &Model) -> Option<Html> {
    if model.log.text.is_empty() && !model.run.status.is_open() {
        return None;
    }
    let download = url::run(&model.run.id, "/log");
    let lines = log::log(&model.log.text, model.log.skipped_lines, &download);
    Some(section_with("Log", classed_link("button small", &download, "Download"), lines))
}

fn facts(model: &Model) -> Facts {
    let run = &model.run;
    let commit = model.commit.as_ref().map(|commit| {
        parts![code(commit.chars().take(10).collect::<String>()), filled(&model.commit_subject).map(detail)]
    });
    let addresses =
        |addresses: &[String]| (!addresses.is_empty()).then(|| list("plain-list", addresses.iter().map(code)));
    let comment = |act: &Option<Act>| {
        act.as_ref()
            .filter(|act| !act.comment.is_empty())
            .map(|act| parts![span("written", &act.comment), detail(&act.by)])
    };
    Facts::default()
        .with(
            "Workspace",
            parts![link(&url::workspace(&run.workspace, ""), &run.workspace), " ", tag(&model.environment)],
        )
        .with("Service", link(&url::service(&model.service, ""), &model.service))
        .with("Kind", run::kind(run))
        .maybe(
            "Message",
            (run.message.trim() != run::title(run))
                .then_some(run.message.trim())
                .and_then(filled)
                .map(|text| span("written", text)),
        )
        .maybe("Pull request", model.pull_request.as_ref().map(|(id, label)| link(&url::pull(id, ""), label)))
        .maybe("Branch", filled(&model.branch).map(code))
        .maybe("Commit", commit)
        .maybe("Code", model.code)
        .maybe("Engine", filled(&model.engine))
        .maybe("Targets only", addresses(&model.targets))
        .maybe("Forced replacement", addresses(&model.replace))
        .maybe("Comment on confirming", comment(&model.confirmed))
        .maybe("Comment on stopping", comment(&model.stopped))
        .with("Started", time::dated(run.created_at))
        .maybe("Share", model.plan.as_ref().map(|_| link(&url::run(&run.id, "/summary"), "Summary in Markdown")))
        .with("Run", parts![code(&run.id), detail(link(&url::query("/audit", &[("subject", &run.id)]), "Audit trail"))])
}
