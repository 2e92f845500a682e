//! One operation: its page, its review, and the stream that keeps it current.

use std::time::Duration;

use axum::response::{IntoResponse, Redirect};
use lockhouse_access::operations::{self, Detail};
use lockhouse_app::{Act, Section, pages::operation as view};
use lockhouse_domain::{OperationId, Result, Time};
use lockhouse_kernel::Ctx;

use crate::{
    Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{live, permit},
};

/// Lets a page without JavaScript show the result, when the cluster is quick.
const WAIT_FOR_THE_CLUSTER: Duration = Duration::from_secs(3);

pub fn router() -> Routes {
    Routes::new()
        .page("/operations/{id}", show)
        .page("/operations/{id}/events", events)
        .form("/operations/{id}/approve", approve)
        .form("/operations/{id}/deny", deny)
        .form("/operations/{id}/cancel", cancel)
}

async fn show(visitor: Visitor, Param(id): Param<OperationId>) -> PageResult {
    visitor.show(Section::Access, view::render, &model(&visitor.ctx, &id).await?).await
}

async fn events(visitor: Visitor, Param(id): Param<OperationId>) -> PageResult {
    live::statuses(visitor, operations::topic(&id), move |ctx| {
        let id = id.clone();
        async move { Ok(model(&ctx, &id).await?.live_status().to_owned()) }
    })
    .await
}

async fn approve(visitor: Visitor, Param(id): Param<OperationId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, operations::review(&visitor.ctx, &id, true, form.get("comment")).await).await
}

async fn deny(visitor: Visitor, Param(id): Param<OperationId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, operations::review(&visitor.ctx, &id, false, form.get("comment")).await).await
}

async fn cancel(visitor: Visitor, Param(id): Param<OperationId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, operations::cancel(&visitor.ctx, &id).await).await
}

async fn answer(visitor: &Visitor, id: &OperationId, form: &Fields, outcome: Result<Detail>) -> PageResult {
    let Err(error) = outcome else { return await_result(visitor, id).await };
    let Ok(model) = model(&visitor.ctx, id).await else { return Err(error.into()) };
    visitor
        .show_refused(&error, Section::Access, view::render, &view::Model { form: form.refused(&error), ..model })
        .await
}

pub(super) async fn await_result(visitor: &Visitor, id: &OperationId) -> PageResult {
    operations::get_finished(&visitor.ctx, id, WAIT_FOR_THE_CLUSTER).await?;
    Ok(Redirect::to(&format!("/operations/{id}")).into_response())
}

async fn model(ctx: &Ctx, id: &OperationId) -> Result<view::Model> {
    let Detail { operation: it, may_review, may_cancel } = operations::get(ctx, id).await?;
    Ok(view::Model {
        operation: super::summary(&it),
        aftermath: crate::pages::infra::drift::aftermath(ctx, id.as_str()).await?,
        workflow: it.workflow,
        name: it.name,
        review: it.review.map(|verdict| Act {
            by: verdict.by.to_string(),
            at: verdict.at.as_millis(),
            comment: verdict.0.comment,
        }),
        before: it.before.0,
        after: it.after.0,
        error: it.message,
        ended_at: it.ended_at.map(Time::as_millis),
        form: Default::default(),
        decide: permit(may_review),
        cancel: permit(may_cancel),
    })
}
