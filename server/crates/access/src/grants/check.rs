//! Compares a target with the grants, at start and every few minutes: restores what is missing and removes leftovers.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use lockhouse_domain::{Error, GrantId, Period, Result, Time};
use lockhouse_kernel::{
    Audit, Ctx, Tx, catalogue,
    jobs::Job,
    notices::{Notice, Occasion},
};
use serde::{Deserialize, Serialize};

use super::{Grant, GrantState, Outcome, SyncTarget, store, sync};
use crate::{
    requests::{self, Request},
    targets::{Binding, Entry, Target, Targets},
};

const EVERY: Period = Period::minutes(3);
const AFTER_A_FAILURE: Period = Period::seconds(30);
const WHILE_WATCHING: Period = Period::seconds(10);
/// Twice the minute for which a Kubernetes API server keeps working on a call.
const WATCH_FOR: Period = Period::minutes(2);
/// Removals wait while a comparison runs.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Does nothing unless the target's comparison is due, so restarts cannot multiply the repeats.
#[derive(Serialize, Deserialize)]
pub(super) struct CheckTarget {
    target: String,
}

impl Job for CheckTarget {
    const KIND: &'static str = "access.check_target";

    fn lane(&self) -> Option<String> {
        super::lane(&self.target)
    }
}

pub(crate) async fn reconcile(ctx: &Ctx, targets: &Targets) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let mut names: BTreeSet<_> = targets.iter().map(|(name, _)| name.clone()).collect();
    names.extend(store::targets_in_use(&mut tx).await?);
    // A restart often follows a repair of the configuration.
    store::retry_all_now(&mut tx).await?;
    for target in names {
        check_at(&mut tx, &target, ctx.now()).await?;
    }
    tx.commit_bookkeeping().await
}

/// Compares often for a while, because a write that got no answer can still land after its grant was removed.
pub(crate) async fn watch(tx: &mut Tx, target: &str) -> Result<()> {
    let now = tx.now();
    if store::schedule(&mut *tx, target).await?.is_none_or(|schedule| schedule.due_at > now + WHILE_WATCHING) {
        check_at(tx, target, now + WHILE_WATCHING).await?;
    }
    store::set_watch(tx, target, now + WATCH_FOR).await
}

async fn check_at(tx: &mut Tx, target: &str, at: Time) -> Result<()> {
    store::set_due(tx, target, at).await?;
    tx.enqueue_at(&CheckTarget { target: target.to_owned() }, at).await
}

pub(super) async fn run(ctx: Ctx, targets: Targets, job: CheckTarget) -> Result<()> {
    let (ctx, name) = (Ctx::system(ctx.kernel(), None), job.target.as_str());
    if store::schedule(ctx.db(), name).await?.is_none_or(|schedule| schedule.due_at > ctx.now()) {
        return Ok(());
    }
    requests::end_lapsed_on(&ctx, name).await?;
    let sync = SyncTarget { target: name.to_owned() };
    let Ok(target) = targets.get(name) else {
        let mut tx = ctx.begin().await?;
        tx.enqueue(&sync).await?;
        return tx.commit_bookkeeping().await;
    };

    let compared = tokio::time::timeout(TIME_LIMIT, compare(&ctx, name, target)).await;
    let error = compared.unwrap_or_else(|_| Err(Error::unavailable("the comparison took over 30 seconds"))).err();
    if let Some(error) = &error {
        tracing::error!(target_name = name, %error, "cannot compare a target with the grants; this will be retried");
    }

    let mut tx = ctx.begin().await?;
    let watch_until = store::schedule(&mut tx, name).await?.and_then(|schedule| schedule.watch_until);
    let wait = match &error {
        _ if watch_until > Some(ctx.now()) => WHILE_WATCHING,
        Some(_) => AFTER_A_FAILURE,
        None => EVERY,
    };
    let failed_before = store::last_check(&mut tx, name).await?.is_some_and(|(_, error)| error.is_some());
    if let Some(error) = error.as_ref().filter(|_| failed_before) {
        let title = format!("{name} is failing: Lockhouse cannot compare it with the grants");
        let notice =
            Notice::new(Occasion::TargetFailing, name, title, "/admin/targets".to_owned()).quote(&error.message);
        requests::alert_of_failure(&mut tx, name, "checking", notice).await?;
    }
    store::set_checked(&mut tx, name, error.as_ref().map(|error| error.message.as_str())).await?;
    check_at(&mut tx, name, ctx.now() + wait).await?;
    tx.enqueue(&sync).await?;
    tx.commit_bookkeeping().await
}

async fn compare(ctx: &Ctx, name: &str, target: &dyn Target) -> Result<()> {
    // The target is read first. A grant is stored before it is written, so whatever is listed here is known below.
    let entries = target
        .list(&scopes(ctx, name).await?, &mut Vec::new())
        .await
        .map_err(|fault| Error::unavailable(fault.cause))?;
    let open = requests::all_open(ctx.db()).await?;
    let grants: HashMap<&GrantId, (&Request, &Grant)> =
        open.iter().flat_map(|request| request.grants.iter().map(move |grant| (&grant.id, (request, grant)))).collect();

    let mut intact = BTreeSet::new();
    let mut leftovers = Vec::new();
    for entry in &entries {
        let known = entry.grant.as_ref().and_then(|id| grants.get(id));
        match known.filter(|(_, grant)| explains(grant, entry, name)) {
            Some((request, grant)) => {
                if Binding::of(request, grant).is_some_and(|binding| target.content(&binding) == entry.content) {
                    intact.insert(&grant.id);
                }
            }
            None => leftovers.push(entry),
        }
    }

    for (request, grant) in grants.values() {
        if grant.role.target == name && grant.state == GrantState::InForce && !intact.contains(&grant.id) {
            let mut tx = ctx.begin().await?;
            sync::note(&mut tx, &request.id, &grant.id, Outcome::FoundMissing).await?;
            tx.commit_bookkeeping().await?;
        }
    }
    remove_leftovers(ctx, name, target, &leftovers).await
}

/// Two targets can be one cluster, so another target's grant counts too.
fn explains(grant: &Grant, entry: &Entry, target: &str) -> bool {
    grant.role.scope == entry.scope
        && match grant.state {
            GrantState::Granting | GrantState::InForce => true,
            GrantState::Removing => grant.role.target == target,
            GrantState::Requested | GrantState::Removed => false,
        }
}

async fn remove_leftovers(ctx: &Ctx, name: &str, target: &dyn Target, leftovers: &[&Entry]) -> Result<()> {
    let mut result = Ok(());
    for entry in leftovers {
        match target.remove_entry(entry).await {
            Ok(()) => {
                tracing::warn!(target_name = name, binding = entry.name, "removed access that no grant explains");
                let mut audit =
                    Audit::new("access.leftover_removed", &entry.name).with("target", name).with("scope", &entry.scope);
                if let Some(service) = &entry.service {
                    audit = audit.service(service);
                }
                ctx.begin().await?.commit(audit).await?;
            }
            Err(fault) if fault.timed_out => return Err(Error::unavailable(fault.cause)),
            Err(fault) if fault.is_unfinished => {}
            // One that cannot be removed must not shelter the rest.
            Err(fault) => result = Err(Error::unavailable(fault.cause)),
        }
    }
    result
}

/// Every place on the target where this installation can have written.
async fn scopes(ctx: &Ctx, target: &str) -> Result<BTreeSet<String>> {
    Ok(offered_scopes(ctx, target).await?.into_iter().chain(store::scopes_ever_used(ctx.db(), target).await?).collect())
}

pub(crate) async fn offered_scopes(ctx: &Ctx, target: &str) -> Result<BTreeSet<String>> {
    let roles = catalogue::list(ctx).await?.into_iter().flat_map(|service| service.spec.access.roles);
    Ok(roles.filter(|role| role.target == target).filter_map(|role| role.scope).collect())
}
