//! `/fabrics/NAME/members/MEMBER`.

use super::{Member, Summary, looks};
use crate::Shell;
use crate::ui::*;

const MOST_NEIGHBOURS: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub fabric: Summary,
    pub member: Member,
    pub needed_by: Vec<String>,
    /// Absent for a viewer who may not read its service.
    pub definition: Option<Definition>,
}

#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub repo: String,
    pub branch: Option<String>,
    pub dir: String,
    pub engine: Option<String>,
    /// Key, kind, and the value unless it is sensitive.
    pub variables: Vec<(String, String, Option<String>)>,
}

pub fn render(shell: &Shell, Model { fabric, member, needed_by, definition }: &Model) -> String {
    let (tone, word) = looks::look(member);
    let neighbours = |names: &[String]| match names.is_empty() {
        true => muted("None"),
        false => looks::links(&fabric.name, names, MOST_NEIGHBOURS),
    };
    let facts = Facts::default()
        .with("Service", link(&url::service(&member.service, ""), &member.service))
        .maybe("Workspace", member.workspace.as_ref().map(|name| link(&url::workspace(name, ""), name)))
        .with("Needs", neighbours(&member.needs))
        .with("Needed by", neighbours(needed_by));
    let said = match definition {
        Some(definition) => described(definition),
        None => none(&format!("Only those who may read {} see its code and variables.", member.service)),
    };
    let is_hindered = member.problem.is_some() || !matches!(tone, Tone::Ok | Tone::Running);
    Page::new(shell, &member.name)
        .under("Fabrics", "/fabrics")
        .under(&fabric.name, &url::fabric(&fabric.name, ""))
        .badge(status(tone, word))
        .lead(format!("In wave {} of {}.", member.wave, fabric.name))
        .actions(member.run.as_ref().map(|run| button_link(&url::run(run, ""), "Open its run")))
        .facts(facts)
        .render(parts![
            is_hindered.then(|| notice(tone, word, div("hindrance", looks::hindrance(fabric, member)))),
            section("What the file says", said),
        ])
}

fn described(definition: &Definition) -> Html {
    let place = Facts::default()
        .with("Repository", code(&definition.repo))
        .with("Branch", definition.branch.as_deref().map_or_else(|| muted("The default one"), code))
        .with("Folder", code(&definition.dir))
        .maybe("Engine", definition.engine.as_ref());
    let rows = definition.variables.iter().map(|(key, kind, value)| {
        parts![code(key), kind, value.as_ref().map_or_else(|| muted("Sensitive"), |value| span("written", code(value)))]
    });
    parts![place, table(&["Variable", "Kind", "Value"], rows)].html()
}
