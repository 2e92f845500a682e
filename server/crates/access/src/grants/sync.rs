//! Works through the writes and removals that are due on one target.

use std::time::{Duration, Instant};

use lockhouse_domain::{GrantId, RequestId, Result};
use lockhouse_kernel::{Config, Ctx, Tx, jobs::Job};
use serde::{Deserialize, Serialize};

use super::{GrantState, Outcome, passwords, store};
use crate::{
    requests::{self, Event, Request},
    targets::{self, Binding, Fault, Targets},
};

/// After this the job goes to the back of the queue, well inside the time that a job may take.
const TURN: Duration = Duration::from_secs(10);
const CALL_LIMIT: Duration = Duration::from_secs(40);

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
    let Some((grant, mut binding)) = begun.grant(id).and_then(|grant| Some((grant, Binding::of(&begun, grant)?)))
    else {
        return tx.commit_bookkeeping().await.map(|()| false);
    };
    let (name, is_granting) = (&grant.role.target, grant.state == GrantState::Granting);
    if is_granting && targets::needs_password(ctx.kernel().config(), name) {
        binding.password = Some(passwords::get_or_make(&mut tx, id).await?);
    }
    tx.commit_bookkeeping().await?;
    if !is_granting && grant.state != GrantState::Removing {
        return Ok(false);
    }

    let answer = call(ctx.kernel().config(), targets, &binding, is_granting).await;
    let outcome = match answer.clone() {
        Ok(()) if is_granting => Outcome::Written { until: binding.expires_at },
        Ok(()) => Outcome::Removed,
        Err(Fault { is_unfinished: true, .. }) => Outcome::Unfinished,
        Err(Fault { cause, may_have_written, .. }) if is_granting => Outcome::WriteFailed { cause, may_have_written },
        Err(Fault { cause, .. }) => Outcome::RemovalFailed { cause },
    };
    let mut tx = ctx.begin().await?;
    note(&mut tx, request, id, outcome).await?;
    let Fault { cause, timed_out, retry_after, .. } = answer.err().unwrap_or_default();
    if timed_out || retry_after.is_some() {
        // Each would otherwise learn the cause only after every call ahead of it had failed.
        for (request, id) in store::waiting_untried(&mut tx, name, grant.state).await? {
            note(&mut tx, &request, &id, Outcome::HeldUp { cause: cause.clone() }).await?;
        }
    }
    if let Some(until) = retry_after.map(|pause| ctx.now() + pause) {
        store::pause(&mut tx, name, until).await?;
        tx.enqueue_at(&SyncTarget { target: name.clone() }, until).await?;
    }
    tx.commit_bookkeeping().await?;
    Ok(timed_out)
}

async fn call(config: &Config, targets: &Targets, binding: &Binding, is_granting: bool) -> Result<(), Fault> {
    let (name, role) = (&binding.role.target, &binding.role.role);
    let target = targets.get(name)?;
    if is_granting && !targets::allowed_roles(config, name).contains(role) {
        return Err(Fault::new(format!("{role} is not among the allowed_roles of {name}")));
    }
    let late = || Fault {
        timed_out: true,
        ..Fault::new(format!("{name} took over {} seconds", CALL_LIMIT.as_secs())).in_doubt()
    };
    let call = if is_granting { target.put(binding) } else { target.remove(binding) };
    tokio::time::timeout(CALL_LIMIT, call).await.unwrap_or_else(|_| Err(late()))
}

pub(super) async fn note(tx: &mut Tx, request: &RequestId, grant: &GrantId, outcome: Outcome) -> Result<Request> {
    let before = requests::load(&mut *tx, request).await?;
    requests::advance(tx, &before, Event::Target(grant.clone(), outcome)).await
}
