//! `/sandboxes`.

use crate::ui::*;
use crate::{Sandbox, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub sandboxes: Vec<Sandbox>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let row = |sandbox: &Sandbox| {
        let (tone, word) = workflow::sandbox_look(sandbox.phase);
        parts![
            parts![
                row_link(&url::workspace(&sandbox.name, ""), &sandbox.name),
                detail(format!("Of {}", sandbox.source))
            ],
            &sandbox.owner,
            parts![status(tone, word), detail(workflow::sandbox_outlook(shell.now, sandbox))],
        ]
    };
    let window = Listing::new(shell, &model.sandboxes, "Name")
        .filter("name, source or owner", |it| [&it.name, &it.source, &it.owner])
        .sort("Owner", |it| &it.owner)
        .sort("First to expire", |it| it.expires_at)
        .at(&paging::Place::at("/sandboxes", "content"));
    let listed = match model.sandboxes.is_empty() {
        true => empty(
            "No sandboxes",
            "Open a workspace and choose Make a sandbox, to try a branch before anyone reviews it.",
            button_link("/workspaces", "Choose a workspace"),
            Some("lockhouse sandbox create WORKSPACE --branch BRANCH"),
        ),
        false => window.table(&["Sandbox", "Owner", "Status"], row),
    };
    workflow::page(shell, "/sandboxes")
        .lead("One person's copy of a workspace, in a test environment, that ends by itself.")
        .render(listed)
}
