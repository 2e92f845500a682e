//! `/mesh/NAME/hosts?q=&page=`.

use super::Head;
use crate::ui::*;
use crate::{Browse, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: Head,
    pub hosts: Vec<Host>,
    pub browse: Browse,
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub host: String,
    pub namespace: String,
    pub service: String,
    pub routes: usize,
    pub subsets: usize,
    pub is_broken: bool,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (page, path) = (model.head.page(shell, "/hosts"), url::mesh(&model.head.name, "/hosts"));
    if model.hosts.is_empty() {
        let text = "A host is listed once an audit finds a VirtualService or a DestinationRule for it in a namespace that you may see.";
        return page.render(empty("No hosts", text, nothing(), Some("lockhouse mesh hosts")));
    }
    let place = paging::Place { path: path.clone(), keep: &[], anchor: "hosts" };
    let window = paging::window(model.hosts.iter().collect(), |it: &Host| &it.host, &model.browse, &place);
    let rows = window.items.iter().map(|it| {
        let href = format!("{path}/{}/{}", url::encode(&it.namespace), url::encode(&it.host));
        let broken = it.is_broken.then(|| detail(status(Tone::Danger, "Routes to a missing subset")));
        parts![
            parts![row_link(&href, &it.host), broken],
            &it.namespace,
            &it.service,
            words::number(it.routes),
            words::number(it.subsets)
        ]
    });
    let listed =
        parts![window.filter, table(&["Host", "Namespace", "Service", "Routes", "Subsets"], rows), window.pager];
    page.lead("Each host that a VirtualService or a DestinationRule configures, as of the last audit.")
        .render(section("Hosts", listed))
}
