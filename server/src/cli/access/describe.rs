//! Requests in words and tables.

use lockhouse_api::access::{AccessDetail, AccessRequest, AccessReview};
use lockhouse_domain::text::shortened;

use crate::cli::table::{cell, facts, table};

pub fn lead(detail: &AccessDetail) -> String {
    let AccessRequest { id, status, requester, service, period, .. } = &detail.request;
    let what = format!("{} on {service}", detail.request.roles.join(", "));
    match (&detail.request.ending, status.as_str()) {
        (Some(ending), _) => format!("{id} is over, and will be {ending} once its targets confirm the removal."),
        (None, "pending") => {
            let from = cell(detail.request.starts_at.map(|at| format!(" from {at}")));
            format!("{id} waits for {} to approve {what} for {period}{from}.", approvers(detail))
        }
        (None, "approved") if !detail.request.awaits_target() => {
            format!("{id} is approved, and starts at {}.", cell(detail.request.starts_at))
        }
        (None, "approved") => format!("{id} is approved, and will be active once its targets confirm."),
        (None, "active") => {
            format!("{id} is active: {requester} holds {what} until {}.", cell(detail.request.expires_at))
        }
        (None, "failed") => format!("{id} failed: it never came into force in full, and nothing of it is left."),
        _ if detail.request.grants.iter().all(|grant| grant.granted_at.is_none()) => {
            format!("{id} is {status}. Nothing was granted.")
        }
        _ => format!("{id} is {status}, and the access that it gave is gone."),
    }
}

fn approvers(detail: &AccessDetail) -> String {
    const NAMED: usize = 10;
    let mut names: Vec<_> = detail.approvers.iter().take(NAMED).cloned().collect();
    if detail.approvers.len() > NAMED {
        names.push(format!("{} more", detail.approvers.len() - NAMED));
    }
    if names.is_empty() { "an admin".to_owned() } else { format!("{} or an admin", names.join(", ")) }
}

pub fn failures(request: &AccessRequest) -> Vec<String> {
    let failing = request.grants.iter().filter_map(|grant| Some((grant, grant.failure.as_ref()?)));
    let lines = failing.map(|(grant, failure)| {
        let held = grant
            .confirmed_until
            .filter(|_| grant.state == "granting")
            .map(|end| format!("; the target has it only until {end}"));
        format!("{}: {} (next try {}){}", grant.name, failure.cause, cell(failure.next_retry), cell(held))
    });
    lines.collect()
}

pub fn describe(detail: &AccessDetail) -> String {
    let request = &detail.request;
    let end = request.end.as_ref().filter(|_| request.status != "denied").map(|end| {
        let by = end.by.as_ref().map(|by| format!(" by {by}"));
        format!("{}{}{}", end.at, cell(by), said(&end.comment))
    });
    let shortened = (request.period != request.asked_period).then(|| format!(" (asked for {})", request.asked_period));
    let quorums = detail
        .quorums
        .iter()
        .filter(|it| it.needed > 1)
        .map(|it| ("Approvals", format!("{} of {} for {}", it.approved_by.len(), it.needed, it.role)));
    let alerts = detail.alerts.iter().map(|it| {
        (
            "Alert",
            format!(
                "{} to {}: {}{}",
                it.event,
                it.channel,
                it.status.replace('_', " "),
                said(&cell(it.error.as_ref()))
            ),
        )
    });
    let asked = [
        ("Service", request.service.clone()),
        ("Asked", format!("{} by {}", request.created_at, request.requester)),
        ("Reason", request.reason.clone()),
        ("Period", format!("{}{}", request.period, cell(shortened))),
        ("Review by", cell(request.review_by)),
        ("Warning", cell(detail.warning.as_ref())),
        ("Note", cell(detail.note.as_ref())),
    ];
    let times = [
        ("Starts", cell(request.starts_at)),
        ("Expires", cell(request.expires_at.filter(|_| request.end.is_none()))),
        ("Time left", cell(time_left(request))),
        ("Can extend by", cell(detail.extendable_by.as_ref())),
        ("Ended", cell(end)),
        ("Sign-off", cell((request.signed_off == Some(false)).then_some("not yet"))),
    ];
    let reviews = request.reviews.iter().map(|it| ("Review", review(it)));
    let about = facts(asked.into_iter().chain(quorums).chain(reviews).chain(alerts).chain(times));
    let grants = request.grants.iter().map(|grant| {
        [
            grant.name.clone(),
            grant.target.clone(),
            grant.role.clone(),
            cell(grant.scope.as_ref()),
            grant.state.replace('_', " "),
        ]
    });
    let grants = table(["ROLE", "TARGET", "GIVES", "SCOPE", "STATE"], grants, "");
    format!("{}\n\n{about}\n{grants}{}\n{}", lead(detail), usage(detail), failures(request).join("\n"))
}

fn said(comment: &str) -> String {
    if comment.is_empty() { String::new() } else { format!(": {comment}") }
}

pub fn review(it: &AccessReview) -> String {
    let (period, via) =
        (it.period.as_ref().map(|period| format!(" ({period})")), it.via.as_ref().map(|via| format!(" through {via}")));
    format!(
        "{}{} by {} at {}{}{}",
        it.decision.replace('_', " "),
        cell(period),
        it.reviewer,
        it.at,
        cell(via),
        said(&it.comment)
    )
}

/// Until the latest end among overlapping requests, by this machine's clock.
fn time_left(request: &AccessRequest) -> Option<String> {
    let until = request.access_until.filter(|_| request.grants.iter().any(|grant| grant.granted_at.is_some()))?;
    let seconds = until.0.since(lockhouse_kernel::Clock::default().now()).as_secs() as i64;
    let overlap = if request.access_until > request.expires_at { ", with another request" } else { "" };
    Some(format!(
        "{}{overlap}",
        lockhouse_domain::Period::seconds(if seconds < 300 { seconds } else { seconds / 60 * 60 })
    ))
}

pub fn usage(detail: &AccessDetail) -> String {
    let lines = detail.usage.iter().map(|it| {
        format!(
            "\nTo use {}: {}{}",
            it.role,
            it.command,
            cell(it.caveat.as_ref().map(|caveat| format!("\n  {caveat}")))
        )
    });
    lines.collect()
}

pub fn request_table(requests: &[AccessRequest]) -> String {
    let rows = requests.iter().map(|request| {
        let status = match (&request.ending, failures(request).is_empty()) {
            (Some(_), _) => format!("{} (ending)", request.status),
            (None, false) => format!("{} (failing)", request.status),
            (None, true) => request.status.clone(),
        };
        let AccessRequest { id, service, requester, .. } = request.clone();
        let status = if request.break_glass { format!("{status}, break-glass") } else { status };
        let expires = cell(request.expires_at.filter(|_| request.end.is_none()));
        [
            id,
            status,
            service,
            requester,
            request.roles.join(", "),
            expires,
            cell(time_left(request)),
            shortened(&request.reason, 40),
        ]
    });
    let empty =
        "No request matches. Ask for access: lockhouse access request --service ID --role NAME --for 1h --reason TEXT";
    table(["ID", "STATUS", "SERVICE", "REQUESTER", "ROLES", "EXPIRES", "LEFT", "REASON"], rows, empty)
}
