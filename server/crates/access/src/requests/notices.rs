//! What people are told about requests.

use lockhouse_domain::{Period, Result, Time};
use lockhouse_kernel::{
    Permission, Tx,
    notices::{Audience, Notice, Occasion},
    sql,
};

use super::{Decision, Request, Review, Status};
use crate::grants::{Grant, GrantState};

/// A target that is down fails many grants at once, which must not become as many alerts.
const BETWEEN_ALERTS: Period = Period::minutes(15);

fn what(request: &Request) -> String {
    format!("{} on {}", request.role_names().join(", "), request.service)
}

fn clock(time: Option<Time>) -> Option<String> {
    time.map(|time| time.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC").to_string())
}

fn about(occasion: Occasion, request: &Request, title: String) -> Notice {
    Notice::new(occasion, &request.id, title, format!("/access/{}", request.id)).service(&request.service)
}

fn to_requester(occasion: Occasion, request: &Request, title: String) -> Notice {
    about(occasion, request, title).to(Audience::Person(request.requester_id.clone()))
}

/// Owners say who the others are, so admins are told too.
fn to_overseers(notice: Notice) -> Notice {
    notice.to(Audience::Admins).to(Audience::Holders(Permission::Review)).to(Audience::Holders(Permission::Manage))
}

pub(super) fn requested(request: &Request) -> Notice {
    let notice = about(Occasion::AccessRequested, request, format!("{} asks for {}", request.requester, what(request)));
    let notice =
        notice.quote(&request.reason).fact("Period", Some(request.period)).fact("Start", clock(request.asked_start));
    notice.to(Audience::Holders(Permission::Review))
}

pub(super) fn expiring(request: &Request) -> Notice {
    let title = format!("{} is about to lose {}", request.requester, what(request));
    to_requester(Occasion::AccessExpiring, request, title).fact("Ends", clock(request.expires_at))
}

pub(super) fn of_change(before: &Request, after: &Request) -> Vec<Notice> {
    let (who, what) = (&after.requester, what(after));
    let mut notices: Vec<_> =
        after.reviews.iter().skip(before.reviews.len()).filter_map(|review| of_review(after, review)).collect();
    if after.status == Status::Active && before.status != Status::Active {
        notices.push(
            to_requester(Occasion::AccessActive, after, format!("{who} now holds {what}"))
                .fact("Until", clock(after.expires_at)),
        );
    }
    if let Some(end) = after
        .end
        .as_ref()
        .filter(|end| before.status.is_open() && !after.status.is_open() && end.status != Status::Denied)
    {
        let verb = if end.status == Status::Failed { "has" } else { "is" };
        let ended = to_requester(
            Occasion::AccessEnded,
            after,
            format!("The request of {who} for {what} {verb} {}", end.status),
        );
        notices.push(ended.quote(&end.note).fact("By", end.by.as_ref()));
    }
    notices
}

fn of_review(request: &Request, review: &Review) -> Option<Notice> {
    let (who, what, reviewer, until) = (&request.requester, what(request), &review.reviewer, clock(request.expires_at));
    let notice = match review.decision {
        Decision::Approved | Decision::OnCall => return None,
        Decision::BreakGlass => {
            let alert =
                about(Occasion::BreakGlassUsed, request, format!("Break-glass: {who} took {what} without a review"));
            return Some(to_overseers(alert).quote(&request.reason).fact("Until", until));
        }
        Decision::Denied => to_requester(Occasion::AccessDenied, request, format!("{reviewer} denied {who} {what}")),
        Decision::Extended if request.break_glass => {
            to_overseers(about(Occasion::BreakGlassExtended, request, format!("Break-glass: {who} extended {what}")))
                .fact("Until", until)
        }
        Decision::Extended => {
            about(Occasion::AccessExtended, request, format!("{who} extended {what}")).fact("Until", until)
        }
        Decision::SignedOff => to_requester(
            Occasion::BreakGlassSignedOff,
            request,
            format!("{reviewer} signed off the break-glass of {who} for {what}"),
        ),
    };
    Some(notice.quote(&review.comment))
}

pub(super) async fn alert_of_grant(tx: &mut Tx, request: &Request, grant: &Grant, cause: &str) -> Result<()> {
    let (role, target, who) = (&grant.role.name, &grant.role.target, &request.requester);
    let title = match grant.state {
        GrantState::Removing => format!("{target} is failing: {who} may still hold {role} on {}", request.service),
        _ => format!("{target} is failing: {role} on {} is not in force for {who} as approved", request.service),
    };
    let notice = about(Occasion::TargetFailing, request, title).quote(cause).to(Audience::Holders(Permission::Manage));
    alert_of_failure(tx, target, grant.state.as_str(), notice).await
}

pub(crate) async fn alert_of_failure(tx: &mut Tx, target: &str, step: &str, notice: Notice) -> Result<()> {
    let is_due = sql("INSERT INTO access_alerts (target, service_id, step, at) VALUES ($1, $2, $3, $4)
                      ON CONFLICT (target, service_id, step) DO UPDATE SET at = $4 WHERE access_alerts.at <= $5");
    let service = notice.service.as_ref().map_or("", |service| service.as_str());
    let is_due = is_due
        .bind(target)
        .bind(service)
        .bind(step)
        .bind(tx.now())
        .bind(tx.now() - BETWEEN_ALERTS)
        .execute(&mut *tx)
        .await?
        > 0;
    if is_due { tx.notify(notice.to(Audience::Admins)).await } else { Ok(()) }
}
