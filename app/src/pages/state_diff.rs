//! `/workspaces/WS/state/diff?from=&to=&q=&page=`.

use crate::ui::diff::Tense;
use crate::ui::*;
use crate::{AttributeChange, Permit, ResourceChange, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    pub from: u64,
    pub to: u64,
    /// `Create` for added, `Delete` for removed, `Update` for changed. Without read-state, leave attributes empty.
    pub changes: Vec<ResourceChange>,
    pub outputs: Vec<AttributeChange>,
    pub read: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let name = &model.head.name;
    let (from, to) = (model.from.to_string(), model.to.to_string());
    let outputs: Vec<_> = model.outputs.iter().filter(|output| output.changed).collect();
    let lead = match (model.changes.len(), outputs.len()) {
        (0, 0) => "The two versions record the same resources and outputs.".into(),
        (resources, outputs) => {
            format!("They differ in {} and {}.", words::count(resources, "resource"), words::count(outputs, "output"))
        }
    };
    let keep = [("from", from.as_str()), ("to", to.as_str())];
    let place = paging::Place { path: url::workspace(name, "/state/diff"), keep: &keep, anchor: "resources" };
    let window = diff::listing(shell, &model.changes).at(&place);
    let open = window.items.len() <= 10;
    let listed = each(&window.items, |change| match model.read {
        Permit::Allowed => diff::resource(change, Tense::Recorded, open),
        Permit::Blocked(_) => {
            div("change-line", parts![diff::action(change.action, Tense::Recorded), code(&change.address)])
        }
    });
    let listed = if window.items.is_empty() { none("No resource to show.") } else { div("changes", listed) };
    let version = |number| button_link(&state::version_url(name, number, ""), &format!("Version {number}"));
    workspace::subpage(shell, &model.head, &format!("From version {from} to {to}"))
        .under("State versions", &url::workspace(name, "/state/versions"))
        .lead(lead)
        .actions(parts![version(model.from), version(model.to)])
        .render(parts![
            state::locked_out(&model.read, &model.head.service),
            section("Resources", parts![window.filter, listed, window.pager]),
            (!outputs.is_empty()).then(|| section("Outputs", diff::attributes(&outputs))),
        ])
}
