//! Sandboxes: the list, making one, and uploading a folder to one.

use axum::response::{IntoResponse, Redirect};
use lockhouse_app::{
    Form, SandboxPhase, Section,
    pages::{sandbox_new, sandboxes as list_page},
};
use lockhouse_domain::{Error, Result, WorkspaceName};
use lockhouse_execution::LARGEST_UPLOAD;
use lockhouse_infra::{
    runs::{self, NewRun, Options},
    sandboxes::{self, NewSandbox, Phase},
    workspaces::{self, Workspace},
};
use lockhouse_kernel::{
    Ctx, Permission,
    catalogue::environments::{self, Class},
};

use super::{views, workspace_path};
use crate::{PageResult, Param, Posted, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new()
        .page("/sandboxes", list)
        .page("/workspaces/{workspace}/sandbox", form)
        .form("/workspaces/{workspace}/sandbox", create)
        .upload("/workspaces/{workspace}/upload", LARGEST_UPLOAD + (1 << 20), upload)
}

pub(super) fn view(ctx: &Ctx, workspace: &Workspace) -> Option<lockhouse_app::Sandbox> {
    let sandbox = workspace.sandbox.as_ref()?;
    Some(lockhouse_app::Sandbox {
        name: workspace.name.to_string(),
        source: sandbox.source.clone(),
        owner: sandbox.owner.clone(),
        phase: match sandbox.phase(ctx.now()) {
            Phase::Active => SandboxPhase::Active,
            Phase::Expired => SandboxPhase::Expired,
            Phase::Destroying => SandboxPhase::Destroying,
            Phase::Stuck => SandboxPhase::Stuck,
            Phase::Destroyed => SandboxPhase::Destroyed,
        },
        expires_at: sandbox.expires_at.as_millis(),
        destroy_at: sandbox.destroy_at.as_millis(),
        problem: sandbox.problem.clone().zip(views::millis(sandbox.retry_at)),
    })
}

async fn list(visitor: Visitor) -> PageResult {
    let sandboxes = sandboxes::list(&visitor.ctx).await?.iter().filter_map(|it| view(&visitor.ctx, it)).collect();
    visitor.show(Section::Infrastructure, list_page::render, &list_page::Model { sandboxes }).await
}

async fn model(ctx: &Ctx, name: &WorkspaceName, form: Form) -> Result<sandbox_new::Model> {
    let (source, limits) = (workspaces::get(ctx, name).await?, &ctx.kernel().config().sandboxes);
    Ok(sandbox_new::Model {
        head: views::head(&source),
        environments: environments::list(ctx)
            .await?
            .into_iter()
            .filter(|it| it.class == Class::Test)
            .map(|it| it.name)
            .collect(),
        max_ttl: limits.max_ttl.to_string(),
        max_grace: limits.max_grace.to_string(),
        form,
        create: permit(ctx.check(Permission::Apply, &source.service)),
    })
}

async fn form(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    visitor
        .show(Section::Infrastructure, sandbox_new::render, &model(&visitor.ctx, &name, Form::default()).await?)
        .await
}

async fn create(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    let [branch, environment] = ["branch", "environment"].map(|name| form.filled(name).map(str::to_owned));
    let made = async {
        sandboxes::create(
            &visitor.ctx,
            &name,
            NewSandbox { name: None, branch, environment, ttl: form.optional("ttl")?, grace: form.optional("grace")? },
        )
        .await
    };
    match made.await {
        Ok(made) => visitor.done(&workspace_path(&made.name, ""), format!("Created {}.", made.name)).await,
        Err(error) => {
            visitor
                .show_refused(
                    &error,
                    Section::Infrastructure,
                    sandbox_new::render,
                    &model(&visitor.ctx, &name, form.refused(&error)).await?,
                )
                .await
        }
    }
}

async fn upload(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    runs::uploads::authorize_any(&visitor.ctx, &name).await?;
    let file = form.file("upload").ok_or_else(|| Error::invalid("upload", "choose a .tar.gz file"))?;
    let run = runs::uploads::run(
        &visitor.ctx,
        &name,
        NewRun { plan_only: false, options: Options::default() },
        Default::default(),
        file.bytes.to_vec(),
    )
    .await?;
    Ok(Redirect::to(&format!("/runs/{}", run.id)).into_response())
}
