//! Looks for new tags without being asked: at intervals, and when a forge tells of one.

use lockhouse_domain::{Result, Time};
use lockhouse_kernel::{
    Ctx, Tx,
    jobs::{Handlers, Job},
    sql,
};
use serde::{Deserialize, Serialize};

use super::{Module, publishing, store};
use crate::{Infra, vcs};

/// Does nothing unless the module is due, so neither webhooks nor restarts multiply the looks.
#[derive(Serialize, Deserialize)]
struct Sync {
    module: String,
}

impl Job for Sync {
    const KIND: &'static str = "module.sync";

    /// One for all modules, so that slow Git hosts cannot crowd out other jobs.
    fn lane(&self) -> Option<String> {
        Some("modules".to_owned())
    }
}

pub(crate) fn register(infra: &Infra, handlers: &mut Handlers) {
    let infra = infra.clone();
    handlers.on(move |ctx, job| run(ctx, infra.clone(), job));
}

async fn run(ctx: Ctx, infra: Infra, job: Sync) -> Result<()> {
    let ctx = Ctx::system(ctx.kernel(), None);
    let mut tx = ctx.begin().await?;
    let Some(module) = store::by_id(&mut tx, &job.module).await?.filter(|it| it.due_at <= ctx.now()) else {
        return Ok(());
    };
    // First, so that a webhook that arrives during this look brings the next one forward.
    plan_next(&mut tx, &infra, &module).await?;
    tx.commit_bookkeeping().await?;
    if let Err(error) = publishing::look(&ctx, &infra, &module, &module.problems).await
        && module.error.as_ref() != Some(&error.message)
    {
        tracing::warn!(module = module.address, %error, "cannot look for a module's tags");
    }
    Ok(())
}

fn is_polled(infra: &Infra, module: &Module) -> bool {
    infra.kernel.config().git.poll || infra.forges.is_on_one(&module.repo)
}

pub(super) async fn plan_next(tx: &mut Tx, infra: &Infra, module: &Module) -> Result<()> {
    let next = tx.now() + infra.kernel.config().git.poll_interval;
    sql("UPDATE modules SET due_at = $1 WHERE id = $2").bind(next).bind(&module.id).execute(&mut *tx).await?;
    if is_polled(infra, module) { tx.enqueue_at(&Sync { module: module.id.clone() }, next).await } else { Ok(()) }
}

/// Has the module looked at no later than `at`.
pub(super) async fn look_by(tx: &mut Tx, id: &str, at: Time) -> Result<()> {
    sql("UPDATE modules SET due_at = $1 WHERE id = $2 AND due_at > $1").bind(at).bind(id).execute(&mut *tx).await?;
    tx.enqueue_at(&Sync { module: id.to_owned() }, at).await
}

/// `repository` is in the forges' one spelling.
pub(crate) async fn tag_pushed(tx: &mut Tx, forges: &vcs::Forges, repository: &str) -> Result<()> {
    let now = tx.now();
    for module in store::all(&mut *tx).await? {
        if forges.address(&module.repo) == repository {
            look_by(tx, &module.id, now).await?;
        }
    }
    Ok(())
}

/// At start, polling may have been turned on and tags have been missed.
pub(crate) async fn reconcile(infra: &Infra) -> Result<()> {
    let mut tx = Ctx::system(&infra.kernel, None).begin().await?;
    for module in store::all(&mut tx).await? {
        if is_polled(infra, &module) {
            look_by(&mut tx, &module.id, infra.kernel.now()).await?;
        }
    }
    tx.commit_bookkeeping().await
}
