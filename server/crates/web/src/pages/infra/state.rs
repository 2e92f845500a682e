//! A workspace's current state: what it holds, its lock, and pulling and pushing it.

use lockhouse_app::{Flash, Form, Permit, Section, pages::state as page};
use lockhouse_domain::{Error, Result, WorkspaceName};
use lockhouse_infra::{state, workspaces};
use lockhouse_kernel::{Ctx, Permission};

use super::{download, views, workspace_path};
use crate::{
    PageResult, Param, Posted, Routes, Visitor,
    pages::{in_words, permit},
    state_body,
};

/// A form is read whole before its handler can check a permission, so larger states go through the API.
const LARGEST_UPLOAD: usize = 32 << 20;

pub fn router() -> Routes {
    Routes::new()
        .page("/workspaces/{workspace}/state", show)
        .page("/workspaces/{workspace}/state/download", pull)
        .form("/workspaces/{workspace}/state/unlock", unlock)
        .upload("/workspaces/{workspace}/state/push", LARGEST_UPLOAD, push)
}

async fn model(ctx: &Ctx, name: &WorkspaceName) -> Result<page::Model> {
    let workspace = workspaces::get(ctx, name).await?;
    let (current, lock) = (state::current(ctx, name).await?, state::lock(ctx, name).await?);
    let number = current.as_ref().map(|version| version.number);
    let write = permit(ctx.check(Permission::WriteState, &workspace.service));
    let unless_applying = |reason: &str| match &lock {
        Some(lock) if !lock.interrupted && write.is_allowed() => Permit::Blocked(reason.to_owned()),
        _ => write.clone(),
    };
    let is_personal = lock.as_ref().is_some_and(|lock| lock.run.is_none());
    Ok(page::Model {
        head: views::head(&workspace),
        current: current.as_ref().map(|version| views::version(version, current.as_ref())),
        lineage: current.map(|version| version.lineage).unwrap_or_default(),
        resources: views::resources(state::resources(ctx, name, number).await?),
        outputs: views::outputs(state::outputs(ctx, name, number, false).await?),
        read: permit(ctx.check(Permission::ReadState, &workspace.service)),
        push: match &lock {
            Some(lock) if lock.is_held_by(ctx) => write.clone(),
            _ if is_personal => unless_applying("Someone holds the lock. Wait for their command to end."),
            _ => unless_applying("A run is applying. Wait for it to end."),
        },
        unlock: match ctx.is_admin() {
            false if is_personal => write.clone(),
            true => Permit::Allowed,
            false => unless_applying(
                "The run is still applying. Cancel it, which is safe; only an admin can force the lock.",
            ),
        },
        lock: lock.map(views::lock),
        push_form: Form::default(),
    })
}

async fn show(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    let model = model(&visitor.ctx, &name).await?;
    visitor.show(Section::Infrastructure, page::render, &model).await
}

async fn pull(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    let file = state_body::outgoing(state::pull(&visitor.ctx, &name, None).await?).await?;
    Ok(download(&format!("{name}.tfstate"), "application/json", file))
}

async fn unlock(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    let (ctx, back) = (&visitor.ctx, workspace_path(&name, "/state"));
    // A page that was left open must not break the lock of a later run.
    let seen = form.filled("lock_id");
    if state::lock(ctx, &name).await?.is_some_and(|lock| seen.is_some_and(|seen| seen != lock.id)) {
        let error = Error::conflict("the lock has another holder now").hint("look at it before you force it");
        return visitor.redirect(&back, Flash::Error(in_words(&error))).await;
    }
    let unlocked = state::unlock(ctx, &name).await?;
    let flash = match (unlocked.was, unlocked.recovery) {
        (None, _) => Flash::Success("The state was not locked.".to_owned()),
        (Some(_), None) if unlocked.recovered.is_some() => {
            Flash::Success("Unlocked the state, which now has what the interrupted apply did.".to_owned())
        }
        (Some(was), None) if was.run.is_some() && !was.interrupted => Flash::Warning(
            "Unlocked the state and interrupted the apply. What it did will arrive as a recovery copy under Versions: roll back to that before you apply.".to_owned(),
        ),
        (Some(_), None) => Flash::Success("Unlocked the state.".to_owned()),
        (Some(_), Some(copy)) => Flash::Warning(format!(
            "Unlocked the state. The run left a recovery copy, version {}, which is not current: review it before you apply.",
            copy.number
        )),
    };
    visitor.redirect(&back, flash).await
}

async fn push(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    let bytes = form.file("file").map_or(form.get("state").as_bytes(), |file| &file.bytes);
    match state::push(&visitor.ctx, &name, bytes.to_vec().into(), form.is_checked("force")).await {
        Ok(version) => {
            visitor.done(&workspace_path(&name, "/state"), format!("The state is version {}.", version.number)).await
        }
        Err(error) => {
            let model = page::Model { push_form: form.refused(&error), ..model(&visitor.ctx, &name).await? };
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}
