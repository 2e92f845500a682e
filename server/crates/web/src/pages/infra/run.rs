//! The page of one run.

use lockhouse_app::{Permit, Section, pages::run_detail as page};
use lockhouse_domain::{Result, RunId};
use lockhouse_execution::{ChangeAction, ResourcePhase};
use lockhouse_infra::{
    runs::{self, Interruption, Run, Status, TouchedResource},
    workspaces,
};
use lockhouse_kernel::{Ctx, Permission};

use super::{browse, run_log, views};
use crate::{Asked, PageResult, Param, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new().page("/runs/{run}", show).page("/runs/{run}/summary", summary)
}

async fn summary(visitor: Visitor, Param(id): Param<RunId>) -> PageResult {
    let markdown = runs::summary(&visitor.ctx, &id, &visitor.app().public_url).await?;
    Ok(super::download(&format!("{id}.md"), "text/markdown; charset=utf-8", markdown.into_bytes()))
}

async fn show(visitor: Visitor, Param(id): Param<RunId>, Asked(query): Asked) -> PageResult {
    let model = page::Model { browse: browse(&query), ..model(&visitor.ctx, &id).await? };
    visitor.show(Section::Infrastructure, page::render, &model).await
}

pub(super) async fn model(ctx: &Ctx, id: &RunId) -> Result<page::Model> {
    let run = runs::get(ctx, id).await?;
    let workspace = workspaces::get(ctx, &run.workspace).await?;
    let actions = runs::actions(ctx, &run).await?;
    let offered = |action: Option<Result<()>>| action.map_or_else(Permit::default, permit);
    let ahead = if run.status == Status::Queued { runs::ahead(ctx, &run.workspace).await? } else { None };
    let engine = run.basis.as_ref().and_then(|basis| basis.engine.clone());
    let plan = runs::plan(ctx, id).await?.map(|summary| page::Plan {
        changes: views::changes(summary.resources),
        outputs: views::output_changes(summary.outputs),
        drift: views::changes(summary.drift),
    });
    let (log, next_offset) = run_log::whole(ctx, id).await?;
    Ok(page::Model {
        run: views::run(&run),
        service: run.service.to_string(),
        environment: workspace.environment,
        branch: workspace.branch.unwrap_or_default(),
        commit: run.commit.as_ref().map(|commit| commit.sha.clone()),
        commit_subject: run.commit.as_ref().map(|commit| commit.subject.clone()).unwrap_or_default(),
        engine: engine.map(|(kind, version)| format!("{kind} {version}")).unwrap_or_default(),
        targets: run.options.targets.clone(),
        replace: run.options.replace.clone(),
        plan_started_at: views::millis(run.plan_started_at),
        plan_finished_at: views::millis(run.plan_ended_at),
        confirmed: run.confirmation.as_deref().map(views::act),
        apply_started_at: views::millis(run.apply_started_at),
        finished_at: views::millis(run.ended_at),
        stopped: run.stop.as_deref().map(views::act),
        queued_behind: ahead.filter(|ahead| ahead.id != run.id).map(|ahead| ahead.id.to_string()),
        superseded_by: run.superseded_by.as_ref().map(ToString::to_string),
        plan,
        destroy_code: run.needs_destroy_code.then(|| run.destroy_code.clone().unwrap_or_default()),
        require_other_confirmer: run.require_other_confirmer || workspace.require_other_confirmer,
        interruption: runs::interruption(ctx, id).await?.map(|found| interruption(&run, found)),
        failure: run.failure.map(|failure| page::Failure {
            class: failure.class,
            message: failure.message,
            next_step: failure.next_step,
        }),
        log: page::Log { text: log, skipped_lines: 0, next_offset: next_offset.unsigned_abs() },
        confirm: offered(actions.confirm),
        discard: offered(actions.discard),
        cancel: offered(actions.cancel),
        resolve: permit(actions.resolve.unwrap_or_else(|| ctx.check(Permission::WriteState, &run.service))),
        ..page::Model::default()
    })
}

fn interruption(run: &Run, found: Interruption) -> page::Interruption {
    let event = |touched: TouchedResource| page::ResourceEvent {
        action: views::action(touched.event.action.parse().unwrap_or(ChangeAction::Update)),
        progress: match touched.event.phase {
            ResourcePhase::Started => page::Progress::Started,
            ResourcePhase::Done => page::Progress::Done,
            ResourcePhase::Failed => page::Progress::Failed,
        },
        recorded: touched.recorded,
        address: touched.event.address,
    };
    page::Interruption {
        events: found.resources.into_iter().map(event).collect(),
        recovery_version: found.recovery.map(|version| version.number.unsigned_abs()),
        stopping: found.stopping,
        resolved: run.resolution.as_deref().map(views::act),
    }
}
