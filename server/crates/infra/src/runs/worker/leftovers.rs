//! State that an engine could not deliver, because the server was killed or its database refused. It waits in the
//! run's folder, which is removed only once that state is stored.

use lockhouse_domain::{Error, Result, RunId};
use lockhouse_kernel::{Ctx, Kernel, jobs::retry_delay, sql};

use super::persistently;
use crate::{Infra, runs::store, state};

/// Shorter than a client's patience.
const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_secs(150);

/// Clears the folders that no interrupted apply waits on, and returns the applies that do wait.
pub(super) async fn collect_quick_ones(infra: &Infra) -> Vec<RunId> {
    let kernel = &infra.kernel;
    let find = || sql("SELECT id FROM runs WHERE collector = $1").bind(kernel.instance()).column(kernel.db());
    let awaited: Vec<RunId> = persistently("find interrupted applies", find).await.unwrap_or_default();
    let skipped = awaited.clone();
    collect(infra, move |run| !skipped.contains(run)).await;
    awaited
}

pub(super) async fn collect_applies(infra: &Infra, awaited: Vec<RunId>) {
    for id in awaited {
        for attempt in 1.. {
            let wanted = id.clone();
            if collect(infra, move |run| *run == wanted).await {
                break;
            }
            tokio::time::sleep(retry_delay(attempt).to_duration()).await;
        }
        if let Err(error) = persistently("record a collected run", || mark_collected(&infra.kernel, &id)).await {
            tracing::error!(run = %id, %error, "cannot record a collected run");
        }
    }
}

/// Says whether every state that it found is stored.
async fn collect(infra: &Infra, wanted: impl Fn(&RunId) -> bool + Send + 'static) -> bool {
    let mut is_stored = true;
    for leftover in infra.executor.leftovers(wanted).await {
        let kept = match &leftover.errored_state {
            Some(bytes) => state::backend::keep_undelivered(&infra.kernel, &leftover.run, bytes).await,
            None => Ok(()),
        };
        is_stored &= kept.is_ok();
        match kept {
            Ok(()) => infra.executor.remove_leftover(&leftover.run).await,
            Err(error) => {
                tracing::error!(run = %leftover.run, %error, "cannot store undelivered state; its folder is kept")
            }
        }
    }
    is_stored
}

/// The engine has ended, so its token opens nothing any more.
async fn mark_collected(kernel: &Kernel, id: &RunId) -> Result<()> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    sql("UPDATE runs SET collector = NULL, token_digest = NULL WHERE id = $1").bind(id).execute(&mut tx).await?;
    tx.signal(store::topic(id));
    tx.commit_bookkeeping().await
}

/// Nobody should free a workspace while the engine may still be at work in it, or before its last state is known.
pub(crate) async fn until_collected(kernel: &Kernel, id: &RunId) -> Result<()> {
    let mut changes = kernel.signals().subscribe(store::topic(id));
    let wait = async {
        // Another server's folders are out of reach, and it may never come back.
        while store::get(kernel.db(), id).await?.collector.as_deref() == Some(kernel.instance()) {
            changes.changed().await;
        }
        Ok(())
    };
    tokio::time::timeout(LONGEST_WAIT, wait).await.unwrap_or_else(|_| {
        Err(Error::conflict(format!("the engine of {id} is still stopping, or its state is not stored yet"))
            .hint("try again in a minute; an admin can look in the server's log"))
    })
}
