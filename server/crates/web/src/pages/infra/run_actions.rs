//! The forms of a run's page.

use axum::response::{IntoResponse, Redirect};
use lockhouse_app::{Section, pages::run_detail as page};
use lockhouse_domain::{Result, RunId};
use lockhouse_infra::runs::{self, Run};

use crate::{Fields, PageResult, Param, Posted, Routes, Visitor};

pub fn router() -> Routes {
    Routes::new()
        .form("/runs/{run}/confirm", confirm)
        .form("/runs/{run}/override", override_denials)
        .form("/runs/{run}/discard", discard)
        .form("/runs/{run}/cancel", cancel)
        .form("/runs/{run}/resolve", resolve)
        .form("/runs/{run}/take-over", take_over)
        .form("/runs/{run}/start-empty", start_empty)
}

async fn confirm(visitor: Visitor, Param(id): Param<RunId>, Posted(form): Posted) -> PageResult {
    let outcome = runs::confirm(&visitor.ctx, &id, form.filled("code"), form.get("comment")).await;
    answer(&visitor, &id, &form, outcome).await
}

async fn override_denials(visitor: Visitor, Param(id): Param<RunId>, Posted(form): Posted) -> PageResult {
    answer(
        &visitor,
        &id,
        &form,
        lockhouse_infra::policies::override_denials(&visitor.ctx, &id, form.get("reason")).await,
    )
    .await
}

async fn discard(visitor: Visitor, Param(id): Param<RunId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, runs::discard(&visitor.ctx, &id, form.get("comment")).await).await
}

async fn cancel(visitor: Visitor, Param(id): Param<RunId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, runs::cancel(&visitor.ctx, &id, form.get("comment")).await).await
}

async fn resolve(visitor: Visitor, Param(id): Param<RunId>, Posted(form): Posted) -> PageResult {
    let use_recovery = form.filled("use_recovery").map(|answer| answer == "true");
    answer(&visitor, &id, &form, runs::resolve(&visitor.ctx, &id, use_recovery, form.get("comment")).await).await
}

async fn take_over(visitor: Visitor, Param(id): Param<RunId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, runs::take_over(&visitor.ctx, &id).await).await
}

async fn start_empty(visitor: Visitor, Param(id): Param<RunId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, runs::start_empty(&visitor.ctx, &id).await).await
}

/// Goes to the run that resulted, whose lead sentence says what happened; or shows the refusal on the same page.
async fn answer(visitor: &Visitor, id: &RunId, form: &Fields, outcome: Result<Run>) -> PageResult {
    match outcome {
        Ok(run) => Ok(Redirect::to(&format!("/runs/{}", run.id)).into_response()),
        Err(error) => {
            let model = page::Model { form: form.refused(&error), ..super::run::model(&visitor.ctx, id).await? };
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}
