//! The page of one run.

use lockhouse_app::{Findings, Permit, Section, pages::run_detail as page};
use lockhouse_domain::{Result, RunId};
use lockhouse_execution::{ChangeAction, ResourcePhase};
use lockhouse_infra::{
    contracts, policies,
    runs::{
        self, Interruption, Run, TouchedResource,
        line::{self, Reason},
    },
    vcs::pulls,
    workspaces,
};
use lockhouse_kernel::{Ctx, Permission};

use super::views;
use crate::{PageResult, Param, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new().page("/runs/{run}", show).page("/runs/{run}/summary", summary).page("/runs/{run}/help", help)
}

async fn summary(visitor: Visitor, Param(id): Param<RunId>) -> PageResult {
    let markdown = runs::summary(&visitor.ctx, &id, &visitor.app().public_url).await?;
    Ok(super::download(&format!("{id}.md"), "text/markdown; charset=utf-8", markdown.into_bytes()))
}

async fn help(visitor: Visitor, Param(id): Param<RunId>) -> PageResult {
    super::lead_to(runs::get(&visitor.ctx, &id).await?.failure.and_then(|failure| failure.link).as_deref())
}

async fn show(visitor: Visitor, Param(id): Param<RunId>) -> PageResult {
    let model = model(&visitor.ctx, &id).await?;
    visitor.show(Section::Infrastructure, page::render, &model).await
}

pub(super) async fn model(ctx: &Ctx, id: &RunId) -> Result<page::Model> {
    let run = runs::get(ctx, id).await?;
    let workspace = workspaces::get(ctx, &run.workspace).await?;
    let actions = runs::actions(ctx, &run).await?;
    let offered = |action: Option<Result<()>>| action.map_or_else(Permit::default, permit);
    let waiting = line::why(ctx, &run).await?;
    let is_behind = waiting.as_ref().is_some_and(|it| matches!(it.reason, Reason::EarlierRun | Reason::Interrupted));
    let ahead = if is_behind { runs::ahead(ctx, &run.workspace).await? } else { None };
    let engine = run.basis.as_ref().and_then(|basis| basis.engine.clone());
    let plan = runs::plan(ctx, id).await?.map(|summary| page::Plan {
        changes: views::changes(summary.resources),
        outputs: views::output_changes(summary.outputs),
        drift: views::changes(summary.drift),
        undoes: summary.undoes.into_iter().map(|it| (it.address, it.attributes)).collect(),
    });
    let log = runs::log_tail(ctx, id).await?;
    let verdicts = policies::verdicts(ctx, &run).await?;
    let policies = page::Policies {
        may_override: policies::may_override(ctx, &run, &verdicts).map(permit),
        overridden: run.policy.as_ref().and_then(|it| it.overridden.as_ref()).map(views::act),
        verdicts: verdicts
            .into_iter()
            .map(|it| {
                (it.set, it.level.to_string(), Findings { denials: it.denials, warnings: it.warnings, error: it.error })
            })
            .collect(),
    };
    let pull = match &run.pull_id {
        Some(id) => pulls::summary(ctx, id).await.ok(),
        None => None,
    };
    let unmerged = pull.as_ref().filter(|_| run.options.pin.is_some()).map(|pull| pull.facts.branch.clone());
    let code = match run.options.upload {
        Some(_) => Some("Uploaded by the run's author"),
        None => (run.commit.is_none() && !workspace.has_repository()).then_some("The upload that was applied last"),
    };
    Ok(page::Model {
        code,
        policies,
        contracts: contracts::notes(ctx, id).await?.into_iter().map(|it| (it.is_warning, it.text)).collect(),
        pull_request: pull.map(|pull| (pull.id.to_string(), pull.label())),
        run: views::run(&run),
        service: run.service.to_string(),
        environment: workspace.environment,
        branch: unmerged
            .or(workspace.branch.filter(|_| run.options.pin.is_none() && code.is_none()))
            .unwrap_or_default(),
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
        waiting: waiting.map(|it| it.in_words()),
        plan_expired: run.plan_expired,
        superseded_by: run.superseded_by.as_ref().map(ToString::to_string),
        plan,
        destroy_code: run.needs_destroy_code.then(|| run.destroy_code.clone().unwrap_or_default()),
        require_other_confirmer: run.require_other_confirmer || workspace.require_other_confirmer,
        interruption: runs::interruption(ctx, id).await?.map(|found| interruption(&run, found)),
        failure: run.failure.map(|failure| page::Failure {
            class: failure.class,
            message: failure.message,
            next_step: failure.next_step,
            place: failure.place.map(|place| format!("{}:{}", place.file, place.line)),
            has_link: failure.link.is_some(),
        }),
        log: page::Log {
            text: log.text,
            skipped_lines: log.skipped_lines,
            next_offset: log.next_offset.unsigned_abs(),
        },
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
        importable: found.to_import().len(),
        events: found.resources.into_iter().map(event).collect(),
        recovery_version: found.recovery.map(|version| version.number.unsigned_abs()),
        stopping: found.stopping,
        resolved: run.resolution.as_deref().map(views::act),
    }
}
