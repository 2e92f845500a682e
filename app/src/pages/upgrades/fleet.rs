//! `/upgrades`, with `version` to list the workspaces of one.

use std::cmp::Reverse;

use super::CampaignSummary;
use crate::ui::*;
use crate::{Pages, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Oldest first.
    pub versions: Vec<Version>,
    /// The one whose workspaces are listed, or empty for all.
    pub version: String,
    /// One page of those that match the filter.
    pub workspaces: Vec<Workspace>,
    pub pages: Pages,
    pub campaigns: Vec<CampaignSummary>,
}

#[derive(Clone, Debug, Default)]
pub struct Version {
    pub name: String,
    pub can_run: bool,
    pub test: usize,
    pub production: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Workspace {
    pub name: String,
    pub service: String,
    pub environment: String,
    pub version: Option<String>,
    /// Its engine, where the version is that of an older state.
    pub set_to: Option<String>,
    pub proposal: Option<String>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = workflow::page(shell, "/upgrades");
    if model.versions.is_empty() && model.workspaces.is_empty() && listing::asked(shell)[0].is_empty() {
        return page.lead("No engine is in use yet.").render(empty(
            "No workspaces to upgrade",
            "Lockhouse takes code and state from Terraform 0.12 or later to a newer Terraform or to OpenTofu.",
            button_link("/workspaces", "See workspaces"),
            Some("lockhouse upgrade WORKSPACE --to VERSION"),
        ));
    }
    let total =
        |all: bool| model.versions.iter().filter(|it| all || !it.can_run).map(|it| it.test + it.production).sum();
    let mut lead =
        format!("{} on {}.", words::count(total(true), "workspace"), words::count(model.versions.len(), "version"));
    if total(false) > 0 {
        lead += &format!(" {} cannot run before an upgrade.", words::number(total(false)));
    }
    let versions = model.versions.iter().map(|it| {
        parts![
            row_link(&format!("{}#workspaces", url::query("/upgrades", &[("version", &it.name)])), &it.name),
            if it.can_run { muted("Can run") } else { status(Tone::Warning, "Too old to run") },
            words::number(it.test),
            words::number(it.production),
        ]
    });
    let campaign = |it: &CampaignSummary| {
        let (tone, word) = it.look();
        let about = parts![format!("{} · {} · ", it.progress(), it.author), time::relative(shell.now, it.created_at)];
        row(tone, row_link(&url::campaign(&it.id, ""), it.title()), about, span(tone.class(), word))
    };
    let campaigns = Listing::with_parameters(parameters!("campaigns"), shell, &model.campaigns, "Under way first")
        .sort("Newest first", |it| Reverse(it.created_at))
        .filter("engine or author", |it| [&it.to, &it.author])
        .sort("Most that need a person", |it| Reverse(it.need_a_person))
        .at(&paging::Place { path: "/upgrades".to_owned(), keep: &[("version", &model.version)], anchor: "campaigns" })
        .around(|shown| list("rows", shown.into_iter().map(campaign)));
    page.lead(lead).actions(primary_link("/campaigns/new", "Start a campaign")).render(parts![
        section("Versions in use", table(&["Version", "Status", "Test", "Production"], versions)),
        (!model.campaigns.is_empty()).then(|| section("Campaigns", campaigns)),
        workspaces(shell, model),
    ])
}

const ORDERS: [(&str, &str); 4] =
    [("", "Name"), ("service", "Service"), ("environment", "Environment"), ("newest", "Newest first")];

fn workspaces(shell: &Shell, model: &Model) -> Html {
    let place =
        paging::Place { path: "/upgrades".to_owned(), keep: &[("version", &model.version)], anchor: "workspaces" };
    let window = Window::of_page(shell, &model.workspaces, model.pages, ("name", &ORDERS), &place);
    let row = |it: &Workspace| {
        parts![
            parts![
                row_link(&url::workspace(&it.name, "/upgrade"), &it.name),
                detail(format!("{} · {}", it.service, it.environment))
            ],
            parts![
                it.version.as_ref().map_or(muted("None yet"), Part::html),
                it.set_to.as_ref().map(|engine| detail(format!("By its state. It is set to {engine}."))),
            ],
            it.proposal.as_ref().map_or(muted("None"), |id| link(&url::proposal(id, ""), "See the proposal")),
        ]
    };
    let all = filled(&model.version)
        .map(|version| parts![muted(format!("On {version}. ")), link("/upgrades#workspaces", "Show all")]);
    section_with("Workspaces", all, window.table(&["Workspace", "Version", "Open upgrade"], row))
}
