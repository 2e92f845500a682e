//! `/variable-sets`.
//!
//! - `POST /variable-sets {name, description, service, environment}`. An empty service or environment means all.

use crate::ui::*;
use crate::{Form, Permit, Reaches, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub sets: Vec<Set>,
    pub reaches: Reaches,
    pub form: Form,
    pub create: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Set {
    pub name: String,
    pub description: String,
    /// In words.
    pub reach: String,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let row = |set: &Set| {
        parts![
            parts![row_link(&url::variable_set(&set.name, ""), &set.name), filled(&set.description).map(detail)],
            &set.reach
        ]
    };
    let window = Listing::new(shell, &model.sets, "Name")
        .filter("name, description or reach", |it| [&it.name, &it.description, &it.reach])
        .sort("Reach", |it| &it.reach)
        .at(&paging::Place::at("/variable-sets", "content"));
    let listed = match model.sets.is_empty() {
        true => empty(
            "No variable sets yet",
            "A set gives its variables to every workspace of a service, of an environment, or of both.",
            nothing(),
            Some("lockhouse varset create NAME --service ID"),
        ),
        false => window.table(&["Set", "Reaches"], row),
    };
    let fields = Fields::new("set", &model.form);
    let form = parts![
        fields.text("name", "Name").mono().required(),
        fields.text("description", "Description").optional(),
        workflow::reach_fields(&fields, &model.reaches),
        detail("Its reach cannot be changed later. A set for every environment reaches no sandbox."),
        buttons(button("Create set").primary().permit(&model.create)),
    ];
    workflow::page(shell, "/variable-sets")
        .lead("A workspace's own value goes first, and then that of the set with the narrowest reach.")
        .errors(&model.form)
        .render(parts![listed, section("Create a set", post(shell, "/variable-sets", form))])
}
