//! The answer to `POST /fabrics/NAME/destroy-code`.
//!
//! - `POST /fabrics/NAME/destroy {code, only_removed}`

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub name: String,
    pub only_removed: bool,
    pub code: String,
    /// Name, service, and how many resources it has. The code does not cover one without a count.
    pub members: Vec<(String, String, Option<usize>)>,
    pub form: Form,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let counts: Vec<usize> = model.members.iter().filter_map(|(.., count)| *count).collect();
    let (resources, others) = (counts.iter().sum(), model.members.len() - counts.len());
    let title = if model.only_removed { "Destroy the removed members" } else { "Tear down" };
    let back = url::fabric(&model.name, "");
    let form = parts![
        model.only_removed.then(|| paragraph("Their workspaces are then deleted, with their runs and states.")),
        (others > 0).then(|| {
            paragraph(format!(
                "You may not apply to {}. Their owners each type a code of their own.",
                words::count(others, "other member")
            ))
        }),
        paragraph(parts!["To go ahead, type this code. It works once. ", span("destroy-code", &model.code)]),
        div("short", Fields::new("destroy", &model.form).text("code", "Destroy code").mono().required()),
        model.only_removed.then(|| hidden("only_removed", "on")),
        buttons(parts![
            button(&format!("Destroy {}", words::count(resources, "resource"))).destructive(),
            link(&back, "Cancel")
        ]),
    ];
    let rows = model.members.iter().map(|(name, service, count)| {
        parts![name, service, count.map_or_else(|| muted("Left to its owner"), |count| words::number(count).html())]
    });
    let loss = [words::count(resources, "resource"), words::count(counts.len(), "member")].join(" in ");
    Page::new(shell, title)
        .under("Fabrics", "/fabrics")
        .under(&model.name, &back)
        .lead(format!("This destroys {loss}, dependents first."))
        .errors(&model.form)
        .render(parts![
            div("gate", section("Decision", post(shell, &url::fabric(&model.name, "/destroy"), form))),
            section("Members", table(&["Member", "Service", "Resources"], rows)),
        ])
}
