//! `/workspaces/WS/state?q=&page=`.
//!
//! - `GET /workspaces/WS/state/download`
//! - `POST /workspaces/WS/state/unlock {lock_id}`
//! - `POST /workspaces/WS/state/push {file, state, force}`, as `multipart/form-data` with `csrf` as its first part.
//!   Use `file` unless it is empty. Pasted state holds secrets, so it is not written back after a refusal.

use crate::ui::workspace::{Tab, cli, lock_notice, tab};
use crate::ui::*;
use crate::{Form, Lock, Output, Permit, Shell, StateResource, StateVersion, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    /// Absent while there is no state.
    pub current: Option<StateVersion>,
    pub lineage: String,
    pub resources: Vec<StateResource>,
    pub outputs: Vec<Output>,
    pub lock: Option<Lock>,
    pub push_form: Form,
    /// Seeing attributes and downloading.
    pub read: Permit,
    pub push: Permit,
    pub unlock: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let path = url::workspace(&model.head.name, "/state");
    let page = tab(shell, &model.head, Tab::State).errors(&model.push_form);
    let versions = button_link(&format!("{path}/versions"), "Versions");
    let lock = model.lock.as_ref().map(|lock| unlock(shell, model, lock));
    let Some(current) = &model.current else {
        let text = "The first apply writes it. To bring in a state from elsewhere, push it.";
        let none = empty("No state yet", text, nothing(), Some(&cli("state push", &model.head, "FILE")));
        return page.lead("Lockhouse holds no state for this workspace.").actions(versions).render(parts![
            lock,
            none,
            push(shell, model)
        ]);
    };
    let download = match model.read {
        Permit::Allowed => button_link(&format!("{path}/download"), "Download"),
        Permit::Blocked(_) => button("Download").disabled_unless(&model.read).html(),
    };
    let contents = format!(
        "The state records {} and {}, last written ",
        words::count(current.resources, "resource"),
        words::count(model.outputs.len(), "output")
    );
    let facts = state::facts(current).maybe("Lineage", filled(&model.lineage).map(code));
    page.lead(parts![contents, time::relative(shell.now, current.created_at), "."])
        .actions(parts![versions, download])
        .facts(facts.with("Lock", if model.lock.is_some() { "Held" } else { "Free" }))
        .render(parts![
            lock,
            state::locked_out(&model.read, &model.head.service),
            state::outputs(&model.outputs),
            state::resources(shell, &model.resources, &model.read, path),
            push(shell, model),
        ])
}

fn unlock(shell: &Shell, model: &Model, lock: &Lock) -> Html {
    let form = parts![hidden("lock_id", &lock.id), button("Force unlock").permit(&model.unlock)];
    let body = parts![
        paragraph("Force the lock only when its holder is gone: two writers at once can corrupt the state."),
        detail(parts!["Lock ", code(&lock.id), " · ", &lock.holder]),
        post_button(shell, &url::workspace(&model.head.name, "/state/unlock"), form),
    ];
    lock_notice(shell.now, lock, body)
}

fn push(shell: &Shell, model: &Model) -> Html {
    let fields = Fields::new("push", &model.push_form);
    let form = parts![
        paragraph("The file becomes a new version. Earlier versions are kept."),
        fields.file("file", "State file"),
        fields
            .area("state", "Or paste its JSON", 5)
            .mono()
            .secret()
            .hint("State holds secrets, so a refused paste is not shown again."),
        fields.checkbox("force", "Force", "Accept another lineage or an older serial."),
        buttons(button("Push state").permit(&model.push)),
    ];
    let form = post_with_file(shell, &url::workspace(&model.head.name, "/state/push"), form);
    fold("fold", model.push_form.is_refused(), "Push a state file", form)
}
