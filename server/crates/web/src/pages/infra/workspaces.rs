//! The list of workspaces, a new one, and one's overview.

use axum::extract::State;
use lockhouse_app::{
    Form, Permit, Section,
    pages::{workspace, workspace_new, workspaces as list_page},
};
use lockhouse_domain::{Result, WorkspaceName};
use lockhouse_infra::{
    runs, state,
    workspaces::{self, Filter, NewWorkspace, Sort, Workspace},
};
use lockhouse_kernel::{Ctx, Permission, db::Paged};

use super::{settings, views, workspace_path};
use crate::{
    App, Asked, Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{pages, permit, services_with},
};

const RECENT_RUNS: i64 = 8;

pub fn router() -> Routes {
    Routes::new()
        .page("/workspaces", list)
        .page("/workspaces/new", form)
        .form("/workspaces/new", create)
        .page("/workspaces/{workspace}", overview)
}

/// One page of the list.
pub async fn rows(ctx: &Ctx, filter: &Filter, sort: Sort, page: usize) -> Result<Paged<list_page::Row>> {
    let found = workspaces::page(ctx, filter, sort, page).await?;
    let latest = runs::latest_of(ctx, &found.items).await?;
    Ok(found.map(|workspace| list_page::Row {
        last_run: latest.get(&workspace.name).map(views::run),
        name: workspace.name.to_string(),
        is_managed: workspace.managed_by.is_some(),
        description: workspace.description,
        service: workspace.service.to_string(),
        environment: workspace.environment,
    }))
}

async fn list(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let ctx = &visitor.ctx;
    let filter = Filter { service: query.optional("service")?, text: query.filled("q").map(str::to_owned) };
    let may_create = ctx.is_admin() || !services_with(ctx, Permission::Manage).await?.is_empty();
    let found = rows(ctx, &filter, query.optional("sort")?.unwrap_or(Sort::Name), query.page()).await?;
    let model = list_page::Model {
        pages: pages(&found),
        workspaces: found.items,
        filter: query.typed(),
        services: services_with(ctx, Permission::Read).await?,
        create: match may_create {
            true => Permit::Allowed,
            false => Permit::Blocked("Only the owners of a service can create its workspaces.".to_owned()),
        },
    };
    visitor.show(Section::Infrastructure, list_page::render, &model).await
}

async fn form_model(ctx: &Ctx, app: &App, form: Form) -> Result<workspace_new::Model> {
    Ok(workspace_new::Model {
        form,
        services: services_with(ctx, Permission::Manage).await?,
        environments: settings::environment_names(ctx).await?,
        engines: views::engines(&app.infra).await,
        pools: settings::pool_names(ctx).await?,
    })
}

async fn form(visitor: Visitor, State(app): State<App>, Asked(query): Asked) -> PageResult {
    let model = form_model(&visitor.ctx, &app, Form::default().with("service", query.get("service"))).await?;
    visitor.show(Section::Infrastructure, workspace_new::render, &model).await
}

async fn create(visitor: Visitor, State(app): State<App>, Posted(form): Posted) -> PageResult {
    match create_from(&visitor.ctx, &app, &form).await {
        Ok(created) => visitor.done(&workspace_path(&created.name, ""), format!("Created {}.", created.name)).await,
        Err(error) => {
            let model = form_model(&visitor.ctx, &app, settings::refused(&form, &error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, workspace_new::render, &model).await
        }
    }
}

async fn create_from(ctx: &Ctx, app: &App, form: &Fields) -> Result<Workspace> {
    let new = NewWorkspace {
        name: form.parse("name")?,
        service: form.parse("service")?,
        settings: settings::edit_from(form)?,
    };
    workspaces::create(ctx, &app.infra, new).await
}

async fn overview(visitor: Visitor, State(app): State<App>, Param(name): Param<WorkspaceName>) -> PageResult {
    let ctx = &visitor.ctx;
    let found = workspaces::get(ctx, &name).await?;
    let (lock, current) = (state::lock(ctx, &name).await?, state::current(ctx, &name).await?);
    let held_by = lock.as_ref().filter(|lock| lock.interrupted).map(|lock| lock.id.clone());
    let engine = match found.engine.zip(found.engine_version.clone()) {
        None => app.infra.engines().newest(found.engine).await.map(|engine| (engine.kind, engine.version)),
        pinned => pinned,
    };
    let model = workspace::Model {
        head: views::head(&found),
        engine: engine.map(|(kind, version)| format!("{kind} {version}")),
        current_run: runs::ahead(ctx, &name).await?.as_ref().map(views::run),
        lock: lock.map(views::lock),
        recent_runs: runs::list(ctx, &name, None, RECENT_RUNS).await?.iter().map(views::run).collect(),
        state: current.as_ref().map(|version| views::version(version, current.as_ref())),
        plan: permit(ctx.check(Permission::Plan, &found.service)),
        apply: match held_by {
            Some(_) => Permit::Blocked("An interrupted apply holds this workspace. Resolve it first.".to_owned()),
            None => permit(ctx.check(Permission::Apply, &found.service)),
        },
        held_by,
        sandbox: super::sandboxes::view(ctx, &found),
        locked_by: lockhouse_infra::vcs::pulls::lock_on(ctx, &found)
            .await?
            .map(|pull| (pull.id.to_string(), pull.label())),
        description: found.description,
        repo: found.repo,
        state_only: found.state_only,
        tags: found.tags.0,
        state_readers: found.state_readers.0,
        url: app.public_url.clone(),
        branch: found.branch.unwrap_or_default(),
        dir: found.dir,
        require_other_confirmer: found.require_other_confirmer,
    };
    visitor.show(Section::Infrastructure, workspace::render, &model).await
}
