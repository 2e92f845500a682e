//! A mesh's health, read from Prometheus when it is asked for. No data is unknown, and never good.

mod panels;
pub(super) mod probes;
mod prometheus;

use std::collections::BTreeSet;

use futures_util::future::join_all;
use lockhouse_domain::{Error, Period, Result, Time};
use lockhouse_kernel::{Ctx, Permission, config::Mesh};
pub use panels::{Group, PANELS, Panel, Unit};
pub use probes::{Compared, Measure, Verdict};
pub use prometheus::{STEPS, Series};

use super::{
    named,
    upgrades::{self, Upgrade},
};

const MOST_SERIES: usize = 12;
const MOST_SCENARIOS: usize = 50;

pub struct Health {
    pub start: Time,
    pub step: Period,
    /// Over which the scenarios are measured.
    pub window: Period,
    /// The worst first.
    pub scenarios: Vec<(String, Option<Measure>)>,
    pub charts: Vec<Chart>,
    /// Those applied in this time.
    pub upgrades: Vec<Upgrade>,
    /// Why some or all of it is missing.
    pub error: Option<String>,
}

pub struct Chart {
    pub panel: &'static Panel,
    pub series: Vec<Series>,
}

fn with_window(query: &str, window: Period) -> String {
    query.replace("$__rate_interval", &format!("{}s", window.as_secs()))
}

async fn chart(mesh: &Mesh, panel: &'static Panel, start: Time, step: Period) -> Result<Vec<Series>> {
    let mut series = prometheus::over(mesh, with_window(panel.query, step.max(mesh.probe_window)), start, step).await?;
    if panel.group == Group::Probes {
        series.truncate(MOST_SCENARIOS);
    } else {
        let peak = |it: &Series| it.values.iter().flatten().copied().fold(0.0, f64::max);
        series.sort_by(|a, b| peak(b).total_cmp(&peak(a)));
        series.truncate(MOST_SERIES);
    }
    Ok(series)
}

/// Over the last `range`.
pub async fn read(ctx: &Ctx, name: &str, range: Period) -> Result<Health> {
    let mesh = named(ctx, name)?;
    ctx.authorize(Permission::Read, &mesh.service)?;
    if !(Period::minutes(1)..=Period::days(30)).contains(&range) {
        return Err(Error::invalid("range", "the range must be from 1m to 30d"));
    }
    let (now, step) = (ctx.now(), Period::seconds(range.as_secs() / STEPS as i64));
    let start = now - Period::seconds(step.as_secs() * STEPS as i64);
    let (measured, drawn) =
        tokio::join!(probes::measure(mesh, now), join_all(PANELS.iter().map(|panel| chart(mesh, panel, start, step))));
    let error =
        measured.as_ref().err().or(drawn.iter().find_map(|it| it.as_ref().err())).map(|error| error.message.clone());
    let charts: Vec<_> =
        PANELS.iter().zip(drawn).map(|(panel, it)| Chart { panel, series: it.unwrap_or_default() }).collect();

    // One that has fallen silent stays listed, as unknown.
    let measured = measured.unwrap_or_default();
    let names: BTreeSet<_> = measured.keys().chain(charts[0].series.iter().map(|it| &it.name)).collect();
    let mut scenarios: Vec<_> = names.into_iter().map(|name| (name.clone(), measured.get(name).copied())).collect();
    scenarios.sort_by_key(|(_, measure)| Verdict::of(measure.as_ref()));
    let upgrades = upgrades::applied_since(ctx, mesh, start).await?;
    Ok(Health { start, step, window: mesh.probe_window, scenarios, charts, upgrades, error })
}
