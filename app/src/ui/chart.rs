//! Charts over time, as SVG that stretches to its box. All text is HTML around it, so that it keeps its size.

use std::fmt::Write;

use leptos::prelude::*;

use super::{Html, Part, Tone, div, each, muted, span, status, time, words};
use crate::{Chart, Unit};

const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 100.0;
/// The stylesheet has this many kinds of line, and of heat.
const LINES: usize = 6;
const HEATS: f64 = 5.0;

/// The stretch of time that charts share, and the moments marked on it.
pub struct Axis {
    pub start: i64,
    pub length: i64,
    pub marks: Vec<(i64, String)>,
}

pub fn amount(value: f64, unit: Unit) -> String {
    let short = |value: f64| match value.abs() {
        0.0 => "0".to_owned(),
        size if size >= 100.0 => words::number(value.round() as usize),
        size => {
            let decimals = (2.0 - size.log10().floor()).min(6.0) as usize;
            format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
        }
    };
    match unit {
        // Rounding must not turn a failure into 100%.
        Unit::Ratio if value > 0.99 && value < 1.0 => format!("{:.2}%", (value * 10_000.0).floor() / 100.0),
        Unit::Ratio => format!("{}%", short(value * 100.0)),
        Unit::Seconds if value < 1.0 => format!("{} ms", short(value * 1_000.0)),
        Unit::Seconds => format!("{} s", short(value)),
        Unit::Cores => format!("{} cores", short(value)),
        Unit::Bytes => words::size(value as u64),
        Unit::PerSecond => format!("{}/s", short(value)),
        Unit::Count => short(value),
    }
}

fn peak<'a>(values: impl IntoIterator<Item = &'a Option<f64>>) -> f64 {
    values.into_iter().flatten().copied().fold(0.0, f64::max)
}

fn drawing(class: &'static str, label: String, axis: &Axis, shapes: Html) -> Html {
    let marks = each(&axis.marks, |(at, title)| {
        let (x, title) = ((at - axis.start) as f64 / axis.length.max(1) as f64 * WIDTH, title.clone());
        view! { <path class="chart-mark" d=format!("M{x:.1} 0V{HEIGHT}")><title>{title}</title></path> }.into_any()
    });
    view! { <svg class=class role="img" aria-label=label viewBox="0 0 600 100" preserveAspectRatio="none">{shapes}{marks}</svg> }
        .into_any()
}

/// Broken where there is no data. A lone value is a dot.
fn line(class: String, values: &[Option<f64>], top: f64) -> Html {
    let (mut path, mut is_joined) = (String::new(), false);
    for (index, value) in values.iter().enumerate() {
        if let Some(value) = value {
            let x = index as f64 / (values.len() - 1).max(1) as f64 * WIDTH;
            let y = HEIGHT - 3.0 - value / top.max(f64::MIN_POSITIVE) * (HEIGHT - 6.0);
            let _ = if is_joined { write!(path, "L{x:.1} {y:.1}") } else { write!(path, "M{x:.1} {y:.1}h0") };
        }
        is_joined = value.is_some();
    }
    view! { <path class=class d=path></path> }.into_any()
}

/// A small chart of one series from zero to `top`, for a cell of a table.
pub fn spark(label: &str, values: &[Option<f64>], top: Option<f64>, unit: Unit, axis: &Axis) -> Html {
    let (lowest, highest) = (values.iter().flatten().copied().fold(f64::INFINITY, f64::min), peak(values));
    if !lowest.is_finite() {
        return nothing_known();
    }
    let label = format!("{label}: from {} to {}", amount(lowest, unit), amount(highest, unit));
    drawing("chart-plot spark", label, axis, line("chart-line line-0".to_owned(), values, top.unwrap_or(highest)))
}

fn nothing_known() -> Html {
    status(Tone::Idle, "Unknown: no data")
}

pub fn times(axis: &Axis) -> Html {
    div("chart-times", parts![time::exact(axis.start), time::exact(axis.start + axis.length)])
}

pub fn chart(chart: &Chart, axis: &Axis) -> Html {
    let top = peak(chart.series.iter().flat_map(|(_, values)| values));
    let scale = (!chart.series.is_empty()).then(|| muted(format!("peak {}", amount(top, chart.unit))));
    let body = match chart.is_heat_map {
        _ if chart.series.is_empty() => div("chart-none", nothing_known()),
        true => parts![heat_map(chart, top, axis), times(axis)].html(),
        false => lines(chart, top, axis),
    };
    let (class, title) = (if chart.is_heat_map { "chart wide" } else { "chart" }, chart.title.clone());
    view! { <figure class=class><figcaption><strong>{title}</strong>{scale.html()}</figcaption>{body}</figure> }
        .into_any()
}

fn latest(values: &[Option<f64>], unit: Unit) -> String {
    values.last().copied().flatten().map_or_else(|| "unknown".to_owned(), |value| amount(value, unit))
}

fn lines(chart: &Chart, top: f64, axis: &Axis) -> Html {
    let (series, class) =
        (|| chart.series.iter().enumerate(), |index: usize| format!("chart-line line-{}", index % LINES));
    let key = each(series(), |(index, (name, values))| {
        let sample = view! { <svg class="chart-sample" viewBox="0 0 24 8" aria-hidden="true"><path class=class(index) d="M0 4H24"></path></svg> };
        let name = if name.is_empty() { "now" } else { name };
        span("chart-name", parts![sample.into_any(), muted(name), latest(values, chart.unit)])
    });
    let label = format!("{}, from 0 to {}", chart.title, amount(top, chart.unit));
    let shapes = each(series(), |(index, (_, values))| line(class(index), values, top));
    parts![drawing("chart-plot", label, axis, shapes), times(axis), div("chart-key", key)].html()
}

/// A row for each series, darker where its value is nearer the highest of all.
fn heat_map(chart: &Chart, top: f64, axis: &Axis) -> Html {
    let rows = each(&chart.series, |(name, values)| {
        let (mut paths, width) = (vec![String::new(); HEATS as usize], WIDTH / values.len().max(1) as f64);
        for (index, value) in values.iter().enumerate().filter_map(|(index, value)| Some((index, (*value)?))) {
            let heat = (value / top.max(f64::MIN_POSITIVE) * HEATS).clamp(0.0, HEATS - 1.0) as usize;
            let _ = write!(paths[heat], "M{:.1} 0h{width:.1}v{HEIGHT}h-{width:.1}z", index as f64 * width);
        }
        let cells = each(paths.into_iter().enumerate(), |(heat, path)| {
            view! { <path class=format!("heat-{heat}") d=path></path> }.into_any()
        });
        let highest = amount(peak(values), chart.unit);
        let strip = drawing("chart-plot strip", format!("{name}: up to {highest}"), axis, cells);
        div("heat-row", parts![span("chart-name", parts![muted(name), highest]), strip])
    });
    div("heat-map", rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short_and_a_failure_never_reads_as_whole() {
        for (value, unit, text) in [
            (1.0, Unit::Ratio, "100%"),
            (0.99999, Unit::Ratio, "99.99%"),
            (0.0, Unit::Ratio, "0%"),
            (0.5, Unit::Ratio, "50%"),
            (0.012_34, Unit::Seconds, "12.3 ms"),
            (20.0, Unit::Seconds, "20 s"),
            (12_345.6, Unit::PerSecond, "12,346/s"),
        ] {
            assert_eq!(amount(value, unit), text);
        }
    }
}
