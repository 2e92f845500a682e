//! Access requests in lists.

use super::{Html, Tone, status, time, words};
use crate::{RequestStatus, RequestSummary, Role};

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
    let (tone, word) = if request.ending { (Tone::Warning, "Ending") } else { look(request.status) };
    status(tone, word)
}

/// "k8s-edit and read-state on payments".
pub fn title(request: &RequestSummary) -> String {
    format!("{} on {}", words::join(&request.roles, "and"), request.service)
}

/// The time left, while the request is in force.
pub fn countdown(now: i64, request: &RequestSummary) -> Option<Html> {
    let end = request.expires_at.filter(|_| request.status == RequestStatus::Active && !request.ending)?;
    Some(time::countdown(now, end, request.period))
}

/// What a role gives: "edit in payments-prod on prod-cluster".
pub fn reach(role: &Role) -> String {
    match role.scope.as_str() {
        "" => format!("{} on {}", role.role, role.target),
        scope => format!("{} in {scope} on {}", role.role, role.target),
    }
}
