//! One request: its page, the forms on it, and the stream that keeps it current.

use std::time::Duration;

use lockhouse_access::requests::{self, Approval, Detail, Status};
use lockhouse_app::{
    Flash, Form, Section,
    pages::{request as view, request_extend},
};
use lockhouse_domain::{RequestId, Result};
use lockhouse_kernel::Ctx;

use super::views::{self, millis};
use crate::{
    Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{live, permit},
};

/// Lets a page without JavaScript show the outcome, when the targets are quick.
const WAIT_FOR_TARGETS: Duration = Duration::from_secs(2);

pub fn router() -> Routes {
    Routes::new()
        .page("/access/{id}", show)
        .page("/access/{id}/events", events)
        .page("/access/{id}/extend", extension_page)
        .form("/access/{id}/extend", extend)
        .form("/access/{id}/approve", approve)
        .form("/access/{id}/deny", deny)
        .form("/access/{id}/sign-off", sign_off)
        .form("/access/{id}/release", release)
        .form("/access/{id}/revoke", revoke)
        .form("/access/{id}/password", password)
}

async fn model(ctx: &Ctx, id: &RequestId) -> Result<view::Model> {
    let model = views::page(ctx, requests::get(ctx, id).await?).await?;
    Ok(view::Model { aftermath: crate::pages::infra::drift::aftermath(ctx, id.as_str()).await?, ..model })
}

async fn show(visitor: Visitor, Param(id): Param<RequestId>) -> PageResult {
    visitor.show(Section::Access, view::render, &model(&visitor.ctx, &id).await?).await
}

async fn events(visitor: Visitor, Param(id): Param<RequestId>) -> PageResult {
    live::statuses(visitor, requests::topic(&id), move |ctx| {
        let id = id.clone();
        async move { Ok(model(&ctx, &id).await?.live_status()) }
    })
    .await
}

async fn approve(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = async {
        let approval = Approval { period: form.optional("period")?, comment: form.get("comment").to_owned() };
        requests::approve(&visitor.ctx, &id, approval).await
    };
    let outcome = outcome.await;
    let needs_more = outcome.as_ref().is_ok_and(|detail| detail.request.status == Status::Pending);
    answer(
        &visitor,
        &id,
        &form,
        outcome,
        if needs_more { "Your approval counts, and another is needed." } else { "You approved this request." },
    )
    .await
}

async fn deny(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = requests::deny(&visitor.ctx, &id, form.get("comment")).await;
    answer(&visitor, &id, &form, outcome, "You denied this request.").await
}

async fn sign_off(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = requests::sign_off(&visitor.ctx, &id, form.get("comment")).await;
    answer(&visitor, &id, &form, outcome, "You signed this use of break-glass off.").await
}

async fn release(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = requests::release(&visitor.ctx, &id, form.get("comment")).await;
    answer(&visitor, &id, &form, outcome, "You ended this request.").await
}

async fn revoke(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let outcome = requests::revoke(&visitor.ctx, &id, form.get("comment")).await;
    answer(&visitor, &id, &form, outcome, "You revoked this access.").await
}

async fn password(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let password = requests::password(&visitor.ctx, &id, Some(form.get("role"))).await?;
    let mut model = model(&visitor.ctx, &id).await?;
    for grant in model.grants.iter_mut().filter(|grant| grant.role.name == form.get("role")) {
        grant.password = Some(password.expose().to_owned());
    }
    visitor.show(Section::Access, view::render, &model).await
}

fn extension(detail: Detail, form: Form) -> request_extend::Model {
    request_extend::Model {
        request: views::summary(&detail.request),
        max_period: millis(detail.max_period),
        room: detail.may_extend.clone().map_or(0, millis),
        extend: permit(detail.may_extend.map(drop)),
        form,
    }
}

async fn extension_page(visitor: Visitor, Param(id): Param<RequestId>) -> PageResult {
    visitor
        .show(
            Section::Access,
            request_extend::render,
            &extension(requests::get(&visitor.ctx, &id).await?, Form::default()),
        )
        .await
}

async fn extend(visitor: Visitor, Param(id): Param<RequestId>, Posted(form): Posted) -> PageResult {
    let Err(error) = async { requests::extend(&visitor.ctx, &id, form.parse("by")?, form.get("comment")).await }.await
    else {
        return confirm(&visitor, &id, "You extended this access.").await;
    };
    let model = extension(requests::get(&visitor.ctx, &id).await?, form.refused(&error));
    visitor.show_refused(&error, Section::Access, request_extend::render, &model).await
}

async fn answer(visitor: &Visitor, id: &RequestId, form: &Fields, outcome: Result<Detail>, done: &str) -> PageResult {
    let Err(error) = outcome else { return confirm(visitor, id, done).await };
    let Ok(model) = model(&visitor.ctx, id).await else { return Err(error.into()) };
    visitor
        .show_refused(&error, Section::Access, view::render, &view::Model { form: form.refused(&error), ..model })
        .await
}

/// Leads to the request's page, which says `done`.
pub(super) async fn confirm(visitor: &Visitor, id: &RequestId, done: &str) -> PageResult {
    let later = requests::get_confirmed(&visitor.ctx, id, WAIT_FOR_TARGETS).await;
    let flash = match later.is_ok_and(|later| !later.request.awaits_target()) {
        true => Flash::Success(done.to_owned()),
        false => Flash::Warning(format!("{done} A target has not confirmed it yet.")),
    };
    visitor.redirect(&format!("/access/{id}"), flash).await
}
