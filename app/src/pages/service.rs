//! `/services/ID`.
//!
//! - `POST /services/ID/destroy-code {enabled: true|false}`

use super::workspaces;
use crate::ui::*;
use crate::{Permit, Role, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub id: String,
    pub description: String,
    /// Principals, such as `group:payments` or `user:owner`.
    pub owners: Vec<String>,
    pub reviewers: Vec<String>,
    pub requesters: Vec<String>,
    pub readers: Vec<String>,
    pub roles: Vec<Role>,
    pub max_period: i64,
    pub workspaces: Vec<workspaces::Row>,
    /// Whether a plan that destroys needs its one-time code.
    pub destroy_code: bool,
    pub edit: Permit,
    pub switch_destroy_code: Permit,
    pub create_workspace: Permit,
    pub request_access: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let summary = format!(
        "It has {} and {} to request.",
        words::count(model.workspaces.len(), "workspace"),
        words::count(model.roles.len(), "role")
    );
    let facts = Facts::default()
        .with("Owners", tags(&model.owners, "Nobody"))
        .with("Reviewers", tags(&model.reviewers, "None named"))
        .with("Requesters", tags(&model.requesters, "The owners"))
        .with("Readers", tags(&model.readers, "None named"))
        .with("Longest access", time::duration(model.max_period))
        .with("History", link(&url::query("/audit", &[("service", &model.id)]), "Audit trail"));
    Page::new(shell, &model.id)
        .under("Services", "/services")
        .lead(filled(&model.description).unwrap_or(&summary))
        .actions(parts![
            action_link("button", &url::service(&model.id, "/edit"), "Edit", &model.edit),
            action_link("button primary", &url::ask_for_access(&model.id), "Request access", &model.request_access),
        ])
        .facts(facts)
        .render(parts![workspace_list(shell, model), section("Roles", roles(model)), destroy_code(shell, model)])
}

fn workspace_list(shell: &Shell, model: &Model) -> Html {
    let href = url::query("/workspaces/new", &[("service", &model.id)]);
    let create = |class| action_link(class, &href, "Create a workspace", &model.create_workspace);
    if model.workspaces.is_empty() {
        return section("Workspaces", run::first_workspace(create("button"), &model.id));
    }
    section("Workspaces", parts![workspaces::rows(shell.now, &model.workspaces), buttons(create("button"))])
}

fn roles(model: &Model) -> Html {
    if model.roles.is_empty() {
        return none("No role can be requested. Add an `[[access.roles]]` table to the service's file.");
    }
    let rows = model.roles.iter().map(|role| {
        parts![
            strong(&role.name),
            &role.target,
            code(&role.role),
            filled(&role.scope).map_or_else(|| muted("This service"), code)
        ]
    });
    table(&["Name", "Target", "Grants", "Scope"], rows)
}

fn destroy_code(shell: &Shell, model: &Model) -> Html {
    let (state, text, label, value) = if model.destroy_code {
        let text = "A plan that destroys or replaces anything waits until a one-time code is typed.";
        (status(Tone::Ok, "On"), text, "Turn the destroy code off", "false")
    } else {
        let text = "A plan that destroys or replaces resources is confirmed like any other.";
        (status(Tone::Warning, "Off"), text, "Turn the destroy code on", "true")
    };
    let switch = button(label).sends("enabled", value).permit(&model.switch_destroy_code);
    let body = parts![
        paragraph(parts![text, " Switching is recorded in the audit trail."]),
        post_button(shell, &url::service(&model.id, "/destroy-code"), switch),
    ];
    section_with("Destroy code", state, body)
}
