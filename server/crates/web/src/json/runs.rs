//! Runs, their plans and their logs.

use axum::{Json, extract::State};
use lockhouse_api::{policies::PolicyOutcome, proposals::ImportObject, runs as wire};
use lockhouse_domain::{Error, Result, RunId, WorkspaceName};
use lockhouse_execution::{Commit, Counts, Failure, PlanMode};
use lockhouse_infra::runs::{self, Decision, Extras, Interruption, NewRun, Options, Run, Status};
use lockhouse_kernel::Ctx;
use tokio::time::{Instant, timeout_at};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, changes, created,
    extract::{Input, Query, optional, page_size, wait},
};
use crate::{App, Caller, Param, pages::in_words};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_runs, create_run))
        .routes(routes!(get_run))
        .routes(routes!(get_plan))
        .routes(routes!(get_summary))
        .routes(routes!(get_log))
        .routes(routes!(confirm_run))
        .routes(routes!(discard_run))
        .routes(routes!(cancel_run))
        .routes(routes!(resolve_run))
        .routes(routes!(take_over_state))
        .routes(routes!(start_empty))
}

/// List a workspace's runs, newest first
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/runs", tag = "runs",
    params(("workspace" = String, Path), wire::Page), responses((status = OK, body = Vec<wire::Run>)))]
async fn list_runs(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Query(page): Query<wire::Page>,
) -> Reply<Vec<wire::Run>> {
    Ok(Json(runs::list(&ctx, &name, page.before, page_size(page.limit)).await?.into_iter().map(run).collect()))
}

/// Queue a run on the branch's newest commit, or with no repository on the code that was applied last
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/runs", tag = "runs", params(("workspace" = String, Path)),
    request_body = wire::NewRun, responses((status = CREATED, body = wire::RunDetail)))]
async fn create_run(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(new): Input<wire::NewRun>,
) -> Created<wire::RunDetail> {
    let (new, extras) = new_run(new)?;
    created(detail(&ctx, runs::create_with(&ctx, &name, new, extras).await?).await?)
}

pub(super) fn new_run(
    wire::NewRun { plan_only, mode, targets, replace, message, auto_confirm, key }: wire::NewRun,
) -> Result<(NewRun, Extras)> {
    let mode = optional("mode", mode)?.unwrap_or(PlanMode::Normal);
    let options = Options { mode, targets, replace, message, auto_confirm, ..Options::default() };
    Ok((NewRun { plan_only, options }, Extras { key, ..Extras::default() }))
}

/// Show a run
#[utoipa::path(get, path = "/api/v1/runs/{run}", tag = "runs", params(("run" = String, Path)),
    responses((status = OK, body = wire::RunDetail)))]
async fn get_run(Caller(ctx): Caller, Param(id): Param<RunId>) -> Reply<wire::RunDetail> {
    Ok(Json(detail(&ctx, runs::get(&ctx, &id).await?).await?))
}

/// Show what a run's plan changes
#[utoipa::path(get, path = "/api/v1/runs/{run}/plan", tag = "runs", params(("run" = String, Path)),
    responses((status = OK, body = wire::Plan)))]
async fn get_plan(Caller(ctx): Caller, Param(id): Param<RunId>) -> Reply<wire::Plan> {
    let Some(plan) = runs::plan(&ctx, &id).await? else {
        let why = if runs::get(&ctx, &id).await?.plan_expired {
            "plan any more: old plans are deleted"
        } else {
            "finished plan"
        };
        return Err(Error::conflict(format!("{id} has no {why}")).into());
    };
    let drift = plan.drift.into_iter().map(changes::resource).collect();
    let undoes =
        plan.undoes.into_iter().map(|it| wire::Undone { address: it.address, attributes: it.attributes }).collect();
    Ok(Json(wire::Plan { planned: changes::differences(plan.resources, plan.outputs), drift, undoes }))
}

/// Summarize a run in Markdown, with no attribute values
#[utoipa::path(get, path = "/api/v1/runs/{run}/summary", tag = "runs", params(("run" = String, Path)),
    responses((status = OK, body = wire::Summary)))]
async fn get_summary(Caller(ctx): Caller, State(app): State<App>, Param(id): Param<RunId>) -> Reply<wire::Summary> {
    Ok(Json(wire::Summary { markdown: runs::summary(&ctx, &id, &app.public_url).await? }))
}

/// Read a run's log from an offset, about 256 KiB at a time
#[utoipa::path(get, path = "/api/v1/runs/{run}/log", tag = "runs", params(("run" = String, Path), wire::LogQuery),
    responses((status = OK, body = wire::LogPiece)))]
async fn get_log(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(id): Param<RunId>,
    Query(query): Query<wire::LogQuery>,
) -> Reply<wire::LogPiece> {
    let deadline = Instant::now() + wait(query.wait)?.unwrap_or_default();
    let mut changes = runs::subscribe(&ctx, &id);
    loop {
        let piece = runs::log(&ctx, &id, query.offset.unwrap_or(0)).await?;
        let complete = !piece.status.is_moving() && piece.next_offset == piece.size;
        let more = app.shutdown.run_until_cancelled(timeout_at(deadline, changes.changed()));
        if complete || !piece.text.is_empty() || !matches!(more.await, Some(Ok(()))) {
            let (next_offset, status) = (piece.next_offset, piece.status.to_string());
            return Ok(Json(wire::LogPiece { text: piece.text, next_offset, status, complete }));
        }
    }
}

/// Apply the plan that a run waits with
#[utoipa::path(post, path = "/api/v1/runs/{run}/confirm", tag = "runs", params(("run" = String, Path)),
    request_body = wire::Confirmation, responses((status = OK, body = wire::RunDetail)))]
async fn confirm_run(
    Caller(ctx): Caller,
    Param(id): Param<RunId>,
    Input(body): Input<wire::Confirmation>,
) -> Reply<wire::RunDetail> {
    let confirmed = runs::confirm(&ctx, &id, body.code.as_deref(), &body.comment.unwrap_or_default()).await?;
    Ok(Json(detail(&ctx, confirmed).await?))
}

/// Drop a plan that waits
#[utoipa::path(post, path = "/api/v1/runs/{run}/discard", tag = "runs", params(("run" = String, Path)),
    request_body = wire::RunComment, responses((status = OK, body = wire::RunDetail)))]
async fn discard_run(
    Caller(ctx): Caller,
    Param(id): Param<RunId>,
    Input(body): Input<wire::RunComment>,
) -> Reply<wire::RunDetail> {
    Ok(Json(detail(&ctx, runs::discard(&ctx, &id, &body.comment.unwrap_or_default()).await?).await?))
}

/// Stop a run; it keeps its status until the engine has saved its state
#[utoipa::path(post, path = "/api/v1/runs/{run}/cancel", tag = "runs", params(("run" = String, Path)),
    request_body = wire::RunComment, responses((status = OK, body = wire::RunDetail)))]
async fn cancel_run(
    Caller(ctx): Caller,
    Param(id): Param<RunId>,
    Input(body): Input<wire::RunComment>,
) -> Reply<wire::RunDetail> {
    Ok(Json(detail(&ctx, runs::cancel(&ctx, &id, &body.comment.unwrap_or_default()).await?).await?))
}

/// Free the workspace that an interrupted apply holds
#[utoipa::path(post, path = "/api/v1/runs/{run}/resolve", tag = "runs", params(("run" = String, Path)),
    request_body = wire::Resolution, responses((status = OK, body = wire::RunDetail)))]
async fn resolve_run(
    Caller(ctx): Caller,
    Param(id): Param<RunId>,
    Input(body): Input<wire::Resolution>,
) -> Reply<wire::RunDetail> {
    Ok(Json(detail(&ctx, runs::resolve(&ctx, &id, body.use_recovery, &body.comment.unwrap_or_default()).await?).await?))
}

/// Repeat a run that stopped at another backend, copying that backend's state first
#[utoipa::path(post, path = "/api/v1/runs/{run}/take-over", tag = "runs", params(("run" = String, Path)),
    responses((status = CREATED, body = wire::RunDetail)))]
async fn take_over_state(Caller(ctx): Caller, Param(id): Param<RunId>) -> Created<wire::RunDetail> {
    created(detail(&ctx, runs::take_over(&ctx, &id).await?).await?)
}

/// Repeat a run that stopped at another backend, with an empty state
#[utoipa::path(post, path = "/api/v1/runs/{run}/start-empty", tag = "runs", params(("run" = String, Path)),
    responses((status = CREATED, body = wire::RunDetail)))]
async fn start_empty(Caller(ctx): Caller, Param(id): Param<RunId>) -> Created<wire::RunDetail> {
    created(detail(&ctx, runs::start_empty(&ctx, &id).await?).await?)
}

pub(super) async fn detail(ctx: &Ctx, found: Run) -> Result<wire::RunDetail> {
    let ahead = if found.status == Status::Queued { runs::ahead(ctx, &found.workspace).await? } else { None };
    Ok(wire::RunDetail {
        confirm_blocked: runs::actions(ctx, &found).await?.confirm.and_then(Result::err).map(|error| in_words(&error)),
        queued_behind: ahead.filter(|ahead| ahead.id != found.id).map(|ahead| ahead.id.to_string()),
        waiting: runs::line::why(ctx, &found).await?.as_ref().map(super::pools::wait),
        plan_expired: found.plan_expired,
        interruption: runs::interruption(ctx, &found.id).await?.map(interruption),
        verdicts: lockhouse_infra::policies::verdicts(ctx, &found)
            .await?
            .into_iter()
            .map(super::policies::verdict)
            .collect(),
        contracts: super::contracts::notes(ctx, &found.id).await?,
        run: run(found),
    })
}

pub(super) fn failure(Failure { class, message, next_step, place, provider, link }: Failure) -> wire::Failure {
    let (file, line) = place.map(|place| (place.file, place.line)).unzip();
    wire::Failure {
        class,
        message,
        next_step,
        file,
        line,
        provider: provider.map(Into::into),
        link: link.map(Into::into),
    }
}

fn interruption(found: Interruption) -> wire::Interruption {
    let to_import = found.to_import().into_iter().map(|it| ImportObject { address: it.address, id: it.id }).collect();
    let resources = found.resources.into_iter().map(|touched| wire::TouchedResource {
        address: touched.event.address,
        action: touched.event.action,
        progress: touched.event.phase.to_string(),
        recorded: touched.recorded,
    });
    wire::Interruption {
        resources: resources.collect(),
        stopping: found.stopping,
        to_import,
        recovery_version: found.recovery.map(|copy| copy.number),
    }
}

pub(super) fn run(run: Run) -> wire::Run {
    let decision = |Decision { by, at, comment }: &Decision| wire::Decision {
        by: by.clone(),
        at: (*at).into(),
        comment: comment.clone(),
    };
    let changes = |&Counts { add, change, destroy, .. }: &Counts| wire::Changes { add, change, destroy };
    let engine = run.basis.as_ref().and_then(|basis| basis.engine.clone());
    wire::Run {
        holds_workspace: run.holds_workspace(),
        id: run.id.to_string(),
        workspace: run.workspace.to_string(),
        status: run.status.to_string(),
        changes: run.counts.as_deref().map(changes).unwrap_or_default(),
        destroy_code: run.destroy_code,
        failure: run.failure.map(failure),
        needs_destroy_code: run.needs_destroy_code,
        seq: run.seq,
        service: run.service.to_string(),
        plan_only: run.plan_only,
        mode: run.options.mode.to_string(),
        targets: run.options.0.targets,
        replace: run.options.0.replace,
        message: run.options.0.message,
        author: run.author,
        cause: run.cause.to_string(),
        pull_request: run.pull_id.map(|id| id.to_string()),
        policy: run.policy.map(|it| PolicyOutcome {
            effect: it.effect.to_string(),
            overridden: it.overridden.as_ref().map(decision),
        }),
        commit: run.commit.map(|commit| commit.0).map(|Commit { sha, subject, author }| wire::Commit {
            sha,
            subject,
            author,
        }),
        engine: engine.as_ref().map(|(kind, _)| kind.to_string()),
        engine_version: engine.map(|(_, version)| version),
        plan_digest: run.plan_digest,
        created_at: run.created_at.into(),
        plan_started_at: run.plan_started_at.map(Into::into),
        plan_ended_at: run.plan_ended_at.map(Into::into),
        confirmation: run.confirmation.as_deref().map(decision),
        apply_started_at: run.apply_started_at.map(Into::into),
        stop: run.stop.as_deref().map(decision),
        superseded_by: run.superseded_by.map(|id| id.to_string()),
        ended_at: run.ended_at.map(Into::into),
        resolution: run.resolution.as_deref().map(decision),
        log_size: run.log_size,
        key: run.key,
    }
}
