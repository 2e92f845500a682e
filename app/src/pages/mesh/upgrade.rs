//! `/mesh-upgrades/ID?q=&page=`.
//!
//! - `POST /mesh-upgrades/ID/confirm {code}`, `/discard` and `/rollback`
//! - `GET /mesh-upgrades/ID/events` streams `status` events whose data is [`Model::live_status`].

use super::{Measure, latency, object_changes, verdict};
use crate::ui::*;
use crate::{Form, MeshUpgrade, MeshUpgradeStatus as Status, Permit, ResourceChange, Shell, Unit};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub upgrade: MeshUpgrade,
    pub commit: String,
    pub is_rollback: bool,
    pub confirmed_by: Option<String>,
    pub changes: Vec<ResourceChange>,
    /// The changes are measured from an apply that did not finish, or that can no longer be rendered.
    pub may_change_more: bool,
    pub destroy_code: Option<String>,
    pub log: String,
    pub probes: Vec<Compared>,
    pub check_at: Option<i64>,
    /// Why it failed, regressed, was discarded or is unverified.
    pub reason: Option<String>,
    /// A version, if it can be rolled back.
    pub rollback_to: Option<String>,
    pub live_status: String,
    pub act: Permit,
    pub form: Form,
}

#[derive(Clone, Debug, Default)]
pub struct Compared {
    pub scenario: String,
    /// `None` is unknown.
    pub is_good: Option<bool>,
    pub reason: String,
    pub before: Option<Measure>,
    pub after: Option<Measure>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (it, at) = (&model.upgrade, |tail| url::mesh_upgrade(&model.upgrade.id, tail));
    let is_open =
        matches!(it.status, Status::Planning | Status::NeedsConfirmation | Status::Applying | Status::Checking);
    let facts = Facts::default()
        .with("Mesh", link(&url::mesh(&it.mesh, "/health"), &it.mesh))
        .with("Commit", code(format!("{:.10}", model.commit)))
        .with(
            "Started",
            parts![
                it.author.as_ref().map_or("By a push".to_owned(), |name| format!("By {name}")),
                detail(time::relative(shell.now, it.created_at))
            ],
        )
        .with(
            "Upgrade",
            parts![code(&it.id), detail(link(&url::query("/audit", &[("subject", &it.id)]), "Audit trail"))],
        );
    let rollback = model.rollback_to.as_ref().map(|version| {
        let press = button(&format!("Plan a rollback to {version}")).permit(&model.act);
        post_button(
            shell,
            &at("/rollback"),
            if mesh::look(it.status).0 == Tone::Danger { press.primary() } else { press },
        )
    });
    let action = match it.status {
        Status::Planning => Some(post_button(shell, &at("/discard"), button("Discard").permit(&model.act))),
        Status::NeedsConfirmation => Some(button_link("#decision", "Go to the decision")),
        _ => rollback,
    };
    let (tone, word) = mesh::look(it.status);
    let unfinished = (model.may_change_more && it.status == Status::NeedsConfirmation).then(|| {
        let text =
            "The last apply did not finish, or can no longer be rendered, and these changes are measured from it.";
        notice(Tone::Warning, "The cluster may change in more than is listed", paragraph(text))
    });
    let revert = (model.is_rollback && matches!(it.status, Status::Checking | Status::Applied | Status::Unverified))
        .then(|| {
            notice(
                Tone::Info,
                "Git still has what was rolled back",
                paragraph("Revert or mend it there, or the next merge will propose it again."),
            )
        });
    Page::new(shell, &it.title)
        .under(&format!("Mesh {}", it.mesh), &url::mesh(&it.mesh, ""))
        .under("Changes", &url::mesh(&it.mesh, "/changes"))
        .badge(mesh::badge(it.status))
        .lead(lead(shell.now, model))
        .live(is_open.then(|| at("/events")), &model.live_status)
        .actions(action)
        .errors(&model.form)
        .facts(facts)
        .render(parts![
            model.reason.as_ref().map(|why| notice(tone, word, div("finding-text", why))),
            unfinished,
            revert,
            steps(shell.now, model),
            (!model.probes.is_empty()).then(|| section("Probes", probes(&model.probes))),
            it.counts.map(|_| section("Objects", object_changes(shell, &model.changes, at("")))),
            (it.status == Status::NeedsConfirmation).then(|| decision(shell, model)),
            section(
                "Log",
                swapped(
                    "log",
                    filled(&model.log).map_or_else(|| none("Nothing yet."), |log| listing("Log output", log))
                )
            ),
        ])
}

fn lead(now: i64, model: &Model) -> Html {
    match model.upgrade.status {
        Status::Planning => "Lockhouse is rendering both sides. Nothing is changed yet.",
        Status::NeedsConfirmation => "Nothing is changed until someone confirms it.",
        Status::Applying => "It is being applied to the cluster.",
        Status::Checking => {
            return parts![
                "It is applied. The probes are compared ",
                model.check_at.map(|at| time::relative(now, at)),
                "."
            ]
            .html();
        }
        Status::Applied => "It is applied, and traffic flows in every scenario.",
        Status::Regressed => "It is applied, and traffic is worse than before.",
        Status::Unverified => "It is applied, but there is no proof that traffic flows.",
        Status::NoChanges => "This commit renders what was last applied.",
        Status::Failed | Status::Interrupted if model.upgrade.applied_at.is_some() => {
            "It may be partly applied, and Lockhouse will not try again by itself. Roll back, or plan again."
        }
        Status::Failed | Status::Interrupted => "It could not be planned. Nothing was changed.",
        Status::Discarded => "Nothing was changed.",
    }
    .html()
}

fn steps(now: i64, model: &Model) -> Html {
    let (it, (tone, word)) = (&model.upgrade, mesh::look(model.upgrade.status));
    let reached = match it.status {
        Status::Checking | Status::Applied | Status::Regressed | Status::Unverified => 3,
        Status::Applying => 2,
        _ if it.applied_at.is_some() => 2,
        Status::NeedsConfirmation => 1,
        Status::Discarded if it.counts.is_some() => 1,
        _ => 0,
    };
    let confirmed = format!("By {}", model.confirmed_by.as_deref().unwrap_or_default());
    let passed = [
        ("Plan", it.counts.map(mesh::counts).unwrap_or_default()),
        ("Confirm", confirmed),
        ("Apply", "Done".to_owned()),
        ("Probes", String::new()),
    ];
    let steps = passed.into_iter().enumerate().map(|(index, (name, outcome))| {
        let step = match index.cmp(&reached) {
            std::cmp::Ordering::Less => Step::new(name, Tone::Ok, outcome),
            std::cmp::Ordering::Equal => Step::new(name, tone, word),
            std::cmp::Ordering::Greater if matches!(tone, Tone::Running | Tone::Gate) => {
                Step::new(name, Tone::Idle, "Not yet")
            }
            std::cmp::Ordering::Greater => Step::new(name, Tone::Closed, "Not reached"),
        };
        step.timing(it.applied_at.filter(|_| index == 2).map(|at| time::relative(now, at)))
    });
    timeline(steps.collect())
}

fn probes(compared: &[Compared]) -> Html {
    let side = |measure: Option<Measure>| match measure {
        Some(it) => parts![
            chart::amount(it.success, Unit::Ratio),
            detail(format!("p99 {}, of {:.0} requests", latency(&it), it.requests))
        ]
        .html(),
        None => muted("No data"),
    };
    let rows = compared.iter().map(|it| {
        let why = (it.is_good != Some(true)).then(|| detail(words::sentence(&it.reason)));
        parts![strong(&it.scenario), parts![verdict(it.is_good, "Regressed"), why], side(it.before), side(it.after)]
    });
    table(&["Scenario", "Verdict", "Before", "After"], rows)
}

fn decision(shell: &Shell, model: &Model) -> Html {
    let (it, at) = (&model.upgrade, |tail| url::mesh_upgrade(&model.upgrade.id, tail));
    let apply = match it.counts.unwrap_or_default() {
        [0, ..] => button("Apply").primary(),
        [removed, ..] => button(&format!("Apply and remove {}", words::count(removed, "object"))).destructive(),
    };
    let code_field = model.destroy_code.as_ref().filter(|_| model.act.is_allowed()).map(|code| {
        let prompt =
            paragraph(parts!["To go ahead, type this code. It works for this plan only. ", span("destroy-code", code)]);
        parts![prompt, div("short", Fields::new("confirm", &model.form).text("code", "Destroy code").mono().required())]
    });
    let form = parts![
        paragraph(parts!["Confirming applies this commit to the mesh ", strong(&it.mesh), "."]),
        code_field,
        buttons(parts![
            apply.permit(&model.act),
            button("Discard plan").posts_to(at("/discard")).disabled_unless(&model.act)
        ]),
    ];
    div("gate", section("Decision", post(shell, &at("/confirm"), form)))
}
