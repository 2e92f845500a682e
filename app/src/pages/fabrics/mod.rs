//! `/fabrics`, and the pages of one fabric.

pub mod build;
pub mod destroy;
pub mod fabric;
mod looks;
pub mod member;
mod members;
mod model;

pub use model::*;

use crate::Shell;
use crate::ui::*;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub fabrics: Vec<Summary>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let row = |fabric: &Summary| {
        let expiry = fabric.lifetime.filter(|_| fabric.status != Status::Destroyed).map(|lifetime| {
            detail(parts![
                if lifetime.expires_at > shell.now { "Expires " } else { "Expired " },
                time::relative(shell.now, lifetime.expires_at)
            ])
        });
        parts![
            parts![row_link(&url::fabric(&fabric.name, ""), &fabric.name), detail(&fabric.environment)],
            parts![looks::badge(fabric.status), expiry],
            looks::progress(fabric),
            &fabric.owner,
        ]
    };
    let window = Listing::new(shell, &model.fabrics, "Name")
        .filter("name, environment or owner", |it| [&it.name, &it.environment, &it.owner])
        .sort("Owner", |it| &it.owner)
        .sort("Last started", |it| std::cmp::Reverse(it.started_at))
        .at(&paging::Place::at("/fabrics", "content"));
    let page = workflow::page(shell, "/fabrics").lead("A whole site from one file, built in the order that it needs.");
    let start = primary_link("/fabrics/new", "Build a fabric");
    match model.fabrics.is_empty() {
        true => page.render(empty(
            "No fabrics",
            "List a site's root modules in one file. Their contracts give the order, and each becomes a workspace.",
            start,
            Some("lockhouse fabric build FILE --name NAME"),
        )),
        false => page.actions(start).render(window.table(&["Fabric", "Status", "Progress", "Owner"], row)),
    }
}
