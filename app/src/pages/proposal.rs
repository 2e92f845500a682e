//! `/proposals/ID`.
//!
//! - `POST /proposals/ID/open`, `/merge` with `proved_by`, and `/close`.
//! - `GET /proposals/ID/pull-request` leads to it on its forge.
//! - `GET /proposals/ID/events` streams `status` events whose data is [`Model::live_status`].

use crate::ui::*;
use crate::{Counts, Form, Lead, Permit, ProposalStatus, ProposalSummary, RunSummary, Shell};

const MOST_DIFF_LINES: usize = 3_000;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub proposal: ProposalSummary,
    pub is_import: bool,
    pub upgrade: Option<Upgrade>,
    pub note: String,
    /// The message and the next step of its run, if that failed.
    pub failure: Option<(String, String)>,
    pub run: String,
    /// The run that proved it, and what its plan does.
    pub proof: Option<(String, Counts)>,
    /// Paths with unified diffs.
    pub files: Vec<(String, String)>,
    /// Names with new values. A sensitive one has none.
    pub variables: Vec<(String, Option<String>)>,
    pub edits: Vec<Item>,
    pub unresolved: Vec<Item>,
    pub leads: Vec<Lead>,
    /// Its own, and the one that it goes into.
    pub branches: Option<(String, String)>,
    /// Other workspaces that run the code that it edits.
    pub also_changes: Vec<String>,
    pub pull_number: Option<i64>,
    pub merge_run: Option<RunSummary>,
    pub updated_at: i64,
    pub form: Form,
    /// Opening and closing.
    pub plan: Permit,
    pub merge: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Upgrade {
    pub from: String,
    pub to: String,
    /// The new engine could plan the code.
    pub has_plan: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    /// An address, and perhaps an attribute.
    pub subject: String,
    pub text: String,
    pub place: Option<String>,
}

impl Model {
    pub fn live_status(&self) -> String {
        format!("{} {}", self.proposal.status as u8, self.updated_at)
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let it = &model.proposal;
    let (tone, word) = drift::proposal_look(it.status);
    let lead = match it.status {
        ProposalStatus::Preparing => "Lockhouse is writing the code, and proving it with a plan.",
        ProposalStatus::Preview => "This is a preview. Nothing is pushed yet.",
        ProposalStatus::Open if model.is_import => "Nothing enters the state until this is merged.",
        ProposalStatus::Open if model.upgrade.as_ref().is_some_and(|it| !it.has_plan) => {
            "Change what is not resolved, and ask for the upgrade again."
        }
        ProposalStatus::Open if model.upgrade.is_some() => {
            "Merging it switches the engine and the state. The old state is kept."
        }
        ProposalStatus::Open => "Merging it brings the code in line with what is real.",
        ProposalStatus::Merged => "It has been merged.",
        ProposalStatus::Closed => "It was closed without a merge.",
        ProposalStatus::Empty => "No code was written.",
        ProposalStatus::Failed => "It could not be made.",
    };
    let (area, path, tail) = match model.upgrade {
        Some(_) => ("Upgrades", "/upgrades", "/upgrade"),
        None if model.is_import => ("Workspaces", "/workspaces", ""),
        None => ("Drift", "/drift", "/drift"),
    };
    let has_come_to_nothing =
        matches!(it.status, ProposalStatus::Failed | ProposalStatus::Empty | ProposalStatus::Closed);
    let again = (model.is_import && has_come_to_nothing).then(|| {
        primary_link(
            &url::query(&url::workspace(&it.workspace, "/import"), &[("proposal", &it.id)]),
            "Edit and try again",
        )
    });
    let facts = Facts::default()
        .with("Workspace", link(&url::workspace(&it.workspace, tail), &it.workspace))
        .maybe("Engine", model.upgrade.as_ref().map(|it| format!("From {} to {}", it.from, it.to)))
        .with("Asked by", &it.author)
        .with("Asked", time::dated(it.created_at))
        .maybe("Branch", model.branches.as_ref().map(|(own, base)| parts![code(own), " into ", code(base)]))
        .maybe(
            "Pull request",
            model.pull_number.map(|number| link(&url::proposal(&it.id, "/pull-request"), format!("#{number}"))),
        )
        .with("Log", link(&url::run(&model.run, ""), "Of its plans"))
        .with(
            "Proposal",
            parts![code(&it.id), detail(link(&url::query("/audit", &[("subject", &it.id)]), "Audit trail"))],
        );
    let note = (!model.note.is_empty()).then(|| {
        let cause = model
            .failure
            .as_ref()
            .map(|(message, next)| parts![paragraph(words::clip(message, 1_000)), paragraph(prose(next))]);
        let tone =
            if matches!(it.status, ProposalStatus::Closed | ProposalStatus::Empty) { Tone::Info } else { Tone::Danger };
        notice(tone, words::sentence(&model.note), cause)
    });
    let is_live = matches!(it.status, ProposalStatus::Preparing | ProposalStatus::Preview | ProposalStatus::Open);
    let variables = model.variables.iter().map(|(name, value)| {
        parts![code(name), value.as_ref().map_or(span("masked", "sensitive"), |it| span("value", it))]
    });
    Page::new(shell, &it.title)
        .under(area, path)
        .under(&it.workspace, &url::workspace(&it.workspace, tail))
        .badge(status(tone, word))
        .lead(lead)
        .live(is_live.then(|| url::proposal(&it.id, "/events")), &model.live_status())
        .errors(&model.form)
        .facts(facts)
        .render(parts![
            note,
            again.map(buttons),
            model
                .merge_run
                .as_ref()
                .map(|it| section("The run after the merge", run::runs(shell.now, std::slice::from_ref(it)))),
            proof(model),
            (is_live && !model.also_changes.is_empty()).then(|| {
                let names = words::clip(&model.also_changes.join(", "), 400);
                let about = format!("Its plan says nothing of {names}.");
                notice(Tone::Warning, "Other workspaces run this code too", paragraph(about))
            }),
            items("Not resolved", Tone::Warning, &model.unresolved),
            (!model.files.is_empty())
                .then(|| section("Code", div("changes", each(&model.files, |(path, text)| file(path, text))))),
            (!model.variables.is_empty())
                .then(|| section("Variables in Lockhouse", table(&["Name", "New value"], variables))),
            is_live.then(|| controls(shell, model)),
            items("What changes", Tone::Ok, &model.edits),
            (!model.leads.is_empty()).then(|| drift::leads(&model.leads)),
        ])
}

fn proof(model: &Model) -> Option<Html> {
    let has_content = !(model.files.is_empty() && model.variables.is_empty() && model.upgrade.is_none())
        && model.proposal.status != ProposalStatus::Preparing;
    let (run, counts) = model.proof.as_ref().filter(|_| has_content)?;
    let how = model.upgrade.as_ref().map(|it| format!(" with {} on a copy of the state", it.to));
    let plan = parts![link(&url::run(run, ""), "The plan of this code"), how];
    Some(match model.proposal.is_verified {
        true if model.is_import => {
            notice(Tone::Ok, "Verified", paragraph(parts![plan, " imports, and does nothing else."]))
        }
        true => notice(Tone::Ok, "Verified", paragraph(parts![plan, " leaves nothing to add, change or destroy."])),
        false if model.upgrade.as_ref().is_some_and(|it| !it.has_plan) => {
            notice(Tone::Warning, "Not verified", paragraph(parts![plan, " fails."]))
        }
        false => notice(Tone::Warning, "Not verified", paragraph(parts![plan, ": ", run::counts(Some(*counts))])),
    })
}

fn items(title: &str, tone: Tone, all: &[Item]) -> Option<Html> {
    let one = |it: &Item| {
        let place = it.place.as_deref().map(|place| parts![" · ", prose(place)]);
        row(tone, code(&it.subject), parts![words::sentence(&it.text), place], nothing())
    };
    (!all.is_empty()).then(|| section(title, list("rows", all.iter().take(500).map(one))))
}

fn file(path: &str, diff: &str) -> Html {
    let line = |line: &str| match line.split_at_checked(1) {
        Some(("+", rest)) => span("line added", format!("{rest} ")),
        Some(("-", rest)) => span("line removed", format!("{rest} ")),
        Some(("@", _)) => span(
            "line muted",
            format!("from line {}", line.split([' ', ',']).find_map(|it| it.strip_prefix('+')).unwrap_or_default()),
        ),
        other => span("line", format!("{} ", other.map_or("", |(_, rest)| rest))),
    };
    let more = (diff.lines().count() > MOST_DIFF_LINES).then(|| detail("The rest is on its branch."));
    fold(
        "change",
        true,
        code(path),
        div("change-body", parts![div("value lines", each(diff.lines().take(MOST_DIFF_LINES), line)), more]),
    )
}

fn controls(shell: &Shell, model: &Model) -> Html {
    let it = &model.proposal;
    let (tail, main) = match it.status {
        ProposalStatus::Preview => ("/open", Some(button("Propose this code").primary().permit(&model.plan))),
        ProposalStatus::Open => ("/merge", Some(button("Merge").primary().permit(&model.merge))),
        _ => ("/close", None),
    };
    let close = button("Close").posts_to(url::proposal(&it.id, "/close")).disabled_unless(&model.plan);
    let seen = model.proof.as_ref().map(|(run, _)| hidden("proved_by", run));
    post_button(shell, &url::proposal(&it.id, tail), parts![seen, main, close])
}
