//! `/mesh/NAME/hosts?q=&page=`.

use super::Head;
use crate::Shell;
use crate::ui::*;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: Head,
    pub hosts: Vec<Host>,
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
    let page = page.lead("Each host that a VirtualService or a DestinationRule configures, as of the last audit.");
    if model.hosts.is_empty() {
        let text = "A host is listed once an audit finds a VirtualService or a DestinationRule for it in a namespace that you may see.";
        return page.render(empty("No hosts", text, nothing(), Some("lockhouse mesh hosts")));
    }
    let place = paging::Place::at(&path, "hosts");
    let window = Listing::new(shell, &model.hosts, "Host")
        .filter("host, namespace or service", |it| [&it.host, &it.namespace, &it.service])
        .sort("Broken first", |it| !it.is_broken)
        .sort("Service", |it| &it.service)
        .at(&place);
    let row = |it: &Host| {
        let href = format!("{path}/{}/{}", url::encode(&it.namespace), url::encode(&it.host));
        let broken = it.is_broken.then(|| detail(status(Tone::Danger, "Routes to a missing subset")));
        parts![
            parts![row_link(&href, &it.host), broken],
            &it.namespace,
            &it.service,
            words::number(it.routes),
            words::number(it.subsets)
        ]
    };
    let listed = window.table(&["Host", "Namespace", "Service", "Routes", "Subsets"], row);
    page.render(section("Hosts", listed))
}
