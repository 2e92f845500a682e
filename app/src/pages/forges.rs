//! `/admin/forges`.
//!
//! - `POST /admin/forges/link {forge, login, user}` and `POST /admin/forges/unlink {forge, login}`

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The kind and address of each.
    pub forges: Vec<(String, String)>,
    pub links: Vec<Link>,
    pub form: Form,
}

#[derive(Clone, Debug, Default)]
pub struct Link {
    pub forge: String,
    pub login: String,
    pub user: String,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = super::admin::page(shell, "/admin/forges")
        .lead("A comment is a command only from an account that is linked to a Lockhouse user.")
        .errors(&model.form);
    if model.forges.is_empty() {
        return page.render(empty(
            "No forge yet",
            "Add a `[[forges]]` table to the server's configuration, for GitHub, GitLab or Gitea.",
            nothing(),
            Some("lockhouse forge list"),
        ));
    }
    let window = Listing::new(shell, &model.links, "Lockhouse user")
        .filter("login or user", |it| [&it.login, &it.user])
        .sort("Account", |it| &it.login)
        .at(&paging::Place::at("/admin/forges", "linked-accounts"));
    let links = window.table(&["Account", "Acts as", ""], |link| {
        let controls = parts![
            hidden("forge", &link.forge),
            hidden("login", &link.login),
            button("Unlink").class("button small").about(&link.login)
        ];
        parts![
            parts![strong(&link.login), detail(&link.forge)],
            &link.user,
            post_button(shell, "/admin/forges/unlink", controls)
        ]
    });
    let (fields, urls) =
        (Fields::new("link", &model.form), model.forges.iter().map(|(_, url)| url.clone()).collect::<Vec<_>>());
    let form = parts![
        fields.select("forge", "Forge", options(None, &urls)),
        fields.text("login", "Login there").mono().required(),
        fields.text("user", "Lockhouse user").mono().required(),
        button("Link")
    ];
    page.render(parts![
        table(&["Forge", "Kind"], model.forges.iter().map(|(kind, url)| parts![code(url), kind])),
        section_with(
            "Linked accounts",
            link("/pull-requests#repositories", "How each repository is doing"),
            parts![
                if model.links.is_empty() { none("No account is linked.") } else { links },
                post(shell, "/admin/forges/link", div("filters", form)),
            ]
        ),
    ])
}
