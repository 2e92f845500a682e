//! Writes short host names out in full, and changes no other byte.

use std::{collections::BTreeMap, sync::Arc};

use crate::{Inventory, Source, hosts, object::Mention, source::Encoding};

pub struct Fixed {
    pub file: String,
    pub text: String,
    pub names: usize,
}

/// By start: the end, and the new text. `None` where two objects that share the text need different names.
type Edits = BTreeMap<usize, (usize, Option<String>)>;

/// A name is left where its namespace is only assumed, and where an anchor may lend it to other fields.
pub fn short_names(inventory: &Inventory) -> Vec<Fixed> {
    let mut files: BTreeMap<&str, (&Arc<Source>, Edits)> = BTreeMap::new();
    for object in inventory.objects().filter(|it| !it.is_namespace_assumed) {
        let Some(source) = object.source.as_ref().filter(|it| it.encoding != Encoding::Utf16) else { continue };
        for host in object.hosts().filter(|host| hosts::is_short(&host.written) && !host.is_anchored) {
            let Some((start, end)) = range_of(source, host) else { continue };
            let (_, edits) = files.entry(&source.name).or_insert_with(|| (source, Edits::new()));
            let (_, text) = edits.entry(start).or_insert_with(|| (end, Some(host.full.clone())));
            text.take_if(|it| *it != host.full);
        }
    }
    files.into_values().map(|(source, edits)| apply(source, edits)).filter(|it| it.names > 0).collect()
}

/// How many are still written short.
pub fn count_short_names(inventory: &Inventory) -> usize {
    inventory.objects().flat_map(|it| it.hosts()).filter(|host| hosts::is_short(&host.written)).count()
}

/// Inside its quotes, or the whole of an alias.
fn range_of(source: &Source, host: &Mention) -> Option<(usize, usize)> {
    let is_plain = host.full.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    let (start, end) = (host.place.spot.start as usize, host.place.spot.end as usize);
    let text = source.text.get(start..end).filter(|_| is_plain)?;
    if text.starts_with('*') {
        return Some((start, end));
    }
    let start = start + usize::from(text.starts_with(['"', '\'']));
    source.text[start..].starts_with(&host.written).then_some((start, start + host.written.len()))
}

fn apply(source: &Source, edits: Edits) -> Fixed {
    let mut text = if source.encoding == Encoding::Utf8WithMark { "\u{feff}" } else { "" }.to_owned();
    let (mut copied, mut names) = (0, 0);
    for (start, end, name) in edits.into_iter().filter_map(|(start, (end, name))| Some((start, end, name?))) {
        text.extend([&source.text[copied..start], &name]);
        (copied, names) = (end, names + 1);
    }
    Fixed { file: source.name.clone(), text: text + &source.text[copied..], names }
}
