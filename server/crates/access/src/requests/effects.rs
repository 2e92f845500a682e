//! Every change of a request passes through here, which derives its audit entries and jobs from what changed.

use std::collections::BTreeSet;

use lockhouse_domain::{Period, RequestId, Result};
use lockhouse_kernel::{
    Audit, Tx,
    interventions::{self, Intervention, Kind},
    notices::Occasion,
};

use super::{
    Decision, Event, Request, Status,
    jobs::{Deadlines, Start, Warn},
    notices, store,
};
use crate::grants::{self, Grant, GrantState, SyncTarget};

/// Signalled whenever any request changes.
pub(crate) const ANY_REQUEST: &str = "access";

/// Signalled whenever the request changes.
pub fn topic(id: &RequestId) -> String {
    lockhouse_kernel::notices::topic_of(id.as_str())
}

pub(crate) async fn advance(tx: &mut Tx, before: &Request, event: Event) -> Result<Request> {
    let after = before.after(event, tx.now())?;
    if after == *before {
        return Ok(after);
    }
    store::save(tx, Some(before), &after).await?;
    tx.signal(topic(&after.id));
    tx.signal(ANY_REQUEST);
    for entry in audit_entries(before, &after) {
        tx.audit(entry);
    }
    for notice in notices::of_change(before, &after) {
        tx.notify(notice).await?;
    }
    if let Some(intervention) = as_intervention(&after).filter(|now| as_intervention(before).as_ref() != Some(now)) {
        interventions::record(tx, intervention).await?;
    }
    if after.deadline() != before.deadline() {
        await_deadline(tx, &after).await?;
    }
    if let Some(start) = after.starts_at.filter(|_| after.is_scheduled() && !before.is_scheduled()) {
        tx.enqueue_at(&Start { request: after.id.clone() }, start).await?;
    }

    let mut calls = BTreeSet::new();
    for (was, grant) in before.grants.iter().zip(&after.grants) {
        if let Some(at) = grant.due_at.filter(|_| (grant.state, grant.due_at) != (was.state, was.due_at)) {
            calls.insert((&grant.role.target, at));
        }
        if grant.state == GrantState::Removed && was.state != grant.state && grant.unanswered_writes > 0 {
            grants::watch(tx, &grant.role.target).await?;
        }
        if grant.state == GrantState::Removed && was.state != grant.state {
            grants::passwords::forget(tx, &grant.id).await?;
        }
        // One failure is often a passing one.
        if let Some(failure) =
            grant.failure.as_ref().filter(|failure| failure.attempts > 1 && was.failure.as_ref() != Some(failure))
        {
            notices::alert_of_grant(tx, &after, grant, &failure.cause).await?;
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

/// From when any of its roles is in force until none is.
fn as_intervention(request: &Request) -> Option<Intervention> {
    Some(Intervention {
        id: request.id.to_string(),
        service: request.service.clone(),
        kind: if request.break_glass { Kind::BreakGlass } else { Kind::Grant },
        person: request.requester.to_string(),
        what: request.role_names().join(", "),
        reason: request.reason.clone(),
        began_at: request.grants.iter().filter_map(|grant| grant.granted_at).min()?,
        ended_at: request.ended_at.filter(|_| !request.status.is_open()),
    })
}

pub(super) async fn await_deadline(tx: &mut Tx, request: &Request) -> Result<()> {
    let Some(at) = request.deadline() else { return Ok(()) };
    let config = tx.ctx().kernel().config();
    if request.expires_at.is_some()
        && config.channels.iter().any(|channel| channel.takes(Occasion::AccessExpiring, Some(&request.service)))
    {
        let left =
            Period::seconds(at.since(tx.now()).as_secs().min(request.total_period().as_secs() as u64) as i64 / 2);
        let warn_at = at - config.access.expiry_warning.min(left);
        tx.enqueue_at(&Warn { request: request.id.clone(), of_end: at }, warn_at).await?;
    }
    tx.enqueue_at(&Deadlines {}, at).await
}

pub(super) fn entry(action: &'static str, request: &Request) -> Audit {
    Audit::new(action, &request.id).service(&request.service).with("requester", &request.requester)
}

fn audit_entries(before: &Request, after: &Request) -> Vec<Audit> {
    let about = |action| entry(action, after).with("roles", after.role_names());
    let text = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let mut entries = Vec::new();
    for review in after.reviews.iter().skip(before.reviews.len()) {
        let action = match review.decision {
            Decision::Approved if after.status == Status::Pending => "access.approval_added",
            Decision::Approved => "access.approved",
            Decision::Extended => "access.extended",
            Decision::BreakGlass => "access.break_glass",
            Decision::OnCall => "access.approved_on_call",
            Decision::SignedOff => "access.signed_off",
            Decision::Denied => continue,
        };
        entries.push(
            about(action)
                .with("period", after.total_period())
                .with("until", after.expires_at)
                .with("comment", text(&review.comment)),
        );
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
        _ if grant.confirmed_until != was.confirmed_until => "access.extension_confirmed",
        (GrantState::InForce, GrantState::Granting) if grant.confirmed_until == request.expires_at => {
            "access.binding_missing"
        }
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
