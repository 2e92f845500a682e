//! `/failures`. Links add `?name=` to edit a rule, or `?pattern=&provider=` to start one: fill `form` from those.
//!
//! - `POST /failures/rules {name, pattern, provider, class, message, link}` and `POST /failures/rules/RULE/delete`
//! - `POST /failures/try`, with the same fields; answer it with this page and [`Model::trial`].

use std::cmp::Reverse;

use crate::ui::*;
use crate::{Form, Permit, RunSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The most frequent first.
    pub unclassified: Vec<Group>,
    pub rules: Vec<Rule>,
    pub form: Form,
    pub trial: Option<Trial>,
    pub edit: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub shape: String,
    /// A pattern that matches the group.
    pub pattern: String,
    pub provider: String,
    pub count: usize,
    pub workspaces: usize,
    pub latest: RunSummary,
}

#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub name: String,
    pub pattern: String,
    pub provider: String,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub looked_at: usize,
    pub count: usize,
    /// Each with its failure's message.
    pub newest: Vec<(RunSummary, String)>,
}

fn to_form(pairs: &[(&str, &str)], label: &str, about: &str) -> Html {
    classed_link(
        "button small",
        &format!("{}#write-a-rule", url::query("/failures", pairs)),
        parts![label, span("unseen", parts![" ", about])],
    )
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let group = |group: &Group| {
        parts![
            parts![row_link(&url::run(&group.latest.id, ""), &group.shape), filled(&group.provider).map(detail)],
            parts![words::number(group.count), detail(format!("in {}", words::count(group.workspaces, "workspace")))],
            time::relative(shell.now, group.latest.created_at),
            to_form(&[("pattern", &group.pattern), ("provider", &group.provider)], "Write a rule", &group.shape),
        ]
    };
    let rule = |rule: &Rule| {
        let controls = parts![
            to_form(&[("name", &rule.name)], "Edit", &rule.name),
            button("Delete").class("button small").about(&rule.name).disabled_unless(&model.edit)
        ];
        parts![
            parts![strong(&rule.name), filled(&rule.provider).map(detail)],
            code(&rule.pattern),
            words::clip(&rule.message, 200),
            post_button(shell, &format!("/failures/rules/{}/delete", url::encode(&rule.name)), controls)
        ]
    };
    let groups = Listing::new(shell, &model.unclassified, "Most frequent")
        .filter("error or provider", |it| [&it.shape, &it.provider])
        .sort("Last seen", |it| Reverse(it.latest.created_at))
        .at(&paging::Place::at("/failures", "unclassified"));
    let rules = Listing::with_parameters(parameters!("rules"), shell, &model.rules, "Name")
        .filter("rule, pattern or provider", |it| [&it.name, &it.pattern, &it.provider])
        .sort("Provider", |it| &it.provider)
        .at(&paging::Place::at("/failures", "rules"));
    workflow::page(shell, "/failures")
        .lead("A rule gives a provider's error its own class, next step and link.")
        .errors(&model.form)
        .render(parts![
            model.trial.as_ref().map(trial),
            section(
                "Unclassified",
                if model.unclassified.is_empty() {
                    none("Every recent failure that you may read has a class.")
                } else {
                    groups.table(&["Error", "Runs", "Last seen", ""], group)
                }
            ),
            section(
                "Rules",
                if model.rules.is_empty() {
                    none("There are only the built-in ones. Add more here, or with `lockhouse failure apply FILE`.")
                } else {
                    rules.table(&["Rule", "Pattern", "Next step", ""], rule)
                }
            ),
            section("Write a rule", form(shell, model)),
        ])
}

fn trial(trial: &Trial) -> Html {
    let rows = trial
        .newest
        .iter()
        .map(|(run, message)| parts![row_link(&url::run(&run.id, ""), &run.workspace), words::clip(message, 300)]);
    let lead = paragraph(parts![
        format!("The pattern matches {} of {}. ", trial.count, words::count(trial.looked_at, "past failure")),
        link("#write-a-rule", "Back to the rule")
    ]);
    announce("status", section("Result", parts![lead, (trial.count > 0).then(|| table(&["Workspace", "Error"], rows))]))
}

fn form(shell: &Shell, model: &Model) -> Html {
    let fields = Fields::new("rule", &model.form);
    let body = parts![
        fields
            .text("pattern", "Pattern")
            .mono()
            .required()
            .hint("A regular expression, found anywhere in the error and in any case."),
        side_by_side(parts![
            fields.text("name", "Name").mono().required(),
            fields.text("provider", "Provider").mono().optional().hint("Such as `aws`.")
        ]),
        fields.area("message", "Next step", 3).required(),
        side_by_side(parts![
            fields.text("link", "Link").mono().optional(),
            fields.text("class", "Class").mono().optional().hint("Empty for the rule's name.")
        ]),
        buttons(parts![
            button("Save rule").primary().permit(&model.edit),
            button("Try on past failures").posts_to("/failures/try".to_owned())
        ]),
    ];
    post(shell, "/failures/rules", body)
}
