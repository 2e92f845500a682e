//! `/variable-sets/SET`, with the forms of `ui::variables` at that path.
//!
//! - `POST /variable-sets/SET/remove {confirm_name}`

use super::variable_sets::Set;
use crate::ui::*;
use crate::{Form, Permit, Shell, Variable};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub set: Set,
    pub variables: Vec<Variable>,
    /// Whichever of the page's forms was refused.
    pub form: Form,
    pub edit: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (Set { name, description, reach }, path) = (&model.set, url::variable_set(&model.set.name, ""));
    let listed = match model.variables.is_empty() {
        true => none("It has no variables yet."),
        false => variables::listed(shell, &path, &model.variables, &model.edit),
    };
    let delete = parts![
        Fields::new("delete", &model.form).text("confirm_name", &format!("Type {name} to confirm")).mono().required(),
        buttons(button("Delete set").destructive().disabled_unless(&model.edit)),
    ];
    Page::new(shell, name)
        .under("Variable sets", "/variable-sets")
        .lead(format!("It reaches {reach}. A change makes the plans that wait there stale. {description}"))
        .errors(&model.form)
        .render(parts![
            listed,
            variables::form(shell, &path, &model.form, &model.edit),
            section("Delete this set", post(shell, &format!("{path}/remove"), delete))
        ])
}
