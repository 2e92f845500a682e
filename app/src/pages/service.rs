//! `/services/ID`.
//!
//! - `POST /services/ID/settings {enable_breakglass, max_period, mention}`
//! - `POST /services/ID/destroy-code {enabled: true|false}`

use super::workspaces;
use crate::ui::*;
use crate::{Form, Permit, Role, Shell};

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
    /// The most that owners may set it to.
    pub longest_allowed: i64,
    /// The workspace whose output sets the settings.
    pub settings_workspace: Option<String>,
    pub settings: Form,
    /// The channels that hear of its break-glass.
    pub alerted: Vec<String>,
    /// Where operations can be run, as in "payments-prod on prod-cluster".
    pub namespaces: Vec<String>,
    /// The first of them.
    pub workspaces: Vec<workspaces::Row>,
    pub all_workspaces: usize,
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
        words::count(model.all_workspaces, "workspace"),
        words::count(model.roles.len(), "role")
    );
    let facts = Facts::default()
        .with("Owners", tags(&model.owners, "Nobody"))
        .with("Reviewers", tags(&model.reviewers, "None named"))
        .with("Requesters", tags(&model.requesters, "The owners"))
        .with("Readers", tags(&model.readers, "None named"))
        .with("Longest access", time::duration(model.max_period))
        .maybe(
            "Operations in",
            (!model.namespaces.is_empty()).then(|| {
                link(&url::query("/operations", &[("service", &model.id)]), words::join(&model.namespaces, "and"))
            }),
        )
        .with("History", link(&url::query("/audit", &[("service", &model.id)]), "Audit trail"));
    Page::new(shell, &model.id)
        .under("Services", "/services")
        .lead(filled(&model.description).unwrap_or(&summary))
        .actions(parts![
            action_link("button", &url::service(&model.id, "/edit"), "Edit", &model.edit),
            action_link("button primary", &url::ask_for_access(&model.id), "Request access", &model.request_access),
        ])
        .errors(&model.settings)
        .facts(facts)
        .render(parts![
            workspace_list(shell, model),
            section("Roles", roles(model)),
            settings(shell, model),
            destroy_code(shell, model)
        ])
}

fn workspace_list(shell: &Shell, model: &Model) -> Html {
    let href = url::query("/workspaces/new", &[("service", &model.id)]);
    let create = |class| action_link(class, &href, "Create a workspace", &model.create_workspace);
    if model.workspaces.is_empty() {
        return section("Workspaces", run::first_workspace(create("button"), &model.id));
    }
    let all = (model.all_workspaces > model.workspaces.len())
        .then(|| button_link(&url::query("/workspaces", &[("service", &model.id)]), "See all of them"));
    section(
        "Workspaces",
        parts![workspaces::rows(shell.now, &model.workspaces), buttons(parts![all, create("button")])],
    )
}

fn roles(model: &Model) -> Html {
    if model.roles.is_empty() {
        return none("No role can be requested. Add an `[[access.roles]]` table to the service's file.");
    }
    let rows = model.roles.iter().map(|role| {
        parts![
            parts![
                strong(&role.name),
                filled(&role.description).map(detail),
                (!role.rules.is_empty()).then(|| detail(role.rules.join(" · ")))
            ],
            &role.target,
            code(&role.role),
            filled(&role.scope).map_or_else(|| muted("This service"), code)
        ]
    });
    table(&["Name", "Target", "Grants", "Scope"], rows)
}

fn settings(shell: &Shell, model: &Model) -> Html {
    let fields = Fields::new("settings", &model.settings);
    let glass = format!(
        "Whoever may ask for a role can take it at once, with no review. {}",
        access::who_is_alerted(&model.alerted)
    );
    let longest = format!("Extensions included. An admin allows up to {}.", time::duration(model.longest_allowed));
    let source = model.settings_workspace.as_ref().map(|name| {
        paragraph(parts![
            "The next apply of ",
            link(&url::workspace(name, ""), name),
            " sets these again from its code."
        ])
    });
    let form = parts![
        fields.checkbox("enable_breakglass", "Allow break-glass", &glass),
        div("short", fields.text("max_period", "Longest period").mono().required().hint(&longest)),
        fields.text("mention", "Whom to mention").mono().optional().hint(
            "In notices of requests and break-glass: Slack ids (`U…`, `S…`), `here`, `channel` or e-mail addresses."
        ),
        buttons(button("Save settings").permit(&model.edit)),
    ];
    section("Access settings", parts![source, post(shell, &url::service(&model.id, "/settings"), form)])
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
