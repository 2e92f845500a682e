//! `/contracts?in=&q=&page=`. `in` is an environment, or `fabric NAME`.

use std::cmp::Reverse;

use super::Summary;
use crate::Shell;
use crate::ui::*;

const MOST_NAMED: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// By environment, fabric and name.
    pub contracts: Vec<Summary>,
    pub place: String,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = workflow::page(shell, "/contracts")
        .lead("Outputs that other workspaces read. A reader's lock keeps a contract from being broken.");
    if model.contracts.is_empty() {
        let text = "A contract is an output that other workspaces read, and that cannot be broken while they do. \
                    Add `[[publish]]` with its `name` to `lockhouse.toml` beside a root module, and apply it.";
        let action = button_link("/workspaces", "See workspaces");
        return page.render(empty("No contracts yet", text, action, Some("lockhouse contract list")));
    }
    let mut places: Vec<String> = model.contracts.iter().map(Summary::place).collect();
    places.dedup();
    let place = filled(&model.place).filter(|place| places.iter().any(|known| known == place)).unwrap_or_default();
    let chosen: Vec<_> = model.contracts.iter().filter(|it| place.is_empty() || it.place() == place).collect();
    let choices = (places.len() > 1).then(|| {
        let all = nav_link("/contracts", place.is_empty(), "All");
        let one = |it: &String| nav_link(&url::query("/contracts", &[("in", it)]), it == place, it);
        nav("chips", "Environment or fabric", parts![all, each(&places, one)])
    });

    let at = paging::Place { path: "/contracts".to_owned(), keep: &[("in", place)], anchor: "catalogue" };
    let window = Listing::new(shell, chosen.clone(), "Environment")
        .filter("contract, producer or service", |it| [&it.name, &it.producer, &it.service])
        .sort("Name", |it| &it.name)
        .sort("Most read", |it| Reverse(it.reader_count()))
        .sort("Last changed", |it| Reverse(it.updated_at))
        .at(&at);
    let row = |it: &Summary| {
        parts![
            parts![row_link(&it.url(""), &it.name), detail(it.place())],
            parts![link(&url::workspace(&it.producer, ""), &it.producer), detail(&it.service)],
            parts![it.badge(), (it.reader_count() > 0).then(|| detail(words::count(it.reader_count(), "reader")))],
            parts![it.version.to_string(), detail(time::relative(shell.now, it.updated_at))],
        ]
    };
    let listed = window.table(&["Contract", "Producer", "Status", "Version"], row);
    page.render(parts![
        choices,
        yet_to_move(&chosen),
        section("Dependencies", super::drawing(&chosen)),
        section("Catalogue", listed)
    ])
}

fn yet_to_move(contracts: &[&Summary]) -> Option<Html> {
    let left: Vec<_> = contracts.iter().filter(|it| it.deprecated.is_some() && it.reader_count() > 0).collect();
    let rows = left.iter().map(|it| {
        let own = it.holders.iter().map(|holder| holder.workspace.clone());
        let mut names: Vec<_> = own.chain(it.outside_locks.iter().cloned()).take(MOST_NAMED).collect();
        names.extend(
            it.reader_count().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!("{more} more")),
        );
        let title = parts![row_link(&it.url(""), &it.name), format!(" in {} is deprecated", it.place())];
        row(Tone::Warning, title, format!("Still read by {}.", words::join(&names, "and")), nothing())
    });
    (!left.is_empty()).then(|| section("Yet to move", list("rows", rows)))
}
