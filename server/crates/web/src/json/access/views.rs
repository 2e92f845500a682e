//! Requests as the API shows them.

use lockhouse_access::{
    grants::Grant,
    requests::{Decision, Detail, Request, Status},
    usage,
};
use lockhouse_api::access as wire;
use lockhouse_domain::{Result, UserName};
use lockhouse_kernel::Ctx;

pub(super) async fn detail(ctx: &Ctx, detail: Detail) -> Result<wire::AccessDetail> {
    let names = |names: &[UserName]| names.iter().map(ToString::to_string).collect();
    let quorums = detail.quorums.iter().map(|it| wire::AccessQuorum {
        role: it.role.clone(),
        needed: it.needed,
        approved_by: names(&it.approved_by),
    });
    let usable = detail.request.grants.iter().filter(|grant| detail.is_own && grant.is_usable()).map(|grant| {
        let usage = usage(ctx.kernel().config(), &detail.request, grant);
        wire::GrantUsage {
            role: grant.role.name.clone(),
            command: usage.command,
            caveat: usage.caveat.map(str::to_owned),
        }
    });
    let alerts = lockhouse_notify::alerts_about(ctx.db(), detail.request.id.as_str()).await?.into_iter();
    let alerts = alerts.map(|it| wire::AccessAlert {
        channel: it.channel,
        event: it.event,
        status: it.status.to_string(),
        error: it.error,
    });
    Ok(wire::AccessDetail {
        warning: detail.warning(),
        note: Some(detail.request.note.clone()).filter(|note| !note.is_empty()),
        reviewers: detail.reviewers.iter().map(ToString::to_string).collect(),
        approvers: names(&detail.approvers()),
        quorums: quorums.collect(),
        max_period: detail.max_period.to_string(),
        extendable_by: detail.may_extend.as_ref().ok().map(ToString::to_string),
        usage: usable.collect(),
        alerts: alerts.collect(),
        request: request(detail.request),
    })
}

pub(super) fn request(request: Request) -> wire::AccessRequest {
    let reviews = request.reviews.iter().map(|review| wire::AccessReview {
        reviewer: review.reviewer.to_string(),
        decision: review.decision.to_string(),
        period: review.period.map(|period| period.to_string()),
        via: review.via.clone(),
        comment: review.comment.clone(),
        at: review.at.into(),
    });
    wire::AccessRequest {
        id: request.id.to_string(),
        status: request.status.to_string(),
        ending: request.ending().map(|status| status.to_string()),
        expires_at: request.expires_at.map(Into::into),
        access_until: request.access_until().filter(|_| request.end.is_none()).map(Into::into),
        starts_at: request.starts_at.or(request.asked_start).map(Into::into),
        break_glass: request.break_glass,
        signed_off: request.break_glass.then(|| request.review(Decision::SignedOff).is_some()),
        service: request.service.to_string(),
        requester: request.requester.to_string(),
        roles: request.role_names(),
        reason: request.reason,
        period: request.period.to_string(),
        asked_period: request.asked_period.to_string(),
        created_at: request.created_at.into(),
        review_by: (request.status == Status::Pending).then(|| request.review_by.into()),
        active_at: request.active_at.map(Into::into),
        end: request.end.map(|end| wire::AccessEnd {
            at: end.at.into(),
            by: end.by.map(|by| by.to_string()),
            comment: end.note,
        }),
        ended_at: request.ended_at.map(Into::into),
        reviews: reviews.collect(),
        grants: request.grants.into_iter().map(grant).collect(),
    }
}

fn grant(grant: Grant) -> wire::AccessGrant {
    wire::AccessGrant {
        id: grant.id.to_string(),
        name: grant.role.name,
        target: grant.role.target,
        role: grant.role.role,
        scope: grant.role.scope,
        state: grant.state.to_string(),
        failure: grant.failure.map(|failure| wire::GrantFailure {
            cause: failure.cause,
            since: failure.since.into(),
            attempts: failure.attempts,
            next_retry: grant.due_at.map(Into::into),
        }),
        granted_at: grant.granted_at.map(Into::into),
        confirmed_until: grant.confirmed_until.map(Into::into),
        removed_at: grant.removed_at.map(Into::into),
    }
}
