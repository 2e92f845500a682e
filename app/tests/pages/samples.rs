//! View models with something in every field.

use lockhouse_app::pages::*;
use lockhouse_app::*;

pub const NOW: i64 = 1_798_200_000_000;
pub const MINUTE: i64 = 60_000;

/// Makes models whose every text ends in `suffix`.
#[derive(Clone, Copy)]
pub struct Samples {
    pub suffix: &'static str,
}

pub const PLAIN: Samples = Samples { suffix: "" };

impl Samples {
    pub fn text(self, text: &str) -> String {
        format!("{text}{}", self.suffix)
    }

    pub fn texts(self, texts: &[&str]) -> Vec<String> {
        texts.iter().map(|text| self.text(text)).collect()
    }

    pub fn blocked(self) -> Permit {
        Permit::Blocked(self.text("Only an owner of payments can do this."))
    }

    pub fn shell(self, section: Section) -> Shell {
        let account = |name, about| DemoAccount { name: self.text(name), description: self.text(about) };
        Shell {
            user: Some(self.text("reviewer")),
            is_admin: true,
            csrf: self.text("csrf-token"),
            section,
            path: self.text("/here"),
            inbox_count: 3,
            demo_accounts: vec![
                account("developer", "Plans, applies and asks for access"),
                account("reviewer", "Approves requests"),
                account("admin", "Manages services and accounts"),
            ],
            now: NOW,
            asset_version: self.text("1"),
            ..Shell::default()
        }
    }

    pub fn form(self, values: &[(&str, &str)]) -> Form {
        Form::new(values.iter().map(|(name, value)| ((*name).to_owned(), self.text(value))).collect())
    }

    pub fn refused(self, values: &[(&str, &str)], field: &str, message: &str) -> Form {
        self.form(values).with_error(Some(field), self.text(message), Some(&self.text("check it and try again")))
    }

    pub fn act(self, by: &str, minutes_ago: i64, comment: &str) -> Act {
        Act { by: self.text(by), at: NOW - minutes_ago * MINUTE, comment: self.text(comment) }
    }

    pub fn head(self) -> WorkspaceHead {
        WorkspaceHead {
            managed_by: None,
            name: self.text("payments-prod"),
            service: self.text("payments"),
            environment: self.text("production"),
        }
    }

    pub fn run(self, status: RunStatus) -> RunSummary {
        let has_plan =
            !matches!(status, RunStatus::Queued | RunStatus::Planning | RunStatus::Failed | RunStatus::NoChanges);
        RunSummary {
            id: self.text("run-7k2m9x4q1d8c"),
            workspace: self.text("payments-prod"),
            status,
            message: self.text("Move the ledger to its own database"),
            author: self.text("developer"),
            created_at: NOW - 12 * MINUTE,
            counts: has_plan.then_some(Counts { add: 2, change: 1, destroy: 2 }),
            ..RunSummary::default()
        }
    }

    pub fn attribute(self, path: &str, before: Option<&str>, after: Option<&str>) -> AttributeChange {
        let value = |side: Option<&str>| side.map_or(Value::Absent, |text| Value::Value(self.text(text)));
        AttributeChange {
            path: self.text(path),
            before: value(before),
            after: value(after),
            changed: before != after,
            forces_replacement: false,
        }
    }

    pub fn change(self, address: &str, action: ChangeAction, attributes: Vec<AttributeChange>) -> ResourceChange {
        ResourceChange { address: self.text(address), action, attributes, ..ResourceChange::default() }
    }

    pub fn changes(self) -> Vec<ResourceChange> {
        let created = vec![
            self.attribute("name", None, Some("\"ledger_reader\"")),
            AttributeChange { after: Value::Sensitive, ..self.attribute("password", None, Some("")) },
        ];
        let updated = vec![
            self.attribute("connection_limit", Some("20"), Some("50")),
            self.attribute(
                "policy",
                Some("{\n  \"read\": true,\n  \"write\": false\n}"),
                Some("{\n  \"read\": true,\n  \"write\": true\n}"),
            ),
            self.attribute("login", Some("true"), Some("true")),
        ];
        let replaced = vec![
            AttributeChange { after: Value::Unknown, ..self.attribute("id", Some("\"ledger\""), None) },
            AttributeChange {
                forces_replacement: true,
                ..self.attribute("encoding", Some("\"LATIN1\""), Some("\"UTF8\""))
            },
            self.attribute("owner", Some("\"payments\""), Some("\"payments\"")),
        ];
        let deleted = self.change(
            "postgresql_schema.legacy",
            ChangeAction::Delete,
            vec![self.attribute("name", Some("\"legacy\""), None)],
        );
        let moved = self.change("postgresql_role.app", ChangeAction::Update, updated);
        vec![
            self.change("postgresql_role.reader", ChangeAction::Create, created),
            ResourceChange { previous_address: Some(self.text("postgresql_role.main")), ..moved },
            self.change("postgresql_database.ledger", ChangeAction::Replace, replaced),
            ResourceChange { reason: Some(self.text("It is no longer in the configuration.")), ..deleted },
        ]
    }

    pub fn run_page(self, status: RunStatus) -> run_detail::Model {
        use run_detail::*;
        let run = self.run(status);
        let applied = matches!(status, RunStatus::Applying | RunStatus::Applied | RunStatus::Interrupted);
        let event = |address, progress, recorded| ResourceEvent {
            address: self.text(address),
            action: ChangeAction::Create,
            progress,
            recorded,
        };
        let log = self.text("Initializing the backend...\nInitializing provider plugins...\n- Installing cyrilgdn/postgresql v1.25.0...\n\nWarning: Deprecated attribute\nPlan: 2 to add, 1 to change, 2 to destroy.\n");
        Model {
            service: self.text("payments"),
            environment: self.text("production"),
            branch: self.text("main"),
            commit: Some(self.text("9f2c41d7be03a55c")),
            contracts: vec![(false, self.text("reads network_v1.")), (true, self.text("it is deprecated"))],
            commit_subject: self.text("Give the ledger UTF-8"),
            engine: self.text("tofu 1.11.5"),
            plan_started_at: (status != RunStatus::Queued).then_some(NOW - 11 * MINUTE),
            plan_finished_at: run.counts.map(|_| NOW - 11 * MINUTE + 14_000),
            confirmed: applied.then(|| self.act("reviewer", 4, "Backup checked.")),
            apply_started_at: applied.then_some(NOW - 4 * MINUTE),
            plan: run.counts.map(|_| Plan {
                changes: self.changes(),
                undoes: vec![(self.text("postgresql_role.batch"), self.texts(&["login"]))],
                outputs: vec![self.attribute("database", Some("\"payments\""), Some("\"ledger\""))],
                drift: vec![self.change(
                    "postgresql_role.batch",
                    ChangeAction::Update,
                    vec![self.attribute("login", Some("false"), Some("true"))],
                )],
            }),
            policies: Policies {
                verdicts: vec![(self.text("baseline"), self.text("overridable"), self.findings())],
                overridden: applied.then(|| self.act("admin", 5, "Agreed.")),
                may_override: (status == RunStatus::NeedsConfirmation).then_some(Permit::Allowed),
            },
            pull_request: Some((self.text("pull-1"), self.text("infra#12"))),
            destroy_code: Some(self.text("K7M-4QX")),
            failure: (status == RunStatus::Failed).then(|| Failure {
                class: "foreign_backend".into(),
                message: self.text(
                    "the code names an s3 backend, and Lockhouse holds no state\nbackend \"s3\" at main.tf line 3",
                ),
                next_step: self.text("Take that state over, or start empty."),
                place: Some(self.text("main.tf:3")),
                has_link: true,
            }),
            interruption: (status == RunStatus::Interrupted).then(|| Interruption {
                stopping: false,
                importable: 1,
                events: vec![
                    event("postgresql_role.reader", Progress::Done, true),
                    event("postgresql_database.ledger", Progress::Started, false),
                ],
                recovery_version: Some(8),
                resolved: None,
            }),
            log: Log { next_offset: log.len() as u64, text: log, skipped_lines: 0 },
            confirm: Permit::Allowed,
            discard: Permit::Allowed,
            cancel: Permit::Allowed,
            resolve: Permit::Allowed,
            run,
            ..Model::default()
        }
    }

    pub fn findings(self) -> Findings {
        Findings {
            denials: self.texts(&["it deletes the ledger"]),
            warnings: self.texts(&["it has no owner"]),
            error: Some(self.text("p.rego:3")),
        }
    }

    pub fn roles(self) -> Vec<Role> {
        let role = |name, target, role, scope| Role {
            name: self.text(name),
            target: self.text(target),
            role: self.text(role),
            scope: self.text(scope),
            description: self.text("Restart workers and read their config"),
            rules: self.texts(&["2 approvals"]),
        };
        vec![
            role("k8s-edit", "prod-cluster", "edit", "payments-prod"),
            role("read-state", "lockhouse", "read-state", ""),
        ]
    }

    pub fn request(self, status: RequestStatus) -> RequestSummary {
        RequestSummary {
            id: self.text("req-3h8w5t0b6n2f"),
            service: self.text("payments"),
            requester: self.text("developer"),
            roles: self.texts(&["k8s-edit", "read-state"]),
            reason: self.text("Settlement jobs are stuck; restart the worker and read its config."),
            status,
            ending: false,
            period: 60 * MINUTE,
            created_at: NOW - 22 * MINUTE,
            expires_at: (status == RequestStatus::Active).then_some(NOW + 41 * MINUTE),
            break_glass: status == RequestStatus::Released,
            ..RequestSummary::default()
        }
    }

    pub fn request_page(self, status: RequestStatus) -> request::Model {
        use request::*;
        let state = match status {
            RequestStatus::Pending | RequestStatus::Denied => GrantState::NotGranted,
            RequestStatus::Approved => GrantState::Granting,
            RequestStatus::Active => GrantState::InForce,
            RequestStatus::Failed => GrantState::Failed,
            _ => GrantState::Removed,
        };
        let grant = |role| Grant {
            role,
            state,
            last_error: (state == GrantState::Granting).then(|| self.text("the cluster did not answer within 10 s")),
            next_retry: Some(NOW + 30_000),
            caveat: Some(self.text("An exec that is open at the end stays open.")),
            usage: (state == GrantState::InForce).then(|| Usage {
                command: self.text("kubectl --namespace payments-prod get pods"),
                has_password: true,
                is_built_in: true,
            }),
            ..Grant::default()
        };
        Model {
            request: self.request(status),
            reviewers: self.texts(&["group:payments-leads"]),
            reviews: Vec::from_iter((status != RequestStatus::Pending).then(|| Review {
                decision: if status == RequestStatus::Denied { Decision::Denied } else { Decision::Approved },
                act: self.act("reviewer", 19, "Only the worker, please."),
                period: None,
                via: Some(self.text("Slack member U0000001")),
            })),
            ended: (state == GrantState::Removed).then(|| self.act("developer", 2, "Done.")),
            alerts: vec![Alert {
                channel: self.text("security"),
                error: Some(self.text("it answered with status 500")),
                ..Alert::default()
            }],
            note: self.text("it needs a review, because being on call does not cover k8s-edit"),
            sign_off: Permit::Allowed,
            activated_at: matches!(state, GrantState::InForce | GrantState::Removed).then_some(NOW - 19 * MINUTE),
            grants: self.roles().into_iter().map(grant).collect(),
            decide: Permit::Allowed,
            release: Permit::Allowed,
            revoke: Permit::Allowed,
            ..Model::default()
        }
    }

    pub fn operation(self, status: OperationStatus) -> OperationSummary {
        let OperationPlace { service, target, namespace } = self.place();
        let [id, title, requester, reason] =
            ["op-1", "Restart worker", "developer", "It is stuck."].map(|text| self.text(text));
        OperationSummary { id, title, service, target, namespace, requester, reason, status, created_at: NOW - MINUTE }
    }

    pub fn place(self) -> OperationPlace {
        OperationPlace {
            service: self.text("payments"),
            target: self.text("prod-cluster"),
            namespace: self.text("payments-prod"),
        }
    }

    pub fn version(self, number: u64) -> StateVersion {
        StateVersion {
            number,
            serial: number + 4,
            author: self.text("developer"),
            run: (number != 6).then(|| self.text("run-1")),
            created_at: NOW - 95 * MINUTE,
            resources: 2,
            size: 18_400,
            is_current: number == 7,
            is_recovery: number == 8,
        }
    }

    pub fn state_page(self) -> state::Model {
        let resource = |address| StateResource {
            address: self.text(address),
            provider: self.text("cyrilgdn/postgresql"),
            tainted: false,
            attributes: vec![
                (self.text("owner"), Value::Value(self.text("attribute-value"))),
                (self.text("password"), Value::Sensitive),
            ],
        };
        state::Model {
            head: self.head(),
            current: Some(self.version(7)),
            lineage: self.text("5b1e0c1a-77d2-4e0b-9c55-0d3f6a8e21b4"),
            resources: vec![resource("postgresql_database.ledger"), resource("postgresql_role.app")],
            outputs: vec![
                Output { name: self.text("database"), value: Value::Value(self.text("\"ledger\"")) },
                Output { name: self.text("password"), value: Value::Sensitive },
            ],
            lock: Some(Lock {
                id: self.text("c41d7be0"),
                holder: self.text("developer"),
                run: None,
                since: NOW - 9 * MINUTE,
            }),
            read: Permit::Allowed,
            push: Permit::Allowed,
            unlock: Permit::Allowed,
            ..state::Model::default()
        }
    }
}
