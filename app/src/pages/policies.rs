//! `/policies`. Edit links add `?name=`: fill `form` from that set.
//!
//! - `POST /policies {name, level, service, environment, repo, branch, dir, overriders}`, and a credential's fields.
//! - `POST /policies/SET/delete`

use crate::ui::*;
use crate::{Form, Permit, Reaches, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub sets: Vec<Set>,
    pub reaches: Reaches,
    pub form: Form,
    pub create: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Set {
    pub name: String,
    pub level: String,
    /// In words.
    pub reach: String,
    pub repo: String,
    pub dir: String,
    pub can_change: bool,
}

const LEVELS: [(&str, &str, &str); 3] = [
    ("warn", "Warn", "A denial is shown, and stops nothing."),
    ("overridable", "Overridable", "A denial holds the plan until someone gives a reason."),
    ("mandatory", "Mandatory", "A denial fails the run."),
];

pub fn render(shell: &Shell, model: &Model) -> String {
    let row = |set: &Set| {
        let edit = classed_link(
            "button small",
            &format!("{}#save-a-set", url::query("/policies", &[("name", &set.name)])),
            parts!["Edit", span("unseen", parts![" ", &set.name])],
        );
        let controls = post_button(
            shell,
            &format!("/policies/{}/delete", url::encode(&set.name)),
            parts![edit, button("Delete").class("button small").about(&set.name)],
        );
        parts![
            strong(&set.name),
            tag(&set.level),
            &set.reach,
            parts![code(&set.repo), detail(code(&set.dir))],
            set.can_change.then_some(controls)
        ]
    };
    let window = Listing::new(shell, &model.sets, "Name")
        .filter("name, level or reach", |it| [&it.name, &it.level, &it.reach])
        .sort("Level", |it| &it.level)
        .sort("Reach", |it| &it.reach)
        .at(&paging::Place::at("/policies", "content"));
    let listed = match model.sets.is_empty() {
        true => empty(
            "No policies yet",
            "A set is the `.rego` files in one folder of a repository. Conftest's `deny` and `warn` rules work as they are.",
            nothing(),
            Some("lockhouse policy set NAME --repo URL --level warn"),
        ),
        false => window.table(&["Set", "Level", "Reaches", "Kept in", ""], row),
    };
    let fields = Fields::new("set", &model.form);
    let form = parts![
        fields.text("name", "Name").mono().required().hint("Saving a name that exists replaces that set."),
        fieldset("Level", fields.radios("level", &LEVELS)),
        workflow::reach_fields(&fields, &model.reaches),
        fields
            .text("overriders", "Who may override")
            .mono()
            .optional()
            .hint("`group:NAME` or `user:NAME`, with commas between. Admins always may."),
        workspace::code_fields(&fields, "Where the policies are. Empty for the top."),
        workspace::credential_fields(
            &fields,
            &[("keep", "None, or the stored one", ""), workspace::CREDENTIALS[1], workspace::CREDENTIALS[2]]
        ),
        buttons(button("Save set").primary().permit(&model.create)),
    ];
    workflow::page(shell, "/policies")
        .lead("Every plan is checked against the newest commit of each set that reaches it.")
        .actions(button_link("/policies/try", "Try a draft"))
        .errors(&model.form)
        .render(parts![listed, section("Save a set", post(shell, "/policies", form))])
}
