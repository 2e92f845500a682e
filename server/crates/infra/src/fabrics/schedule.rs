//! Decides whose turn it is. Arranging reads the whole fabric once; after that, a step touches only one member and
//! those that follow it.

use std::collections::{BTreeSet, HashMap};

use lockhouse_domain::{Error, Result};
use lockhouse_kernel::{Tx, notices::Occasion};

use super::{Aim, Fabric, Member, MemberStatus, Status, order::Order, store, tending::Tend, turn};
use crate::runs;

/// What a member is taken to last while none has run.
const USUAL_MILLISECONDS: i64 = 1_000;

/// Who goes before whom, for what the fabric is to do now.
pub(super) fn order(fabric: &Fabric, members: &[Member]) -> Result<Order> {
    let positions: HashMap<&str, usize> = members.iter().enumerate().map(|(at, it)| (it.name.as_str(), at)).collect();
    let leaders = |with_removed: bool| {
        let mut leaders = vec![BTreeSet::new(); members.len()];
        let known = |names: &[String]| names.iter().filter_map(|name| positions.get(name.as_str()).copied()).collect();
        for (at, member) in members.iter().enumerate().filter(|(_, member)| with_removed || !member.is_removed) {
            let (needs, outlives): (Vec<usize>, Vec<usize>) = (known(&member.needs), known(&member.outlives));
            leaders[at].extend(outlives);
            match fabric.aim {
                Aim::Build if member.is_removed => {}
                Aim::Build => leaders[at].extend(needs),
                Aim::Teardown | Aim::Expiry => needs.into_iter().for_each(|need| _ = leaders[need].insert(at)),
            }
        }
        leaders.into_iter().map(Vec::from_iter).collect()
    };
    // A removed member keeps its place from an older file, which the newer one can contradict.
    let order = Order::new(leaders(true)).or_else(|_| Order::new(leaders(false)));
    order.map_err(|_| Error::internal("a stored fabric has a cycle"))
}

/// How long each took, or else the average of those that have run.
pub(super) fn weights(members: &[Member]) -> Vec<i64> {
    let known: Vec<i64> = members.iter().filter_map(|member| member.took).collect();
    let usual = known.iter().sum::<i64>().checked_div(known.len() as i64).unwrap_or(USUAL_MILLISECONDS);
    members.iter().map(|member| member.took.unwrap_or(usual).max(1)).collect()
}

/// Saves the fabric and all of its members, and starts those that can start. Both are stale afterwards.
pub(super) async fn arrange(tx: &mut Tx, mut fabric: Fabric, mut members: Vec<Member>) -> Result<()> {
    let order = order(&fabric, &members)?;
    let urgencies = order.remaining(&weights(&members));
    for &at in &order.sequence {
        let unmet = order.leaders[at].iter().filter(|&&leader| members[leader].status != MemberStatus::Done).count();
        let member = &mut members[at];
        (member.unmet, member.urgency) = (unmet as i64, urgencies[at]);
        // One that is done waits again behind a leader that is not, since a contract that it reads may change.
        if member.status == MemberStatus::NeedsOwner || member.status == MemberStatus::Done && unmet > 0 {
            member.status = MemberStatus::Waiting;
        }
        member.auto_confirm &= member.status != MemberStatus::Done;
    }
    let mut links = Vec::new();
    for (member, leaders) in members.iter().zip(&order.leaders) {
        links.extend(leaders.iter().map(|&leader| (members[leader].name.as_str(), member.name.as_str())));
        store::save_member(tx, &fabric, member).await?;
    }
    store::replace_links(tx, &fabric.id, &links).await?;
    store::set_offer(tx, &fabric.id, None).await?;

    fabric.take_services(&members);
    if !fabric.status.is_moving() && members.iter().any(|member| member.status != MemberStatus::Done) {
        (fabric.status, fabric.started_at, fabric.ended_at) = (moving(&fabric), tx.now(), None);
    }
    let outdated: Vec<_> =
        members.iter().filter(|it| it.is_due && it.has_open_run()).filter_map(|it| it.run_id.clone()).collect();
    members.retain(is_ready);
    proceed(tx, fabric, members).await?;
    // Last, because the end of a run comes back to the fabric.
    for id in outdated {
        let run = runs::store::get(&mut *tx, &id).await?;
        runs::withdraw(tx, run, "its fabric has changed course").await?;
    }
    Ok(())
}

fn is_ready(member: &Member) -> bool {
    member.status == MemberStatus::Waiting && member.unmet == 0
}

/// Saves the members, gives a turn to each that is ready and to all that this frees, and saves the fabric.
pub(super) async fn proceed(tx: &mut Tx, mut fabric: Fabric, mut members: Vec<Member>) -> Result<()> {
    while let Some(mut member) = members.pop() {
        let is_its_turn = is_ready(&member);
        if is_its_turn {
            member.status = turn::take(tx, &fabric, &mut member).await?;
        }
        let is_newly_done = is_its_turn && member.status == MemberStatus::Done;
        if is_newly_done {
            (member.is_due, member.auto_confirm, member.problem) = (false, false, None);
        }
        store::save_member(tx, &fabric, &member).await?;
        if is_newly_done {
            members.extend(store::release_followers(tx, &member).await?.into_iter().filter(is_ready));
        }
    }
    let status = status(tx, &fabric).await?;
    if std::mem::replace(&mut fabric.status, status) != status {
        fabric.ended_at = (!status.is_moving()).then_some(tx.now());
        announce(tx, &fabric).await?;
    }
    store::save(tx, &mut fabric).await
}

fn moving(fabric: &Fabric) -> Status {
    if fabric.aim == Aim::Build { Status::Building } else { Status::TearingDown }
}

async fn status(tx: &mut Tx, fabric: &Fabric) -> Result<Status> {
    for (wanted, status) in [
        (MemberStatus::Running, moving(fabric)),
        (MemberStatus::Failed, Status::Failed),
        (MemberStatus::NeedsConfirmation, Status::Waiting),
        (MemberStatus::NeedsOwner, Status::Waiting),
        (MemberStatus::Waiting, Status::Stopped),
    ] {
        if store::has_member(tx, &fabric.id, wanted).await? {
            return Ok(status);
        }
    }
    Ok(if fabric.aim == Aim::Build { Status::Built } else { Status::Destroyed })
}

async fn announce(tx: &mut Tx, fabric: &Fabric) -> Result<()> {
    if !fabric.status.is_moving() {
        tx.enqueue(&Tend { fabric: fabric.id.clone() }).await?;
    }
    let (action, occasion, news) = match fabric.status {
        Status::Built => ("fabric.built", Occasion::FabricBuilt, "is built"),
        Status::Destroyed => ("fabric.destroyed", Occasion::FabricDestroyed, "is destroyed"),
        // One that destroys itself tries again, and says so itself.
        Status::Failed if fabric.aim != Aim::Expiry => {
            ("fabric.failed", Occasion::FabricStopped, "has stopped at a member that failed")
        }
        _ => return Ok(()),
    };
    tx.audit(fabric.entry(action));
    tx.notify(fabric.notice_to_owner(occasion, news)).await
}
