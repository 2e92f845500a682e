//! `/services`.

use crate::ui::*;
use crate::{Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub services: Vec<Row>,
    pub create: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub id: String,
    pub description: String,
    /// Principals, such as `group:payments`.
    pub owners: Vec<String>,
    pub workspaces: usize,
    /// Names of the roles that can be requested.
    pub roles: Vec<String>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let add = action_link("button primary", "/services/new", "Add a service", &model.create);
    let page = Page::new(shell, "Services");
    if model.services.is_empty() {
        return page.lead("Every permission in Lockhouse hangs on a service.").render(empty(
            "No services yet",
            "A service names its owners, its reviewers and the roles that people can request.",
            add,
            Some("lockhouse service apply service.toml"),
        ));
    }
    let rows = model.services.iter().map(|service| {
        parts![
            parts![row_link(&url::service(&service.id, ""), &service.id), filled(&service.description).map(detail)],
            tags(&service.owners, "Nobody"),
            words::number(service.workspaces),
            tags(&service.roles, "None"),
        ]
    });
    page.lead(format!(
        "{} in the catalogue. Every permission hangs on one.",
        words::count(model.services.len(), "service")
    ))
    .actions(add)
    .render(table(&["Service", "Owners", "Workspaces", "Roles"], rows))
}
