//! `/audit/reports?report=access|history|grants|break-glass|approvals&service=&person=&at=&since=&until=&by=`.
//!
//! - `GET /audit/reports/export?format=csv|json`, with the same query

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub report: String,
    /// The query, with any error in it.
    pub filter: Form,
    pub services: Vec<String>,
    /// As the export names them.
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many more rows the export has.
    pub left_out: usize,
}

const PATH: &str = "/audit/reports";
const LONGEST_UNBROKEN: usize = 12;
const FILTERS: [&str; 6] = ["service", "person", "at", "since", "until", "by"];
const REPORTS: [(&str, &str, &str); 5] = [
    (
        "access",
        "Who had access",
        "Who could touch what at one moment: by a grant, or by a standing permission from a service's file.",
    ),
    ("history", "Grant history", "Each grant that was held at any time of a span, and who approved it."),
    (
        "grants",
        "Grants",
        "How many grants were given, one for each role of a request, and for how long they were held.",
    ),
    ("break-glass", "Break-glass use", "How often the glass was broken, and how much of that is not yet signed off."),
    ("approvals", "Time to approval", "How long requests waited for a person."),
];

pub fn render(shell: &Shell, model: &Model) -> String {
    let (name, _, about) = REPORTS.into_iter().find(|(name, ..)| *name == model.report).unwrap_or(REPORTS[0]);
    let pairs = FILTERS.map(|filter| (filter, model.filter.get(filter)));
    let export = |format, label| {
        button_link(
            &url::query("/audit/reports/export", &[&[("report", name), ("format", format)], pairs.as_slice()].concat()),
            label,
        )
    };
    let choices = each(REPORTS, |(other, label, _)| {
        nav_link(&url::query(PATH, &[("report", other), pairs[0], pairs[1]]), other == name, label)
    });
    let more =
        (model.left_out > 0).then(|| detail(format!("The export has {} more.", words::count(model.left_out, "row"))));
    super::audit::page(shell, "Reports", PATH)
        .lead(about)
        .actions(parts![export("csv", "Export CSV"), export("json", "Export JSON")])
        .errors(&model.filter)
        .render(parts![
            nav("chips", "Reports", choices),
            filter(model, name),
            if model.rows.is_empty() { none("Nothing matches.") } else { rows(model) },
            more
        ])
}

fn filter(model: &Model, report: &str) -> Html {
    let fields = Fields::new("filter", &model.filter);
    let groupings = ["service", "person", "role", "day", "week", "month"].map(str::to_owned);
    let when = match report {
        "access" => parts![fields.text("at", "At (UTC)").example("Now, or 2026-01-31 09:00")],
        _ => parts![
            fields.text("since", "Since").example("YYYY-MM-DD"),
            fields.text("until", "Until").example("YYYY-MM-DD"),
            (report != "history").then(|| fields
                .select("by", "By", options(None, &groupings))
                .or(model.columns.first().map_or("", String::as_str))),
        ],
    };
    let who = parts![fields.any_service(&model.services), fields.text("person", "Person")];
    filters(PATH, parts![hidden("report", report), who, when, button("Show")])
}

fn rows(model: &Model) -> Html {
    let heading = |column: &String| {
        let words = column.trim_end_matches("_seconds").replace("break_glass", "break-glass").replace('_', " ");
        words.chars().take(1).flat_map(char::to_uppercase).chain(words.chars().skip(1)).collect::<String>()
    };
    let headings: Vec<_> = model.columns.iter().map(heading).collect();
    let rows =
        model.rows.iter().map(|row| model.columns.iter().zip(row).map(|(column, text)| cell(column, text)).collect());
    div("report", table(&headings.iter().map(String::as_str).collect::<Vec<_>>(), rows))
}

fn cell(column: &str, text: &str) -> Html {
    match (column, text.parse::<i64>(), text.parse::<jiff::Timestamp>()) {
        ("request", ..) if !text.is_empty() => link(&url::request(text, ""), "Open"),
        ("from" | "until", _, Ok(at)) => time::exact(at.as_millisecond()),
        (_, Ok(seconds), _) if column.ends_with("_seconds") => time::duration(seconds.saturating_mul(1_000)).html(),
        _ if text.len() <= LONGEST_UNBROKEN && !text.contains(' ') => span("unbroken", text),
        _ => words::clip(text, 80).html(),
    }
}
