//! Pull requests, and the repositories that they come from.

use axum::response::{IntoResponse, Redirect};
use lockhouse_app::{
    Permit, PullRequest, Section, TouchedWorkspace,
    pages::{pull_request as page, pull_requests as list_page},
};
use lockhouse_domain::{PullId, RepositoryId, Result};
use lockhouse_infra::vcs::{
    pulls::{self, Detail},
    repositories::{self, Listed, ReportPlace},
};
use lockhouse_kernel::{Ctx, Permission};

use super::views;
use crate::{
    Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{live, permit},
};

const PATH: &str = "/pull-requests";

pub fn router() -> Routes {
    Routes::new()
        .page(PATH, list)
        .page("/pull-requests/{pull}", show)
        .page("/pull-requests/{pull}/open", open)
        .page("/pull-requests/{pull}/events", events)
        .form("/pull-requests/{pull}/plan", plan)
        .form("/pull-requests/{pull}/apply", apply)
        .form("/pull-requests/{pull}/unlock", unlock)
        .form("/repositories/{repository}/report", set_report_place)
        .form("/repositories/{repository}/refresh", refresh)
}

fn summary(Detail { pull, touched }: &Detail) -> PullRequest {
    let workspaces = touched.iter().map(|it| TouchedWorkspace {
        name: it.workspace.name.to_string(),
        run: it.run.as_ref().map(views::run),
        is_locked: it.is_locked,
    });
    PullRequest {
        id: pull.id.to_string(),
        label: pull.label(),
        title: pull.facts.title.clone(),
        author: pull.facts.author.login.clone(),
        state: pull.facts.state.to_string(),
        is_fork: pull.facts.is_fork,
        updated_at: pull.updated_at.as_millis(),
        workspaces: workspaces.collect(),
    }
}

async fn list(visitor: Visitor) -> PageResult {
    let repository = |Listed { repository, forge, workspaces, can_manage }| list_page::Repository {
        id: repository.id.to_string(),
        address: repository.address,
        forge: forge.map(|kind| kind.to_string()),
        reports_in_comment: repository.report == ReportPlace::Comment,
        workspaces: workspaces.len(),
        synced_at: views::millis(repository.synced_at),
        error: repository.error,
        hook_error: repository.hook_error,
        can_manage,
    };
    let repositories =
        repositories::list(&visitor.ctx, &visitor.app().infra).await?.into_iter().map(repository).collect();
    let model =
        list_page::Model { pulls: pulls::list(&visitor.ctx).await?.iter().map(summary).collect(), repositories };
    visitor.show(Section::Infrastructure, list_page::render, &model).await
}

async fn model(ctx: &Ctx, id: &PullId) -> Result<page::Model> {
    let detail = pulls::get(ctx, id).await?;
    let on_any = |permission| {
        detail
            .touched
            .iter()
            .map(|it| ctx.check(permission, &it.workspace.service))
            .reduce(Result::or)
            .map_or_else(Permit::default, permit)
    };
    let facts = &detail.pull.facts;
    Ok(page::Model {
        pull: summary(&detail),
        repository: detail.pull.address.clone(),
        commit: facts.commit.clone(),
        branch: facts.branch.clone(),
        base_branch: facts.base_branch.clone(),
        report_error: detail.pull.reported.error.clone(),
        can_apply_early: detail.touched.iter().any(|it| it.workspace.automation.apply_before_merge),
        form: Default::default(),
        plan: on_any(Permission::Plan),
        apply: on_any(Permission::Apply),
    })
}

async fn show(visitor: Visitor, Param(id): Param<PullId>) -> PageResult {
    visitor.show(Section::Infrastructure, page::render, &model(&visitor.ctx, &id).await?).await
}

async fn open(visitor: Visitor, Param(id): Param<PullId>) -> PageResult {
    super::lead_to(Some(&pulls::summary(&visitor.ctx, &id).await?.facts.url))
}

async fn events(visitor: Visitor, Param(id): Param<PullId>) -> PageResult {
    live::statuses(visitor, id.to_string(), move |ctx| {
        let id = id.clone();
        async move { Ok(model(&ctx, &id).await?.live_status()) }
    })
    .await
}

async fn answer<T>(visitor: &Visitor, id: &PullId, form: &Fields, outcome: Result<T>) -> PageResult {
    let Err(error) = outcome.map(drop) else { return Ok(Redirect::to(&format!("{PATH}/{id}")).into_response()) };
    let model = page::Model { form: form.refused(&error), ..model(&visitor.ctx, id).await? };
    visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
}

async fn plan(visitor: Visitor, Param(id): Param<PullId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, pulls::plan(&visitor.ctx, &id, form.filled("commit"), &[]).await).await
}

async fn apply(visitor: Visitor, Param(id): Param<PullId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, pulls::apply(&visitor.ctx, &visitor.app().infra, &id, form.get("commit"), &[]).await)
        .await
}

async fn unlock(visitor: Visitor, Param(id): Param<PullId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, pulls::unlock(&visitor.ctx, &id, &[]).await).await
}

async fn set_report_place(visitor: Visitor, Param(id): Param<RepositoryId>, Posted(form): Posted) -> PageResult {
    repositories::set_report_place(&visitor.ctx, &id, form.parse("report")?).await?;
    visitor.done(PATH, "Saved. The reports of open pull requests move too.").await
}

async fn refresh(visitor: Visitor, Param(id): Param<RepositoryId>) -> PageResult {
    repositories::refresh(&visitor.ctx, &id).await?;
    visitor.done(PATH, "Lockhouse is looking at that repository now.").await
}
