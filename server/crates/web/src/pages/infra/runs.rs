//! A workspace's runs, and the form that starts one.

use axum::response::{IntoResponse, Redirect};
use lockhouse_app::{
    Form, RunStatus, Section,
    pages::{run_new, runs as list_page},
};
use lockhouse_domain::{Result, WorkspaceName};
use lockhouse_execution::PlanMode;
use lockhouse_infra::{
    runs::{self, NewRun, Options},
    workspaces,
};
use lockhouse_kernel::{Ctx, Permission};

use super::{PAGE, number, paged, views};
use crate::{Asked, Fields, PageResult, Param, Posted, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new()
        .page("/workspaces/{workspace}/runs", list)
        .form("/workspaces/{workspace}/runs", create)
        .page("/workspaces/{workspace}/runs/new", form)
}

async fn list(visitor: Visitor, Param(name): Param<WorkspaceName>, Asked(query): Asked) -> PageResult {
    let ctx = &visitor.ctx;
    let (workspace, before) = (workspaces::get(ctx, &name).await?, number(&query, "before")?);
    let status: Option<runs::Status> = query.optional("status")?;
    let mut found = runs::with_status(ctx, &name, status, before, PAGE + 1).await?;
    let model = list_page::Model {
        head: views::head(&workspace),
        status: status.and_then(|status| RunStatus::parse(status.as_str())),
        paging: paged(&mut found, before, |run| run.seq),
        runs: found.iter().map(views::run).collect(),
        plan: permit(ctx.check(Permission::Plan, &workspace.service)),
    };
    visitor.show(Section::Infrastructure, list_page::render, &model).await
}

async fn form_model(ctx: &Ctx, name: &WorkspaceName, form: Form) -> Result<run_new::Model> {
    let workspace = workspaces::get(ctx, name).await?;
    Ok(run_new::Model {
        head: views::head(&workspace),
        form,
        plan: permit(ctx.check(Permission::Plan, &workspace.service)),
    })
}

async fn form(visitor: Visitor, Param(name): Param<WorkspaceName>, Asked(query): Asked) -> PageResult {
    visitor.show(Section::Infrastructure, run_new::render, &form_model(&visitor.ctx, &name, query.typed()).await?).await
}

async fn create(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    match async { runs::create(&visitor.ctx, &name, new_run(&form)?).await }.await {
        Ok(run) => Ok(Redirect::to(&format!("/runs/{}", run.id)).into_response()),
        Err(error) => {
            let model = form_model(&visitor.ctx, &name, form.refused(&error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, run_new::render, &model).await
        }
    }
}

fn new_run(form: &Fields) -> Result<NewRun> {
    let lines =
        |name| form.get(name).lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
    let options = Options {
        mode: form.optional("mode")?.unwrap_or(PlanMode::Normal),
        targets: lines("targets"),
        replace: lines("replace"),
        message: form.get("message").to_owned(),
        ..Options::default()
    };
    Ok(NewRun { plan_only: form.is_checked("plan_only"), options })
}
