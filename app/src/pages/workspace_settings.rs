//! `/workspaces/WS/settings`.
//!
//! - `POST /workspaces/WS/settings {description, repo, branch, dir, environment, pool, engine, engine_version,
//!   credential: keep|none|token|ssh, token, username, ssh_key, known_hosts, require_other_confirmer, timeout,
//!   on_push: plan|apply|nothing, plan_pull_requests, apply_before_merge, counts_only, also_watch, check_drift,
//!   drift_every, on_drift: nothing|propose|undo, state_only, tags, state_readers}`.
//!   `keep` is offered, and is the default, when a credential is stored.
//! - `POST /workspaces/WS/delete {confirm_name, force}`. `force` is offered when the state still has resources.

use crate::ui::workspace::{CREDENTIALS, Tab, managed_notice, source_fields, tab};
use crate::ui::*;
use crate::{Engine, Form, Permit, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    /// The stored settings, or what was sent.
    pub form: Form,
    pub delete_form: Form,
    pub environments: Vec<String>,
    pub engines: Vec<Engine>,
    /// The first is the default.
    pub pools: Vec<String>,
    pub is_sandbox: bool,
    pub has_credential: bool,
    /// How many resources the current state records.
    pub resources: usize,
    pub edit: Permit,
    pub delete: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let fields = Fields::new("workspace", &model.form);
    let keep = model.has_credential.then_some(("keep", "Keep the stored one", ""));
    let credentials: Vec<_> = keep.into_iter().chain(CREDENTIALS).collect();
    let safeguards = parts![
        fields.checkbox("require_other_confirmer", "Require a second person", "The author of a run cannot confirm it."),
        fields
            .text("timeout", "Timeout")
            .mono()
            .optional()
            .hint("A plan or apply that takes longer is stopped. Such as `90m` or `2h`."),
    ];
    let form = parts![
        fields.text("description", "Description").optional(),
        fields.text("tags", "Tags").mono().optional().hint("Such as `app, tier=web`. A `cloud` block can choose workspaces by them."),
        source_fields(&fields, &model.environments, &model.engines, &model.pools, &credentials),
        (!model.is_sandbox).then(|| automation(&fields)),
        fields.area("state_readers", "Who may read its outputs", 2).mono().optional().hint(
            "For `terraform_remote_state`. One on each line: `SERVICE/WORKSPACE`, or `SERVICE/*` for all in this environment."
        ),
        fieldset("Safeguards", safeguards),
        buttons(button("Save settings").primary().permit(&model.edit)),
    ];
    tab(shell, &model.head, Tab::Settings)
        .lead("Changes count from the next run, and are recorded in the audit trail.")
        .errors(&model.form)
        .errors(&model.delete_form)
        .render(parts![
            managed_notice(&model.head),
            post(shell, &url::workspace(&model.head.name, "/settings"), form),
            delete(shell, model)
        ])
}

fn automation(fields: &Fields) -> Html {
    let on_push = [
        ("plan", "Plan", "The run waits for confirmation."),
        ("apply", "Apply", "It still waits for a destroy code, an override or a second person."),
        ("nothing", "Nothing", ""),
    ];
    let pull_requests = parts![
        fields.checkbox(
            "plan_pull_requests",
            "Plan each one that touches this workspace",
            "Whoever can push a branch then runs code with its credentials."
        ),
        fields.checkbox(
            "apply_before_merge",
            "Allow apply before merge",
            "By the comment `lockhouse apply`, once approved and mergeable."
        ),
        fields.checkbox(
            "counts_only",
            "Report only counts and a link",
            "No addresses, values or errors leave Lockhouse."
        ),
    ];
    let also = fields.area("also_watch", "More files that touch it", 2).mono().optional().hint("One pattern on each line, such as `shared/*.json`. Its folder and the local modules that it calls always count.");
    parts![
        fieldset("On a new commit", fields.radios("on_push", &on_push)),
        fieldset("Pull requests", pull_requests),
        also,
        fieldset("Drift", drift_fields(fields)),
    ]
    .html()
}

fn drift_fields(fields: &Fields) -> Html {
    let on_drift = [
        ("nothing", "Only tell the owners", ""),
        ("propose", "Propose to keep it", "A change to the code waits for a merge."),
        ("undo", "Undo it", "Not while a grant is in force. It still waits for a destroy code."),
    ];
    parts![
        fields.checkbox(
            "check_drift",
            "Check for drift",
            "On a schedule, and after each grant or operation on the service."
        ),
        fields.text("drift_every", "Time between checks").mono().example("1d"),
        fields.radios("on_drift", &on_drift),
    ]
    .html()
}

fn delete(shell: &Shell, model: &Model) -> Html {
    let (name, fields) = (&model.head.name, Fields::new("delete", &model.delete_form));
    let remaining = (model.resources > 0).then(|| {
        let destroy = link(&url::workspace(name, "/runs/new?mode=destroy"), "Destroy them first");
        let title = format!("The state still records {}", words::count(model.resources, "resource"));
        parts![
            notice(Tone::Warning, title, paragraph(parts!["Deleting the workspace leaves them running. ", destroy])),
            fields.checkbox("force", "Leave them running, unmanaged", ""),
        ]
    });
    let form = parts![
        paragraph("This removes the workspace with its variables, runs and state. It cannot be undone."),
        remaining,
        fields.text("confirm_name", &format!("Type {name} to confirm")).mono().required(),
        buttons(button("Delete workspace").destructive().permit(&model.delete)),
    ];
    section("Delete this workspace", post(shell, &url::workspace(name, "/delete"), form))
}
