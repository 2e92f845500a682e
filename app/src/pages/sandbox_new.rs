//! `/workspaces/WS/sandbox`.
//!
//! - `POST /workspaces/WS/sandbox {branch, environment, ttl, grace}`

use crate::ui::*;
use crate::{Form, Permit, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    /// The test environments.
    pub environments: Vec<String>,
    /// As they are typed.
    pub max_ttl: String,
    pub max_grace: String,
    pub form: Form,
    pub create: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (head, fields) = (&model.head, Fields::new("sandbox", &model.form));
    let form = parts![
        side_by_side(parts![
            fields
                .text("branch", "Branch")
                .mono()
                .optional()
                .hint("Empty for the workspace's own. You can also upload a folder later."),
            fields.select("environment", "Environment", options(None, &model.environments)).or("test"),
        ]),
        side_by_side(parts![
            fields
                .text("ttl", "Time limit")
                .mono()
                .optional()
                .example("3d")
                .hint(&format!("At most `{}`. After it, only a destroy works.", model.max_ttl)),
            fields
                .text("grace", "Grace period")
                .mono()
                .optional()
                .example("1d")
                .hint(&format!("At most `{}`. After this too, it destroys itself.", model.max_grace)),
        ]),
        buttons(button("Make the sandbox").primary().permit(&model.create)),
    ];
    let guide = Facts::default()
        .with("State", "Its own, and empty.")
        .with("Variables", format!("Copied only if it is in {} too.", head.environment))
        .with("From a terminal", command(&workspace::cli("sandbox create", head, "--branch BRANCH")));
    workspace::subpage(shell, head, "Make a sandbox")
        .lead(format!("Your own copy of {}, which you apply without a review.", head.name))
        .errors(&model.form)
        .facts(guide)
        .render(post(shell, &url::workspace(&head.name, "/sandbox"), form))
}
