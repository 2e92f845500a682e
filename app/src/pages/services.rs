//! `/services?q=&sort=&page=`.

use crate::ui::*;
use crate::{Pages, Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// One page of those that match the filter.
    pub services: Vec<Row>,
    pub pages: Pages,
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
    let [wanted, _] = listing::asked(shell);
    if model.services.is_empty() && wanted.is_empty() {
        return page.lead("Every permission in Lockhouse hangs on a service.").render(empty(
            "No services yet",
            "A service names its owners, its reviewers and the roles that people can request.",
            add,
            Some("lockhouse service apply service.toml"),
        ));
    }
    let row = |service: &Row| {
        parts![
            parts![row_link(&url::service(&service.id, ""), &service.id), filled(&service.description).map(detail)],
            tags(&service.owners, "Nobody"),
            words::number(service.workspaces),
            tags(&service.roles, "None"),
        ]
    };
    let total = words::count(model.pages.total, "service");
    let lead = match wanted.as_str() {
        "" => format!("{total} in the catalogue. Every permission hangs on one."),
        _ => format!("{total} with “{}” in the id.", words::clip(&wanted, 80)),
    };
    let (orders, place) = ([("", "Id"), ("changed", "Last changed")], paging::Place::at("/services", "content"));
    let window = Window::of_page(shell, &model.services, model.pages, ("id", &orders), &place);
    page.lead(lead).actions(add).render(window.table(&["Service", "Owners", "Workspaces", "Roles"], row))
}
