//! The pages of a mesh's upgrades, and of the reviews of its pull requests.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use lockhouse_app::{
    Flash, Form, MeshUpgrade, MeshUpgradeStatus, Section,
    pages::mesh::{self as view, changes, review, upgrade as page},
};
use lockhouse_domain::{ErrorKind, MeshUpgradeId, Result};
use lockhouse_infra::mesh::{
    self, as_resources,
    health::Compared,
    reviews,
    upgrades::{self, Cause, Detail, Status, Upgrade},
};
use lockhouse_kernel::{Ctx, Permission};

use super::{finding, head, health};
use crate::{
    Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{in_words, infra::views, live, permit},
};

pub(super) fn router() -> Routes {
    Routes::new()
        .page("/mesh/{mesh}/changes", list)
        .form("/mesh/{mesh}/upgrades", start)
        .page("/mesh/{mesh}/reviews/{pull}", show_review)
        .page("/mesh-upgrades/{upgrade}", show)
        .page("/mesh-upgrades/{upgrade}/events", events)
        .form("/mesh-upgrades/{upgrade}/confirm", confirm)
        .form("/mesh-upgrades/{upgrade}/discard", discard)
        .form("/mesh-upgrades/{upgrade}/rollback", roll_back)
}

pub(in crate::pages) fn summary(it: &Upgrade) -> MeshUpgrade {
    use MeshUpgradeStatus as Shown;
    let status = match it.status {
        Status::Queued | Status::Planning => Shown::Planning,
        Status::NeedsConfirmation => Shown::NeedsConfirmation,
        Status::Confirmed | Status::Applying => Shown::Applying,
        Status::Checking => Shown::Checking,
        Status::Applied => Shown::Applied,
        Status::Regressed => Shown::Regressed,
        Status::Unverified => Shown::Unverified,
        Status::NoChanges => Shown::NoChanges,
        Status::Failed => Shown::Failed,
        Status::Discarded => Shown::Discarded,
        Status::Interrupted => Shown::Interrupted,
    };
    MeshUpgrade {
        id: it.id.to_string(),
        mesh: it.mesh.clone(),
        title: it.title(),
        status,
        author: (it.cause != Cause::Push).then(|| it.author.clone()),
        counts: it.plan.as_ref().map(|plan| plan.counts),
        created_at: it.created_at.as_millis(),
        applied_at: views::millis(it.apply_started_at),
    }
}

fn listed(it: reviews::Listed) -> view::Review {
    view::Review {
        pull: it.pull_id.to_string(),
        title: format!("#{} {}", it.facts.number, it.facts.title),
        commit: it.git_commit,
        headline: it.headline,
        has_failed: it.has_failed,
        at: it.reviewed_at.as_millis(),
    }
}

async fn list(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    let ctx = &visitor.ctx;
    let mesh = mesh::named(ctx, &name)?;
    let model = changes::Model {
        upgrades: upgrades::list(ctx, &name).await?.iter().map(summary).collect(),
        head: head(ctx, &name)?,
        is_installed_here: mesh.install.is_some(),
        reviews: reviews::list(ctx, &name).await?.into_iter().map(listed).collect(),
        unreadable: reviews::unreadable_repositories(ctx, &visitor.app().infra, &name).await?,
        start: permit(ctx.check(Permission::Apply, &mesh.service)),
    };
    visitor.show(Section::Mesh, changes::render, &model).await
}

fn to_page(upgrade: &Upgrade) -> PageResult {
    Ok(Redirect::to(&format!("/mesh-upgrades/{}", upgrade.id)).into_response())
}

async fn start(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    match upgrades::start(&visitor.ctx, &visitor.app().infra, &name).await {
        Err(error) if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Conflict) => {
            visitor.redirect(&format!("/mesh/{name}/changes"), Flash::Error(in_words(&error))).await
        }
        started => to_page(&started?),
    }
}

async fn show_review(visitor: Visitor, Path((name, pull)): Path<(String, String)>) -> PageResult {
    let (about, found) = reviews::get(&visitor.ctx, &name, &pull.parse()?).await?;
    let model = review::Model {
        mesh: name,
        review: listed(about),
        errors: found.errors,
        notes: found.notes,
        findings: found.lint.map(|lint| lint.findings.into_iter().map(|it| finding(None, it)).collect()),
        changes: found.upgrade.map(|it| views::changes(as_resources(it.changes))),
    };
    visitor.show(Section::Mesh, review::render, &model).await
}

fn live_status(detail: &Detail) -> String {
    format!("{:?}#{}", summary(&detail.upgrade).status, detail.log.len())
}

async fn model(ctx: &Ctx, id: &MeshUpgradeId) -> Result<page::Model> {
    let detail = upgrades::get(ctx, id).await?;
    let (live_status, Detail { upgrade, log, rollback_to, check_at }) = (live_status(&detail), detail);
    let compared = |it: &Compared| page::Compared {
        scenario: it.scenario.clone(),
        is_good: health::is_good(it.verdict),
        reason: it.reason.clone(),
        before: it.before.map(health::measure),
        after: it.after.map(health::measure),
    };
    Ok(page::Model {
        upgrade: summary(&upgrade),
        changes: views::changes(as_resources(upgrades::changes(ctx, id).await?)),
        probes: upgrade.comparison.iter().flat_map(|it| it.iter()).map(compared).collect(),
        destroy_code: upgrade.plan.as_ref().and_then(|it| it.destroy_code.clone()),
        may_change_more: upgrade.plan.as_ref().is_some_and(|it| it.may_change_more),
        is_rollback: upgrade.cause == Cause::Rollback,
        act: permit(ctx.check(Permission::Apply, &upgrade.service)),
        commit: upgrade.git_commit,
        confirmed_by: upgrade.confirmed_by,
        reason: upgrade.error,
        log,
        live_status,
        rollback_to: rollback_to.map(|it| it.version),
        check_at: views::millis(check_at),
        form: Form::default(),
    })
}

async fn show(visitor: Visitor, Param(id): Param<MeshUpgradeId>) -> PageResult {
    visitor.show(Section::Mesh, page::render, &model(&visitor.ctx, &id).await?).await
}

async fn events(visitor: Visitor, Param(id): Param<MeshUpgradeId>) -> PageResult {
    live::statuses(visitor, id.to_string(), move |ctx| {
        let id = id.clone();
        async move { Ok(live_status(&upgrades::get(&ctx, &id).await?)) }
    })
    .await
}

async fn answer(visitor: &Visitor, id: &MeshUpgradeId, form: &Fields, outcome: Result<Upgrade>) -> PageResult {
    let error = match outcome {
        Ok(upgrade) => return to_page(&upgrade),
        Err(error) => error,
    };
    let Ok(model) = model(&visitor.ctx, id).await else { return Err(error.into()) };
    visitor
        .show_refused(&error, Section::Mesh, page::render, &page::Model { form: form.refused(&error), ..model })
        .await
}

async fn confirm(visitor: Visitor, Param(id): Param<MeshUpgradeId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, upgrades::confirm(&visitor.ctx, &id, form.filled("code")).await).await
}

async fn discard(visitor: Visitor, Param(id): Param<MeshUpgradeId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, upgrades::discard(&visitor.ctx, &id).await).await
}

async fn roll_back(visitor: Visitor, Param(id): Param<MeshUpgradeId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, &form, upgrades::roll_back(&visitor.ctx, &id).await).await
}
