//! The checks of `lockhouse doctor` on what runs need: programs, isolation, workers and forges.

use lockhouse_domain::{Result, text::counted};
use lockhouse_execution::{Isolation, programs_named};
use lockhouse_kernel::{Ctx, checkup::Check, sql};

use crate::{
    Infra,
    pools::{self, WorkerStatus},
};

pub async fn checks(ctx: &Ctx, infra: &Infra) -> Result<Vec<Check>> {
    ctx.authorize_admin("check the installation")?;
    let installed: Vec<_> =
        infra.engines.installed().await.iter().map(|it| format!("{} {}", it.kind, it.version)).collect();
    let mut all = vec![
        match programs_named("git", Vec::new()).await.first() {
            Some(git) => Check::ok("engines", format!("Git is {}", git.display())),
            None => Check::failed("engines", "there is no git on the server's PATH; install it"),
        },
        match (installed.is_empty(), ctx.kernel().config().execution.workers) {
            (false, _) => Check::ok("engines", format!("this server has {}", installed.join(", "))),
            (true, 0) => Check::ok("engines", "this server has none, and leaves runs to workers"),
            (true, _) => Check::warning(
                "engines",
                "this server has none; install tofu or terraform, or give each workspace a version to download",
            ),
        },
        match infra.isolation() {
            Isolation::Full => Check::ok("isolation", "runs on this server are fully isolated"),
            Isolation::Partial(why) => Check::warning("isolation", format!("runs are only partly isolated: {why}")),
            Isolation::Unavailable(why) => {
                Check::failed("isolation", format!("runs can read the server's files: {why}"))
            }
        },
    ];
    let workers = pools::workers(ctx).await?;
    let used = sql("SELECT pool, COUNT(*) FROM workspaces WHERE NOT state_only GROUP BY pool ORDER BY pool");
    for (pool, workspaces) in used.all::<(String, i64)>(ctx.db()).await? {
        let ready = workers.iter().filter(|it| it.pool == pool && it.status() == WorkerStatus::Ready).count();
        let message = format!(
            "the pool {pool} has {} for {}",
            counted(ready, "worker"),
            counted(workspaces as usize, "workspace")
        );
        all.push(if ready == 0 {
            Check::failed("workers", format!("{message}; start one: lockhouse worker --pool {pool}"))
        } else {
            Check::ok("workers", message)
        });
    }
    let repositories: Vec<String> = sql("SELECT DISTINCT repo FROM workspaces ORDER BY repo").column(ctx.db()).await?;
    all.extend(infra.forges.checks(&repositories).await);
    Ok(all)
}
