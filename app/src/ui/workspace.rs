//! What a workspace's pages share.

use super::*;
use crate::{Engine, Lock, Shell, WorkspaceHead};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Overview,
    Runs,
    Drift,
    State,
    Variables,
    Settings,
}

/// One of the workspace's tabs.
pub fn tab<'a>(shell: &'a Shell, head: &WorkspaceHead, current: Tab) -> Page<'a> {
    let tabs = [
        (Tab::Overview, "Overview", ""),
        (Tab::Runs, "Runs", "/runs"),
        (Tab::Drift, "Drift", "/drift"),
        (Tab::State, "State", "/state"),
        (Tab::Variables, "Variables", "/variables"),
        (Tab::Settings, "Settings", "/settings"),
    ];
    Page::new(shell, &head.name)
        .under("Workspaces", "/workspaces")
        .under(&head.service, &url::query("/workspaces", &[("service", &head.service)]))
        .badge(parts![tag(&head.environment), head.managed_by.as_ref().map(|_| parts![" ", tag("Kubernetes")])])
        .tabs(&tabs.map(|(tab, label, tail)| (label, url::workspace(&head.name, tail), tab == current)))
}

/// A page below the workspace's tabs.
pub fn subpage<'a>(shell: &'a Shell, head: &WorkspaceHead, title: &str) -> Page<'a> {
    Page::new(shell, title).under("Workspaces", "/workspaces").under(&head.name, &url::workspace(&head.name, ""))
}

/// `lockhouse VERB WORKSPACE REST`.
pub fn cli(verb: &str, head: &WorkspaceHead, rest: &str) -> String {
    format!("lockhouse {verb} {} {rest}", words::shell_word(&head.name)).trim_end().to_owned()
}

pub fn lock_notice(now: i64, lock: &Lock, body: impl Part) -> Html {
    let holder = match &lock.run {
        Some(run) => link(&url::run(run, ""), "a run"),
        None => (&lock.holder).html(),
    };
    let title = parts!["The state was locked by ", holder, " ", time::relative(now, lock.since)];
    notice(Tone::Warning, title, body)
}

pub fn managed_notice(head: &WorkspaceHead) -> Option<Html> {
    let title = parts!["Managed from Kubernetes, by the Workspace resource ", code(head.managed_by.as_ref()?)];
    let text = "Change its code and variables there. The operator overwrites what is changed here.";
    Some(notice(Tone::Info, title, paragraph(text)))
}

pub fn no_engine() -> Html {
    let how = "Put `tofu` or `terraform` on the server's PATH, or in a folder named by `engine_dirs` under `[execution]`. \
               Or give a workspace an engine version, and Lockhouse downloads it and verifies its checksum.";
    notice(Tone::Warning, "Neither OpenTofu nor Terraform is installed", paragraph(prose(how)))
}

/// The fields that creating a workspace and editing it share, after its name and service.
pub fn source_fields(
    fields: &Fields,
    environments: &[String],
    engines: &[Engine],
    pools: &[String],
    credentials: &[(&str, &str, &str)],
) -> Html {
    let installed: Vec<_> = engines.iter().map(|engine| format!("`{} {}`", engine.name, engine.version)).collect();
    let version_hint = match installed.as_slice() {
        [] => "The version to download, such as `1.11.5`.".to_owned(),
        _ => format!("Installed: {}. Any other is downloaded.", words::join(&installed, "and")),
    };
    let engine_names = labelled(&[("", "Newest installed"), ("tofu", "OpenTofu"), ("terraform", "Terraform")]);
    let execution = parts![
        fields.select("environment", "Environment", options(None, environments)),
        (pools.len() > 1)
            .then(|| fields.select("pool", "Pool", options(None, pools)).hint("Its workers perform the runs.")),
        side_by_side(parts![
            fields.select("engine", "Engine", engine_names),
            fields.text("engine_version", "Engine version").mono().optional().hint(&version_hint),
        ]),
        fields.checkbox(
            "state_only",
            "Only store state",
            "It has no repository and no runs. People run the engine themselves."
        ),
    ];
    parts![
        code_from(
            fields.text("repo", "Repository").mono().optional().hint(
                "An HTTPS or SSH address that Git can clone. With none, the code comes from `tofu` or `terraform` itself."
            ),
            fields,
            "Where the root module is. Empty for the top."
        ),
        credential_fields(fields, credentials),
        fieldset("Execution", execution)
    ]
    .html()
}

pub fn code_fields(fields: &Fields, folder_hint: &str) -> Html {
    let repository =
        fields.text("repo", "Repository").mono().required().hint("An HTTPS or SSH address that Git can clone.");
    code_from(repository, fields, folder_hint)
}

fn code_from(repository: impl Part, fields: &Fields, folder_hint: &str) -> Html {
    let code = parts![
        repository,
        side_by_side(parts![
            fields.text("branch", "Branch").mono().optional().hint("Empty for the repository's default."),
            fields.text("dir", "Folder").mono().optional().hint(folder_hint),
        ]),
    ];
    fieldset("Code", code)
}

pub fn credential_fields(fields: &Fields, credentials: &[(&str, &str, &str)]) -> Html {
    let token = side_by_side(parts![
        fields.password("token", "Access token").mono(),
        fields.text("username", "User name").mono().optional()
    ]);
    let key = parts![
        fields.area("ssh_key", "Private key", 4).mono().secret().hint("Stored encrypted and never shown again."),
        fields
            .area("known_hosts", "Known hosts", 2)
            .mono()
            .hint("The server's host key, as `ssh-keyscan HOST` prints it."),
    ];
    let credential = parts![fields.radios("credential", credentials), div("when-token", token), div("when-ssh", key)];
    fieldset("Git credential", credential)
}

pub const CREDENTIALS: [(&str, &str, &str); 3] = [("none", "None", ""), ("token", "Token", ""), ("ssh", "SSH key", "")];
