//! Gathers every part's checks. Only here are all the parts in reach.

use futures_util::future::join_all;
use lockhouse_access::health;
use lockhouse_domain::Result;
use lockhouse_kernel::{
    Audit, Ctx,
    checkup::{self, Check},
};

use crate::App;

pub async fn examine(ctx: &Ctx, app: &App) -> Result<Vec<Check>> {
    let mut all = checkup::checks(ctx).await?;
    all.extend(lockhouse_infra::checkup::checks(ctx, &app.infra).await?);
    if let Some(provider) = app.oidc() {
        all.push(provider.check().await);
    }
    all.extend(join_all(ctx.kernel().config().targets.iter().map(|it| target(ctx, app, &it.name))).await);
    let failures = all.iter().filter(|check| check.has_failed()).count();
    let entry = Audit::new("installation.checked", "doctor").with("failures", failures);
    // A database that takes no writes is what the caller most needs to hear of.
    if let Err(error) = async { ctx.begin().await?.commit(entry).await }.await {
        all.push(Check::failed("database", format!("the audit trail takes no event: {error}")));
    }
    Ok(all)
}

async fn target(ctx: &Ctx, app: &App, name: &str) -> Check {
    let probes = match health::test(ctx, &app.access, name).await {
        Ok(probes) => probes,
        Err(error) => return Check::failed("target", format!("{name} could not be tested: {error}")),
    };
    match probes.into_iter().find_map(|probe| Some((probe.what, probe.problem?))) {
        Some((what, problem)) => Check::failed("target", format!("on {name}, Lockhouse cannot {what}: {problem}")),
        None => Check::ok("target", format!("{name} passes its test")),
    }
}
