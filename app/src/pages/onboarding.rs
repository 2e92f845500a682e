//! `/onboard`.
//!
//! - `POST /onboard {service, repo, branch}`, and a credential's fields; answer it with this page and [`Model::found`].
//! - `POST /onboard/create {service, repo, branch, ticket}`, then `name` and `environment` for each offer in order, and
//!   `chosen` with the position and folder of each that is ticked.

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub form: Form,
    /// Those in which the viewer may create workspaces.
    pub services: Vec<String>,
    pub environments: Vec<String>,
    pub found: Option<Found>,
}

#[derive(Clone, Debug, Default)]
pub struct Found {
    /// Stands for the credential.
    pub ticket: String,
    pub from_atlantis: bool,
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub dir: String,
    pub notes: Vec<String>,
    pub existing: Option<String>,
    /// The value of its `chosen`.
    pub key: String,
    /// Its `name`, `environment` and `chosen`.
    pub form: Form,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = Page::new(shell, "Onboard a repository").under("Workspaces", "/workspaces").errors(&model.form);
    match &model.found {
        Some(found) if !found.offers.is_empty() => {
            let source = if found.from_atlantis { "Its atlantis.yaml names" } else { "It has" };
            page.lead(format!(
                "{source} {}. Nothing runs until you start a plan or push.",
                words::count(found.offers.len(), "root module")
            ))
            .render(choose(shell, model, found))
        }
        _ if model.services.is_empty() => {
            page.lead("Each root module of a repository can become a workspace.").render(empty(
                "You need a service first",
                "A workspace belongs to a service, and you own none.",
                button_link("/services", "See the services"),
                None,
            ))
        }
        found => {
            let fields = Fields::new("survey", &model.form);
            let form = parts![
                fields.one_of("service", "Service", None, &model.services),
                fields
                    .text("repo", "Repository")
                    .mono()
                    .required()
                    .hint("On a connected forge, it needs no credential."),
                fields.text("branch", "Branch").mono().optional(),
                workspace::credential_fields(&fields, &workspace::CREDENTIALS),
                buttons(button("Find root modules").primary()),
            ];
            let nothing_found =
                found.as_ref().map(|_| notice(Tone::Warning, "That branch has no root module", nothing()));
            page.lead("Lockhouse finds the root modules, or reads atlantis.yaml, and offers a workspace for each.")
                .facts(Facts::default().with("From a terminal", command("lockhouse repo onboard URL --service ID")))
                .render(parts![nothing_found, post(shell, "/onboard", form)])
        }
    }
}

fn choose(shell: &Shell, model: &Model, found: &Found) -> Html {
    let offers = each(found.offers.iter().enumerate(), |(index, offer)| {
        let fields = Fields::new(&format!("offer-{index}"), &offer.form);
        let existing = offer.existing.as_ref().map(|name| format!("{name} already runs it.")).unwrap_or_default();
        div(
            "stack",
            parts![
                fields.tick(
                    "chosen",
                    &offer.key,
                    if offer.dir == "." { "The top folder" } else { &offer.dir },
                    &existing
                ),
                side_by_side(parts![
                    fields.text("name", "Name").mono(),
                    fields.select("environment", "Environment", options(None, &model.environments))
                ]),
                each(&offer.notes, |note| detail(prose(note))),
            ],
        )
    });
    let carried = each(["service", "repo", "branch"], |name| hidden(name, model.form.get(name)));
    post(
        shell,
        "/onboard/create",
        parts![
            carried,
            hidden("ticket", &found.ticket),
            offers,
            buttons(parts![button("Create workspaces").primary(), link("/onboard", "Start again")])
        ],
    )
}
