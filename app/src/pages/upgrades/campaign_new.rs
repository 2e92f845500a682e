//! `/campaigns/new`.
//!
//! - `POST /campaigns/new {to, engine, service, environment, from, workspaces, batch, merge}`

use super::target_fields;
use crate::ui::*;
use crate::{Engine, Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub installed: Vec<Engine>,
    /// Those with a workspace that the visitor manages.
    pub services: Vec<String>,
    pub environments: Vec<String>,
    pub default_batch: usize,
    pub form: Form,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let fields = Fields::new("campaign", &model.form);
    let which = parts![
        side_by_side(parts![
            fields.one_of("service", "Service", Some("All that you manage"), &model.services),
            fields.select("environment", "Environment", options(Some("Every environment"), &model.environments)),
        ]),
        fields.text("from", "Only from").mono().optional().hint("A version or its first numbers, such as `0.12`."),
        fields.area("workspaces", "Only these names", 2).mono().optional(),
    ];
    let pace = parts![
        fields.number("batch", "Workspaces at a time").or(&model.default_batch.to_string()),
        fields.checkbox(
            "merge",
            "Merge each verified proposal",
            "Otherwise each batch waits until its owners have merged."
        ),
    ];
    let form = parts![
        fieldset("Target", target_fields(&fields, &model.installed)),
        fieldset("Workspaces", which),
        fieldset("Pace", pace),
        buttons(button("Start the campaign").primary()),
    ];
    let guide = Facts::default()
        .with(
            "Order",
            "Test environments first. Production waits while a test workspace of its service needs a person.",
        )
        .with("Permissions", "It acts with yours.")
        .with("From a terminal", command("lockhouse campaign start --to VERSION"));
    Page::new(shell, "Start a campaign")
        .under("Upgrades", "/upgrades")
        .lead("Every workspace that is behind gets a proposal, one batch at a time.")
        .errors(&model.form)
        .facts(guide)
        .render(post(shell, "/campaigns/new", form))
}
