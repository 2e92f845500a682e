//! How each target is doing, and a test of its credentials. Both are for admins.

use std::time::Duration;

use lockhouse_domain::{Error, Result, Time, text::quoted};
use lockhouse_kernel::{Audit, Ctx, Json, catalogue::BUILT_IN_TARGET, sql};

use crate::{
    Access, Probe, grants, operations,
    targets::{self, Fault},
};

const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Health {
    pub name: String,
    pub kind: &'static str,
    pub allowed_roles: Vec<String>,
    /// When it was last compared with the grants, and why that, or else a grant, is failing.
    pub checked_at: Option<Time>,
    pub error: Option<String>,
    pub grants_in_force: i64,
    pub grants_failing: i64,
}

pub async fn list(ctx: &Ctx, access: &Access) -> Result<Vec<Health>> {
    ctx.authorize_admin("see the targets")?;
    let (config, mut all) = (ctx.kernel().config(), Vec::new());
    for (name, _) in access.targets.iter() {
        let (checked_at, error) = grants::last_check(ctx.db(), name).await?.unwrap_or_default();
        let counts = sql("SELECT COUNT(CASE WHEN state = 'in_force' THEN 1 END), COUNT(failure) FROM access_grants
                          WHERE target = $1 AND state IN ('granting', 'in_force', 'removing')");
        let (grants_in_force, grants_failing) = counts.bind(name).one(ctx.db()).await?;
        let latest = sql(
            "SELECT failure FROM access_grants WHERE target = $1 AND failure IS NOT NULL ORDER BY due_at DESC LIMIT 1",
        );
        let latest: Option<(Json<grants::Failure>,)> = latest.bind(name).optional(ctx.db()).await?;
        let error = error.or(latest.map(|(failure,)| failure.0.cause));
        let kind = config.target(name).map_or(BUILT_IN_TARGET, |target| target.kind.as_str());
        let allowed_roles = targets::allowed_roles(config, name);
        all.push(Health {
            name: name.clone(),
            kind,
            allowed_roles,
            checked_at,
            error,
            grants_in_force,
            grants_failing,
        });
    }
    Ok(all)
}

/// Changes nothing on the target.
pub async fn test(ctx: &Ctx, access: &Access, name: &str) -> Result<Vec<Probe>> {
    ctx.authorize_admin("test a target")?;
    let target = access.targets.get(name).map_err(|_| {
        Error::not_found(format_args!("the target {}", quoted(name))).hint("see them: lockhouse target list")
    })?;
    let probing = async {
        let mut probes = target.probe(&grants::offered_scopes(ctx, name).await?).await?;
        probes.extend(operations::probe(ctx, access, name).await?);
        Ok(probes)
    };
    let outcome = tokio::time::timeout(TIME_LIMIT, probing)
        .await
        .unwrap_or_else(|_| Err(Fault::new("the test took over a minute")));
    let probes = outcome.unwrap_or_else(|fault| vec![Probe::new::<()>("connect", Err(fault))]);
    let problems = probes.iter().filter(|probe| probe.problem.is_some()).count();
    ctx.begin().await?.commit(Audit::new("target.tested", name).with("problems", problems)).await?;
    Ok(probes)
}
