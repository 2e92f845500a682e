//! `/sandboxes`.

use crate::ui::*;
use crate::{Sandbox, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub sandboxes: Vec<Sandbox>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let rows = model.sandboxes.iter().map(|sandbox| {
        let (tone, word) = workflow::sandbox_look(sandbox.phase);
        parts![
            parts![
                row_link(&url::workspace(&sandbox.name, ""), &sandbox.name),
                detail(format!("Of {}", sandbox.source))
            ],
            &sandbox.owner,
            parts![status(tone, word), detail(workflow::sandbox_outlook(shell.now, sandbox))],
        ]
    });
    let listed = match model.sandboxes.is_empty() {
        true => empty(
            "No sandboxes",
            "Open a workspace and choose Make a sandbox, to try a branch before anyone reviews it.",
            button_link("/workspaces", "Choose a workspace"),
            Some("lockhouse sandbox create WORKSPACE --branch BRANCH"),
        ),
        false => table(&["Sandbox", "Owner", "Status"], rows),
    };
    workflow::page(shell, "/sandboxes")
        .lead("One person's copy of a workspace, in a test environment, that ends by itself.")
        .render(listed)
}
