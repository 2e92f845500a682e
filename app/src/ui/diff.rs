//! Resources and attributes, before and after.

use similar::{ChangeTag, TextDiff};

use super::{Html, Listing, Part, code, detail, div, each, fold, muted, span, table, words};
use crate::{AttributeChange, ChangeAction, ResourceChange, Shell, Value};

/// Limits that keep one enormous resource from swamping the page.
const MOST_ATTRIBUTES: usize = 300;
const MOST_CHARACTERS: usize = 20_000;
const MOST_COMPARED_LINES: usize = 1_000;

/// Whether a change is still to come or is a difference between two recorded states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tense {
    Planned,
    Recorded,
}

pub fn action(action: ChangeAction, tense: Tense) -> Html {
    let (class, sign, planned, recorded) = match action {
        ChangeAction::Delete => ("action danger", "−", "Destroy", "Removed"),
        ChangeAction::Replace => ("action danger", "±", "Replace", "Replaced"),
        ChangeAction::Forget => ("action wait", "×", "Forget", "Forgotten"),
        ChangeAction::Update => ("action wait", "~", "Update", "Changed"),
        ChangeAction::Create => ("action ok", "+", "Create", "Added"),
        ChangeAction::Import => ("action accent", "«", "Import", "Imported"),
        ChangeAction::Move => ("action quiet", "»", "Move", "Moved"),
        ChangeAction::Read => ("action quiet", "=", "Read", "Read"),
    };
    span(class, parts![span("sign", sign), if tense == Tense::Planned { planned } else { recorded }, " "])
}

pub fn resource(change: &ResourceChange, tense: Tense, open: bool) -> Html {
    let forcing: Vec<_> =
        change.attributes.iter().filter(|one| one.forces_replacement).map(|one| one.path.clone()).collect();
    let cause =
        (!forcing.is_empty()).then(|| format!(" forced by {}", words::clip(&words::join(&forcing, "and"), 120)));
    let summary = parts![action(change.action, tense), code(&change.address), cause.map(|cause| span("cause", cause))];
    let forgotten = change.action == ChangeAction::Forget && tense == Tense::Planned;
    let body = parts![
        change.reason.as_deref().map(|reason| detail(words::sentence(reason))),
        forgotten.then(|| detail("It leaves the state but keeps existing.")),
        change.previous_address.as_ref().map(|address| detail(parts!["Moved from ", code(address)])),
        resource_attributes(change),
    ];
    fold("change", open, summary, div("change-body", body))
}

fn resource_attributes(change: &ResourceChange) -> Html {
    let (mut changed, unchanged): (Vec<_>, Vec<_>) =
        change.attributes.iter().partition(|one| one.changed || one.forces_replacement);
    changed.sort_by_key(|one| !one.forces_replacement);
    let unchanged = (!unchanged.is_empty()).then(|| {
        let rows = unchanged.iter().take(MOST_ATTRIBUTES).map(|one| {
            parts![code(&one.path), value(if one.after == Value::Absent { &one.before } else { &one.after })]
        });
        let rows = parts![div("attributes", table(&["Attribute", "Value"], rows)), left_out(unchanged.len())];
        fold("fold", false, words::count(unchanged.len(), "unchanged attribute"), rows)
    });
    let no_attributes = change.attributes.is_empty().then(|| detail("No attributes to show."));
    parts![(!changed.is_empty()).then(|| attributes(&changed)), unchanged, no_attributes].html()
}

fn left_out(total: usize) -> Option<Html> {
    (total > MOST_ATTRIBUTES)
        .then(|| detail(format!("{} not shown.", words::count(total - MOST_ATTRIBUTES, "more attribute"))))
}

/// A table of changes. A side on which nothing exists is left out.
pub fn attributes(changes: &[&AttributeChange]) -> Html {
    let name = |one: &AttributeChange| {
        parts![code(&one.path), one.forces_replacement.then(|| parts![" ", span("forces", "forces replacement")])]
    };
    let shown = changes.iter().take(MOST_ATTRIBUTES);
    let rows = if changes.iter().all(|one| one.before == Value::Absent) {
        table(&["Name", "After"], shown.map(|one| parts![name(one), value(&one.after)]))
    } else if changes.iter().all(|one| one.after == Value::Absent) {
        table(&["Name", "Before"], shown.map(|one| parts![name(one), value(&one.before)]))
    } else {
        let rows = shown.map(|one| {
            let (before, after) = sides(one);
            parts![name(one), before, after]
        });
        table(&["Name", "Before", "After"], rows)
    };
    parts![div("attributes", rows), left_out(changes.len())].html()
}

fn sides(change: &AttributeChange) -> (Html, Html) {
    let side = |class, side: &Value| match side {
        Value::Value(_) if change.changed => span(class, value(side)),
        _ => value(side),
    };
    match (&change.before, &change.after) {
        (Value::Value(before), Value::Value(after)) if is_comparable(before) && is_comparable(after) => {
            let diff = TextDiff::from_lines(before.as_str(), after.as_str());
            let lines = |own: ChangeTag, class| {
                let kept = diff.iter_all_changes().filter(|line| line.tag() == own || line.tag() == ChangeTag::Equal);
                let lines = each(kept, |line| span(if line.tag() == own { class } else { "line" }, line.value()));
                span("value lines", lines)
            };
            (lines(ChangeTag::Delete, "line removed"), lines(ChangeTag::Insert, "line added"))
        }
        (before, after) => (side("removed", before), side("added", after)),
    }
}

fn is_comparable(text: &str) -> bool {
    text.len() <= MOST_CHARACTERS && (2..=MOST_COMPARED_LINES).contains(&text.lines().count())
}

pub fn value(value: &Value) -> Html {
    match value {
        Value::Absent => muted("not set"),
        Value::Unknown => muted("known after apply"),
        Value::Sensitive => span("masked", "sensitive"),
        Value::Value(text) if text.is_empty() => muted("empty"),
        Value::Value(text) => span("value", words::clip(text, MOST_CHARACTERS)),
    }
}

/// Destroys first; otherwise in the order given.
pub fn by_danger(changes: &[ResourceChange]) -> Vec<&ResourceChange> {
    let mut sorted: Vec<_> = changes.iter().collect();
    sorted.sort_by_key(|change| change.action);
    sorted
}

pub fn listing<'a>(shell: &Shell, changes: &'a [ResourceChange]) -> Listing<'a, ResourceChange> {
    Listing::new(shell, by_danger(changes), "Riskiest first")
        .filter("address", |it| [&it.address])
        .sort("Address", |it| &it.address)
}
