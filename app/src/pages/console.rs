//! `/workspaces/WS/console`, which only the demo has.
//!
//! - `POST /workspaces/WS/console {setting, value}`

use crate::ui::*;
use crate::{Form, Permit, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    /// The name of each, and its value now.
    pub settings: Vec<(String, String)>,
    pub form: Form,
    pub change: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (head, fields) = (&model.head, Fields::new("console", &model.form));
    let settings = model.settings.iter().map(|(name, value)| (name.clone(), format!("{name} = {value}")));
    let form = parts![
        fields.select("setting", "Setting", settings.collect()),
        fields.text("value", "New value").mono().required(),
        buttons(button("Change it").primary())
    ];
    let body = match model.change.reason() {
        None => post(shell, &url::workspace(&head.name, "/console"), form),
        Some(_) => empty(
            "This takes write-state",
            "As in production, nobody has standing access. Break glass, and come back.",
            classed_link("button glass", &url::break_glass(&head.service), "Break glass"),
            None,
        ),
    };
    workspace::subpage(shell, head, "Change something by hand")
        .lead("This stands in for a cloud's console. The demo's resources exist only in their state, so it edits that.")
        .errors(&model.form)
        .facts(
            Facts::default()
                .with("Then", "Release your access. Lockhouse checks for drift, and names your grant beside it."),
        )
        .render(body)
}
