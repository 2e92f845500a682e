//! `/admin/targets`.
//!
//! - `POST /admin/targets/NAME/test`; answer it with this page and [`Model::test`].

use crate::ui::*;
use crate::{ConnectionTest, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub targets: Vec<Target>,
    pub test: Option<ConnectionTest>,
}

#[derive(Clone, Debug, Default)]
pub struct Target {
    pub name: String,
    pub kind: String,
    pub allowed_roles: Vec<String>,
    /// When it was last compared with the grants, and why that failed if it did.
    pub checked_at: Option<i64>,
    pub error: Option<String>,
    pub in_force: usize,
    pub failing: usize,
}

const PATH: &str = "/admin/targets";

pub fn render(shell: &Shell, model: &Model) -> String {
    let failing: Vec<_> =
        model.targets.iter().filter(|it| it.error.is_some() || it.failing > 0).map(|it| it.name.clone()).collect();
    let lead = match failing.as_slice() {
        [] => "No target is failing. Each is compared with the grants every few minutes.".to_owned(),
        some => format!("Calls to {} are failing. Lockhouse keeps trying.", words::join(some, "and")),
    };
    let rows = model.targets.iter().map(|target| {
        let checked = target.checked_at.map_or_else(
            || status(Tone::Idle, "Not checked yet"),
            |at| parts![status(Tone::Ok, "Answers"), detail(parts!["Checked ", time::relative(shell.now, at)])].html(),
        );
        let failing = (target.failing > 0).then(|| div("danger", format!("{} failing", words::number(target.failing))));
        parts![
            parts![strong(&target.name), detail(&target.kind)],
            tags(&target.allowed_roles, "None"),
            parts![format!("{} in force", words::number(target.in_force)), failing],
            connection::health(target.error.as_ref(), checked),
            connection::test_button(shell, PATH, &target.name, "Test credentials"),
        ]
    });
    super::admin::page(shell, PATH).lead(lead).render(parts![
        model.test.as_ref().map(connection::outcome),
        table(&["Target", "Allowed roles", "Grants", "Health", ""], rows),
        detail(prose("Add a cluster, a cloud or a database with a `[[targets]]` table in the server's configuration.")),
    ])
}
