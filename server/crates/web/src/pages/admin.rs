//! The state of this installation, and its environments.

use lockhouse_app::{Engine, Section, pages::admin as view};
use lockhouse_domain::Result;
use lockhouse_execution::Isolation;
use lockhouse_kernel::{backup, catalogue::environments, checkup::Verdict, jobs};

use crate::{PageResult, Posted, Routes, Visitor};

pub fn router() -> Routes {
    Routes::new().page("/admin", page).form("/admin/environments", add_environment).form("/admin/doctor", doctor)
}

async fn page(visitor: Visitor) -> PageResult {
    visitor.ctx.authorize_admin("see the admin page")?;
    visitor.show(Section::Admin, view::render, &model(&visitor).await?).await
}

async fn model(visitor: &Visitor) -> Result<view::Model> {
    let (app, ctx) = (visitor.app(), &visitor.ctx);
    let failing_jobs = jobs::failing(ctx).await?.into_iter().map(|job| view::FailingJob {
        kind: job.kind,
        attempts: job.attempts.try_into().unwrap_or_default(),
        error: job.last_error,
        next_try: Some(job.run_at.as_millis()),
    });
    let engines = app.infra.engines().installed().await.into_iter().map(|engine| Engine {
        name: engine.kind.to_string(),
        version: engine.version,
        path: engine.path.display().to_string(),
    });
    let targets = lockhouse_access::health::list(ctx, &app.access)
        .await?
        .into_iter()
        .filter(|it| it.error.is_some() || it.grants_failing > 0);
    let channels = lockhouse_notify::list(ctx).await?.into_iter().filter(|it| it.error.is_some());
    let environments = environments::list(ctx).await?.into_iter();
    let backups = backup::schedule::standing(ctx).await?;
    Ok(view::Model {
        backups: view::Backups {
            is_scheduled: backups.is_scheduled,
            newest: backups.newest.map(|(at, file)| (at.as_millis(), file)),
            error: backups.error,
        },
        version: env!("CARGO_PKG_VERSION").to_owned(),
        database: ctx.db().kind().to_owned(),
        issuer: app.kernel.config().oidc.as_ref().map(|oidc| oidc.issuer.clone()),
        isolation: match app.infra.isolation() {
            Isolation::Full => view::Isolation::Full,
            Isolation::Partial(why) => view::Isolation::Partial(why),
            Isolation::Unavailable(why) => view::Isolation::Unavailable(why),
        },
        engines: engines.collect(),
        failing_connections: targets.map(|it| it.name).chain(channels.map(|it| it.name)).collect(),
        failing_jobs: failing_jobs.collect(),
        environments: environments.map(|it| view::Environment { name: it.name, class: it.class.to_string() }).collect(),
        form: Default::default(),
        checks: Vec::new(),
    })
}

async fn doctor(visitor: Visitor) -> PageResult {
    let checks = crate::doctor::examine(&visitor.ctx, visitor.app()).await?.into_iter().map(|check| view::Check {
        area: check.area,
        verdict: match check.verdict {
            Verdict::Ok => view::Verdict::Ok,
            Verdict::Warning => view::Verdict::Warning,
            Verdict::Failed => view::Verdict::Failed,
        },
        message: check.message,
    });
    visitor
        .show(Section::Admin, view::render, &view::Model { checks: checks.collect(), ..model(&visitor).await? })
        .await
}

async fn add_environment(visitor: Visitor, Posted(form): Posted) -> PageResult {
    visitor.ctx.authorize_admin("add environments")?;
    match async { environments::add(&visitor.ctx, form.get("name").trim(), form.parse("class")?).await }.await {
        Ok(added) => visitor.done("/admin", format!("The environment {} is ready.", added.name)).await,
        Err(error) => {
            let model = view::Model { form: form.refused(&error), ..model(&visitor).await? };
            visitor.show_refused(&error, Section::Admin, view::render, &model).await
        }
    }
}
