//! Access requests in lists.

use super::{Html, Tone, button_link, div, link, span, status, strong, time, url, words};
use crate::{RequestStatus, RequestSummary, Role, Shell};

pub fn look(state: RequestStatus) -> (Tone, &'static str) {
    match state {
        RequestStatus::Pending => (Tone::Gate, "Pending"),
        RequestStatus::Approved => (Tone::Running, "Approved"),
        RequestStatus::Active => (Tone::Ok, "Active"),
        RequestStatus::Denied => (Tone::Closed, "Denied"),
        RequestStatus::Expired => (Tone::Closed, "Expired"),
        RequestStatus::Released => (Tone::Closed, "Released"),
        RequestStatus::Revoked => (Tone::Closed, "Revoked"),
        RequestStatus::Failed => (Tone::Danger, "Failed"),
    }
}

pub fn badge(request: &RequestSummary) -> Html {
    let (tone, word) = match request.status {
        _ if request.ending => (Tone::Warning, "Ending"),
        _ if !request.failing.is_empty() => (Tone::Warning, "Target failing"),
        RequestStatus::Approved if request.starts_at.is_some() => (Tone::Idle, "Scheduled"),
        state => look(state),
    };
    status(tone, word)
}

pub fn glass_mark(request: &RequestSummary) -> Option<Html> {
    request.break_glass.then(|| status(Tone::Glass, "Break-glass"))
}

pub fn is_own(shell: &Shell, request: &RequestSummary) -> bool {
    shell.user.as_ref() == Some(&request.requester)
}

/// Under the top bar of every page, while someone holds access by break-glass.
pub fn glass_banner(shell: &Shell) -> Option<Html> {
    let (first, others) = shell.glass_broken.split_first()?;
    let holder = if is_own(shell, first) { "You hold".to_owned() } else { format!("{} holds", first.requester) };
    let more =
        (!others.is_empty()).then(|| parts![", and ", link("/audit/break-glass", format!("{} more", others.len()))]);
    let text =
        parts![strong("Break-glass"), format!(" · {holder} "), link(&url::request(&first.id, ""), title(first)), more];
    Some(div("glass-bar", div("column", parts![Tone::Glass.icon(), span("message", text)])))
}

/// "k8s-edit and read-state on payments".
pub fn title(request: &RequestSummary) -> String {
    format!("{} on {}", words::join(&request.roles, "and"), request.service)
}

/// "1 h", with its start if that is scheduled.
pub fn period(request: &RequestSummary) -> String {
    let from = request.starts_at.map(|at| format!(" from {}", time::absolute(at)));
    time::duration(request.period) + &from.unwrap_or_default()
}

/// The time left, while the request is in force.
pub fn countdown(now: i64, request: &RequestSummary) -> Option<Html> {
    let end = request
        .expires_at
        .filter(|_| (request.status == RequestStatus::Active || request.is_partly_held) && !request.ending)?;
    Some(time::countdown(now, request.held_until.unwrap_or(end), request.period))
}

/// For a list, with the way to extend it for its holder.
pub fn countdown_to_extend(shell: &Shell, request: &RequestSummary) -> Option<Html> {
    let extend = is_own(shell, request).then(|| button_link(&url::request(&request.id, "/extend"), "Extend"));
    Some(div("extendable", parts![countdown(shell.now, request)?, extend]))
}

/// What somebody wrote, over their name.
pub fn quote(by: &str, text: &str) -> Html {
    div("quote", parts![div("written", text), super::filled(by).map(super::detail)])
}

/// A role in one line: what it is for, what it gives, and its own rules.
pub fn about(role: &Role) -> String {
    let (reach, own) = (reach(role), role.rules.iter().map(String::as_str));
    super::filled(&role.description).into_iter().chain([reach.as_str()]).chain(own).collect::<Vec<_>>().join(" · ")
}

/// What a role gives: "edit in payments-prod on prod-cluster".
pub fn reach(role: &Role) -> String {
    match role.scope.as_str() {
        "" => format!("{} on {}", role.role, role.target),
        scope => format!("{} in {scope} on {}", role.role, role.target),
    }
}

/// What break-glass sets off, given the channels that hear of it.
pub fn who_is_alerted(channels: &[String]) -> String {
    match channels {
        [] => "Owners and reviewers see a banner, and a reviewer looks into it afterwards. No channel is set up for an alert.".to_owned(),
        some => format!("An alert goes to {}, owners and reviewers see a banner, and a reviewer looks into it afterwards.", words::join(some, "and")),
    }
}
