//! `/workspaces/WS/variables`, with the forms of `ui::variables` at that path.

use crate::ui::workspace::{Tab, cli, tab};
use crate::ui::*;
use crate::{Form, Permit, Shell, Variable, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    pub variables: Vec<Variable>,
    /// Every value that is offered, each winner before its losers.
    pub offers: Vec<Offer>,
    pub form: Form,
    pub edit: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub variable: Variable,
    /// The name and reach of its set; absent for the workspace's own.
    pub set: Option<(String, String)>,
    pub loses_because: Option<String>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let path = url::workspace(&model.head.name, "/variables");
    let listed = if model.variables.is_empty() {
        let text = "Set input variables and provider credentials here, or share them in a variable set. `*.auto.tfvars` and `terraform.tfvars` in the folder count too.";
        empty("No variables of its own", text, nothing(), Some(&cli("var set", &model.head, "KEY VALUE")))
    } else {
        variables::listed(shell, &path, &model.variables, &model.edit)
    };
    let has_choice = model.offers.iter().any(|offer| offer.set.is_some() || offer.loses_because.is_some());
    tab(shell, &model.head, Tab::Variables)
        .lead("Variables are stored encrypted. A change counts from the next run.")
        .errors(&model.form)
        .render(parts![
            listed,
            has_choice.then(|| offers(&model.offers)),
            variables::form(shell, &path, &model.form, &model.edit)
        ])
}

fn offers(offers: &[Offer]) -> Html {
    let rows = offers.iter().map(|offer| {
        let from = match &offer.set {
            Some((name, reach)) => {
                parts![link(&url::variable_set(name, ""), name), detail(format!("For {reach}"))].html()
            }
            None => "This workspace".html(),
        };
        let verdict = match &offer.loses_because {
            Some(why) => parts![status(Tone::Closed, "Overridden"), detail(words::sentence(why))].html(),
            None => status(Tone::Ok, "Used"),
        };
        parts![
            parts![code(&offer.variable.key), detail(variables::kind(&offer.variable).1)],
            variables::value(&offer.variable),
            from,
            verdict
        ]
    });
    section("What a run gets", table(&["Key", "Value", "From", "Outcome"], rows))
}
