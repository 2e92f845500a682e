//! Bar charts, as SVG that stretches to its box.

use leptos::prelude::*;

use super::{Html, Part, chart, div, each, muted, span, words};
use crate::Unit;

/// One value for each column. A layer is drawn over those before it, so it should be a part of them.
pub struct Layer {
    pub key: String,
    pub class: &'static str,
    pub values: Vec<f64>,
}

fn figure(title: &str, scale: Option<Html>, body: impl Part) -> Html {
    let (title, scale, body) = (title.to_owned(), scale.html(), body.html());
    view! { <figure class="chart"><figcaption><strong>{title}</strong>{scale}</figcaption>{body}</figure> }.into_any()
}

fn shape(class: &'static str, path: String) -> Html {
    view! { <path class=class d=path></path> }.into_any()
}

/// For a bar whose meaning stands beside it as text.
fn decoration(class: &'static str, shape: Html) -> Html {
    view! { <svg class=class aria-hidden="true" viewBox="0 0 100 1" preserveAspectRatio="none">{shape}</svg> }
        .into_any()
}

/// `ends` name the first column and the last.
pub fn columns(title: &str, unit: Unit, ends: [String; 2], layers: &[Layer]) -> Html {
    let top = layers.iter().flat_map(|layer| &layer.values).copied().fold(0.0, f64::max);
    let shapes = each(layers, |layer| {
        let drawn = layer.values.iter().enumerate().filter(|(_, value)| **value > 0.0);
        // One among thousands must still show.
        let column =
            |(index, value): (usize, &f64)| format!("M{index}.1 100h.8v-{:.1}h-.8z", (value / top * 96.0).max(2.0));
        shape(layer.class, drawn.map(column).collect())
    });
    let (peak, width) = (chart::amount(top, unit), layers.first().map_or(1, |layer| layer.values.len()));
    let (label, area) = (format!("{title}, from 0 to {peak}"), format!("0 0 {width} 100"));
    let plot = view! { <svg class="chart-plot" role="img" aria-label=label viewBox=area preserveAspectRatio="none">{shapes}</svg> };
    let key = each(layers, |layer| {
        span(
            "chart-name",
            parts![decoration("chart-sample", shape(layer.class, "M0 0h100v1H0z".to_owned())), &layer.key],
        )
    });
    let ends = div("chart-times", each(ends, muted));
    figure(title, Some(muted(format!("peak {peak}"))), parts![plot.into_any(), ends, div("chart-key", key)])
}

/// A bar for each name, as long as its count.
pub fn ranking(title: &str, class: &'static str, counts: &[(String, usize)]) -> Html {
    let top = counts.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
    let rows = each(counts, |(name, count)| {
        let bar = shape(class, format!("M0 0h{:.1}v1H0z", *count as f64 / top as f64 * 100.0));
        let label = span("chart-name", parts![muted(name), words::number(*count)]);
        div("heat-row", parts![label, decoration("chart-plot strip", bar)])
    });
    figure(title, None, div("heat-map", rows))
}
