//! The list and the form that a workspace's and a set's variables share.
//!
//! - `POST PATH {key, value, kind: terraform|env, hcl, sensitive}` and `POST PATH/delete {key, kind}`.
//! - Edit links add `?key=&kind=` to the page: fill the form from that variable.

use super::*;
use crate::{Form, Permit, Shell, Value, Variable};

pub fn kind(variable: &Variable) -> (&'static str, &'static str) {
    match (variable.is_env, variable.hcl) {
        (true, _) => ("env", "Environment"),
        (false, true) => ("terraform", "Terraform, HCL"),
        (false, false) => ("terraform", "Terraform"),
    }
}

pub fn value(variable: &Variable) -> Html {
    diff::value(&variable.value.as_ref().map_or(Value::Sensitive, |value| Value::Value(words::clip(value, 400))))
}

pub fn listed(shell: &Shell, path: &str, variables: &[Variable], may_edit: &Permit) -> Html {
    let rows = variables.iter().map(|variable| {
        let (kind, label) = kind(variable);
        let edit = format!("{}#set-a-variable", url::query(path, &[("key", &variable.key), ("kind", kind)]));
        let controls = parts![
            hidden("key", &variable.key),
            hidden("kind", kind),
            may_edit.is_allowed().then(|| classed_link(
                "button small",
                &edit,
                parts!["Edit", span("unseen", parts![" ", &variable.key])]
            )),
            button("Delete").class("button small").about(&variable.key).disabled_unless(may_edit),
        ];
        parts![code(&variable.key), value(variable), label, post_button(shell, &format!("{path}/delete"), controls)]
    });
    table(&["Key", "Value", "Kind", ""], rows)
}

pub fn form(shell: &Shell, path: &str, form: &Form, may_edit: &Permit) -> Html {
    let fields = Fields::new("variable", form);
    let mut value = fields.area("value", "Value", 3).mono();
    if form.is_checked("sensitive") {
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
        buttons(button("Save variable").primary().permit(may_edit)),
    ];
    section("Set a variable", post(shell, path, body))
}
