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
    /// Such as "workspace".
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
            "Find a service, a workspace or a module by name, a resource by words of its address, a run by its message, or a request by its reason. Ids work too.".into()
        }
        0 if model.truncated => format!("Too many workspaces have the words of “{query}”. Type a resource as TYPE.NAME."),
        0 => format!("Nothing that you can see matches “{query}”. Older runs and requests are found only by their whole id, and resources by whole words."),
        found if model.truncated => {
            format!("The first {} for “{query}”. Type more to narrow them.", words::count(found, "result"))
        }
        found => format!("{} for “{query}”.", words::count(found, "result")),
    };
    let form = crate::Form::default().with("q", query);
    let rows = model
        .hits
        .iter()
        .map(|hit| parts![parts![row_link(&hit.href, &hit.title), detail(&hit.detail)], tag(&hit.kind)]);
    Page::new(shell, "Search").lead(lead).render(parts![
        filters("/search", parts![Fields::new("search", &form).text("q", "Words or an id"), button("Search")]),
        (!model.hits.is_empty()).then(|| table(&["Result", "Kind"], rows)),
    ])
}
