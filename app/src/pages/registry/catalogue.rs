//! `/modules?q=&page=`.

use std::cmp::Reverse;

use super::Summary;
use crate::ui::*;
use crate::{Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub modules: Vec<Summary>,
    pub add: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = workflow::page(shell, "/modules")
        .lead("Published from Git tags, for every workspace and everyone who is signed in.");
    let add = action_link("button primary", "/modules/new", "Add a module", &model.add);
    if model.modules.is_empty() {
        let text = "A module is a folder of a Git repository. Each tag such as `v1.2.0` becomes a version that any \
                    workspace can call.";
        let command = "lockhouse module add SERVICE/NAME/SYSTEM --repo URL";
        return page.render(empty("No modules yet", text, add, Some(command)));
    }
    let at = paging::Place::at("/modules", "catalogue");
    let window = Listing::new(shell, &model.modules, "Address")
        .filter("address", |it| [&it.address])
        .sort("Most used", |it| Reverse(it.workspace_count))
        .sort("Last published", |it| Reverse(it.published_at))
        .at(&at);
    let row = |it: &Summary| {
        let latest = match &it.latest {
            Some(latest) => parts![code(latest), detail(time::relative(shell.now, it.published_at))].html(),
            None => muted("No version yet"),
        };
        parts![
            parts![row_link(&it.url(""), &it.address), it.badge().map(detail)],
            latest,
            words::number(it.version_count),
            if it.workspace_count == 0 {
                muted("Nobody")
            } else {
                words::count(it.workspace_count, "workspace").html()
            },
        ]
    };
    let listed = window.table(&["Module", "Latest", "Versions", "Used by"], row);
    page.actions(add).render(section("Catalogue", listed))
}
