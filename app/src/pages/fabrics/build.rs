//! `/fabrics/new?name=`.
//!
//! - `POST /fabrics/new {name, file, yes, all, check}`. With `check`, it answers with this page and the outline.

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub form: Form,
    pub outline: Option<Outline>,
}

/// What the file would do, by the names of members.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    pub for_owners: Vec<String>,
    pub waves: Vec<Vec<String>>,
}

const MOST_NAMES: usize = 12;
const EXAMPLE: &str = r#"environment = "test"

[[members]]
name = "network"
service = "my-service"
repo = "https://git.example.com/platform/network.git"
dir = "."
"#;

pub fn render(shell: &Shell, model: &Model) -> String {
    let fields = Fields::new("fabric", &model.form);
    let form = parts![
        div("short", fields.text("name", "Name").mono().required()),
        fields.area("file", "Fabric file (TOML)", 20).mono().required().or(EXAMPLE),
        fields.checkbox(
            "yes",
            "Apply without asking",
            "Wherever you could confirm. A plan that destroys anything still stops for its code."
        ),
        fields.checkbox("all", "Plan every member", "Even one that is built and has not changed."),
        // Enter presses the first button, so that one changes nothing.
        buttons(parts![button("Check").sends("check", "on"), button("Build").primary(), link("/fabrics", "Cancel")]),
    ];
    let guide = Facts::default()
        .with("Workspaces", prose("Each member becomes `NAME-MEMBER`."))
        .with("Order", prose("From each member's `lockhouse.toml`, and from `after = [\"dns\"]`."))
        .with("Variables", prose("`variables` and `env`, for the fabric or for one member."))
        .with("Time limit", prose("`ttl = \"3d\"`, in a test environment."))
        .with("From a terminal", command("lockhouse fabric build FILE --name NAME"));
    Page::new(shell, "Build a fabric")
        .under("Fabrics", "/fabrics")
        .lead("Nothing is created until the whole file is sound. The name of a fabric that exists updates it.")
        .errors(&model.form)
        .facts(guide)
        .render(parts![model.outline.as_ref().map(outline), post(shell, "/fabrics/new", form)])
}

fn some_of(names: &[String]) -> Option<String> {
    let more = (names.len() > MOST_NAMES).then(|| format!(" and {} more", words::number(names.len() - MOST_NAMES)));
    (!names.is_empty()).then(|| names[..names.len().min(MOST_NAMES)].join(", ") + &more.unwrap_or_default())
}

fn outline(outline: &Outline) -> Html {
    let changes = Facts::default()
        .maybe("Added", some_of(&outline.added))
        .maybe("Changed", some_of(&outline.changed))
        .maybe("Removed, and destroyed under a code", some_of(&outline.removed))
        .maybe("For their owners to approve", some_of(&outline.for_owners));
    let waves = (1_usize..).zip(&outline.waves).map(|(wave, names)| parts![wave.to_string(), some_of(names)]);
    let verdict = announce("status", notice(Tone::Ok, "The file is sound. Nothing has been built yet.", ""));
    section("What it would do", parts![verdict, changes, table(&["Wave", "Members"], waves)])
}
