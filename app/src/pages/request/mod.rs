//! `/access/ID`.
//!
//! - `POST /access/ID/approve {comment, period}`. An empty `period` approves what was asked for.
//! - `POST /access/ID/deny`, `/release`, `/revoke` and `/sign-off`, each `{comment}`. Release cancels a pending request.
//! - `POST /access/ID/password {role}`; answer it with this page and [`Grant::password`].
//! - `GET /access/ID/again` leads to the request form, filled in.
//! - `GET /access/ID/events` streams `status` events whose data is [`Model::live_status`], on connecting too.

mod forms;
mod grants;
mod story;

pub use grants::{Grant, GrantState, Usage};

use crate::ui::*;
use crate::{Act, Aftermath, Form, Permit, RequestStatus, RequestSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub request: RequestSummary,
    /// The period asked for, and the one approved.
    pub asked_period: i64,
    pub approved_period: i64,
    /// Principals who can approve.
    pub reviewers: Vec<String>,
    /// While it is pending: the accounts whose approval would still help.
    pub approvers: Vec<String>,
    /// Set when too few named reviewers can approve.
    pub warning: Option<String>,
    /// Why being on call did not approve it.
    pub note: String,
    /// While it is pending: when it expires unreviewed.
    pub review_by: Option<i64>,
    /// Oldest first.
    pub reviews: Vec<Review>,
    pub activated_at: Option<i64>,
    /// The release, revocation, expiry or failure. `by` is empty when no person ended it.
    pub ended: Option<Act>,
    /// One for each role, before approval too.
    pub grants: Vec<Grant>,
    pub alerts: Vec<Alert>,
    pub aftermath: Aftermath,
    /// Whichever of the page's forms was refused.
    pub form: Form,
    /// Approving and denying.
    pub decide: Permit,
    /// These two are offered to the requester.
    pub extend: Permit,
    pub release: Permit,
    /// Offered to everyone else.
    pub revoke: Permit,
    pub sign_off: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Review {
    pub decision: Decision,
    pub act: Act,
    /// The shorter period of an approval, or the time that an extension adds.
    pub period: Option<i64>,
    /// The outside door that it came by.
    pub via: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decision {
    #[default]
    Approved,
    Denied,
    Extended,
    BreakGlass,
    OnCall,
    SignedOff,
}

/// A break-glass alert on its way to one channel.
#[derive(Clone, Debug, Default)]
pub struct Alert {
    pub channel: String,
    pub is_of_extension: bool,
    pub delivered_at: Option<i64>,
    pub error: Option<String>,
}

impl Model {
    /// Changes whenever an open page should be drawn again.
    pub fn live_status(&self) -> String {
        let grants =
            self.grants.iter().map(|grant| format!("{}{}", grant.state as u8, u8::from(grant.last_error.is_some())));
        let alerts = self
            .alerts
            .iter()
            .map(|alert| format!("{}{}", u8::from(alert.delivered_at.is_some()), u8::from(alert.error.is_some())));
        let failing = if self.is_failing() { "-failing" } else { "" };
        format!(
            "{}{failing} {}.{}",
            self.request.live_status(),
            self.reviews.len(),
            grants.chain(alerts).collect::<String>()
        )
    }

    fn is_failing(&self) -> bool {
        self.grants.iter().any(|grant| grant.last_error.is_some())
    }

    fn review(&self, decision: Decision) -> Option<&Review> {
        self.reviews.iter().rfind(|review| review.decision == decision)
    }

    fn awaits_sign_off(&self) -> bool {
        self.request.break_glass && self.ended.is_some() && self.review(Decision::SignedOff).is_none()
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let request = &model.request;
    let (is_own, is_open) = (access::is_own(shell, request), request.is_open());
    let is_pending = request.status == RequestStatus::Pending;
    let again = (is_own && !is_open).then(|| button_link(&url::request(&request.id, "/again"), "Ask again"));
    let to_decide = (is_pending && model.decide.is_allowed()).then(|| button_link("#decision", "Go to the decision"));
    Page::new(shell, &access::title(request))
        .under("Access", "/access")
        .badge(parts![access::badge(request), access::glass_mark(request)])
        .lead(story::lead(model, is_own))
        .live((is_open || request.ending).then(|| url::request(&request.id, "/events")), &model.live_status())
        .actions(again.or(to_decide))
        .errors(&model.form)
        .facts(facts(model))
        .render(parts![
            time_left(shell, model, is_own),
            model.warning.as_ref().map(|warning| notice(Tone::Warning, words::sentence(warning), nothing())),
            filled(&model.note).filter(|_| is_pending).map(|note| notice(Tone::Info, words::sentence(note), nothing())),
            story::steps(shell.now, model),
            section("Reason", access::quote(&request.requester, &request.reason)),
            section("Roles", list("rows", model.grants.iter().map(|one| grants::grant(shell, request, one)))),
            drift::aftermath(shell.now, &model.aftermath),
            story::history(shell.now, model),
            is_pending.then(|| forms::decide(shell, model)),
            model.awaits_sign_off().then(|| forms::sign_off(shell, model)),
            (is_open && !request.ending).then(|| forms::end(shell, model, is_own)).flatten(),
        ])
}

fn time_left(shell: &Shell, model: &Model, is_own: bool) -> Option<Html> {
    let request = &model.request;
    let overlap = request.held_until.and(request.expires_at).map(|end| {
        detail(parts!["This request ends ", time::dated(end), ". Another gives the same access for longer."])
    });
    let extend =
        is_own.then(|| buttons(action_link("button", &url::request(&request.id, "/extend"), "Extend", &model.extend)));
    Some(div("large", parts![access::countdown(shell.now, request)?, div("stack", parts![overlap, extend])]))
}

fn facts(model: &Model) -> Facts {
    let request = &model.request;
    let shortened = (model.approved_period < model.asked_period)
        .then(|| detail(format!("Shortened from {}", time::duration(model.asked_period))));
    let extended = (model.approved_period < request.period)
        .then(|| detail(format!("Extended from {}", time::duration(model.approved_period))));
    Facts::default()
        .with("Asked by", &request.requester)
        .with("Service", link(&url::service(&request.service, ""), &request.service))
        .with("Period", parts![time::duration(request.period), shortened, extended])
        .maybe("Starts", request.starts_at.map(time::dated))
        .with("Reviewers", tags(&model.reviewers, "None named"))
        .maybe("Review by", model.review_by.map(time::dated))
        .with("Asked", time::dated(request.created_at))
        .with(
            "Request",
            parts![code(&request.id), detail(link(&url::query("/audit", &[("subject", &request.id)]), "Audit trail"))],
        )
}
