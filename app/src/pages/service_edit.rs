//! `/services/new` and `/services/ID/edit`.
//!
//! - `POST /services/new {definition}`
//! - `POST /services/ID/edit {definition}`

use crate::ui::*;
use crate::{Form, Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Absent for a new service, whose empty form starts from an example.
    pub id: Option<String>,
    /// `definition` holds the TOML.
    pub form: Form,
    /// The line at fault, counted from 1.
    pub error_line: Option<usize>,
    /// Names of the targets that a role can use.
    pub targets: Vec<String>,
    pub save: Permit,
}

const EXAMPLE: &str = r#"id = "my-service"
owners = ["group:my-team"]

[access]
reviewers = ["group:my-team-leads"]
max_period = "8h"

[[access.roles]]
name = "read-state"
target = "lockhouse"
role = "read-state"
"#;

pub fn render(shell: &Shell, model: &Model) -> String {
    let definition =
        Fields::new("service", &model.form).area("definition", "Service file (TOML)", 20).mono().required();
    let (page, action, back, definition) = match &model.id {
        Some(id) => {
            let page =
                Page::new(shell, &format!("Edit {id}")).under("Services", "/services").under(id, &url::service(id, ""));
            (page, url::service(id, "/edit"), url::service(id, ""), definition)
        }
        None => {
            let page = Page::new(shell, "Add a service").under("Services", "/services");
            (page, "/services/new".into(), "/services".into(), definition.or(EXAMPLE))
        }
    };
    let guide = Facts::default()
        .with("People", prose("Name them as `group:NAME` or `user:NAME`."))
        .with("Periods", prose("`90m`, `8h` or `3d`"))
        .with("Targets", tags(&model.targets, "None"))
        .with("From a terminal", command("lockhouse service apply FILE"));
    let save = buttons(parts![button("Save service").primary().permit(&model.save), link(&back, "Cancel")]);
    page.lead("The file says who owns the service, who reviews access and which roles can be requested.")
        .errors(&model.form)
        .facts(guide)
        .render(parts![excerpt(model), post(shell, &action, parts![definition, save])])
}

/// The line at fault among its neighbours, since a text area has no line numbers.
fn excerpt(model: &Model) -> Option<Html> {
    let at = model.error_line?;
    let near = (1_usize..).zip(model.form.get("definition").lines()).filter(|(number, _)| number.abs_diff(at) <= 2);
    let lines = each(near, |(number, text)| {
        let (class, mark) = if number == at { ("at-fault", "> ") } else { ("plain", "") };
        div(class, parts![span("number", format!("{mark}{number}")), span("text", words::clip(text, 200))])
    });
    Some(div("excerpt", lines))
}
