//! The versions in use, and one workspace's upgrade.

mod campaigns;

use axum::{
    extract::State,
    response::{IntoResponse, Redirect},
};
use lockhouse_app::{
    Engine, Form, Section,
    pages::upgrades::{fleet, upgrade as page},
};
use lockhouse_domain::{Error, Result, WorkspaceName};
use lockhouse_execution::Release;
use lockhouse_infra::{
    proposals, state,
    upgrades::{self, Standing, Status, Switch, Wish},
    workspaces,
};
use lockhouse_kernel::Permission;

use super::{views, workspace_path};
use crate::{
    App, Asked, Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{pages, permit},
};

pub fn router() -> Routes {
    Routes::new()
        .page("/upgrades", show_fleet)
        .page("/workspaces/{workspace}/upgrade", show)
        .form("/workspaces/{workspace}/upgrade", propose)
        .form("/workspaces/{workspace}/upgrade/rollback", roll_back)
        .merge(campaigns::router())
}

fn named(release: Option<Release>) -> Option<String> {
    release.map(|it| it.to_string())
}

/// Those that a workspace can be upgraded to.
async fn installed(app: &App) -> Vec<Engine> {
    let all = app.infra.engines().installed().await.into_iter().filter(|it| Release::from(it).can_run());
    all.map(|it| Engine { name: it.kind.to_string(), version: it.version, path: String::new() }).collect()
}

fn wish(form: &Fields) -> Result<Wish> {
    Ok(Wish { to: form.get("to").to_owned(), engine: form.optional("engine")? })
}

async fn show_fleet(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let (in_use, version) = (upgrades::in_use(&visitor.ctx).await?, query.get("version"));
    let chosen = in_use.iter().find(|it| it.release.to_string() == version);
    let on = (!version.is_empty()).then(|| chosen.map_or(&[][..], |it| &it.selectors));
    let sort = query.optional("sort")?.unwrap_or(workspaces::Sort::Name);
    let found = upgrades::fleet_page(&visitor.ctx, on, query.filled("q"), sort, query.page()).await?;
    let versions = in_use.into_iter().map(|it| fleet::Version {
        name: it.release.to_string(),
        can_run: it.release.can_run(),
        test: it.test,
        production: it.production,
    });
    let workspace = |it: Standing| fleet::Workspace {
        version: named(it.origin()),
        set_to: named(it.engine().filter(|engine| it.origin().as_ref() != Some(engine))),
        name: it.name.to_string(),
        service: it.service.to_string(),
        environment: it.environment,
        proposal: it.proposal.map(|id| id.to_string()),
    };
    let model = fleet::Model {
        versions: versions.collect(),
        version: version.to_owned(),
        pages: pages(&found),
        workspaces: found.items.into_iter().map(workspace).collect(),
        campaigns: upgrades::campaigns::list(&visitor.ctx).await?.iter().map(campaigns::summary).collect(),
    };
    visitor.show(Section::Infrastructure, fleet::render, &model).await
}

async fn model(visitor: &Visitor, name: &WorkspaceName, form: Form) -> Result<page::Model> {
    let ctx = &visitor.ctx;
    let (workspace, standing) = (workspaces::get(ctx, name).await?, upgrades::standing(ctx, name).await?);
    let (history, state) = (upgrades::history(ctx, name).await?, state::current(ctx, name).await?);
    let last = history.iter().find(|it| matches!(it.status, Status::Pending | Status::Done));
    let last = last.filter(|it| it.status == Status::Done && standing.engine().as_ref() == Some(&it.step.to));
    let past = |it: &Switch| page::Past {
        proposal: it.proposal_id.to_string(),
        from: it.step.from.to_string(),
        to: it.step.to.to_string(),
        outcome: match it.status {
            Status::Pending => page::Outcome::Pending,
            Status::Done => page::Outcome::Done,
            Status::Failed => page::Outcome::Failed,
            Status::RolledBack => page::Outcome::RolledBack,
        },
        by: it.merged_by.clone(),
        at: it.merged_at.as_millis(),
    };
    Ok(page::Model {
        head: views::head(&workspace),
        engine: named(standing.engine()),
        older_state: named(standing.origin().filter(|origin| standing.engine().as_ref() != Some(origin))),
        installed: installed(visitor.app()).await,
        open: match &standing.proposal {
            Some(id) => Some(super::proposals::summary(&proposals::get(ctx, id).await?)),
            None => None,
        },
        rollback: last.map(|it| page::Rollback {
            engine: it.engine_before.as_deref().unwrap_or(&it.step.from).to_string(),
            state_version: it.state_before,
            needs_force: state.map(|it| it.number) != it.state_after,
            permit: permit(upgrades::may_roll_back(ctx, &workspace.service)),
        }),
        history: history.iter().map(past).collect(),
        form,
        plan: permit(ctx.check(Permission::Plan, &workspace.service)),
    })
}

async fn show(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    visitor.show(Section::Infrastructure, page::render, &model(&visitor, &name, Form::default()).await?).await
}

async fn refused(visitor: &Visitor, name: &WorkspaceName, form: &Fields, error: Error) -> PageResult {
    let model = model(visitor, name, form.refused(&error)).await?;
    visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
}

async fn propose(
    visitor: Visitor,
    State(app): State<App>,
    Param(name): Param<WorkspaceName>,
    Posted(form): Posted,
) -> PageResult {
    match async { upgrades::propose(&visitor.ctx, &app.infra, &name, &wish(&form)?).await }.await {
        Ok(proposal) => Ok(Redirect::to(&format!("/proposals/{}", proposal.id)).into_response()),
        Err(error) => refused(&visitor, &name, &form, error).await,
    }
}

async fn roll_back(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    match upgrades::roll_back(&visitor.ctx, &name, form.is_checked("force")).await {
        Ok(_) => visitor.done(&workspace_path(&name, "/upgrade"), "The upgrade is rolled back.".to_owned()).await,
        Err(error) => refused(&visitor, &name, &form, error).await,
    }
}
