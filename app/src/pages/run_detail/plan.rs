//! What the plan does, destroys first.

use super::{Model, Plan};
use crate::ui::diff::Tense;
use crate::ui::*;
use crate::{ChangeAction, ResourceChange, RunMode, RunStatus, Shell};

const MOST_NAMED: usize = 8;
const MOST_DRIFT: usize = 100;
/// A longer plan starts with everything folded but its destroys.
const MOST_OPEN: usize = 8;

/// How many resources are destroyed, replacements included. The larger of the two sources counts.
pub fn destroyed(model: &Model) -> usize {
    let listed = model.plan.iter().flat_map(|plan| &plan.changes).filter(|change| change.action.destroys()).count();
    listed.max(model.run.counts.map_or(0, |counts| counts.destroy))
}

/// Speaks of the whole plan, whatever the filter or page.
pub fn destroy_warning(model: &Model) -> Option<Html> {
    let total = destroyed(model);
    if total == 0 || !matches!(model.run.status, RunStatus::NeedsConfirmation | RunStatus::Planned) {
        return None;
    }
    let changes = model.plan.as_ref().map(|plan| diff::by_danger(&plan.changes)).unwrap_or_default();
    let replaced = changes.iter().filter(|change| change.action == ChangeAction::Replace).count();
    let named = changes.iter().filter(|change| change.action.destroys()).take(MOST_NAMED);
    let named = list(
        "plain-list",
        named.map(|change| parts![diff::action(change.action, Tense::Planned), code(&change.address)].html()),
    );
    let verb = if model.run.status == RunStatus::Planned { "would destroy" } else { "destroys" };
    let title = format!("This plan {verb} {} in {}", words::count(total, "resource"), model.environment);
    let consequence = match replaced {
        0 => "Destroying cannot be undone: any data in them is lost.".to_owned(),
        _ => format!(
            "Destroying cannot be undone. The count includes {}, created anew without the old data.",
            words::count(replaced, "replacement")
        ),
    };
    let rest = (total > MOST_NAMED)
        .then(|| paragraph(format!("And {} more, listed first below.", words::number(total - MOST_NAMED))));
    let body = div("destroy-body", parts![paragraph(consequence), named, rest]);
    Some(div("destroy-warning", parts![div("destroy-title", parts![Tone::Warning.icon(), strong(title)]), body]))
}

pub fn undo_warning(model: &Model) -> Option<Html> {
    let is_ahead = matches!(model.run.status, RunStatus::NeedsConfirmation | RunStatus::Planned);
    let undoes = &model.plan.as_ref().filter(|plan| is_ahead && !plan.undoes.is_empty())?.undoes;
    let one = |(address, attributes): &(String, Vec<String>)| {
        let what = if attributes.is_empty() { "it was deleted".to_owned() } else { words::join(attributes, "and") };
        parts![code(address), ": ", what].html()
    };
    let keep = paragraph(link(&url::workspace(&model.run.workspace, "/drift"), "Keep them in the code"));
    let title = format!("Applying this undoes changes made by hand to {}", words::count(undoes.len(), "resource"));
    Some(notice(Tone::Warning, title, parts![list("plain-list", undoes.iter().take(MOST_NAMED).map(one)), keep]))
}

pub fn sections(shell: &Shell, model: &Model, plan: &Plan) -> Html {
    let outputs: Vec<_> = plan.outputs.iter().filter(|output| output.changed).collect();
    parts![
        (!plan.changes.is_empty()).then(|| changes(shell, model, plan)),
        (!outputs.is_empty()).then(|| section("Output changes", diff::attributes(&outputs))),
        (!plan.drift.is_empty()).then(|| drift(model, &plan.drift)),
    ]
    .html()
}

fn tally(changes: &[ResourceChange]) -> Html {
    let kinds = [
        (ChangeAction::Delete, "danger", "to destroy"),
        (ChangeAction::Replace, "danger", "to replace"),
        (ChangeAction::Forget, "wait", "to forget"),
        (ChangeAction::Update, "wait", "to update"),
        (ChangeAction::Create, "ok", "to create"),
        (ChangeAction::Import, "accent", "to import"),
        (ChangeAction::Move, "quiet", "to move"),
        (ChangeAction::Read, "quiet", "to read"),
    ];
    let present = kinds.into_iter().filter_map(|(action, class, label)| {
        let total = changes.iter().filter(|change| change.action == action).count();
        (total > 0).then(|| parts![span(class, strong(words::number(total))), " ", label].html())
    });
    list("tally", present)
}

fn changes(shell: &Shell, model: &Model, plan: &Plan) -> Html {
    let place = paging::Place::at(&url::run(&model.run.id, ""), "planned-changes");
    let window = diff::listing(shell, &plan.changes).at(&place);
    let count = window.items.len();
    let shown = |change: &ResourceChange| {
        let open =
            change.action.destroys() || (count <= MOST_OPEN && change.action == ChangeAction::Update) || count <= 2;
        diff::resource(change, Tense::Planned, open)
    };
    let listed = window.around(|items| div("changes", each(items, shown)));
    section("Planned changes", parts![tally(&plan.changes), listed])
}

fn drift(model: &Model, drift: &[ResourceChange]) -> Html {
    let open = model.run.mode == RunMode::RefreshOnly && drift.len() <= MOST_OPEN;
    let listed = each(diff::by_danger(drift).into_iter().take(MOST_DRIFT), |change| {
        diff::resource(change, Tense::Recorded, open)
    });
    let body = parts![
        paragraph(muted(format!(
            "{} changed outside Lockhouse since the last apply.",
            words::count(drift.len(), "resource")
        ))),
        div("changes", listed),
        (drift.len() > MOST_DRIFT).then(|| detail(format!("The first {MOST_DRIFT} are shown."))),
    ];
    section("Changes made outside", body)
}
