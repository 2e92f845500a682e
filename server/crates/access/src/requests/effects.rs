//! Every change of a request passes through here, which derives its audit entries and jobs from what changed.

use std::collections::BTreeSet;

use lockhouse_domain::{RequestId, Result};
use lockhouse_kernel::{Audit, Tx};

use super::{Decision, Event, Request, Status, jobs::Deadline, store};
use crate::grants::{self, Grant, GrantState, SyncTarget};

/// Signalled whenever the request changes.
pub fn topic(id: &RequestId) -> String {
    format!("access:{id}")
}

pub(crate) async fn advance(tx: &mut Tx, before: &Request, event: Event) -> Result<Request> {
    let after = before.after(event, tx.now())?;
    if after == *before {
        return Ok(after);
    }
    store::save(tx, Some(before), &after).await?;
    tx.signal(topic(&after.id));
    for entry in audit_entries(before, &after) {
        tx.audit(entry);
    }
    if after.deadline() != before.deadline() {
        await_deadline(tx, &after).await?;
    }

    let mut calls = BTreeSet::new();
    for (was, grant) in before.grants.iter().zip(&after.grants) {
        if let Some(at) = grant.due_at.filter(|_| (grant.state, grant.due_at) != (was.state, was.due_at)) {
            calls.insert((&grant.role.target, at));
        }
        if grant.state == GrantState::Removed && was.state != grant.state && grant.unanswered_writes > 0 {
            grants::watch(tx, &grant.role.target).await?;
        }
        if let Some(failure) = grant.failure.as_ref().filter(|_| was.failure.is_none()) {
            tracing::error!(
                request = %after.id, service = %after.service, target_name = grant.role.target, step = %grant.state,
                cause = failure.cause, "a target is failing; it will be retried"
            );
        }
    }
    for (target, at) in calls {
        tx.enqueue_at(&SyncTarget { target: target.clone() }, at).await?;
    }
    Ok(after)
}

pub(super) async fn await_deadline(tx: &mut Tx, request: &Request) -> Result<()> {
    match request.deadline() {
        Some(at) => tx.enqueue_at(&Deadline { request: request.id.clone() }, at).await,
        None => Ok(()),
    }
}

pub(super) fn entry(action: &'static str, request: &Request) -> Audit {
    Audit::new(action, &request.id).service(&request.service).with("requester", &request.requester)
}

fn audit_entries(before: &Request, after: &Request) -> Vec<Audit> {
    let about = |action| entry(action, after).with("roles", after.role_names());
    let text = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let mut entries = Vec::new();
    for review in after.reviews.iter().skip(before.reviews.len()).filter(|r| r.decision == Decision::Approved) {
        let approved = about("access.approved").with("period", after.period).with("until", after.expires_at);
        entries.push(approved.with("comment", text(&review.comment)));
    }
    if let Some(end) = after.end.as_ref().filter(|_| before.end.is_none()) {
        let action = match end.status {
            Status::Denied => "access.denied",
            Status::Released => "access.released",
            Status::Revoked => "access.revoked",
            Status::Failed => "access.failed",
            _ => "access.expired",
        };
        entries.push(about(action).with("comment", text(&end.note)));
    }
    entries.extend(before.grants.iter().zip(&after.grants).filter_map(|(was, grant)| grant_entry(after, was, grant)));
    if after.status == Status::Active && before.status != Status::Active {
        entries.push(about("access.active").with("until", after.expires_at));
    }
    if !after.status.is_open() && matches!(before.status, Status::Approved | Status::Active) {
        entries.push(about("access.ended").with("status", after.status));
    }
    entries
}

fn grant_entry(request: &Request, was: &Grant, grant: &Grant) -> Option<Audit> {
    let action = match (was.state, grant.state) {
        _ if grant.granted_at != was.granted_at => "access.granted",
        _ if grant.removed_at != was.removed_at => "access.removed",
        _ if grant.failure.is_some() && was.failure.is_none() => "access.target_failing",
        (GrantState::InForce, GrantState::Granting) => "access.binding_missing",
        (GrantState::Granting, GrantState::InForce) => "access.restored",
        _ => return None,
    };
    let entry = entry(action, request)
        .with("grant", &grant.id)
        .with("target", &grant.role.target)
        .with("role", &grant.role.role)
        .with("scope", &grant.role.scope);
    Some(match &grant.failure {
        Some(failure) => entry.with("step", grant.state).with("cause", &failure.cause),
        None => entry,
    })
}
