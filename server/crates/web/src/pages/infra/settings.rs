//! A workspace's settings, and its deletion.

use axum::extract::State;
use lockhouse_app::{Form, Section, pages::workspace_settings as page};
use lockhouse_domain::{Error, Result, Secret, WorkspaceName};
use lockhouse_infra::{
    pools, state,
    workspaces::{self, AutomationEdit, Credential, Edit, Workspace},
};
use lockhouse_kernel::{Ctx, Permission, catalogue::environments};

use super::{views, workspace_path};
use crate::{App, Fields, PageResult, Param, Posted, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new()
        .page("/workspaces/{workspace}/settings", show)
        .form("/workspaces/{workspace}/settings", save)
        .form("/workspaces/{workspace}/delete", delete)
}

/// The default comes first.
pub(super) async fn environment_names(ctx: &Ctx) -> Result<Vec<String>> {
    let mut names: Vec<_> = environments::list(ctx).await?.into_iter().map(|environment| environment.name).collect();
    names.sort_by_key(|name| name != environments::DEFAULT);
    Ok(names)
}

pub(super) async fn pool_names(ctx: &Ctx) -> Result<Vec<String>> {
    Ok(pools::list(ctx).await?.into_iter().map(|pool| pool.name).collect())
}

/// `None` keeps what is stored.
pub(super) fn credential_from(form: &Fields) -> Option<Option<Credential>> {
    let filled = |name| form.filled(name).map(str::to_owned);
    match form.get("credential") {
        "token" => {
            Some(Some(Credential::Token { username: filled("username"), token: Secret::new(form.get("token")) }))
        }
        "ssh" => Some(Some(Credential::SshKey {
            private_key: Secret::new(form.get("ssh_key")),
            known_hosts: filled("known_hosts"),
        })),
        "none" => Some(None),
        _ => None,
    }
}

/// Reads the fields that the forms for a new workspace and for its settings share.
pub(super) fn edit_from(form: &Fields) -> Result<Edit> {
    let filled = |name| form.filled(name).map(str::to_owned);
    let items = |name, separator| {
        form.get(name).split(separator).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    };
    // The form for a new workspace has none of these.
    let (drift_every, on_drift) = (form.optional("drift_every")?, form.optional("on_drift")?);
    let automation = form.optional("on_push")?.map(|on_push| AutomationEdit {
        on_push: Some(on_push),
        plan_pull_requests: Some(form.is_checked("plan_pull_requests")),
        apply_before_merge: Some(form.is_checked("apply_before_merge")),
        check_drift: Some(form.is_checked("check_drift")),
        drift_every,
        on_drift,
        counts_only: Some(form.is_checked("counts_only")),
        also_watch: Some(items("also_watch", '\n')),
    });
    Ok(Edit {
        description: Some(form.get("description").to_owned()),
        repo: Some(form.get("repo").to_owned()),
        branch: Some(filled("branch")),
        dir: Some(filled("dir").unwrap_or_else(|| ".".to_owned())),
        environment: filled("environment"),
        pool: filled("pool"),
        engine: form.optional("engine")?,
        engine_version: filled("engine_version"),
        credential: credential_from(form),
        automation: automation.unwrap_or_default(),
        require_other_confirmer: Some(form.is_checked("require_other_confirmer")),
        timeout: Some(form.optional("timeout")?),
        tags: Some(items("tags", ',')),
        state_only: Some(form.is_checked("state_only")),
        state_readers: Some(items("state_readers", '\n')),
        managed_by: None,
    })
}

/// A token that was pasted as part of the address does not come back in the page.
pub(super) fn refused(form: &Fields, error: &Error) -> Form {
    let mut typed = form.refused(error);
    for (_, repo) in typed.values.iter_mut().filter(|(field, _)| field == "repo") {
        *repo = workspaces::without_credential(repo);
    }
    typed
}

fn stored(workspace: &Workspace) -> Form {
    Form::default()
        .with("description", &workspace.description)
        .with("repo", &workspace.repo)
        .with("branch", workspace.branch.clone().unwrap_or_default())
        .with("dir", &workspace.dir)
        .with("tags", workspace.tags.join(", "))
        .with_checked("state_only", workspace.state_only)
        .with("state_readers", workspace.state_readers.join("\n"))
        .with("environment", &workspace.environment)
        .with("pool", &workspace.pool)
        .with("engine", workspace.engine.map_or("", |kind| kind.as_str()))
        .with("engine_version", workspace.engine_version.clone().unwrap_or_default())
        .with("timeout", workspace.timeout.map(|timeout| timeout.to_string()).unwrap_or_default())
        .with_checked("require_other_confirmer", workspace.require_other_confirmer)
        .with("on_push", workspace.automation.on_push.as_str())
        .with_checked("plan_pull_requests", workspace.automation.plan_pull_requests)
        .with_checked("apply_before_merge", workspace.automation.apply_before_merge)
        .with_checked("counts_only", workspace.automation.counts_only)
        .with_checked("check_drift", workspace.automation.check_drift)
        .with("drift_every", workspace.automation.drift_every.to_string())
        .with("on_drift", workspace.automation.on_drift.as_str())
        .with("also_watch", workspace.automation.also_watch.join("\n"))
}

async fn model(ctx: &Ctx, app: &App, workspace: &Workspace) -> Result<page::Model> {
    let manage = permit(ctx.check(Permission::Manage, &workspace.service));
    Ok(page::Model {
        head: views::head(workspace),
        form: stored(workspace),
        delete_form: Form::default(),
        environments: environment_names(ctx).await?,
        engines: views::engines(&app.infra).await,
        pools: pool_names(ctx).await?,
        is_sandbox: workspace.sandbox.is_some(),
        has_credential: workspace.credential_kind.is_some(),
        resources: state::current(ctx, &workspace.name).await?.map_or(0, |version| version.resource_count as usize),
        edit: manage.clone(),
        delete: manage,
    })
}

async fn show(visitor: Visitor, State(app): State<App>, Param(name): Param<WorkspaceName>) -> PageResult {
    let workspace = workspaces::get(&visitor.ctx, &name).await?;
    visitor.show(Section::Infrastructure, page::render, &model(&visitor.ctx, &app, &workspace).await?).await
}

async fn save(
    visitor: Visitor,
    State(app): State<App>,
    Param(name): Param<WorkspaceName>,
    Posted(form): Posted,
) -> PageResult {
    let ctx = &visitor.ctx;
    let workspace = workspaces::get(ctx, &name).await?;
    let Err(error) = async { workspaces::update(ctx, &app.infra, &name, edit_from(&form)?).await }.await else {
        return visitor.done(&workspace_path(&name, "/settings"), "Saved the settings.").await;
    };
    let model = page::Model { form: refused(&form, &error), ..model(ctx, &app, &workspace).await? };
    visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
}

async fn delete(
    visitor: Visitor,
    State(app): State<App>,
    Param(name): Param<WorkspaceName>,
    Posted(form): Posted,
) -> PageResult {
    let ctx = &visitor.ctx;
    let workspace = workspaces::get(ctx, &name).await?;
    let outcome = match form.filled("confirm_name") == Some(name.as_str()) {
        true => workspaces::delete(ctx, &name, form.is_checked("force")).await,
        false => Err(Error::invalid("confirm_name", format!("type {name} to delete this workspace"))),
    };
    let Err(error) = outcome else { return visitor.done("/workspaces", format!("Deleted {name}.")).await };
    let model = page::Model { delete_form: form.refused(&error), ..model(ctx, &app, &workspace).await? };
    visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
}
