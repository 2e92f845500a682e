//! Requests and roles as the pages show them.

use lockhouse_access::{
    grants::{Grant, GrantState},
    requests::{Decision, Detail, Request, Review, Status},
};
use lockhouse_app::{Act, RequestStatus, RequestSummary, Role, pages::request as view};
use lockhouse_domain::{Period, Result, Time};
use lockhouse_kernel::{
    Config, Ctx,
    catalogue::{self, AccessSpec, BUILT_IN_TARGET},
    notices::Occasion,
};

use crate::pages::permit;

pub fn millis(period: Period) -> i64 {
    period.as_secs() * 1_000
}

pub fn summary(request: &Request) -> RequestSummary {
    let is_ahead = request.is_scheduled() || request.status == Status::Pending;
    RequestSummary {
        id: request.id.to_string(),
        service: request.service.to_string(),
        requester: request.requester.to_string(),
        roles: request.role_names(),
        reason: request.reason.clone(),
        status: status(request.status),
        ending: request.ending().is_some(),
        is_partly_held: request.status == Status::Approved && request.is_held(),
        failing: request
            .grants
            .iter()
            .filter(|grant| grant.failure.is_some())
            .map(|grant| grant.role.name.clone())
            .collect(),
        period: millis(request.total_period()),
        created_at: request.created_at.as_millis(),
        starts_at: request.asked_start.filter(|_| is_ahead).map(Time::as_millis),
        expires_at: request.expires_at.map(Time::as_millis),
        held_until: request.access_until().filter(|until| Some(*until) > request.expires_at).map(Time::as_millis),
        break_glass: request.break_glass,
    }
}

pub fn status(status: Status) -> RequestStatus {
    match status {
        Status::Pending => RequestStatus::Pending,
        Status::Approved => RequestStatus::Approved,
        Status::Active => RequestStatus::Active,
        Status::Denied => RequestStatus::Denied,
        Status::Expired => RequestStatus::Expired,
        Status::Released => RequestStatus::Released,
        Status::Revoked => RequestStatus::Revoked,
        Status::Failed => RequestStatus::Failed,
    }
}

fn role(role: &catalogue::Role) -> Role {
    let catalogue::Role { name, target, role, scope, description, .. } = role.clone();
    Role { name, target, role, scope: scope.unwrap_or_default(), description, rules: Vec::new() }
}

/// The roles that a service offers, each with its own rules.
pub fn offered(access: &AccessSpec) -> Vec<Role> {
    let offer = |it: &catalogue::Role| {
        let (quorum, longest) = (access.quorum_of(it), access.max_period_of(it));
        let rules = [
            (longest < access.max_period).then(|| format!("{longest} at most")),
            (quorum > 1).then(|| format!("{quorum} approvals")),
            it.reviewers.as_ref().map(|own| {
                format!(
                    "reviewed by {}",
                    own.iter().map(ToString::to_string).chain(["admins".to_owned()]).collect::<Vec<_>>().join(", ")
                )
            }),
            (access.enable_breakglass && !access.allows_breakglass(it)).then(|| "no break-glass".to_owned()),
            access.is_given_on_call(it).then(|| "no review while on call".to_owned()),
        ];
        Role { rules: rules.into_iter().flatten().collect(), ..role(it) }
    };
    access.roles.iter().map(offer).collect()
}

pub async fn page(ctx: &Ctx, detail: Detail) -> Result<view::Model> {
    let request = &detail.request;
    let ended = request.end.as_ref().filter(|end| end.status != Status::Denied).map(|end| Act {
        by: end.by.as_ref().map(ToString::to_string).unwrap_or_default(),
        at: end.at.as_millis(),
        comment: end.note.clone(),
    });
    let mut alerts: Vec<view::Alert> = Vec::new();
    for it in lockhouse_notify::alerts_about(ctx.db(), request.id.as_str()).await? {
        let delivered_at =
            it.ended_at.filter(|_| it.status == lockhouse_notify::Status::Delivered).map(Time::as_millis);
        let alert = view::Alert {
            channel: it.channel,
            is_of_extension: it.event == Occasion::BreakGlassExtended.as_str(),
            delivered_at,
            error: it.error,
        };
        // Mail has a delivery for each address.
        let like = |other: &view::Alert| (other.channel.clone(), other.is_of_extension, other.delivered_at.is_some());
        if alerts.last().map(like) != Some(like(&alert)) {
            alerts.push(alert);
        }
    }
    Ok(view::Model {
        aftermath: Default::default(),
        request: summary(request),
        asked_period: millis(request.asked_period),
        approved_period: millis(request.period),
        reviewers: detail.reviewers.iter().map(ToString::to_string).collect(),
        approvers: detail.approvers().iter().map(ToString::to_string).collect(),
        warning: detail.warning(),
        note: request.note.clone(),
        review_by: (request.status == Status::Pending).then(|| request.review_by.as_millis()),
        reviews: request.reviews.iter().map(review).collect(),
        activated_at: request.active_at.map(Time::as_millis),
        ended,
        grants: request.grants.iter().map(|one| grant(one, &detail, ctx.kernel().config())).collect(),
        alerts,
        form: Default::default(),
        decide: permit(detail.may_review),
        extend: permit(detail.may_extend.map(drop)),
        release: permit(detail.may_release),
        revoke: permit(detail.may_revoke),
        sign_off: permit(detail.may_sign_off),
    })
}

fn review(review: &Review) -> view::Review {
    let decision = match review.decision {
        Decision::Approved => view::Decision::Approved,
        Decision::Denied => view::Decision::Denied,
        Decision::Extended => view::Decision::Extended,
        Decision::BreakGlass => view::Decision::BreakGlass,
        Decision::OnCall => view::Decision::OnCall,
        Decision::SignedOff => view::Decision::SignedOff,
    };
    let act = Act { by: review.reviewer.to_string(), at: review.at.as_millis(), comment: review.comment.clone() };
    view::Review { decision, act, period: review.period.map(millis), via: review.via.clone() }
}

fn grant(grant: &Grant, detail: &Detail, config: &Config) -> view::Grant {
    let state = match grant.state {
        GrantState::Requested => view::GrantState::NotGranted,
        GrantState::Granting if grant.is_usable() => view::GrantState::Updating,
        GrantState::Granting => view::GrantState::Granting,
        GrantState::InForce => view::GrantState::InForce,
        GrantState::Removing => view::GrantState::Removing,
        GrantState::Removed if grant.granted_at.is_some() => view::GrantState::Removed,
        GrantState::Removed if detail.request.status == Status::Failed => view::GrantState::Failed,
        GrantState::Removed => view::GrantState::NotGranted,
    };
    let usage = lockhouse_access::usage(config, &detail.request, grant);
    let may_matter = detail.request.status == Status::Pending || grant.granted_at.is_some();
    let caveat = usage.caveat.filter(|_| may_matter).map(str::to_owned);
    let usage = (detail.is_own && grant.is_usable()).then(|| view::Usage {
        command: usage.command,
        has_password: usage.has_password,
        is_built_in: grant.role.target == BUILT_IN_TARGET,
    });
    let quorum =
        detail.quorums.iter().find(|quorum| quorum.role == grant.role.name && (quorum.needed > 1 || quorum.is_met()));
    view::Grant {
        role: role(&grant.role),
        state,
        approvals: quorum.map(|quorum| (quorum.approved_by.len(), quorum.needed)),
        last_error: grant.failure.as_ref().map(|failure| failure.cause.clone()),
        next_retry: grant.due_at.map(Time::as_millis),
        caveat,
        confirmed_until: grant.confirmed_until.map(Time::as_millis),
        usage,
        password: None,
    }
}
