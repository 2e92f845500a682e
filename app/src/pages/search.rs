//! `/search?q=`.

use crate::Shell;
use crate::ui::*;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub query: String,
    pub hits: Vec<Hit>,
    /// More matched than are listed.
    pub truncated: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Hit {
    /// "Workspace", "Module", "Service", "Run" or "Access request".
    pub kind: String,
    pub title: String,
    pub detail: String,
    /// A path in the portal.
    pub href: String,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let query = model.query.trim();
    let lead = match model.hits.len() {
        _ if query.is_empty() => {
            "Find a workspace, a module or a service by name, or a run or a request by its id.".into()
        }
        0 => format!("Nothing that you can see matches “{query}”."),
        found if model.truncated => {
            format!("The first {} for “{query}”. Type more to narrow them.", words::count(found, "result"))
        }
        found => format!("{} for “{query}”.", words::count(found, "result")),
    };
    let form = crate::Form::default().with("q", query);
    let rows =
        model.hits.iter().map(|hit| parts![parts![row_link(&hit.href, &hit.title), detail(&hit.detail)], &hit.kind]);
    Page::new(shell, "Search").lead(lead).render(parts![
        filters("/search", parts![Fields::new("search", &form).text("q", "Name or id"), button("Search")]),
        (!model.hits.is_empty()).then(|| table(&["Result", "Kind"], rows)),
    ])
}
