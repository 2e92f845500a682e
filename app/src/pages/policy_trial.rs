//! `/policies/try`.
//!
//! - `POST /policies/try {policy, service}`; answer it with this page and [`Model::tried`].

use crate::ui::*;
use crate::{Findings, Form, RunSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub form: Form,
    /// Those whose state the viewer may read.
    pub services: Vec<String>,
    pub tried: Option<Vec<(RunSummary, Findings)>>,
}

const EXAMPLE: &str = r#"package main

deny contains message if {
    some resource in input.resource_changes
    "delete" in resource.change.actions
    input.lockhouse.environment == "production"
    message := sprintf("%s would be deleted", [resource.address])
}
"#;

pub fn render(shell: &Shell, model: &Model) -> String {
    let fields = Fields::new("draft", &model.form);
    let form = parts![
        fields.area("policy", "Policy (Rego)", 14).mono().required().or(EXAMPLE),
        fields.one_of("service", "Plans of", Some("Every service whose state you may read"), &model.services),
        buttons(button("Try on past plans").primary()),
    ];
    let guide = Facts::default()
        .with("Input", prose("The plan, as `tofu show -json` prints it."))
        .with("Besides", prose("`input.lockhouse` has `author`, `author_groups`, `service`, `workspace`, `environment`, `time`, `weekday` and `hour`."))
        .with("From a terminal", command("lockhouse policy try FILE"));
    Page::new(shell, "Try a draft policy")
        .under("Policies", "/policies")
        .lead("See what it would have said about the 20 newest plans. Nothing is saved.")
        .errors(&model.form)
        .facts(guide)
        .render(parts![
            model.tried.as_deref().map(|tried| results(shell.now, tried)),
            post(shell, "/policies/try", form)
        ])
}

fn results(now: i64, tried: &[(RunSummary, Findings)]) -> Html {
    let denied = tried.iter().filter(|(_, findings)| !findings.denials.is_empty()).count();
    let rows = tried.iter().map(|(run, findings)| {
        parts![
            parts![row_link(&url::run(&run.id, ""), &run.workspace), detail(time::relative(now, run.created_at))],
            run::counts(run.counts),
            workflow::findings(findings)
        ]
    });
    let body = match tried.is_empty() {
        true => none("The draft is valid, but there is no plan to try it on."),
        false => parts![
            paragraph(format!("It denies {denied} of {}.", words::count(tried.len(), "plan"))),
            table(&["Plan", "Changes", "Verdict"], rows)
        ]
        .html(),
    };
    announce("status", section("Result", body))
}
