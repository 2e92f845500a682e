//! `/workspaces/WS/runs/new`. Links add `?mode=&plan_only=&targets=&replace=`: pass the query as `form`.
//!
//! - `POST /workspaces/WS/runs {mode: normal|destroy|refresh_only, plan_only, targets, replace, message}`.
//!   `targets` and `replace` hold one address a line. Other pages send this form with fields left out.

use crate::ui::*;
use crate::{Form, Permit, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    pub form: Form,
    pub plan: Permit,
}

const MODES: [(&str, &str, &str); 3] = [
    ("normal", "Normal", "Make the infrastructure match the code."),
    ("refresh_only", "Refresh only", "Record changes made outside in the state. The infrastructure is not touched."),
    ("destroy", "Destroy", "Remove everything that this workspace manages."),
];

pub fn render(shell: &Shell, model: &Model) -> String {
    let (name, fields) = (&model.head.name, Fields::new("run", &model.form));
    let addresses = parts![
        fields
            .area("targets", "Target only", 3)
            .mono()
            .optional()
            .hint("One resource address a line, as for `-target`."),
        fields
            .area("replace", "Force replacement of", 3)
            .mono()
            .optional()
            .hint("One resource address a line, as for `-replace`."),
    ];
    let has_addresses = ["targets", "replace"].iter().any(|name| !model.form.get(name).is_empty());
    let form = parts![
        fields.text("message", "Message").optional().hint("Tells whoever confirms why this run exists."),
        fieldset("Mode", div("stacked", fields.radios("mode", &MODES))),
        fields.checkbox("plan_only", "Plan only", "The plan can be read but never applied."),
        fold("fold", has_addresses, "Limit or replace resources", div("stack", addresses)),
        buttons(parts![button("Start run").primary().permit(&model.plan), link(&url::workspace(name, ""), "Cancel")]),
    ];
    workspace::subpage(shell, &model.head, "Start a run")
        .badge(tag(&model.head.environment))
        .lead("It plans the branch's newest commit. Nothing is applied until the plan is confirmed.")
        .errors(&model.form)
        .render(post(shell, &url::workspace(name, "/runs"), form))
}
