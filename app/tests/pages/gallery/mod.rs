//! Every page, empty and filled, by name.

use lockhouse_app::Permit::Allowed;
use lockhouse_app::pages::*;
use lockhouse_app::*;

use crate::samples::{MINUTE, NOW, Samples};

pub type Gallery = Vec<(String, String)>;

/// Renders a page twice: from its default model, and with the given fields.
macro_rules! show {
    ($gallery:ident, $shell:expr, $page:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut model = $page::Model::default();
        $gallery.push((format!("{}-empty", stringify!($page)), $page::render($shell, &model)));
        $(model.$field = $value;)*
        $gallery.push((stringify!($page).to_owned(), $page::render($shell, &model)));
    }};
}

mod access;
mod contracts;
mod drift;
mod fabrics;
mod mesh;
mod pools;
mod registry;
mod switch_over;
mod upgrades;
mod workflow;

pub fn all(s: Samples) -> Gallery {
    [
        doorway(s),
        home(s),
        catalogue(s),
        infrastructure(s),
        workflow::settings(s),
        workflow::changes(s),
        drift::pages(s),
        contracts::pages(s),
        fabrics::pages(s),
        upgrades::pages(s),
        registry::pages(s),
        mesh::pages(s),
        pools::pages(s),
        switch_over::pages(s),
        states(s),
        access::requests(s),
        access::operations(s),
        access::oversight(s),
        administration(s),
    ]
    .concat()
}

fn doorway(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), Shell { user: None, ..s.shell(Section::None) });
    show!(
        gallery,
        &shell,
        sign_in {
            provider: Some(s.text("id.example.com")),
            next: s.text("/runs/1"),
            error: Some(s.text("this link was already used"))
        }
    );
    show!(gallery, &shell, cli_login { request: vec![("state", s.text("abc"))], life: s.text("90d") });
    show!(gallery, &shell, sign_in_link { token: s.text("token") });
    show!(
        gallery,
        &s.shell(Section::None),
        error {
            status: 403,
            message: s.text("you may not read the state of payments"),
            hint: Some(s.text("ask for it: `lockhouse access request --service payments`")),
            request_id: s.text("4f9a1c"),
            service: Some(s.text("payments")),
        }
    );
    gallery
}

fn home(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Inbox));
    show!(
        gallery,
        &shell,
        inbox {
            to_review: vec![s.request(RequestStatus::Pending)],
            to_sign_off: vec![s.request(RequestStatus::Released)],
            operations_to_review: vec![s.operation(OperationStatus::Pending)],
            glass_services: s.texts(&["payments", "search"]),
            to_confirm: vec![s.run(RunStatus::NeedsConfirmation)],
            interrupted: vec![s.run(RunStatus::Interrupted)],
            failing_grants: vec![inbox::FailingGrant {
                request: s.request(RequestStatus::Approved),
                error: s.text("The cluster did not answer.")
            }],
            access: vec![s.request(RequestStatus::Active), s.request(RequestStatus::Pending)],
            in_progress: vec![s.run(RunStatus::Applying)],
            has_services: true,
            has_workspaces: true,
        }
    );
    let hit = search::Hit {
        kind: s.text("Workspace"),
        title: s.text("payments-prod"),
        detail: s.text("payments"),
        href: s.text("/workspaces/a"),
    };
    show!(gallery, &shell, search { query: s.text("pay"), hits: vec![hit] });
    gallery
}

fn workspace_rows(s: Samples) -> Vec<workspaces::Row> {
    let row = |name, environment, status: Option<RunStatus>| workspaces::Row {
        is_managed: true,
        name: s.text(name),
        description: s.text("Databases and roles"),
        service: s.text("payments"),
        environment: s.text(environment),
        last_run: status.map(|status| s.run(status)),
    };
    vec![
        row("payments-prod", "production", Some(RunStatus::NeedsConfirmation)),
        row("payments-test", "test", Some(RunStatus::Applied)),
        row("payments-edge", "test", None),
    ]
}

fn catalogue(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Services));
    let (id, description, owners) =
        (s.text("payments"), s.text("Card payments and the ledger."), s.texts(&["group:payments"]));
    let row = services::Row {
        id: id.clone(),
        description: description.clone(),
        owners: owners.clone(),
        workspaces: 3,
        roles: s.texts(&["k8s-edit"]),
    };
    show!(
        gallery,
        &shell,
        services { services: vec![row], pages: Pages { number: 2, size: 100, total: 250 }, create: Allowed }
    );
    show!(
        gallery,
        &shell,
        service {
            id: id.clone(),
            description: description,
            owners: owners,
            reviewers: s.texts(&["group:payments-leads", "user:admin"]),
            roles: s.roles(),
            max_period: 480 * MINUTE,
            settings: s.form(&[("mention", "here")]),
            settings_workspace: Some(s.text("payments-prod")),
            alerted: s.texts(&["security"]),
            namespaces: s.texts(&["payments-prod on prod-cluster"]),
            workspaces: workspace_rows(s),
            all_workspaces: 120,
            destroy_code: true,
            edit: s.blocked(),
            create_workspace: Allowed,
            request_access: Allowed,
        }
    );
    show!(
        gallery,
        &shell,
        service_edit {
            id: Some(id),
            form: s.refused(
                &[("definition", "id = \"payments\"\nowner = []\n")],
                "definition",
                "line 2: unknown key `owner`"
            ),
            error_line: Some(2),
            targets: s.texts(&["lockhouse"]),
            save: Allowed,
        }
    );
    gallery
}

fn engines(s: Samples) -> Vec<Engine> {
    vec![Engine { name: s.text("tofu"), version: s.text("1.11.5"), path: s.text("/opt/engines/tofu") }]
}

fn infrastructure(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Infrastructure));
    let history = RunStatus::ALL.map(|status| s.run(status)).to_vec();
    let settings =
        [("name", "payments-prod"), ("repo", "git.example.com/payments"), ("branch", "main"), ("credential", "token")];
    let variable = |key, value: Option<&str>| Variable {
        key: s.text(key),
        value: value.map(|value| s.text(value)),
        is_env: value.is_none(),
        hcl: false,
    };
    show!(
        gallery,
        &shell,
        workspaces {
            workspaces: workspace_rows(s),
            pages: Pages { number: 1, size: 3, total: 7 },
            filter: s.form(&[("q", "")]),
            services: s.texts(&["payments"]),
            create: Allowed
        }
    );
    show!(
        gallery,
        &shell,
        workspace_new {
            form: s.refused(&settings, "repo", "the repository cannot be reached"),
            services: s.texts(&["payments"]),
            environments: s.texts(&["production", "test"]),
        }
    );
    show!(
        gallery,
        &shell,
        workspace {
            head: s.head(),
            description: s.text("Databases and roles"),
            repo: s.text("https://git.example.com/payments/infra.git"),
            branch: s.text("main"),
            dir: s.text("prod"),
            engine: Some(s.text("tofu 1.11.5")),
            current_run: Some(s.run(RunStatus::NeedsConfirmation)),
            recent_runs: history[3..8].to_vec(),
            state: Some(s.version(7)),
            plan: Allowed,
            apply: Allowed,
        }
    );
    show!(
        gallery,
        &shell,
        runs {
            head: s.head(),
            runs: history,
            paging: Paging { older: Some(s.text("9")), has_newer: true },
            plan: Allowed
        }
    );
    show!(
        gallery,
        &shell,
        run_new {
            head: s.head(),
            form: s.refused(&[("targets", "a b"), ("message", "Retry")], "targets", "this is not an address"),
            plan: Allowed
        }
    );
    show!(
        gallery,
        &shell,
        variables {
            head: s.head(),
            variables: vec![variable("region", Some("eu-north-1")), variable("PGPASSWORD", None)],
            form: s.form(&[("key", ""), ("value", "")]),
            edit: Allowed,
        }
    );
    show!(
        gallery,
        &shell,
        workspace_settings {
            head: s.head(),
            form: s.form(&settings),
            environments: s.texts(&["production"]),
            engines: engines(s),
            has_credential: true,
            resources: 2,
            edit: Allowed,
            delete: Allowed
        }
    );
    gallery.push(("run-empty".into(), run_detail::render(&shell, &Default::default())));
    gallery.extend(
        RunStatus::ALL
            .map(|status| (format!("run-{}", status.as_str()), run_detail::render(&shell, &s.run_page(status)))),
    );
    gallery
}

fn states(s: Samples) -> Gallery {
    let (mut gallery, shell, page) = (Gallery::new(), s.shell(Section::Infrastructure), s.state_page());
    gallery.push(("state-empty".into(), state::render(&shell, &Default::default())));
    gallery.push(("state".into(), state::render(&shell, &page)));
    show!(
        gallery,
        &shell,
        state_versions { head: s.head(), versions: [8, 7, 6].map(|number| s.version(number)).to_vec() }
    );
    show!(
        gallery,
        &shell,
        state_version {
            head: s.head(),
            version: s.version(8),
            current: Some(7),
            changes: s.changes(),
            resources: page.resources,
            outputs: page.outputs,
            read: s.blocked(),
            roll_back: Allowed
        }
    );
    show!(gallery, &shell, state_diff { head: s.head(), from: 6, to: 7, changes: s.changes(), read: Allowed });
    gallery
}

fn administration(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Admin));
    let entry = |sequence: i64| audit::Entry {
        is_refusal: sequence % 5 == 0,
        sequence,
        at: NOW - (50 - sequence) * MINUTE,
        actor: s.text("reviewer"),
        action: s.text("access.approved"),
        service: s.text("payments"),
        subject: s.text("req-3h8w5t0b6n2f"),
        href: Some(s.text("/access/1")),
        details: if sequence == 41 { vec![] } else { vec![(s.text("period"), s.text("1h"))] },
    };
    show!(
        gallery,
        &s.shell(Section::Audit),
        audit {
            entries: [42, 41, 40].map(entry).to_vec(),
            filter: s.form(&[("actor", "reviewer")]),
            verify: Allowed,
            verification: Some(audit::Verification::Intact { entries: 42, head: s.text(&"9f2c41d7".repeat(8)) }),
        }
    );
    let token = account::Token {
        id: s.text("1"),
        name: s.text("laptop"),
        created_at: NOW,
        expires_at: NOW + 9000 * MINUTE,
        last_used_at: None,
    };
    let flashed = Shell { flash: Some(Flash::Success(s.text("The token was created."))), ..s.shell(Section::None) };
    show!(
        gallery,
        &flashed,
        account {
            groups: s.texts(&["payments"]),
            tokens: vec![token],
            new_token: Some(s.text("lh_example")),
            url: s.text("https://lockhouse.example.com")
        }
    );
    show!(
        gallery,
        &shell,
        admin {
            version: s.text("0.1.0"),
            database: s.text("SQLite"),
            checks: [admin::Verdict::Ok, admin::Verdict::Failed]
                .map(|verdict| admin::Check { area: "forge", verdict, message: s.text("it answered 401") })
                .into(),
            isolation: admin::Isolation::Partial(s.text("This kernel cannot restrict signals.")),
            engines: engines(s),
            failing_connections: s.texts(&["prod-cluster"]),
            backups: admin::Backups {
                is_scheduled: true,
                newest: Some((NOW - MINUTE, s.text("/var/backups/lockhouse/monday.backup"))),
                error: Some(s.text("the disk is full"))
            },
            failing_jobs: vec![admin::FailingJob {
                kind: s.text("sync_grant"),
                attempts: 4,
                error: s.text("connection refused"),
                next_try: Some(NOW + MINUTE)
            }],
            environments: vec![admin::Environment { name: s.text("production"), class: s.text("production") }],
        }
    );
    let user = |name, is_local| users::User {
        name: s.text(name),
        groups: s.texts(&["payments"]),
        is_local,
        is_admin: !is_local,
        disabled: false,
        disable: Allowed,
    };
    show!(
        gallery,
        &shell,
        users {
            users: vec![user("developer", true), user("admin", false)],
            edit_form: Some((
                s.text("developer"),
                s.refused(&[("groups", "a/b")], "groups", "a group name cannot hold a slash")
            )),
            issued: Some(users::Issued {
                user: s.text("developer"),
                token: Some(s.text("lh_example")),
                link: Some(s.text("https://lockhouse.example.com/auth/link/example"))
            }),
        }
    );
    gallery
}
