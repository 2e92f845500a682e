//! `/audit?service=&actor=&action=&subject=&workspace=&since=&until=&before=`.
//!
//! - `GET /audit/export?format=csv|json`, with the same filters
//! - `POST /audit/verify`; answer it with this page and [`Model::verification`].
//!
//! `since` and `until` are free text: a date (`2026-01-31`) or an RFC 3339 time.

use crate::ui::*;
use crate::{Form, Paging, Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Newest first.
    pub entries: Vec<Entry>,
    /// The query, with any error in it.
    pub filter: Form,
    /// Choices for the service filter.
    pub services: Vec<String>,
    pub paging: Paging,
    pub verify: Permit,
    pub verification: Option<Verification>,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub sequence: i64,
    pub at: i64,
    pub actor: String,
    pub action: String,
    pub is_refusal: bool,
    /// Empty when the entry belongs to no service.
    pub service: String,
    pub subject: String,
    /// The subject's page, if it has one.
    pub href: Option<String>,
    pub details: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub enum Verification {
    /// `head` is the newest entry's hash.
    Intact {
        entries: usize,
        head: String,
    },
    Broken {
        sequence: i64,
        problem: String,
    },
}

const FILTERS: [&str; 7] = ["service", "actor", "action", "subject", "workspace", "since", "until"];

/// `current` is the path of the tab.
pub(super) fn page<'a>(shell: &'a Shell, title: &str, current: &str) -> Page<'a> {
    let tabs = [
        ("Trail", "/audit"),
        ("Break-glass", "/audit/break-glass"),
        ("Reports", "/audit/reports"),
        ("Insights", "/insights"),
    ];
    Page::new(shell, title).tabs(&tabs.map(|(label, path)| (label, path.to_owned(), path == current)))
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let pairs = FILTERS.map(|name| (name, model.filter.get(name)));
    let is_filtered = pairs.iter().any(|(_, value)| !value.is_empty());
    let export = |format, label| {
        button_link(&url::query("/audit/export", &[&[("format", format)], pairs.as_slice()].concat()), label)
    };
    let verify = post_button(shell, "/audit/verify", button("Verify the chain").permit(&model.verify));
    let listed = match (model.entries.is_empty(), is_filtered || model.paging.has_newer) {
        (true, true) => none("No entry matches this filter."),
        (true, false) => {
            let text = "Every change and refusal in the services that you can see is recorded here.";
            empty("Nothing recorded yet", text, nothing(), Some("lockhouse audit list"))
        }
        (false, _) => div(
            "dense",
            table(&["Time (UTC)", "Actor", "Action", "Subject", "Service"], model.entries.iter().map(cells)),
        ),
    };
    page(shell, "Audit trail", "/audit")
        .lead("Who did what, and when. Each entry is chained to the one before it.")
        .actions(parts![export("csv", "Export CSV"), export("json", "Export JSON"), verify])
        .errors(&model.filter)
        .render(parts![
            model.verification.as_ref().map(verification),
            filter(model, is_filtered),
            listed,
            paging::by_cursor("/audit", &pairs, &model.paging),
        ])
}

fn filter(model: &Model, is_filtered: bool) -> Html {
    let fields = Fields::new("filter", &model.filter);
    let controls = parts![
        fields.any_service(&model.services),
        fields.text("actor", "Actor"),
        fields.text("action", "Action"),
        fields.text("subject", "Subject"),
        fields.text("workspace", "Workspace"),
        fields.text("since", "Since").example("YYYY-MM-DD"),
        fields.text("until", "Until").example("YYYY-MM-DD"),
        button("Filter"),
        is_filtered.then(|| link("/audit", "Clear")),
    ];
    filters("/audit", controls)
}

fn cells(entry: &Entry) -> Vec<Html> {
    let details =
        entry.details.iter().map(|(key, value)| parts![muted(format!("{key} ")), words::clip(value, 2000)].html());
    let name = parts![code(&entry.action), entry.is_refusal.then(|| parts![" ", status(Tone::Danger, "Refused")])];
    let action = match entry.details.is_empty() {
        true => div("unfolded", name),
        false => fold("fold", false, name, list("plain-list", details)),
    };
    let subject = entry.href.as_ref().map_or_else(|| (&entry.subject).html(), |href| link(href, &entry.subject));
    parts![
        parts![time::exact(entry.at), muted(format!(" #{}", entry.sequence))],
        &entry.actor,
        action,
        subject,
        &entry.service
    ]
}

fn verification(verification: &Verification) -> Html {
    match verification {
        Verification::Intact { entries, head } => {
            let title = format!("The chain is intact from the first entry to entry {}", words::number(*entries));
            let keep = filled(head).map(|head| {
                parts![
                    paragraph("Keep the newest hash elsewhere, to prove later that nothing was cut off."),
                    copyable(head)
                ]
            });
            announce("status", notice(Tone::Ok, title, keep))
        }
        Verification::Broken { sequence, problem } => {
            let body = parts![
                paragraph(words::sentence(problem)),
                paragraph("Do not trust the entries from there on. Compare them with a backup or an earlier export."),
            ];
            announce("alert", notice(Tone::Danger, format!("The chain breaks at entry {sequence}"), body))
        }
    }
}
