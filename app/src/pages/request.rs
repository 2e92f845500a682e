//! `/access/ID`.
//!
//! - `POST /access/ID/approve {comment, period}`. An empty `period` approves what was asked for.
//! - `POST /access/ID/deny`, `/release` and `/revoke`, each `{comment}`. Release cancels a pending request.
//! - `GET /access/ID/events` streams `status` events whose data is [`Model::live_status`], on connecting too.

use crate::ui::*;
use crate::{Act, Form, Permit, RequestStatus, RequestSummary, Role, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub request: RequestSummary,
    /// The period asked for, when a shorter one was approved.
    pub asked_period: Option<i64>,
    /// Principals who can approve.
    pub reviewers: Vec<String>,
    /// While it is pending: the accounts behind `reviewers`, less the requester.
    pub approvers: Vec<String>,
    /// Set when no named reviewer can approve.
    pub warning: Option<String>,
    /// While it is pending: when it expires unreviewed.
    pub review_by: Option<i64>,
    /// The approval or denial.
    pub review: Option<Act>,
    pub activated_at: Option<i64>,
    /// The release, revocation, expiry or failure. `by` is empty when no person ended it.
    pub ended: Option<Act>,
    /// One for each role, before approval too.
    pub grants: Vec<Grant>,
    /// Whichever of the page's forms was refused.
    pub form: Form,
    /// Approving and denying.
    pub decide: Permit,
    /// Offered to the requester.
    pub release: Permit,
    /// Offered to everyone else.
    pub revoke: Permit,
}

impl Model {
    /// Changes whenever an open page should be drawn again.
    pub fn live_status(&self) -> String {
        let is_failing = self.grants.iter().any(|grant| grant.last_error.is_some());
        format!("{}{}", self.request.live_status(), if is_failing { "-failing" } else { "" })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Grant {
    pub role: Role,
    pub state: GrantState,
    pub last_error: Option<String>,
    pub next_retry: Option<i64>,
    /// A command that uses the grant, shown while it is in force.
    pub command: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GrantState {
    #[default]
    NotGranted,
    Granting,
    InForce,
    Removing,
    Removed,
    Failed,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let request = &model.request;
    let is_own = shell.user.as_ref() == Some(&request.requester);
    let is_open = matches!(request.status, RequestStatus::Pending | RequestStatus::Approved | RequestStatus::Active);
    let events = (is_open || request.ending).then(|| url::request(&request.id, "/events"));
    let again = (is_own && !is_open).then(|| button_link(&url::ask_for_access(&request.service), "Request again"));
    let comments = [&model.review, &model.ended].into_iter().flatten().filter(|act| !act.comment.is_empty());
    let said = parts![quote(&request.requester, &request.reason), each(comments, |act| quote(&act.by, &act.comment))];
    Page::new(shell, &access::title(request))
        .under("Access", "/access")
        .badge(access::badge(request))
        .lead(lead(model, is_own))
        .live(events, &model.live_status())
        .actions(again)
        .errors(&model.form)
        .facts(facts(model))
        .render(parts![
            access::countdown(shell.now, request).map(|countdown| div("large", countdown)),
            model.warning.as_ref().map(|warning| notice(Tone::Warning, words::sentence(warning), nothing())),
            steps(shell.now, model),
            section("Reason", said),
            section("Roles", list("rows", model.grants.iter().map(|one| grant(shell.now, one)))),
            (request.status == RequestStatus::Pending).then(|| decide(shell, model)),
            (is_open && !request.ending).then(|| end(shell, model, is_own)).flatten(),
        ])
}

fn lead(model: &Model, is_own: bool) -> String {
    let request = &model.request;
    let (who, period) = (&request.requester, time::duration(request.period));
    let by = |act: &Option<Act>| {
        act.as_ref().and_then(|act| filled(&act.by)).map(|by| format!(" by {by}")).unwrap_or_default()
    };
    let is_failing = model.grants.iter().any(|grant| grant.last_error.is_some());
    match request.status {
        _ if request.ending => {
            "This access is over, but a target has not confirmed its removal. Lockhouse tries until it does.".into()
        }
        RequestStatus::Pending if model.decide.is_allowed() => {
            format!("{who} asks for {period} of access, and is waiting for your decision.")
        }
        RequestStatus::Pending => {
            format!("Waiting for {} to approve {period} of access.", words::any_of(&model.approvers, "an admin"))
        }
        RequestStatus::Approved if is_failing => {
            "Approved, but not in force: a target has not accepted it. Lockhouse keeps trying.".into()
        }
        RequestStatus::Approved => format!("Approved{}. Lockhouse is putting it in force.", by(&model.review)),
        RequestStatus::Active if is_own => "You hold this access now. It ends by itself.".into(),
        RequestStatus::Active => format!("{who} holds this access now. It ends by itself."),
        RequestStatus::Denied => format!("Denied{}. Nothing was granted.", by(&model.review)),
        RequestStatus::Expired if model.review.is_none() => {
            "Nobody reviewed this request in time. Nothing was granted.".into()
        }
        RequestStatus::Expired => "The time ran out, and the access is gone.".into(),
        RequestStatus::Released if model.review.is_none() => {
            format!("Canceled{} before anyone reviewed it.", by(&model.ended))
        }
        RequestStatus::Released => format!("Given back early{}. The access is gone.", by(&model.ended)),
        RequestStatus::Revoked => format!("Revoked{}. The access is gone.", by(&model.ended)),
        RequestStatus::Failed => "This access could not be put in force. Fix the cause below, then ask again.".into(),
    }
}

fn quote(by: &str, text: &str) -> Html {
    div("quote", parts![div("written", text), filled(by).map(detail)])
}

fn steps(now: i64, model: &Model) -> Html {
    let (request, status) = (&model.request, model.request.status);
    let is_open = matches!(status, RequestStatus::Pending | RequestStatus::Approved | RequestStatus::Active);
    let unreached = |name| {
        if is_open { Step::new(name, Tone::Idle, "Not yet") } else { Step::new(name, Tone::Closed, "Not reached") }
    };
    let at = |step: Step, at: Option<i64>| step.timing(at.map(|at| time::relative(now, at)));
    let asked = at(Step::new("Requested", Tone::Ok, format!("By {}", request.requester)), Some(request.created_at));
    let review = match (&model.review, status) {
        (Some(act), RequestStatus::Denied) => {
            at(Step::new("Review", Tone::Danger, format!("Denied by {}", act.by)), Some(act.at))
        }
        (Some(act), _) => at(Step::new("Review", Tone::Ok, format!("Approved by {}", act.by)), Some(act.at)),
        (None, RequestStatus::Pending) => Step::new("Review", Tone::Gate, "Waiting"),
        (None, _) => unreached("Review"),
    };
    let granted = match status {
        RequestStatus::Approved => Step::new("Grant", Tone::Running, "Under way"),
        RequestStatus::Failed => Step::new("Grant", Tone::Danger, "Failed"),
        _ if status == RequestStatus::Active || model.activated_at.is_some() => {
            at(Step::new("Grant", Tone::Ok, "Granted"), model.activated_at)
        }
        _ => unreached("Grant"),
    };
    let ended = match status {
        _ if request.ending => Step::new("End", Tone::Warning, "Removal not confirmed"),
        RequestStatus::Expired | RequestStatus::Released | RequestStatus::Revoked => {
            let word = access::look(status).1;
            let outcome = model
                .ended
                .as_ref()
                .and_then(|act| filled(&act.by))
                .map_or(word.into(), |by| format!("{word} by {by}"));
            at(Step::new("End", Tone::Ok, outcome), model.ended.as_ref().map(|act| act.at).or(request.expires_at))
        }
        _ => unreached("End"),
    };
    timeline(vec![asked, review, granted, ended])
}

fn grant(now: i64, grant: &Grant) -> Html {
    let (tone, word) = match (grant.state, grant.last_error.is_some()) {
        (GrantState::NotGranted, _) => (Tone::Idle, "Not granted"),
        (GrantState::Granting, false) => (Tone::Running, "Being granted"),
        (GrantState::Granting, true) => (Tone::Danger, "Not yet granted"),
        (GrantState::InForce, _) => (Tone::Ok, "In force"),
        (GrantState::Removing, false) => (Tone::Running, "Being removed"),
        (GrantState::Removing, true) => (Tone::Danger, "Not yet removed"),
        (GrantState::Removed, _) => (Tone::Closed, "Removed"),
        (GrantState::Failed, _) => (Tone::Danger, "Failed"),
    };
    let error = grant.last_error.as_ref().map(|error| {
        let retry = grant.next_retry.map(|at| {
            if at > now { parts!["Next try ", time::relative(now, at), "."] } else { parts!["Trying again now."] }
        });
        parts![div("danger", prose(&words::sentence(error))), retry]
    });
    let usage = grant.command.as_deref().filter(|_| grant.state == GrantState::InForce).map(command);
    row(
        tone,
        strong(&grant.role.name),
        parts![div("reach", access::reach(&grant.role)), error, usage],
        span(tone.class(), word),
    )
}

fn decide(shell: &Shell, model: &Model) -> Html {
    let (request, fields) = (&model.request, Fields::new("review", &model.form));
    let hint = format!("Leave it empty to approve the full {}.", time::duration(request.period));
    let inputs = model.decide.is_allowed().then(|| {
        parts![
            fields.area("comment", "Comment", 2).optional(),
            div("short", fields.text("period", "Shorter period").mono().optional().hint(&hint)),
        ]
    });
    let controls = parts![
        button("Approve").primary().disabled_unless(&model.decide),
        button("Deny").posts_to(url::request(&request.id, "/deny")).disabled_unless(&model.decide),
        model.decide.reason().map(why_not),
    ];
    div(
        "gate",
        section("Decision", post(shell, &url::request(&request.id, "/approve"), parts![inputs, buttons(controls)])),
    )
}

fn end(shell: &Shell, model: &Model, is_own: bool) -> Option<Html> {
    let (title, label, tail, permit) = match (is_own, model.request.status == RequestStatus::Pending) {
        (true, true) => ("No longer needed", "Cancel request", "/release", &model.release),
        (true, false) => ("Finished early", "Release access", "/release", &model.release),
        (false, false) => ("End this access", "Revoke access", "/revoke", &model.revoke),
        (false, true) => return None,
    };
    let comment = permit.is_allowed().then(|| Fields::new("end", &model.form).area("comment", "Comment", 2).optional());
    let form = parts![comment, buttons(button(label).permit(permit))];
    Some(section(title, post(shell, &url::request(&model.request.id, tail), form)))
}

fn facts(model: &Model) -> Facts {
    let request = &model.request;
    let asked = model.asked_period.filter(|asked| *asked != request.period);
    let asked = asked.map(|asked| detail(format!("Shortened from {}", time::duration(asked))));
    Facts::default()
        .with("Asked by", &request.requester)
        .with("Service", link(&url::service(&request.service, ""), &request.service))
        .with("Period", parts![time::duration(request.period), asked])
        .with("Who can approve", tags(&model.reviewers, "None named"))
        .maybe("Review by", model.review_by.map(time::dated))
        .with("Asked", time::dated(request.created_at))
        .with(
            "Request",
            parts![code(&request.id), detail(link(&url::query("/audit", &[("subject", &request.id)]), "Audit trail"))],
        )
}
