//! `/operations/ID`.
//!
//! - `POST /operations/ID/approve` and `/deny`, each `{comment}`, and `POST /operations/ID/cancel`
//! - `GET /operations/ID/events` streams `status` events whose data is [`Model::live_status`], on connecting too.

use crate::ui::*;
use crate::{Act, Aftermath, Form, OperationPlace, OperationStatus, OperationSummary, Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub operation: OperationSummary,
    pub workflow: String,
    pub name: String,
    pub review: Option<Act>,
    /// Labels with their values.
    pub before: Vec<(String, String)>,
    pub after: Vec<(String, String)>,
    /// Why it failed.
    pub error: String,
    pub ended_at: Option<i64>,
    pub aftermath: Aftermath,
    pub form: Form,
    pub decide: Permit,
    pub cancel: Permit,
}

impl Model {
    pub fn live_status(&self) -> &'static str {
        operation::look(self.operation.status).1
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let it = &model.operation;
    let is_open = matches!(it.status, OperationStatus::Pending | OperationStatus::Running);
    let place =
        OperationPlace { service: it.service.clone(), target: it.target.clone(), namespace: it.namespace.clone() };
    let again = match it.status {
        OperationStatus::Failed => {
            button_link(&operation::start_url(&place, &model.workflow, &model.name), "Try again")
        }
        _ => button_link(&operation::start_url(&place, &model.workflow, ""), "See how things stand"),
    };
    let facts = Facts::default()
        .with("Asked by", &it.requester)
        .with("Service", link(&url::service(&it.service, ""), &it.service))
        .with("Cluster", &it.target)
        .with("Namespace", &it.namespace)
        .with(
            "Operation",
            parts![code(&it.id), detail(link(&url::query("/audit", &[("subject", &it.id)]), "Audit trail"))],
        );
    let comment =
        model.review.as_ref().filter(|act| !act.comment.is_empty()).map(|act| access::quote(&act.by, &act.comment));
    Page::new(shell, &it.title)
        .under("Operations", "/operations")
        .badge(operation::badge(it.status))
        .lead(lead(model))
        .live(is_open.then(|| url::operation(&it.id, "/events")), model.live_status())
        .actions((!is_open && shell.user.as_ref() == Some(&it.requester)).then_some(again))
        .errors(&model.form)
        .facts(facts)
        .render(parts![
            filled(&model.error).map(|error| notice(Tone::Danger, words::sentence(error), nothing())),
            steps(shell.now, model),
            section("Reason", parts![access::quote(&it.requester, &it.reason), comment]),
            section("What was seen", seen(model)),
            drift::aftermath(shell.now, &model.aftermath),
            (it.status == OperationStatus::Pending).then(|| decide(shell, model)),
        ])
}

fn lead(model: &Model) -> String {
    let it = &model.operation;
    match it.status {
        OperationStatus::Pending if model.decide.is_allowed() => {
            format!("{} is waiting for your decision. Approving starts it at once.", it.requester)
        }
        OperationStatus::Pending => format!("Waiting for a reviewer of {}. It starts once it is approved.", it.service),
        OperationStatus::Running => format!("Lockhouse is asking {} to do it.", it.target),
        OperationStatus::Done => format!("{} accepted it. The cluster may take a while to finish.", it.target),
        OperationStatus::Failed => "It did not go through, and Lockhouse will not try again by itself.".to_owned(),
        OperationStatus::Denied => "A reviewer denied it. Nothing was changed.".to_owned(),
        OperationStatus::Canceled => "It was withdrawn. Nothing was changed.".to_owned(),
        OperationStatus::Expired => "Nobody reviewed it in time. Nothing was changed.".to_owned(),
    }
}

fn steps(now: i64, model: &Model) -> Html {
    let it = &model.operation;
    let asked = Step::new("Asked", Tone::Ok, format!("By {}", it.requester)).timing(time::relative(now, it.created_at));
    let review = match (&model.review, it.status) {
        (Some(act), OperationStatus::Denied) => Step::new("Review", Tone::Danger, format!("Denied by {}", act.by)),
        (Some(act), _) => {
            Step::new("Review", Tone::Ok, format!("Approved by {}", act.by)).timing(time::relative(now, act.at))
        }
        (None, OperationStatus::Pending) => Step::new("Review", Tone::Gate, "Waiting"),
        (None, OperationStatus::Canceled | OperationStatus::Expired) => {
            Step::new("Review", Tone::Closed, "Not reached")
        }
        (None, _) => Step::new("Review", Tone::Ok, "Not needed"),
    };
    let (tone, word) =
        if it.status == OperationStatus::Pending { (Tone::Idle, "Not yet") } else { operation::look(it.status) };
    timeline(vec![
        asked,
        review,
        Step::new("Result", tone, word).timing(model.ended_at.map(|at| time::relative(now, at))),
    ])
}

fn seen(model: &Model) -> Html {
    let value = |side: &[(String, String)], label: &str| {
        side.iter().find(|(other, _)| other == label).map(|(_, value)| value.clone())
    };
    let added = model.after.iter().filter(|(label, _)| value(&model.before, label).is_none());
    let rows = model.before.iter().chain(added).map(|(label, _)| {
        let (before, after) = (value(&model.before, label), value(&model.after, label));
        let after = if before == after { after.html() } else { after.map(strong).html() };
        parts![label, before, after]
    });
    table(if model.after.is_empty() { &["Fact", "Before"] } else { &["Fact", "Before", "After"] }, rows)
}

fn decide(shell: &Shell, model: &Model) -> Html {
    let action = |tail| url::operation(&model.operation.id, tail);
    let comment =
        model.decide.is_allowed().then(|| Fields::new("review", &model.form).area("comment", "Comment", 2).optional());
    let controls = parts![
        button("Approve and start").primary().disabled_unless(&model.decide),
        button("Deny").posts_to(action("/deny")).disabled_unless(&model.decide),
        model.cancel.is_allowed().then(|| button("Withdraw").posts_to(action("/cancel"))),
        model.decide.reason().map(why_not),
    ];
    div("gate", section("Decision", post(shell, &action("/approve"), parts![comment, buttons(controls)])))
}
