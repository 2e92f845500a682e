//! One request: its page, the forms on it, and the stream that keeps it current.

use std::{convert::Infallible, time::Duration};

use axum::response::{
    IntoResponse,
    sse::{Event, KeepAlive, Sse},
};
use futures_util::{StreamExt, stream};
use lockhouse_access::{
    grants::{Grant, GrantState},
    requests::{self, Approval, Detail, Status},
};
use lockhouse_app::{Act, Flash, Form, Section, pages::request as view};
use lockhouse_domain::{RequestId, Result, Time};
use lockhouse_kernel::{Config, config::TargetKind};

use crate::{Fields, PageResult, Param, Posted, Routes, Visitor, pages::permit};

/// Lets a page without JavaScript show the outcome, when the targets are quick.
const WAIT_FOR_TARGETS: Duration = Duration::from_secs(2);
/// How soon a quiet stream notices that its session has ended.
const RECHECK: Duration = Duration::from_secs(30);

pub fn router() -> Routes {
    Routes::new()
        .page("/access/{id}", show)
        .page("/access/{id}/events", events)
        .form("/access/{id}/approve", approve)
        .form("/access/{id}/deny", deny)
        .form("/access/{id}/release", release)
        .form("/access/{id}/revoke", revoke)
}

async fn show(visitor: Visitor, Param(id): Param<RequestId>) -> PageResult {
    let model = model(requests::get(&visitor.ctx, &id).await?, visitor.ctx.kernel().config(), Form::default());
    visitor.show(Section::Access, view::render, &model).await
}

async fn approve(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = async {
        let approval = Approval { period: form.optional("period")?, comment: form.get("comment").to_owned() };
        requests::approve(&visitor.ctx, &id, approval).await
    };
    answer(&visitor, &id, &form, outcome.await, "You approved this request.").await
}

async fn deny(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = requests::deny(&visitor.ctx, &id, form.get("comment")).await;
    answer(&visitor, &id, &form, outcome, "You denied this request.").await
}

async fn release(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = requests::release(&visitor.ctx, &id, form.get("comment")).await;
    answer(&visitor, &id, &form, outcome, "You ended this request.").await
}

async fn revoke(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = requests::revoke(&visitor.ctx, &id, form.get("comment")).await;
    answer(&visitor, &id, &form, outcome, "You revoked this access.").await
}

async fn answer(visitor: &Visitor, id: &RequestId, form: &Fields, outcome: Result<Detail>, done: &str) -> PageResult {
    let ctx = &visitor.ctx;
    if let Err(error) = outcome {
        let Ok(detail) = requests::get(ctx, id).await else { return Err(error.into()) };
        let model = model(detail, ctx.kernel().config(), form.refused(&error));
        return visitor.show_refused(&error, Section::Access, view::render, &model).await;
    }
    let later = requests::get_confirmed(ctx, id, WAIT_FOR_TARGETS).await;
    let flash = match later.is_ok_and(|later| !later.request.awaits_target()) {
        true => Flash::Success(done.to_owned()),
        false => Flash::Warning(format!("{done} A target has not confirmed it yet.")),
    };
    visitor.redirect(&format!("/access/{id}"), flash).await
}

async fn events(visitor: Visitor, Param(id): Param<RequestId>) -> PageResult {
    let changes = visitor.ctx.kernel().signals().subscribe(requests::topic(&id));
    requests::get(&visitor.ctx, &id).await?;
    let shutdown = visitor.app().shutdown.clone();
    let statuses =
        stream::unfold((visitor, id, changes, String::new()), |(visitor, id, mut changes, sent)| async move {
            loop {
                let ctx = visitor.refreshed().await.ok()?;
                let status =
                    model(requests::get(&ctx, &id).await.ok()?, ctx.kernel().config(), Form::default()).live_status();
                if status != sent {
                    let event = Event::default().event("status").data(&status);
                    return Some((Ok::<_, Infallible>(event), (visitor, id, changes, status)));
                }
                let _ = tokio::time::timeout(RECHECK, changes.changed()).await;
            }
        });
    Ok(Sse::new(statuses.take_until(shutdown.cancelled_owned())).keep_alive(KeepAlive::default()).into_response())
}

fn model(detail: Detail, config: &Config, form: Form) -> view::Model {
    let request = &detail.request;
    let review = request.reviews.last().map(|review| Act {
        by: review.reviewer.to_string(),
        at: review.at.as_millis(),
        comment: review.comment.clone(),
    });
    let ended = request.end.as_ref().filter(|end| end.status != Status::Denied).map(|end| Act {
        by: end.by.as_ref().map(ToString::to_string).unwrap_or_default(),
        at: end.at.as_millis(),
        comment: end.note.clone(),
    });
    view::Model {
        request: super::summary(request),
        asked_period: Some(super::millis(request.asked_period)),
        reviewers: detail.reviewers.iter().map(ToString::to_string).collect(),
        approvers: detail.approvers.iter().map(ToString::to_string).collect(),
        warning: detail.warning(),
        review_by: (request.status == Status::Pending).then(|| request.review_by.as_millis()),
        review,
        activated_at: request.active_at.map(Time::as_millis),
        ended,
        grants: request.grants.iter().map(|one| grant(one, request.status, detail.is_own, config)).collect(),
        form,
        decide: permit(detail.may_review),
        release: permit(detail.may_release),
        revoke: permit(detail.may_revoke),
    }
}

fn grant(grant: &Grant, status: Status, is_own: bool, config: &Config) -> view::Grant {
    let state = match grant.state {
        GrantState::Requested => view::GrantState::NotGranted,
        GrantState::Granting => view::GrantState::Granting,
        GrantState::InForce => view::GrantState::InForce,
        GrantState::Removing => view::GrantState::Removing,
        GrantState::Removed if grant.granted_at.is_some() => view::GrantState::Removed,
        GrantState::Removed if status == Status::Failed => view::GrantState::Failed,
        GrantState::Removed => view::GrantState::NotGranted,
    };
    let target = config.target(&grant.role.target).filter(|_| is_own);
    let command = target.zip(grant.role.scope.as_ref()).map(|(target, scope)| match target.kind {
        TargetKind::Kubernetes => format!("kubectl auth can-i --list --namespace {scope}"),
    });
    view::Grant {
        role: super::role(&grant.role),
        state,
        last_error: grant.failure.as_ref().map(|failure| failure.cause.clone()),
        next_retry: grant.due_at.map(Time::as_millis),
        command,
    }
}
