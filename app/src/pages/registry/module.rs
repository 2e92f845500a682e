//! `/modules/SERVICE/NAME/SYSTEM?version=`.
//!
//! - `POST …/sync`
//! - `POST …/settings {repo, dir, tag_prefix}`, and a credential's fields.
//! - `POST …/remove {force}`

use super::Summary;
use crate::ui::{markdown::markdown, *};
use crate::{Form, Permit, Shell};

const MOST_PROBLEMS: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub module: Summary,
    pub service: String,
    /// The address with its host.
    pub source: String,
    pub repo: String,
    pub dir: String,
    pub tag_prefix: String,
    pub synced_at: Option<i64>,
    /// Newest first.
    pub versions: Vec<String>,
    pub shown: Option<Version>,
    pub uses: Vec<Use>,
    /// How many workspaces that the viewer may not read use it.
    pub hidden_workspaces: usize,
    pub manage: Permit,
    /// The settings.
    pub form: Form,
}

#[derive(Clone, Debug, Default)]
pub struct Version {
    pub number: String,
    pub tag: String,
    pub commit: String,
    pub published_at: i64,
    pub readme: String,
    pub inputs: Vec<Declared>,
    pub outputs: Vec<Declared>,
    /// The places that did not parse.
    pub unread: Vec<String>,
}

/// An input or an output.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub name: String,
    pub description: String,
    pub kind: Option<String>,
    pub default: Option<String>,
    pub is_required: bool,
    pub is_sensitive: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Use {
    pub workspace: String,
    pub environment: String,
    pub version: String,
    pub run: String,
    pub at: i64,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let it = &model.module;
    let lead = match (&model.shown, &it.latest) {
        (Some(shown), Some(latest)) if shown.number == *latest => format!("Version {latest} is the latest."),
        (Some(shown), Some(latest)) => format!("This is version {}. The latest is {latest}.", shown.number),
        _ => "Nothing is published yet.".to_owned(),
    };
    let body = match &model.shown {
        Some(shown) => version(shell, model, shown),
        None => none(&format!("Push a tag such as `{}v1.0.0`, and it becomes the first version.", model.tag_prefix)),
    };
    Page::new(shell, &it.address)
        .under("Modules", "/modules")
        .badge(it.badge())
        .lead(lead)
        .actions(post_button(shell, &it.url("/sync"), button("Look for new tags").permit(&model.manage)))
        .errors(&model.form)
        .facts(facts(shell, model))
        .render(parts![troubles(it), body, model.manage.is_allowed().then(|| managing(shell, model))])
}

fn facts(shell: &Shell, model: &Model) -> Facts {
    let shown = model.shown.as_ref();
    let commit = |it: &Version| it.commit.chars().take(10).collect::<String>();
    let trail = link(&url::query("/audit", &[("subject", &model.module.address)]), "Audit trail");
    Facts::default()
        .with("Service", link(&url::service(&model.service, ""), &model.service))
        .maybe("Tag", shown.map(|it| parts![code(&it.tag), detail(code(commit(it)))]))
        .maybe("Published", shown.map(|it| parts![time::relative(shell.now, it.published_at), detail(trail)]))
        .with("Repository", parts![code(&model.repo), (model.dir != ".").then(|| detail(code(&model.dir)))])
        .maybe("Last look for tags", model.synced_at.map(|at| time::relative(shell.now, at)))
}

fn troubles(it: &Summary) -> Html {
    let unreadable = it.error.as_ref().map(|error| {
        notice(Tone::Warning, "New tags cannot be found. Published versions are still served", paragraph(error))
    });
    let lines = it.problems.iter().take(MOST_PROBLEMS).map(|(tag, why)| parts![code(tag), ": ", why, "."].html());
    let more = it.problems.len().checked_sub(MOST_PROBLEMS).filter(|more| *more > 0);
    let lines = lines.chain(more.map(|more| format!("And {more} more.").html()));
    let problems = it
        .problems
        .first()
        .map(|_| notice(Tone::Warning, "Some tags are not published as they stand", list("stack", lines)));
    parts![unreadable, problems].html()
}

fn version(shell: &Shell, model: &Model, shown: &Version) -> Html {
    let chooser = (model.versions.len() > 1).then(|| {
        let form = Form::default().with("version", &shown.number);
        let field = Fields::new("choose", &form).select("version", "Version", options(None, &model.versions));
        filters(&model.module.url(""), parts![field, button("Show")])
    });
    let unread = shown.unread.first().map(|_| {
        let text = format!("Lockhouse could not parse {}.", words::clip(&shown.unread.join(", "), 500));
        notice(Tone::Info, "Some inputs and outputs may be missing", paragraph(text))
    });
    let readme = filled(shown.readme.trim()).map_or_else(|| none("Its folder has no `README.md`."), markdown);
    let places = [("#used-by", "Used by"), ("#inputs", "Inputs"), ("#outputs", "Outputs"), ("#readme", "Readme")];
    let only_runs = model
        .source
        .starts_with("localterraform.com/")
        .then(|| detail("This host works in runs. Other machines need Lockhouse on HTTPS, under a name with a dot."));
    parts![
        chooser,
        nav("chips", "On this page", each(places, |(href, label)| nav_link(href, false, label))),
        section("Usage", parts![div("snippet", copyable(&snippet(model, shown))), only_runs]),
        section("Used by", uses(shell, model)),
        unread,
        section("Inputs", inputs(&shown.inputs)),
        section("Outputs", outputs(&shown.outputs)),
        section("Readme", readme),
    ]
    .html()
}

fn snippet(model: &Model, shown: &Version) -> String {
    let name = model.module.address.split('/').nth(1).unwrap_or("this");
    let label = if name.starts_with(char::is_alphabetic) { name.to_owned() } else { format!("_{name}") };
    let is_identifier = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let required = shown.inputs.iter().filter(|it| it.is_required).map(|it| it.name.as_str()).filter(is_identifier);
    let width = required.clone().map(|name| name.chars().count()).max().unwrap_or(0);
    let lines: String = required.map(|name| format!("\n  {name:width$} = var.{name}")).collect();
    let gap = if lines.is_empty() { "" } else { "\n" };
    format!("module \"{label}\" {{\n  source  = \"{}\"\n  version = \"{}\"{gap}{lines}\n}}", model.source, shown.number)
}

fn uses(shell: &Shell, model: &Model) -> Html {
    if model.uses.is_empty() && model.hidden_workspaces == 0 {
        return none("No workspace has applied it.");
    }
    let place = |version: &String| model.versions.iter().position(|known| known == version);
    let mut uses: Vec<_> = model.uses.iter().collect();
    uses.sort_by_cached_key(|it| place(&it.version));
    let latest = model.module.latest.as_ref().and_then(place);
    let keep = [("version", model.shown.as_ref().map_or("", |shown| shown.number.as_str()))];
    let window = Listing::new(shell, uses, "Newest version")
        .filter("workspace, environment or version", |it| [&it.workspace, &it.environment, &it.version])
        .sort("Workspace", |it| &it.workspace)
        .at(&paging::Place { path: model.module.url(""), keep: &keep, anchor: "used-by" });
    let table = window.table(&["Workspace", "Version", "Last applied"], |it| {
        let version = link(&url::query(&model.module.url(""), &[("version", &it.version)]), code(&it.version));
        parts![
            parts![row_link(&url::workspace(&it.workspace, ""), &it.workspace), detail(&it.environment)],
            parts![version, (place(&it.version) > latest).then(|| detail("behind the latest"))],
            link(&url::run(&it.run, ""), time::relative(shell.now, it.at)),
        ]
    });
    let hidden = (model.hidden_workspaces > 0).then(|| {
        detail(format!("Used by {} that you may not read.", words::count(model.hidden_workspaces, "workspace")))
    });
    parts![model.uses.first().map(|_| table), hidden].html()
}

fn name_of(it: &Declared) -> Html {
    parts![strong(code(&it.name)), it.is_sensitive.then(|| parts![" ", tag("sensitive")])].html()
}

fn inputs(inputs: &[Declared]) -> Html {
    let mut inputs: Vec<_> = inputs.iter().collect();
    inputs.sort_by_key(|it| !it.is_required);
    let rows = inputs.iter().map(|it| {
        let default = match &it.default {
            Some(default) => div("written", code(default)),
            None if it.is_required => strong("Required"),
            None => muted("Hidden"),
        };
        let kind = div("written", code(it.kind.as_deref().unwrap_or("any")));
        parts![parts![name_of(it), detail(prose(&it.description))], kind, default]
    });
    if inputs.is_empty() { none("It takes none.") } else { table(&["Input", "Type", "Default"], rows) }
}

fn outputs(outputs: &[Declared]) -> Html {
    let rows = outputs.iter().map(|it| parts![name_of(it), prose(&it.description)]);
    if outputs.is_empty() { none("It gives none.") } else { table(&["Output", "Description"], rows) }
}

fn managing(shell: &Shell, model: &Model) -> Html {
    let (it, fields) = (&model.module, Fields::new("module", &model.form));
    let credentials = [("keep", "None, or the stored one", ""), workspace::CREDENTIALS[1], workspace::CREDENTIALS[2]];
    let settings = parts![super::origin_fields(&fields, &credentials), buttons(button("Save and publish").primary())];
    let users = words::count(it.workspace_count, "workspace");
    let force = (it.workspace_count > 0).then(|| {
        fields.checkbox("force", "Remove it although it is in use", &format!("The runs of {users} will fail."))
    });
    let removal = parts![
        paragraph(format!(
            "This deletes {} from the registry. The tags stay in Git.",
            words::count(it.version_count, "version")
        )),
        force,
        buttons(button("Remove the module").destructive()),
    ];
    let is_removing = model.form.errors.iter().any(|error| error.field.as_deref() == Some("force"));
    let is_changing = model.form.is_refused() && !is_removing;
    let folds = parts![
        fold("fold", is_changing, "Change where versions come from", post(shell, &it.url("/settings"), settings)),
        fold("fold", is_removing, "Remove this module", post(shell, &it.url("/remove"), removal)),
    ];
    section("Settings", folds)
}
