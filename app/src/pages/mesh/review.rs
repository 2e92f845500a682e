//! `/mesh/NAME/reviews/PULL?q=&page=`.

use super::{Finding, Review, finding_rows, object_changes};
use crate::ui::*;
use crate::{ResourceChange, Shell};

const MOST_FINDINGS: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub mesh: String,
    pub review: Review,
    pub errors: Vec<String>,
    pub notes: Vec<String>,
    /// Each is `None` if that part is not touched.
    pub findings: Option<Vec<Finding>>,
    pub changes: Option<Vec<ResourceChange>>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (it, mesh) = (&model.review, &model.mesh);
    let path = url::mesh(mesh, &format!("/reviews/{}", url::encode(&it.pull)));
    let findings = model.findings.as_ref().map(|found| match found.len() {
        0 => none("It brings no finding that its base branch lacks."),
        _ => finding_rows(found.iter().take(MOST_FINDINGS)),
    });
    let facts = Facts::default()
        .with("Commit", code(format!("{:.10}", it.commit)))
        .with("Checked", time::relative(shell.now, it.at));
    Page::new(shell, &it.title)
        .under(&format!("Mesh {mesh}"), &url::mesh(mesh, ""))
        .under("Changes", &url::mesh(mesh, "/changes"))
        .badge(it.badge())
        .lead(format!("{}.", it.headline.as_deref().unwrap_or("Nothing of the mesh is touched")))
        .facts(facts)
        .render(parts![
            each(&model.errors, |cause| notice(Tone::Danger, "This could not be checked", div("finding-text", cause))),
            each(&model.notes, |note| notice(Tone::Info, words::sentence(note), nothing())),
            findings.map(|body| section("Findings", body)),
            model.changes.as_ref().map(|changes| section("Objects", object_changes(shell, changes, path))),
        ])
}
