//! Gives a new demo something to look at, by really running the samples and really asking for access.

use lockhouse_access::requests::{self, NewRequest};
use lockhouse_domain::{Period, Result};
use lockhouse_infra::runs::{self, NewRun, Options, Run, Status};
use lockhouse_kernel::{Ctx, Kernel, identity::FIRST_ADMIN};

use super::{
    catalogue::{DEVELOPER, INDEX, LEDGER, NETWORK, QUEUES, REVIEWER, acting_as},
    repositories,
};

pub async fn play(kernel: &Kernel) -> Result<()> {
    let (developer, reviewer) = (acting_as(kernel, DEVELOPER).await?, acting_as(kernel, REVIEWER).await?);
    let admin = acting_as(kernel, FIRST_ADMIN).await?;
    ask_for_access(&developer).await?;
    let ledger = async {
        if first_apply(&developer, &developer, LEDGER).await? {
            repositories::change_ledger(kernel).await?;
            queue(&developer, LEDGER).await?;
        }
        Ok(())
    };
    let queues = first_apply(&developer, &developer, QUEUES);
    // The index reads the network's contract.
    let index = async {
        first_apply(&developer, &reviewer, NETWORK).await?;
        first_apply(&admin, &admin, INDEX).await
    };
    tokio::try_join!(ledger, queues, index).map(drop)
}

async fn ask_for_access(developer: &Ctx) -> Result<()> {
    if !requests::list(developer, &requests::Filter::default(), 1).await?.is_empty() {
        return Ok(());
    }
    let request = NewRequest {
        service: "payments".parse()?,
        roles: vec!["read-state".to_owned()],
        period: Period::minutes(30),
        break_glass: false,
        start: None,
        reason: "Checking what still points at the reports replica before it is retired".to_owned(),
    };
    requests::create(developer, request).await.map(drop)
}

/// Applies a workspace that has never run, and says whether it did.
async fn first_apply(author: &Ctx, confirmer: &Ctx, workspace: &str) -> Result<bool> {
    if !runs::list(author, &workspace.parse()?, None, 1).await?.is_empty() {
        return Ok(false);
    }
    let planned = settled(author, queue(author, workspace).await?).await?;
    if planned.status != Status::NeedsConfirmation {
        return Ok(false);
    }
    let confirmed = runs::confirm(confirmer, &planned.id, None, "").await?;
    Ok(settled(author, confirmed).await?.status == Status::Applied)
}

async fn queue(author: &Ctx, workspace: &str) -> Result<Run> {
    runs::create(author, &workspace.parse()?, NewRun { plan_only: false, options: Options::default() }).await
}

async fn settled(ctx: &Ctx, run: Run) -> Result<Run> {
    let mut changes = runs::subscribe(ctx, &run.id);
    loop {
        let now = runs::get(ctx, &run.id).await?;
        if !now.status.is_moving() {
            return Ok(now);
        }
        changes.changed().await;
    }
}
