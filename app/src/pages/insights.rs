//! `/insights?service=&days=`.

use crate::ui::{bars::Layer, *};
use crate::{Form, Shell, Unit};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The query, with any error in it.
    pub filter: Form,
    pub services: Vec<String>,
    /// Oldest first. There are none if the query was refused.
    pub days: Vec<Day>,
    /// Classes, with how many runs failed so.
    pub failures: Vec<(String, usize)>,
    /// Only the newest failures are counted.
    pub are_failures_cut_short: bool,
    /// Ages in words, with how many workspaces have drift of that age.
    pub open_drift: Vec<(String, usize)>,
}

#[derive(Clone, Debug, Default)]
pub struct Day {
    pub date: String,
    pub runs: usize,
    pub failed: usize,
    /// In seconds.
    pub mean_wait: Option<f64>,
    pub longest_wait: Option<f64>,
    pub requests: usize,
    pub granted: usize,
    pub break_glass: usize,
}

const PATH: &str = "/insights";

impl Model {
    fn total(&self, count: fn(&Day) -> usize) -> usize {
        self.days.iter().map(count).sum()
    }

    fn counts(&self, name: &str, class: &'static str, count: fn(&Day) -> usize) -> Layer {
        let key = format!("{name}: {}", words::number(self.total(count)));
        Layer { key, class, values: self.days.iter().map(|day| count(day) as f64).collect() }
    }

    fn waits(&self, key: &str, class: &'static str, wait: fn(&Day) -> Option<f64>) -> Layer {
        Layer { key: key.to_owned(), class, values: self.days.iter().map(|day| wait(day).unwrap_or(0.0)).collect() }
    }

    fn chart(&self, title: &str, unit: Unit, layers: &[Layer]) -> Html {
        let date = |day: Option<&Day>| day.map(|day| day.date.clone()).unwrap_or_default();
        bars::columns(title, unit, [date(self.days.first()), date(self.days.last())], layers)
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let fields = Fields::new("filter", &model.filter);
    let filter = parts![fields.any_service(&model.services), fields.text("days", "Days").or("30"), button("Show")];
    let page = super::audit::page(shell, "Insights", PATH).errors(&model.filter);
    if model.days.is_empty() {
        return page.lead("Runs, failures, drift and access, day by day.").render(filters(PATH, filter));
    }
    let lead = format!(
        "{} and {} for access in the last {}, in UTC.",
        words::count(model.total(|day| day.runs), "run"),
        words::count(model.total(|day| day.requests), "request"),
        words::count(model.days.len(), "day"),
    );
    page.lead(lead).render(parts![filters(PATH, filter), runs(model), drift(model), access(model), figures(model)])
}

fn runs(model: &Model) -> Html {
    if model.total(|day| day.runs) == 0 {
        return section("Runs", none("No run that you may read was started in these days."));
    }
    let counts = [model.counts("All", "bar", |day| day.runs), model.counts("Failed", "bar danger", |day| day.failed)];
    let waits =
        [model.waits("Longest", "bar", |day| day.longest_wait), model.waits("Mean", "bar solid", |day| day.mean_wait)];
    let failures = if model.are_failures_cut_short { "The newest failures by class" } else { "Failures by class" };
    let charts = parts![
        model.chart("Runs a day", Unit::Count, &counts),
        model.chart("Wait before the plan starts", Unit::Seconds, &waits),
        (!model.failures.is_empty()).then(|| bars::ranking(failures, "bar danger", &model.failures)),
    ];
    section_with("Runs", parts![link("/queue", "Queue"), link("/failures", "Failures")], div("charts", charts))
}

fn drift(model: &Model) -> Html {
    let body = match model.open_drift.iter().all(|(_, count)| *count == 0) {
        true => none("No workspace that you may read has open drift."),
        false => {
            div("charts", bars::ranking("Workspaces, by when their drift was found", "bar wait", &model.open_drift))
        }
    };
    section_with("Open drift", link("/drift", "All drift"), body)
}

fn access(model: &Model) -> Html {
    if model.total(|day| day.requests) == 0 {
        return section("Access", none("Nobody asked for access to a service that you may read in these days."));
    }
    let requests =
        [model.counts("All", "bar", |day| day.requests), model.counts("Granted", "bar solid", |day| day.granted)];
    let charts = parts![
        model.chart("Requests a day", Unit::Count, &requests),
        model.chart("Break-glass a day", Unit::Count, &[model.counts("Uses", "bar glass", |day| day.break_glass)]),
    ];
    section_with("Access", link("/audit/reports?report=grants", "Reports"), div("charts", charts))
}

/// The charts by day, for those who cannot see them or want the numbers.
fn figures(model: &Model) -> Option<Html> {
    let wait =
        |seconds: Option<f64>| seconds.map_or_else(|| muted("None"), |it| chart::amount(it, Unit::Seconds).html());
    let row = |day: &Day| {
        let [runs, failed, requests, granted, glass] =
            [day.runs, day.failed, day.requests, day.granted, day.break_glass].map(words::number);
        parts![&day.date, runs, failed, wait(day.mean_wait), wait(day.longest_wait), requests, granted, glass]
    };
    let rows: Vec<_> = model.days.iter().rev().filter(|day| day.runs + day.requests > 0).map(row).collect();
    let headings = ["Day", "Runs", "Failed", "Mean wait", "Longest wait", "Requests", "Granted", "Break-glass"];
    (!rows.is_empty()).then(|| fold("fold", false, "The figures of each day", table(&headings, rows)))
}
