//! Edits JSON, YAML and CSV text, and keeps its layout.

use super::Tracer;
use crate::{
    eval::{Real, Scope, World},
    project::{Content, Project},
    value::{Op, Step, Value, same},
};

const MOST_TRIES: usize = 400;

/// `path` begins with [`Step::Document`].
pub(super) fn edited_json(text: &str, path: &[Step], op: &Op) -> Option<String> {
    let wanted = op.applied(&Value::text(text), path)?;
    let spliced = || {
        // The project's parser would take `${…}`, which policies hold, for an interpolation.
        let (project, real) = (Project::of_json(&text.replace("${", "$${").replace("%{", "%%{")), Real::new());
        let Content::Json(root) = &project.pieces.last()?.content else { return None };
        let world = World::new(&project, &real);
        let first = Tracer::new(&world).put(root, &Scope::default(), &path[1..], op).into_iter().next()?;
        let edited = project.edited_unchecked(&first.edits)?;
        Some(edited.replace("$${", "${").replace("%%{", "%{"))
    };
    spliced().filter(|spliced| same(&Value::text(spliced), &wanted)).or_else(|| wanted.to_text())
}

/// Tries small changes to lines until one reads as it should.
pub(super) fn edited_yaml(text: &str, path: &[Step], op: &Op) -> Option<String> {
    let old = Value::from_yaml(text)?;
    let wanted = op.applied(&old, path)?;
    let (last, parent) = path.split_last()?;
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let end_of =
        |at: usize| (at + 1..lines.len()).find(|next| indent(lines[*next]) <= indent(lines[at])).unwrap_or(lines.len());
    let with = |from: usize, to: usize, new: &str| [&lines[..from].concat(), new, &lines[to..].concat()].concat();
    let holding = |word: String| {
        let found = lines.iter().enumerate().filter(move |(_, line)| line.contains(&word));
        found.map(|(at, line)| (at, *line)).collect::<Vec<_>>()
    };
    let spelled = |value: &Value| match value.as_str() {
        Some(text) if Value::from_yaml(text).as_ref() == Some(value) && !text.contains([',', '\n']) => text.to_owned(),
        _ => value.to_json().to_string(),
    };
    let (present, siblings) = (old.get(path), old.get(parent));
    let own_word = if let Step::Key(key) = last { Some(key.clone()) } else { first_word(&present) };

    let mut tries = Vec::new();
    if let (Op::Set(new), Some(word)) = (op, present.to_text()) {
        let new = new.typed_like(&present);
        for (at, line) in holding(word.clone()) {
            for (start, _) in line.match_indices(&word) {
                let spliced =
                    |new: String| with(at, at + 1, &[&line[..start], &new, &line[start + word.len()..]].concat());
                tries.extend([spliced(spelled(&new))].into_iter().chain(new.to_text().map(spliced)));
            }
        }
    }
    match op {
        Op::Remove => tries.extend(holding(own_word?).into_iter().map(|(at, _)| with(at, end_of(at), ""))),
        // A key that is there already may come from an anchor, and then needs a line of its own.
        Op::Set(new) | Op::Insert(new) => {
            let entry = if let Step::Key(key) = last {
                format!("{key}: {}", spelled(new))
            } else {
                format!("- {}", spelled(new))
            };
            let words: Vec<String> = match siblings.fields() {
                Some(fields) => fields.keys().cloned().chain(["<<".to_owned()]).collect(),
                None => siblings.children().filter_map(first_word).collect(),
            };
            let mut near: Vec<_> = words.into_iter().flat_map(holding).collect();
            near.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
            for (at, line) in near {
                let (end, dash) =
                    (end_of(at), if line.trim_start().starts_with("- ") && !entry.starts_with('-') { 2 } else { 0 });
                let gap = if lines[end - 1].ends_with('\n') { "" } else { "\n" };
                let new = format!("{}{entry}\n", " ".repeat(indent(line) + dash));
                tries.extend([with(end, end, &format!("{gap}{new}")), with(at, at, &new)]);
                tries.extend(line.rfind(']').map(|close| {
                    with(
                        at,
                        at + 1,
                        &format!("{}, {}{}", &line[..close], entry.trim_start_matches("- "), &line[close..]),
                    )
                }));
            }
        }
    }
    tries.into_iter().take(MOST_TRIES).find(|text| Value::from_yaml(text).is_some_and(|it| it == wanted))
}

/// Changes one cell, or takes one row away.
pub(super) fn edited_csv(text: &str, path: &[Step], op: &Op) -> Option<String> {
    let old = Value::from_csv(text)?;
    let (row, lines) = (path.first()?.index()?, text.split_inclusive('\n').collect::<Vec<_>>());
    let at = (0..lines.len()).filter(|at| !lines[*at].trim().is_empty()).nth(row + 1)?;
    let with = |new: &str| [&lines[..at].concat(), new, &lines[at + 1..].concat()].concat();
    let (wanted, tries) = match (op, old.get(path).to_text()) {
        (Op::Remove, None) => (op.applied(&old, path)?, vec![with("")]),
        (Op::Set(new), Some(word)) => {
            let (new, line) = (new.to_text()?, lines[at]);
            let cells = [new.clone(), format!("\"{}\"", new.replace('"', "\"\""))];
            let spliced = |(start, _): (usize, &str)| {
                cells.each_ref().map(|cell| with(&[&line[..start], cell, &line[start + word.len()..]].concat()))
            };
            let tries = line.match_indices(&word).take(MOST_TRIES).flat_map(spliced).collect();
            (Op::Set(Value::text(new)).applied(&old, path)?, tries)
        }
        _ => return None,
    };
    tries.into_iter().find(|text| Value::from_csv(text).is_some_and(|it| it == wanted))
}

fn first_word(value: &Value) -> Option<String> {
    value.to_text().or_else(|| value.field("name").to_text()).or_else(|| value.children().find_map(first_word))
}
