//! How the server is doing.

use axum::{Json, extract::State};
use lockhouse_api::status as wire;
use lockhouse_execution::Isolation;
use lockhouse_kernel::{backup, checkup::Check, jobs};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::Reply;
use crate::{App, Caller};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_status)).routes(routes!(run_doctor))
}

/// Try the database, keys, engines, workers, identity provider, forges and targets from this server (admins)
#[utoipa::path(post, path = "/api/v1/doctor", tag = "system",
    responses((status = OK, description = "The verdict, good or bad", body = wire::Checkup)))]
async fn run_doctor(Caller(ctx): Caller, State(app): State<App>) -> Reply<wire::Checkup> {
    Ok(Json(checkup(&crate::doctor::examine(&ctx, &app).await?)))
}

pub fn checkup(all: &[Check]) -> wire::Checkup {
    let checks = all.iter().map(|it| wire::CheckupItem {
        area: it.area.to_owned(),
        verdict: it.verdict.to_string(),
        message: it.message.clone(),
    });
    wire::Checkup { ok: !all.iter().any(Check::has_failed), checks: checks.collect() }
}

/// Show the server's engines, isolation, targets, backups and failing jobs (admins)
#[utoipa::path(get, path = "/api/v1/status", tag = "system", responses((status = OK, body = wire::Status)))]
async fn get_status(Caller(ctx): Caller, State(app): State<App>) -> Reply<wire::Status> {
    let failing_jobs = jobs::failing(&ctx).await?.into_iter().map(|job| wire::FailingJob {
        kind: job.kind,
        attempts: job.attempts,
        last_error: job.last_error,
        next_attempt_at: job.run_at.into(),
    });
    let engines = app.infra.engines().installed().await.into_iter().map(|engine| wire::Engine {
        engine: engine.kind.to_string(),
        version: engine.version,
        path: engine.path.display().to_string(),
    });
    let targets = lockhouse_access::health::list(&ctx, &app.access).await?.into_iter();
    let (enforced, description) = match app.infra.isolation() {
        Isolation::Full => (true, "full".to_owned()),
        Isolation::Partial(why) => (true, format!("partial: {why}")),
        Isolation::Unavailable(why) => (false, format!("none: {why}")),
    };
    let backups = backup::schedule::standing(&ctx).await?;
    let (newest_at, newest_file) = backups.newest.map(|(at, file)| (at.into(), file)).unzip();
    let config = app.kernel.config();
    Ok(Json(wire::Status {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        public_url: app.public_url.clone(),
        database: ctx.db().kind().to_owned(),
        workers: config.execution.workers,
        isolation: wire::Isolation { enforced, description },
        engines: engines.collect(),
        oidc_issuer: config.oidc.as_ref().map(|oidc| oidc.issuer.clone()),
        targets: targets.map(|it| wire::Target { name: it.name, kind: it.kind.to_owned(), error: it.error }).collect(),
        failing_jobs: failing_jobs.collect(),
        backups: wire::BackupStanding { scheduled: backups.is_scheduled, newest_at, newest_file, error: backups.error },
    }))
}
