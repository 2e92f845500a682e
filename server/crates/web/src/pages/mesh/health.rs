//! The page of a mesh's probes, control plane and sidecars.

use axum::extract::Path;
use lockhouse_app::{
    Section,
    pages::mesh::{self as view, health as page},
};
use lockhouse_domain::Period;
use lockhouse_infra::mesh::{
    self,
    health::{self, Chart, Group, Measure, STEPS, Unit, Verdict},
};

use super::{head, upgrades::summary};
use crate::{Asked, PageResult, Visitor};

pub(super) fn measure(it: Measure) -> view::Measure {
    view::Measure { success: it.success, p99: it.p99, requests: it.requests }
}

pub(super) fn is_good(verdict: Verdict) -> Option<bool> {
    (verdict != Verdict::Unknown).then_some(verdict == Verdict::Healthy)
}

fn chart(Chart { panel, series }: &Chart) -> lockhouse_app::Chart {
    use lockhouse_app::Unit as Shown;
    let unit = match panel.unit {
        Unit::Ratio => Shown::Ratio,
        Unit::Seconds => Shown::Seconds,
        Unit::Cores => Shown::Cores,
        Unit::Bytes => Shown::Bytes,
        Unit::PerSecond => Shown::PerSecond,
        Unit::Count => Shown::Count,
    };
    let series = series.iter().map(|it| (it.name.clone(), it.values.clone())).collect();
    lockhouse_app::Chart { title: panel.title.to_owned(), unit, is_heat_map: panel.is_heat_map(), series }
}

pub(super) async fn show(visitor: Visitor, Path(name): Path<String>, Asked(query): Asked) -> PageResult {
    let (ctx, range) = (&visitor.ctx, query.optional("range")?.unwrap_or(Period::hours(1)));
    let read = health::read(ctx, &name, range).await?;
    let charts = |group| read.charts.iter().filter(|it| it.panel.group == group).map(chart).collect();
    let scenario = |(name, it): &(String, Option<Measure>)| page::Scenario {
        name: name.clone(),
        is_good: is_good(Verdict::of(it.as_ref())),
        measure: it.map(measure),
    };
    let model = page::Model {
        head: head(ctx, &name)?,
        has_prometheus: mesh::named(ctx, &name)?.prometheus_url.is_some(),
        start: read.start.as_millis(),
        length: read.step.as_secs() * STEPS as i64 * 1_000,
        window: read.window.as_secs() * 1_000,
        scenarios: read.scenarios.iter().map(scenario).collect(),
        probes: charts(Group::Probes),
        control_plane: charts(Group::ControlPlane),
        sidecars: charts(Group::Sidecars),
        upgrades: read.upgrades.iter().map(summary).collect(),
        error: read.error.clone(),
    };
    visitor.show(Section::Mesh, page::render, &model).await
}
