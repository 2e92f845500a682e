//! `/workspaces/WS/variables`. Edit links add `?key=&kind=`: fill `form` from that variable.
//!
//! - `POST /workspaces/WS/variables {key, value, kind: terraform|env, hcl, sensitive}`
//! - `POST /workspaces/WS/variables/delete {key, kind}`

use crate::ui::workspace::{Tab, cli, tab};
use crate::ui::*;
use crate::{Form, Permit, Shell, Value, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    pub variables: Vec<Variable>,
    pub form: Form,
    pub edit: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub key: String,
    /// Absent for a sensitive variable.
    pub value: Option<String>,
    /// An environment variable, not a Terraform one.
    pub is_env: bool,
    pub hcl: bool,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let listed = if model.variables.is_empty() {
        let text = "Set input variables and provider credentials here. `*.auto.tfvars` and `terraform.tfvars` in the folder count too.";
        empty("No variables yet", text, nothing(), Some(&cli("var set", &model.head, "KEY VALUE")))
    } else {
        table(&["Key", "Value", "Kind", ""], model.variables.iter().map(|variable| cells(shell, model, variable)))
    };
    tab(shell, &model.head, Tab::Variables)
        .lead("Variables are stored encrypted. A change counts from the next run.")
        .errors(&model.form)
        .render(parts![listed, section("Set a variable", form(shell, model))])
}

fn cells(shell: &Shell, model: &Model, variable: &Variable) -> Vec<Html> {
    let (kind, label) = match (variable.is_env, variable.hcl) {
        (true, _) => ("env", "Environment"),
        (false, true) => ("terraform", "Terraform, HCL"),
        (false, false) => ("terraform", "Terraform"),
    };
    let path = url::workspace(&model.head.name, "/variables");
    let edit = format!("{}#set-a-variable", url::query(&path, &[("key", &variable.key), ("kind", kind)]));
    let controls = parts![
        hidden("key", &variable.key),
        hidden("kind", kind),
        model.edit.is_allowed().then(|| classed_link(
            "button small",
            &edit,
            parts!["Edit", span("unseen", parts![" ", &variable.key])]
        )),
        button("Delete").class("button small").about(&variable.key).disabled_unless(&model.edit),
    ];
    let value = variable.value.as_ref().map_or(Value::Sensitive, |value| Value::Value(words::clip(value, 400)));
    parts![code(&variable.key), diff::value(&value), label, post_button(shell, &format!("{path}/delete"), controls)]
}

fn form(shell: &Shell, model: &Model) -> Html {
    let fields = Fields::new("variable", &model.form);
    let mut value = fields.area("value", "Value", 3).mono();
    if model.form.is_checked("sensitive") {
        value = value.secret().hint("A sensitive value is never sent back to the browser. Type it again.");
    }
    let kinds = [("terraform", "Terraform variable", ""), ("env", "Environment variable", "")];
    let body = parts![
        fields.text("key", "Key").mono().required().hint("Setting a key that exists replaces its value."),
        value,
        fieldset("Kind", fields.radios("kind", &kinds)),
        side_by_side(parts![
            fields.checkbox("sensitive", "Sensitive", "Never shown again, and masked in logs."),
            fields.checkbox("hcl", "HCL", "Read the value as a list, map or number."),
        ]),
        buttons(button("Save variable").primary().permit(&model.edit)),
    ];
    post(shell, &url::workspace(&model.head.name, "/variables"), body)
}
