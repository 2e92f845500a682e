//! Works through the writes and removals that are due on one target.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use lockhouse_domain::{GrantId, RequestId, Result};
use lockhouse_kernel::{Config, Ctx, Tx, jobs::Job};
use serde::{Deserialize, Serialize};

use super::{GrantState, Outcome, passwords, store};
use crate::{
    requests::{self, Event, Request},
    targets::{self, Binding, Fault, Target, Targets},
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
    let most_removals = targets.get(&job.target).map_or(1, Target::removals_at_once);
    loop {
        let due = store::next_due(ctx.db(), &job.target, ctx.now(), most_removals).await?;
        if due.is_empty() {
            return Ok(());
        }
        let timed_out = settle(&ctx, &targets, &job.target, &due).await?;
        if timed_out || started.elapsed() > TURN {
            let mut tx = ctx.begin().await?;
            tx.enqueue(&job).await?;
            return tx.commit_bookkeeping().await;
        }
    }
}

/// Makes the one call that each grant needs, and stores how it went. Returns whether one timed out.
async fn settle(ctx: &Ctx, targets: &Targets, name: &str, due: &[(RequestId, GrantId)]) -> Result<bool> {
    let (config, mut calls, mut tx) = (ctx.kernel().config(), Vec::new(), ctx.begin().await?);
    for (request, id) in due {
        calls.extend(begin(&mut tx, request, id).await?);
    }
    tx.commit_bookkeeping().await?;

    let answers =
        join_all(calls.iter().map(|(binding, state)| call(config, targets, binding, *state == GrantState::Granting)))
            .await;
    let (mut tx, mut obstacle) = (ctx.begin().await?, None);
    for ((binding, state), answer) in calls.into_iter().zip(answers) {
        let outcome = match (answer.clone(), state == GrantState::Granting) {
            (Ok(()), true) => Outcome::Written { until: binding.expires_at },
            (Ok(()), false) => Outcome::Removed,
            (Err(Fault { is_unfinished: true, .. }), _) => Outcome::Unfinished,
            (Err(Fault { cause, may_have_written, .. }), true) => Outcome::WriteFailed { cause, may_have_written },
            (Err(Fault { cause, .. }), false) => Outcome::RemovalFailed { cause },
        };
        note(&mut tx, &binding.request, &binding.grant, outcome).await?;
        obstacle = answer
            .err()
            .filter(|fault| fault.timed_out || fault.retry_after.is_some())
            .map(|fault| (fault, state))
            .or(obstacle);
    }
    let Some((Fault { cause, timed_out, retry_after, .. }, state)) = obstacle else {
        return tx.commit_bookkeeping().await.map(|()| false);
    };
    // Each would otherwise learn the cause only after every call ahead of it had failed.
    for (request, id) in store::waiting_untried(&mut tx, name, state).await? {
        note(&mut tx, &request, &id, Outcome::HeldUp { cause: cause.clone() }).await?;
    }
    if let Some(until) = retry_after.map(|pause| ctx.now() + pause) {
        store::pause(&mut tx, name, until).await?;
        tx.enqueue_at(&SyncTarget { target: name.to_owned() }, until).await?;
    }
    tx.commit_bookkeeping().await?;
    Ok(timed_out)
}

/// `None` if the grant no longer needs a call.
async fn begin(tx: &mut Tx, request: &RequestId, id: &GrantId) -> Result<Option<(Binding, GrantState)>> {
    let begun = note(tx, request, id, Outcome::WriteBegun).await?;
    let Some((grant, mut binding)) = begun.grant(id).and_then(|grant| Some((grant, Binding::of(&begun, grant)?)))
    else {
        return Ok(None);
    };
    if grant.state == GrantState::Granting && targets::needs_password(tx.ctx().kernel().config(), &grant.role.target) {
        binding.password = Some(passwords::get_or_make(tx, id).await?);
    }
    Ok(matches!(grant.state, GrantState::Granting | GrantState::Removing).then_some((binding, grant.state)))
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
