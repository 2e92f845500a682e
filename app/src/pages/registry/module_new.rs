//! `/modules/new`.
//!
//! - `POST /modules/new {service, name, system, repo, dir, tag_prefix}`, and a credential's fields.

use crate::ui::*;
use crate::{Form, Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Those that the viewer manages.
    pub services: Vec<String>,
    pub form: Form,
    pub add: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let fields = Fields::new("module", &model.form);
    let form = parts![
        fields.one_of("service", "Service", None, &model.services).hint("Its owners look after the module."),
        side_by_side(parts![
            fields.text("name", "Name").mono().required().example("network"),
            fields.text("system", "System").mono().required().example("aws").hint("What it mainly manages."),
        ]),
        super::origin_fields(&fields, &workspace::CREDENTIALS),
        buttons(button("Add and publish").primary().permit(&model.add)),
    ];
    Page::new(shell, "Add a module")
        .under("Modules", "/modules")
        .lead("Each version tag of its repository is published, and everyone who is signed in can read the code.")
        .errors(&model.form)
        .render(post(shell, "/modules/new", form))
}
