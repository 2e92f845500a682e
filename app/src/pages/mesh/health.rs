//! `/mesh/NAME/health?range=`.

use super::{Head, Measure, latency, verdict};
use crate::ui::chart::{self, Axis};
use crate::ui::*;
use crate::{Chart, MeshUpgrade, Shell, Unit};

const RANGES: [(&str, i64); 5] = [("15m", 15), ("1h", 60), ("6h", 360), ("1d", 1_440), ("7d", 10_080)];

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: Head,
    pub has_prometheus: bool,
    pub start: i64,
    pub length: i64,
    /// Over which the scenarios are measured.
    pub window: i64,
    pub scenarios: Vec<Scenario>,
    /// Success and latency, with a series for each scenario.
    pub probes: Vec<Chart>,
    pub control_plane: Vec<Chart>,
    pub sidecars: Vec<Chart>,
    pub upgrades: Vec<MeshUpgrade>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub name: String,
    /// `None` is unknown.
    pub is_good: Option<bool>,
    pub measure: Option<Measure>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = model.head.page(shell, "/health");
    if !model.has_prometheus {
        let text = "An admin gives this mesh a `prometheus_url`. That Prometheus should scrape Istio, and the probes that the Helm chart deploys.";
        return page.lead("Nothing measures this mesh yet.").render(empty(
            "Health is unknown",
            text,
            nothing(),
            Some("lockhouse mesh probe --help"),
        ));
    }
    let count = |wanted| model.scenarios.iter().filter(|it| it.is_good == wanted).count();
    let lead = match (count(Some(false)), count(None), model.scenarios.len()) {
        (.., 0) => "No probe has reported, so whether traffic flows is unknown.".to_owned(),
        (0, 0, all) => format!("Traffic flows in {all} of {}.", words::count(all, "scenario")),
        (failing, unknown, all) => {
            format!("Of {}: {failing} failing, {unknown} unknown.", words::count(all, "scenario"))
        }
    };
    let path = url::mesh(&model.head.name, "/health");
    let ranges = each(RANGES, |(range, minutes)| {
        nav_link(&url::query(&path, &[("range", range)]), minutes * 60_000 == model.length, range)
    });
    let marks = model.upgrades.iter().filter_map(|it| Some((it.applied_at?, it.title.clone()))).collect();
    let axis = Axis { start: model.start, length: model.length, marks };
    let charts = |charts: &[Chart]| div("charts", each(charts, |it| chart::chart(it, &axis)));
    let marked = model.upgrades.iter().map(|it| {
        parts![
            link(&url::mesh_upgrade(&it.id, ""), &it.title),
            " ",
            it.applied_at.map(time::exact),
            " ",
            mesh::badge(it.status)
        ]
        .html()
    });
    page.lead(lead).render(parts![
        nav("chips", "Range", ranges),
        model.error.as_ref().map(|cause| notice(
            Tone::Warning,
            "Some or all of this is unknown",
            paragraph(words::sentence(cause))
        )),
        section(
            "Probes",
            parts![
                scenarios(model, &axis),
                (!model.upgrades.is_empty())
                    .then(|| parts![detail("A dashed line marks the start of an upgrade:"), list("marks", marked)]),
            ]
        ),
        section("Control plane", charts(&model.control_plane)),
        section("Sidecars", charts(&model.sidecars)),
    ])
}

fn scenarios(model: &Model, axis: &Axis) -> Html {
    if model.scenarios.is_empty() {
        return none(
            "Unknown: Prometheus has no results of `lockhouse mesh probe`. The Helm chart deploys it with `mesh.probes.enabled`.",
        );
    }
    let rows = model.scenarios.iter().map(|it| {
        let history = |index: usize, top| {
            let drawn = model.probes.get(index)?;
            let (_, values) = drawn.series.iter().find(|(name, _)| *name == it.name)?;
            Some(chart::spark(&drawn.title, values, top, drawn.unit, axis))
        };
        let [success, p99] = it.measure.map_or_else(
            || ["unknown"; 2].map(str::to_owned),
            |now| [chart::amount(now.success, Unit::Ratio), latency(&now)],
        );
        parts![
            strong(&it.name),
            verdict(it.is_good, "Failing"),
            div("trend", parts![success, history(0, Some(1.0))]),
            div("trend", parts![p99, history(1, None)])
        ]
    });
    let scope = format!(
        "Figures are of the last {}, and lines of the last {}.",
        time::duration(model.window),
        time::duration(model.length)
    );
    parts![table(&["Scenario", "Status", "Success rate", "Latency, p99"], rows), detail(scope)].html()
}
