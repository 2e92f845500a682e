//! `/workspaces/WS/drift`.
//!
//! - `POST /workspaces/WS/drift/check`
//! - `POST /workspaces/WS/drift {choice…}`, each choice `keep|undo|ignore|leave ATTRIBUTE ADDRESS`. The attribute of a
//!   deleted object is empty.
//! - `POST /workspaces/WS/drift/undo`
//! - `GET /workspaces/WS/drift/events` streams `status` events whose data is [`Model::live_status`].

use crate::ui::workspace::{Tab, cli, tab};
use crate::ui::*;
use crate::{DriftStatus, DriftSummary, Form, Lead, Permit, ProposalSummary, Shell, Value, WorkspaceHead};

/// Beyond this, the page offers only to keep or undo everything.
pub const MOST_RESOURCES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    pub summary: DriftSummary,
    pub drifted: Vec<Resource>,
    pub not_applied: Vec<Resource>,
    pub leads: Vec<Lead>,
    pub proposals: Vec<ProposalSummary>,
    /// The id of the last check, and of one that is under way.
    pub last_check: Option<String>,
    pub checking: Option<String>,
    /// The message and the next step of a check that failed.
    pub failure: Option<(String, String)>,
    pub next_check_at: Option<i64>,
    pub form: Form,
    pub plan: Permit,
    pub apply: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Resource {
    pub address: String,
    pub is_deleted: bool,
    pub place: Option<String>,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Debug, Default)]
pub struct Attribute {
    pub name: String,
    /// Such as `main.tf:3`.
    pub place: Option<String>,
    /// Each a path, the value in the code, and the real one.
    pub differences: Vec<(String, Value, Value)>,
}

impl Model {
    pub fn live_status(&self) -> String {
        let proposals: String = self.proposals.iter().map(|it| (it.status as u8).to_string()).collect();
        format!("{:?} {:?} {:?} {proposals}", self.checking, self.last_check, self.summary.checked_at)
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (name, summary) = (&model.head.name, &model.summary);
    let lead = match summary.status {
        _ if model.checking.is_some() => "A check is under way.".to_owned(),
        DriftStatus::Drifted => format!("{} changed outside the code.", words::count(summary.resources, "resource")),
        DriftStatus::Failed => "The last check failed, so it says nothing about drift.".to_owned(),
        DriftStatus::NotApplied => "Nothing has drifted, but the code has changes that are not applied.".to_owned(),
        DriftStatus::Unchecked => "This workspace has not been checked yet.".to_owned(),
        DriftStatus::Clean => "What is real matches the code.".to_owned(),
    };
    let failure = model.failure.as_ref().map(|(message, next_step)| {
        notice(
            Tone::Danger,
            "The check failed",
            parts![paragraph(words::clip(message, 1_000)), paragraph(prose(next_step))],
        )
    });
    let run = model.checking.as_ref().or(model.last_check.as_ref());
    let facts = Facts::default()
        .with("Status", drift::badge(summary.status))
        .maybe("Checked", summary.checked_at.map(|at| time::relative(shell.now, at)))
        .maybe("First found", summary.found_at.map(time::dated))
        .with(
            "Next check",
            model.next_check_at.map_or(link(&url::workspace(name, "/settings"), "None is scheduled"), time::dated),
        )
        .maybe("Log", run.map(|id| link(&url::run(id, ""), "Of the check")))
        .with("From a terminal", command(&cli("drift check", &model.head, "")));
    let by_hand =
        (!shell.demo_accounts.is_empty()).then(|| link(&url::workspace(name, "/console"), "Change something by hand"));
    let check = post_button(
        shell,
        &url::workspace(name, "/drift/check"),
        parts![by_hand, button("Check now").permit(&model.plan)],
    );
    let not_applied = (!model.not_applied.is_empty()).then(|| {
        let about = paragraph(muted("This is no drift. The next apply makes these changes. One that comes back after each apply is a value that the provider does not store as written."));
        section("In the code, and not applied", parts![about, resources(&model.not_applied, None)])
    });
    let is_quiet = model.drifted.is_empty() && model.not_applied.is_empty() && model.failure.is_none();
    tab(shell, &model.head, Tab::Drift)
        .lead(lead)
        .live(Some(url::workspace(name, "/drift/events")), &model.live_status())
        .actions(check)
        .errors(&model.form)
        .facts(facts)
        .render(parts![
            failure,
            is_quiet
                .then(|| none("A check compares each object with the code. It changes nothing, not even the state.")),
            (!model.drifted.is_empty()).then(|| parts![decide(shell, model), drift::leads(&model.leads)]),
            drift::proposals(shell.now, "Proposals", &model.proposals),
            not_applied,
        ])
}

fn decide(shell: &Shell, model: &Model) -> Html {
    let (name, is_short) = (&model.head.name, model.drifted.len() <= MOST_RESOURCES);
    let controls = buttons(parts![
        button(if is_short { "Go ahead with these choices" } else { "Keep all in the code" })
            .primary()
            .permit(&model.plan),
        button("Undo all").posts_to(url::workspace(name, "/drift/undo")).permit(&model.apply),
    ]);
    let outlook =
        detail("Keeping and ignoring make a proposal for you to merge. Undoing makes a plan for you to confirm.");
    let listed = resources(&model.drifted, is_short.then_some(&model.form));
    section(
        "Changed outside the code",
        div("decisions", post(shell, &url::workspace(name, "/drift"), parts![listed, controls, outlook])),
    )
}

/// With a form, each attribute gets a choice.
fn resources(all: &[Resource], form: Option<&Form>) -> Html {
    let one = |(index, it): (usize, &Resource)| {
        let choice = |number: usize, attribute: &str| {
            form.map(|form| choice(form, &format!("choice-{index}-{number}"), &it.address, attribute))
        };
        let source = |place: &Option<String>| place.as_ref().map(|place| detail(prose(place)));
        let attribute = |(number, attribute): (usize, &Attribute)| {
            let side = |class, value: &Value| {
                if let Value::Value(_) = value { span(class, diff::value(value)) } else { diff::value(value) }
            };
            let rows = attribute
                .differences
                .iter()
                .map(|(path, code_value, real)| parts![code(path), side("removed", code_value), side("added", real)]);
            let differences = div("attributes", table(&["Attribute", "In the code", "Real"], rows));
            parts![differences, div("decision", parts![source(&attribute.place), choice(number, &attribute.name)])]
                .html()
        };
        let whole = it.attributes.is_empty().then(|| {
            let what = if it.is_deleted { "It was deleted." } else { "It is to be created or destroyed." };
            parts![paragraph(what), div("decision", parts![source(&it.place), choice(0, "")])]
        });
        fold(
            "change",
            true,
            code(&it.address),
            div("change-body", parts![whole, each(it.attributes.iter().enumerate(), attribute)]),
        )
    };
    let more = (all.len() > MOST_RESOURCES)
        .then(|| detail(format!("The first {MOST_RESOURCES} of {} are shown.", words::number(all.len()))));
    parts![div("changes", each(all.iter().take(MOST_RESOURCES).enumerate(), one)), more].html()
}

fn choice(sent: &Form, scope: &str, address: &str, attribute: &str) -> Html {
    let offered: &[_] = match attribute {
        "" => &[("keep", "Remove it from the code"), ("undo", "Create it again"), ("leave", "Decide later")],
        _ => &[
            ("keep", "Keep it in the code"),
            ("undo", "Undo it"),
            ("ignore", "Ignore it from now on"),
            ("leave", "Decide later"),
        ],
    };
    let options: Vec<_> =
        offered.iter().map(|(word, label)| (format!("{word} {attribute} {address}"), (*label).to_owned())).collect();
    let chosen = options.iter().map(|(value, _)| value).find(|value| sent.has("choice", value));
    let own = Form::default().with("choice", chosen.cloned().unwrap_or_default());
    Fields::new(scope, &own).select("choice", &format!("What to do with {attribute} of {address}"), options).html()
}
