//! Works through the writes and removals that are due on one target.

use std::time::{Duration, Instant};

use lockhouse_domain::{GrantId, RequestId, Result};
use lockhouse_kernel::{Ctx, Tx, jobs::Job};
use serde::{Deserialize, Serialize};

use super::{GrantState, Outcome, store};
use crate::{
    requests::{self, Event, Request},
    targets::{Binding, Fault, Targets},
};

/// After this the job goes to the back of the queue, well inside the time that a job may take.
const TURN: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(crate) struct SyncTarget {
    pub target: String,
}

impl Job for SyncTarget {
    const KIND: &'static str = "access.sync_target";

    fn lane(&self) -> Option<String> {
        super::lane(&self.target)
    }
}

pub(super) async fn run(ctx: Ctx, targets: Targets, job: SyncTarget) -> Result<()> {
    // One job serves many people's grants, so whoever queued it did not cause what it does.
    let ctx = Ctx::system(ctx.kernel(), None);
    let started = Instant::now();
    while let Some((request, grant)) = store::next_due(ctx.db(), &job.target, ctx.now()).await? {
        let timed_out = settle(&ctx, &targets, &request, &grant).await?;
        if timed_out || started.elapsed() > TURN {
            let mut tx = ctx.begin().await?;
            tx.enqueue(&job).await?;
            return tx.commit_bookkeeping().await;
        }
    }
    Ok(())
}

/// Makes the one call that the grant needs, and stores how it went. Returns whether it timed out.
async fn settle(ctx: &Ctx, targets: &Targets, request: &RequestId, id: &GrantId) -> Result<bool> {
    let mut tx = ctx.begin().await?;
    let begun = note(&mut tx, request, id, Outcome::WriteBegun).await?;
    tx.commit_bookkeeping().await?;
    let Some((grant, binding)) = begun.grant(id).and_then(|grant| Some((grant, Binding::of(&begun, grant)?))) else {
        return Ok(false);
    };

    let name = &grant.role.target;
    let target = targets.get(name);
    let answer = match grant.state {
        GrantState::Granting => async { target?.put(&binding).await }.await,
        GrantState::Removing => async { target?.remove(&binding).await }.await,
        _ => return Ok(false),
    };
    let outcome = match (grant.state, answer.clone()) {
        (GrantState::Granting, Ok(())) => Outcome::Written,
        (GrantState::Granting, Err(Fault { cause, may_have_written, .. })) => {
            Outcome::WriteFailed { cause, may_have_written }
        }
        (_, Ok(())) => Outcome::Removed,
        (_, Err(Fault { cause, .. })) => Outcome::RemovalFailed { cause },
    };

    let mut tx = ctx.begin().await?;
    note(&mut tx, request, id, outcome).await?;
    let timeout = answer.err().filter(|fault| fault.timed_out);
    if let Some(Fault { cause, .. }) = &timeout {
        // Each would otherwise learn the cause only after every call ahead of it had timed out.
        for (request, id) in store::waiting_untried(&mut tx, name, grant.state).await? {
            note(&mut tx, &request, &id, Outcome::HeldUp { cause: cause.clone() }).await?;
        }
    }
    tx.commit_bookkeeping().await?;
    Ok(timeout.is_some())
}

pub(super) async fn note(tx: &mut Tx, request: &RequestId, grant: &GrantId, outcome: Outcome) -> Result<Request> {
    let before = requests::load(&mut *tx, request).await?;
    requests::advance(tx, &before, Event::Target(grant.clone(), outcome)).await
}
