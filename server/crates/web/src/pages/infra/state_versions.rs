//! The history of a workspace's state: its versions, the difference between two, and rolling back.

use axum::extract::Path;
use lockhouse_app::{
    Section,
    pages::{state_diff, state_version, state_versions},
};
use lockhouse_domain::{Error, Result, WorkspaceName, text::quoted};
use lockhouse_infra::{state, workspaces};
use lockhouse_kernel::{Ctx, Permission};

use super::{PAGE, download, number, paged, views, workspace_path};
use crate::{Asked, Fields, PageResult, Param, Routes, Visitor, pages::permit};

type VersionPath = Path<(String, String)>;

pub fn router() -> Routes {
    Routes::new()
        .page("/workspaces/{workspace}/state/versions", list)
        .page("/workspaces/{workspace}/state/versions/{number}", show)
        .page("/workspaces/{workspace}/state/versions/{number}/download", pull)
        .form("/workspaces/{workspace}/state/versions/{number}/rollback", roll_back)
        .page("/workspaces/{workspace}/state/diff", diff)
}

fn named(Path((name, number)): VersionPath) -> Result<(WorkspaceName, i64)> {
    let parsed = name.parse().ok().zip(number.parse().ok());
    parsed.ok_or_else(|| Error::not_found(format_args!("state version {} of {}", quoted(&number), quoted(&name))))
}

async fn list(visitor: Visitor, Param(name): Param<WorkspaceName>, Asked(query): Asked) -> PageResult {
    let ctx = &visitor.ctx;
    let (workspace, before) = (workspaces::get(ctx, &name).await?, number(&query, "before")?);
    let (mut versions, current) =
        (state::versions(ctx, &name, before, PAGE + 1).await?, state::current(ctx, &name).await?);
    let model = state_versions::Model {
        head: views::head(&workspace),
        paging: paged(&mut versions, before, |version| version.number),
        versions: versions.iter().map(|version| views::version(version, current.as_ref())).collect(),
    };
    visitor.show(Section::Infrastructure, state_versions::render, &model).await
}

async fn version_model(ctx: &Ctx, name: &WorkspaceName, number: i64) -> Result<state_version::Model> {
    let workspace = workspaces::get(ctx, name).await?;
    let (version, current) = (state::version(ctx, name, number).await?, state::current(ctx, name).await?);
    let changes = match &current {
        Some(current) if current.number != number => state::diff(ctx, name, current.number, number).await?.resources,
        _ => Vec::new(),
    };
    Ok(state_version::Model {
        head: views::head(&workspace),
        version: views::version(&version, current.as_ref()),
        current: current.map(|current| current.number.unsigned_abs()),
        changes: views::changes(changes),
        resources: views::resources(state::resources(ctx, name, Some(number)).await?),
        outputs: views::outputs(state::outputs(ctx, name, Some(number), false).await?),
        read: permit(ctx.check(Permission::ReadState, &workspace.service)),
        roll_back: permit(ctx.check(Permission::WriteState, &workspace.service)),
        ..state_version::Model::default()
    })
}

async fn show(visitor: Visitor, path: VersionPath) -> PageResult {
    let (name, number) = named(path)?;
    let model = version_model(&visitor.ctx, &name, number).await?;
    visitor.show(Section::Infrastructure, state_version::render, &model).await
}

async fn pull(visitor: Visitor, path: VersionPath) -> PageResult {
    let (name, number) = named(path)?;
    let file = crate::state_body::outgoing(state::pull(&visitor.ctx, &name, Some(number)).await?).await?;
    Ok(download(&format!("{name}.{number}.tfstate"), "application/json", file))
}

async fn roll_back(visitor: Visitor, path: VersionPath) -> PageResult {
    let (name, number) = named(path)?;
    match state::roll_back(&visitor.ctx, &name, number).await {
        Ok(version) => {
            let done = format!(
                "The state is version {}, a copy of version {number}. No infrastructure was changed.",
                version.number
            );
            visitor.done(&workspace_path(&name, "/state"), done).await
        }
        Err(error) => {
            let form = Fields::default().refused(&error);
            let model = state_version::Model { form, ..version_model(&visitor.ctx, &name, number).await? };
            visitor.show_refused(&error, Section::Infrastructure, state_version::render, &model).await
        }
    }
}

/// With no versions named, compares the current one with the one before it.
async fn diff(visitor: Visitor, Param(name): Param<WorkspaceName>, Asked(query): Asked) -> PageResult {
    let ctx = &visitor.ctx;
    let workspace = workspaces::get(ctx, &name).await?;
    let current = state::current(ctx, &name).await?.map_or(1, |version| version.number);
    let to = number(&query, "to")?.unwrap_or(current);
    let from = number(&query, "from")?.unwrap_or(to.saturating_sub(1).max(1));
    let found = state::diff(ctx, &name, from, to).await?;
    let model = state_diff::Model {
        head: views::head(&workspace),
        from: from.unsigned_abs(),
        to: to.unsigned_abs(),
        changes: views::changes(found.resources),
        outputs: views::output_changes(found.outputs),
        read: permit(ctx.check(Permission::ReadState, &workspace.service)),
    };
    visitor.show(Section::Infrastructure, state_diff::render, &model).await
}
