//! Builds the tree from the parser's events, and refuses what is too deep or would expand too far.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, Span};

use super::{Entry, Node, Shape};
use crate::{Source, Unreadable, source::Spot};

const DEEPEST: usize = 100;
/// What a file's aliases may stand for in all, counted in values. A long text counts as several.
const MOST_ALIASED: usize = 250_000;
pub(crate) const UNRENDERED: &str =
    "this is an unrendered template; lint what it renders, as in `helm template CHART | lockhouse mesh lint -`";

/// How large a node would be with its aliases written out.
#[derive(Clone, Copy)]
struct Extent {
    weight: usize,
    height: usize,
}

struct Open {
    at: usize,
    anchor: usize,
    children: usize,
    extent: Extent,
}

struct Builder<'a> {
    source: &'a Source,
    entries: Vec<Entry<'a>>,
    open: Vec<Open>,
    anchors: HashMap<usize, (usize, Extent)>,
    aliased: usize,
}

/// Empty documents are passed on too, as null.
pub(crate) fn each_document(
    source: &Source,
    mut read: impl FnMut(Node<'_>) -> Result<(), Unreadable>,
) -> Result<(), Unreadable> {
    let entries = Vec::with_capacity((source.text.len() / 8).min(1024));
    let mut tree = Builder { source, entries, open: Vec::new(), anchors: HashMap::new(), aliased: 0 };
    for event in Parser::new_from_str_with_options(&source.text, granit_parser::options! { emit_comments: false }) {
        let (event, span) = event.map_err(|error| broken(source, error.marker().line() as u32, &error.info()))?;
        let spot = spot_of(&span);
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let extent = Extent { weight: 1 + text.len() / 64, height: 1 };
                let is_plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix() != "str");
                let at = tree.push(if is_plain { Shape::Plain(text) } else { Shape::Text(text) }, spot, anchor);
                tree.close(at, anchor, extent)?;
            }
            Event::Alias(anchor) => tree.alias(anchor, spot)?,
            Event::SequenceStart(_, anchor, _) => tree.begin(Shape::List, spot, anchor)?,
            Event::MappingStart(_, anchor, _) => tree.begin(Shape::Map, spot, anchor)?,
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some(Open { at, anchor, extent, .. }) = tree.open.pop() {
                    tree.close(at, anchor, extent)?;
                }
            }
            Event::DocumentEnd if !tree.entries.is_empty() => {
                read(Node::new(&tree.entries, 0))?;
                tree.entries.clear();
                tree.anchors.clear();
            }
            _ => {}
        }
    }
    Ok(())
}

fn spot_of(span: &Span) -> Spot {
    let [start, end] = [&span.start, &span.end].map(|marker| marker.byte_offset().unwrap_or(0) as u32);
    Spot { line: span.start.line() as u32, column: span.start.col() as u32 + 1, start, end }
}

/// A template's action outside quotes is the likely cause of a mistake near it.
fn broken(source: &Source, line: u32, cause: &str) -> Unreadable {
    let has_action = |text: &str| {
        ["{{", "{%"]
            .iter()
            .any(|sign| text.split_once(sign).is_some_and(|(start, _)| !start.contains(['#', '"', '\''])))
    };
    let near = source.text.lines().zip(1..=line).skip(line.saturating_sub(3) as usize);
    match near.filter(|(text, _)| has_action(text)).map(|(_, number)| number).next() {
        Some(line) => source.unreadable(line, UNRENDERED),
        None => source.unreadable(line, format!("this is not valid YAML: {cause}")),
    }
}

impl<'a> Builder<'a> {
    fn push(&mut self, shape: Shape<'a>, spot: Spot, anchor: usize) -> usize {
        self.entries.push(Entry { shape, spot, end: 0, is_anchored: anchor != 0 });
        self.entries.len() - 1
    }

    fn too_deep(&self, spot: Spot) -> Unreadable {
        self.source.unreadable(spot.line, format!("this is nested deeper than the limit of {DEEPEST} levels"))
    }

    fn begin(&mut self, shape: Shape<'a>, spot: Spot, anchor: usize) -> Result<(), Unreadable> {
        if self.open.len() >= DEEPEST {
            return Err(self.too_deep(spot));
        }
        let at = self.push(shape, spot, anchor);
        self.open.push(Open { at, anchor, children: 0, extent: Extent { weight: 1, height: 1 } });
        Ok(())
    }

    fn alias(&mut self, anchor: usize, spot: Spot) -> Result<(), Unreadable> {
        let Some(&(target, extent)) = self.anchors.get(&anchor) else {
            return Err(self.source.unreadable(spot.line, "this alias is inside what it stands for"));
        };
        self.aliased += extent.weight;
        if self.aliased > MOST_ALIASED {
            let message = "the file's aliases stand for more than the limit of 250,000 values";
            return Err(self.source.unreadable(spot.line, message));
        }
        if self.open.len() + extent.height > DEEPEST {
            return Err(self.too_deep(spot));
        }
        let at = self.push(Shape::Alias(target), spot, 0);
        self.close(at, 0, extent)
    }

    fn close(&mut self, at: usize, anchor: usize, extent: Extent) -> Result<(), Unreadable> {
        self.entries[at].end = self.entries.len();
        if anchor != 0 {
            self.anchors.insert(anchor, (at, extent));
        }
        let Some(parent) = self.open.last_mut() else { return Ok(()) };
        let (node, is_key) = (
            Node::new(&self.entries, at),
            matches!(self.entries[parent.at].shape, Shape::Map) && parent.children % 2 == 0,
        );
        // To YAML, `{{ .Values.host }}` is a map whose key is a map.
        if is_key && (node.is_map() || node.is_list()) {
            return Err(broken(self.source, node.spot().line, "a key must be a single value"));
        }
        parent.children += 1;
        parent.extent.weight += extent.weight;
        parent.extent.height = parent.extent.height.max(extent.height + 1);
        Ok(())
    }
}
