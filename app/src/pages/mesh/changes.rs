//! `/mesh/NAME/changes`, and `POST /mesh/NAME/upgrades`.

use super::{Head, Review};
use crate::ui::*;
use crate::{MeshUpgrade, Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: Head,
    /// The configuration says where its installation is in Git.
    pub is_installed_here: bool,
    pub upgrades: Vec<MeshUpgrade>,
    pub reviews: Vec<Review>,
    /// Repositories, each with the cause.
    pub unreadable: Vec<(String, String)>,
    pub start: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let name = &model.head.name;
    let start =
        post_button(shell, &url::mesh(name, "/upgrades"), button("Plan the newest commit").permit(&model.start));
    let reviews = model.reviews.iter().map(|it| {
        let href = url::mesh(name, &format!("/reviews/{}", url::encode(&it.pull)));
        parts![
            row_link(&href, &it.title),
            parts![it.badge(), it.headline.as_ref().map(detail)],
            time::relative(shell.now, it.at)
        ]
    });
    let upgrades = model.upgrades.iter().map(|it| {
        let by = it.author.as_ref().map_or_else(|| "After a push".to_owned(), |name| format!("By {name}"));
        parts![
            parts![row_link(&url::mesh_upgrade(&it.id, ""), &it.title), detail(by)],
            mesh::badge(it.status),
            it.counts.map(mesh::counts),
            time::relative(shell.now, it.created_at),
        ]
    });
    let upgrades = match (model.upgrades.len(), model.is_installed_here) {
        (0, true) => none("A merge into the installation's branch plans the first one."),
        (0, false) => {
            none("To upgrade Istio from Git, an admin adds `[meshes.install]` to the server's configuration.")
        }
        _ => table(&["Upgrade", "Status", "Objects", "Started"], upgrades),
    };
    let unreadable = each(&model.unreadable, |(address, cause)| {
        notice(Tone::Warning, format!("{address} cannot be followed"), paragraph(words::sentence(cause)))
    });
    let reviews = match model.reviews.len() {
        0 => none("No open pull request touches the mesh's manifests or its installation."),
        _ => table(&["Pull request", "Review", "Checked"], reviews),
    };
    (model.head.page(shell, "/changes"))
        .lead("A pull request is linted and compared. Its merge is planned, confirmed, applied and then judged by the probes.")
        .actions(model.is_installed_here.then_some(start))
        .render(parts![unreadable, section("Upgrades", upgrades), section("Pull requests", reviews)])
}
