//! `/mesh/NAME/hosts/NAMESPACE/HOST`.

use super::{Finding, finding_rows};
use crate::Shell;
use crate::ui::graph::{Node, graph};
use crate::ui::*;

const MOST_DRAWN: usize = 40;
const MOST_LISTED: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub mesh: String,
    pub namespace: String,
    pub host: String,
    pub service: String,
    pub audited_at: Option<i64>,
    pub routes: Vec<Route>,
    pub subsets: Vec<Subset>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Default)]
pub struct Route {
    pub virtual_service: String,
    pub gateways: Vec<String>,
    pub name: String,
    /// Empty if it takes everything.
    pub condition: String,
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug, Default)]
pub struct Target {
    pub host: String,
    pub subset: Option<String>,
    /// `None` for a mirror.
    pub percent: Option<u32>,
    pub is_missing: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Subset {
    pub destination_rule: String,
    pub name: String,
    pub labels: String,
    pub is_used: bool,
}

impl Route {
    fn takes(&self) -> &str {
        filled(&self.condition).unwrap_or("everything")
    }
}

impl Target {
    fn share(&self) -> String {
        self.percent.map_or_else(|| "mirror".to_owned(), |it| format!("{it}%"))
    }

    /// The page's own host goes without saying.
    fn name(&self, own: &str) -> String {
        match (&self.subset, self.host == own) {
            (Some(subset), true) => subset.clone(),
            (Some(subset), false) => format!("{subset} of {}", self.host),
            (None, true) => "all pods".to_owned(),
            (None, false) => self.host.clone(),
        }
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let routes = model.routes.iter().take(MOST_LISTED).map(|it| {
        let targets = each(&it.targets, |to| {
            div(
                "",
                parts![
                    muted(to.share()),
                    " ",
                    to.name(&model.host),
                    to.is_missing.then(|| parts![" ", status(Tone::Danger, "Missing")])
                ],
            )
        });
        let targets = if it.targets.is_empty() { muted("Answers by itself") } else { targets };
        parts![parts![&it.name, detail(&it.virtual_service)], tags(&it.gateways, ""), it.takes(), targets]
    });
    let subsets = model.subsets.iter().take(MOST_LISTED).map(|it| {
        parts![
            parts![&it.name, detail(&it.destination_rule)],
            code(&it.labels),
            if it.is_used { "In use".html() } else { muted("No route uses it") }
        ]
    });
    let facts = Facts::default()
        .with("Namespace", &model.namespace)
        .with("Service", link(&url::query(&url::mesh(&model.mesh, ""), &[("service", &model.service)]), &model.service))
        .maybe("Audited", model.audited_at.map(|at| time::relative(shell.now, at)));
    Page::new(shell, &model.host)
        .under(&format!("Mesh {}", model.mesh), &url::mesh(&model.mesh, ""))
        .under("Hosts", &url::mesh(&model.mesh, "/hosts"))
        .lead("A request takes the first route that matches it.")
        .facts(facts)
        .render(parts![
            (model.routes.len() + model.subsets.len() > 0).then(|| picture(model)),
            (!model.findings.is_empty())
                .then(|| section("Findings", finding_rows(model.findings.iter().take(MOST_LISTED)))),
            section(
                "Routes",
                match model.routes.len() {
                    0 => none("No VirtualService of this namespace routes it."),
                    _ => table(&["Route", "From", "Takes", "Sends to"], routes),
                }
            ),
            section(
                "Subsets",
                match model.subsets.len() {
                    0 => none("No DestinationRule of this namespace gives it subsets."),
                    _ => table(&["Subset", "Labels", "Use"], subsets),
                }
            ),
        ])
}

/// From the gateways through the routes and their shares to the subsets.
fn picture(model: &Model) -> Html {
    let (mut keys, mut nodes, mut edges) = (Vec::new(), Vec::new(), Vec::new());
    let mut node = |key: String, label: &str, note: &str, tone| {
        keys.iter().position(|it| *it == key).unwrap_or_else(|| {
            keys.push(key);
            nodes.push(Node { label: label.to_owned(), note: note.to_owned(), href: None, tone, is_marked: false });
            nodes.len() - 1
        })
    };
    for (index, route) in model.routes.iter().enumerate().take(MOST_DRAWN) {
        let at = node(format!("route {index}"), &format!("{}. {}", index + 1, route.name), route.takes(), None);
        for gateway in &route.gateways {
            let (label, note) = if gateway == "mesh" { ("Sidecars", "") } else { (gateway.as_str(), "gateway") };
            edges.push((node(format!("gateway {gateway}"), label, note, None), at));
        }
        for (nth, to) in route.targets.iter().enumerate().take(MOST_DRAWN) {
            let (name, share) = (to.name(&model.host), node(format!("share {index} {nth}"), &to.share(), "", None));
            let labels = model.subsets.iter().find(|it| it.name == name).map_or("", |it| &it.labels);
            let end = match to.is_missing {
                true => node(format!("missing {name}"), &name, "missing: gets 503", Some(Tone::Danger)),
                false => node(format!("end {name}"), &name, labels, None),
            };
            edges.extend([(at, share), (share, end)]);
        }
    }
    for it in model.subsets.iter().take(MOST_DRAWN) {
        let note = if it.is_used { &it.labels } else { "subset, not in use" };
        node(format!("end {}", it.name), &it.name, note, (!it.is_used).then_some(Tone::Closed));
    }
    graph("Routes and subsets", &nodes, &edges)
}
