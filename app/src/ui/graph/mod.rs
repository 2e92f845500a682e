//! A dependency graph as SVG, in layers from left to right.

mod layers;

use std::fmt::Write;

use leptos::prelude::*;

use super::{Html, Part, Tone, each, url};

/// A larger graph shows each node as a dot, and only the edges between marked nodes.
const MOST_BOXES: usize = 150;
const LONGEST_TEXT: usize = 26;
const MARGIN: usize = 12;

pub struct Node {
    pub label: String,
    /// A second line. It should say in words what the tone shows.
    pub note: String,
    pub href: Option<String>,
    pub tone: Option<Tone>,
    /// It stands out, and so does an edge between two such nodes.
    pub is_marked: bool,
}

#[derive(Clone, Copy, Default)]
struct Place {
    x: usize,
    y: usize,
    width: usize,
    height: usize,
}

/// Each edge runs from a dependency to its dependent, by their positions in `nodes`.
pub fn graph(title: &str, nodes: &[Node], edges: &[(usize, usize)]) -> Html {
    let edges: Vec<_> = edges.iter().copied().filter(|&(from, to)| from != to && from.max(to) < nodes.len()).collect();
    let (layers, is_compact) = (layers::layers(nodes.len(), &edges), nodes.len() > MOST_BOXES);
    let places = if is_compact { place_dots(nodes.len(), &layers) } else { place_boxes(nodes, &layers) };
    let width = places.iter().map(|place| place.x + place.width).max().unwrap_or(0) + MARGIN;
    let height = places.iter().map(|place| place.y + place.height).max().unwrap_or(0) + MARGIN;

    let (marked, plain): (Vec<_>, Vec<_>) =
        edges.into_iter().partition(|&(from, to)| nodes[from].is_marked && nodes[to].is_marked);
    let shapes = each(layers.iter().flatten(), |&at| match is_compact {
        true => dot(&nodes[at], places[at]),
        false => labelled_box(&nodes[at], places[at]),
    });
    let drawing = parts![
        (!is_compact).then(|| curves("graph-edges", &plain, &places)),
        curves("graph-edges marked", &marked, &places),
        shapes
    ];
    let (role, label) = (if is_compact { "img" } else { "group" }, format!("{title}, with dependencies on the left"));
    let (width, height, title) = (width.to_string(), height.to_string(), title.to_owned());
    view! {
        <div class="graph" role="region" aria-label=title tabindex="0">
            <svg role=role aria-label=label width=width height=height>{drawing.html()}</svg>
        </div>
    }
    .into_any()
}

fn place_boxes(nodes: &[Node], layers: &[Vec<usize>]) -> Vec<Place> {
    let (height, pitch, gap) = (44, 54, 36);
    let (mut places, mut x) = (vec![Place::default(); nodes.len()], MARGIN);
    for layer in layers {
        let texts = layer.iter().flat_map(|&at| [&nodes[at].label, &nodes[at].note]);
        let width = 42 + texts.map(|text| text.chars().count().min(LONGEST_TEXT)).max().unwrap_or(0) * 7;
        for (row, &at) in layer.iter().enumerate() {
            places[at] = Place { x, y: MARGIN + row * pitch, width, height };
        }
        x += width + gap;
    }
    places
}

/// A tall layer folds into several columns.
fn place_dots(count: usize, layers: &[Vec<usize>]) -> Vec<Place> {
    let (size, pitch, gap, rows) = (10, 13, 10, 30);
    let (mut places, mut left) = (vec![Place::default(); count], MARGIN);
    for layer in layers {
        for (nth, &at) in layer.iter().enumerate() {
            let (x, y) = (left + nth / rows * pitch, MARGIN + nth % rows * pitch);
            places[at] = Place { x, y, width: size, height: size };
        }
        left += layer.len().div_ceil(rows) * pitch + gap;
    }
    places
}

fn curves(class: &'static str, edges: &[(usize, usize)], places: &[Place]) -> Html {
    let mut drawing = String::new();
    for (from, to) in edges.iter().map(|&(from, to)| (places[from], places[to])) {
        let (x1, y1, x2, y2) = (from.x + from.width, from.y + from.height / 2, to.x, to.y + to.height / 2);
        let bend = (x1.abs_diff(x2) / 2).min(60);
        let _ = write!(drawing, "M{x1} {y1}C{} {y1} {} {y2} {x2} {y2}", x1 + bend, x2.saturating_sub(bend));
    }
    view! { <path class=class d=drawing></path> }.into_any()
}

fn tooltip(node: &Node) -> Html {
    let text = if node.note.is_empty() { node.label.clone() } else { format!("{}: {}", node.label, node.note) };
    view! { <title>{text}</title> }.into_any()
}

fn classes(kind: &str, node: &Node) -> String {
    format!("{kind} tone-{}{}", node.tone.map_or("quiet", Tone::class), if node.is_marked { " marked" } else { "" })
}

/// Its shape follows its tone, so that colour is not the only sign.
fn dot(node: &Node, Place { x, y, .. }: Place) -> Html {
    let drawing = match node.tone {
        Some(Tone::Danger) => format!("M{} {y}l5 5l-5 5l-5-5z", x + 5),
        Some(Tone::Gate | Tone::Warning) => format!("M{} {y}l5 10h-10z", x + 5),
        Some(Tone::Running) => format!("M{x} {y}l10 5l-10 5z"),
        _ => format!("M{x} {y}h10v10h-10z"),
    };
    view! { <path class=classes("dot", node) d=drawing>{tooltip(node)}</path> }.into_any()
}

fn labelled_box(node: &Node, place: Place) -> Html {
    let indent = if node.tone.is_some() { "32" } else { "12" };
    let line = |class: &'static str, y: &'static str, text: &str| {
        let text = match text.char_indices().nth(LONGEST_TEXT) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        };
        view! { <text class=class x=indent y=y>{text}</text> }.into_any()
    };
    let (width, height) = (place.width.to_string(), place.height.to_string());
    let body = parts![
        tooltip(node),
        view! { <rect width=width height=height rx="3"></rect> }.into_any(),
        node.tone.map(|tone| view! { <svg x="9" y="14" width="16" height="16">{tone.icon()}</svg> }.into_any()),
        line("node-label", if node.note.is_empty() { "27" } else { "19" }, &node.label),
        (!node.note.is_empty()).then(|| line("node-note", "35", &node.note)),
    ];
    let body = match &node.href {
        Some(href) => view! { <a href=url::local(href)>{body.html()}</a> }.into_any(),
        None => body.html(),
    };
    let shift = format!("translate({} {})", place.x, place.y);
    view! { <g class=classes("node", node) transform=shift>{body}</g> }.into_any()
}
