//! `/workspaces/new`.
//!
//! - `POST /workspaces/new {name, service, repo, branch, dir, environment, pool, engine: ""|tofu|terraform, engine_version, state_only,
//!   credential: none|token|ssh, token, username, ssh_key, known_hosts}`. Ignore the fields of credentials not chosen.

use crate::ui::*;
use crate::{Engine, Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub form: Form,
    /// Services in which the viewer may create a workspace.
    pub services: Vec<String>,
    /// The first is the default.
    pub environments: Vec<String>,
    pub engines: Vec<Engine>,
    /// The first is the default.
    pub pools: Vec<String>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = Page::new(shell, "Create a workspace")
        .under("Workspaces", "/workspaces")
        .lead("Point Lockhouse at a root module in Git, or bring the code with the CLI. Nothing runs until you start a plan.")
        .errors(&model.form);
    if model.services.is_empty() {
        let text = "A workspace belongs to a service, and you own none. Ask an admin to add you to a service's owners.";
        return page.render(empty(
            "You need a service first",
            text,
            button_link("/services", "See the services"),
            None,
        ));
    }
    let fields = Fields::new("workspace", &model.form);
    let form = parts![
        side_by_side(parts![
            fields.text("name", "Name").mono().required().hint("Such as `payments-prod`. It cannot be changed later."),
            fields.one_of("service", "Service", None, &model.services).hint("Its owners can plan and apply."),
        ]),
        workspace::source_fields(&fields, &model.environments, &model.engines, &model.pools, &workspace::CREDENTIALS),
        buttons(parts![button("Create workspace").primary(), link("/workspaces", "Cancel")]),
    ];
    let guide = Facts::default()
        .with("State", "Lockhouse keeps it, versioned and encrypted, whatever backend the code names.")
        .with("Variables", "Add them once the workspace exists.")
        .with("From a terminal", command("lockhouse workspace create NAME --service ID --repo URL"));
    page.facts(guide)
        .render(parts![model.engines.is_empty().then(workspace::no_engine), post(shell, "/workspaces/new", form)])
}
