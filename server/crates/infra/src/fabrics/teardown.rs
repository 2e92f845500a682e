//! Destroying members, dependents first, under one destroy code.

use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::{Error, Result, ServiceId, WorkspaceName, same_bytes, word_enum};
use lockhouse_kernel::{Ctx, Permission, Tx};

use super::{Aim, Fabric, Member, MemberStatus, Status, model::Offer, rights, schedule, store};
use crate::{runs, state};

word_enum! {
    /// Which members a destroy code is about.
    pub enum Reach {
        All = "all",
        /// Those that the file no longer has.
        Removed = "removed",
    }
}

/// What the code would destroy.
pub struct Review {
    /// It works once, for the caller alone, and only until the fabric is next built, resumed or stopped.
    pub code: String,
    pub members: Vec<Doomed>,
}

pub struct Doomed {
    pub name: String,
    pub service: ServiceId,
    /// `None` where the caller may not apply. The code does not cover such a member, which waits for its owner's.
    pub resources: Option<i64>,
}

/// Anyone who may apply in a service can destroy its members once that is asked of them, but not ask it of all.
pub(super) fn check(ctx: &Ctx, fabric: &Fabric, reach: Reach) -> Result<()> {
    rights::check_any(ctx, Permission::Apply, &fabric.services)?;
    if reach == Reach::All && fabric.aim == Aim::Build { rights::check_steward(ctx, fabric) } else { Ok(()) }
}

async fn open(ctx: &Ctx, name: &WorkspaceName, reach: Reach) -> Result<(Tx, Fabric, Vec<Member>)> {
    let mut tx = ctx.begin().await?;
    let fabric = store::by_name(&mut tx, name).await?;
    rights::require(ctx, &fabric, check(ctx, &fabric, reach))?;
    let members = store::members(&mut tx, &fabric.id).await?;
    Ok((tx, fabric, members))
}

fn may_destroy(ctx: &Ctx, member: &Member) -> bool {
    ctx.can(Permission::Apply, &member.service) && ctx.can(Permission::Plan, &member.service)
}

/// Lists what would be destroyed, with the code that does it. Asking again gives the same code for the same members.
pub async fn review(ctx: &Ctx, name: &WorkspaceName, reach: Reach) -> Result<Review> {
    let (mut tx, fabric, mut members) = open(ctx, name, reach).await?;
    members.retain(|member| {
        let is_gone = fabric.destroys(member) && member.status == MemberStatus::Done && !member.is_due;
        !is_gone && (reach == Reach::All || member.is_removed)
    });
    if members.is_empty() {
        return Err(Error::conflict(match fabric.status {
            Status::Destroyed => format!("{name} is destroyed already"),
            _ => format!("{name} has no member that its file has dropped"),
        }));
    }
    let (mut doomed, mut covered) = (Vec::new(), Vec::new());
    for member in members {
        let mut resources = may_destroy(ctx, &member).then_some(0);
        if let (Some(count), Some(id)) = (&mut resources, &member.workspace_id) {
            *count = state::store::current(&mut tx, id).await?.map_or(0, |state| state.resource_count);
        }
        covered.extend(resources.map(|_| member.name.clone()));
        doomed.push(Doomed { name: member.name, service: member.service, resources });
    }
    let to = ctx.user()?.id.clone();
    let standing = store::offer(&mut tx, &fabric.id).await?;
    if let Some(offer) = standing.filter(|offer| (&offer.to, offer.reach, &offer.members) == (&to, reach, &covered)) {
        return Ok(Review { code: offer.code, members: doomed });
    }
    let offer = Offer { code: runs::new_code(), to, reach, members: covered };
    store::set_offer(&mut tx, &fabric.id, Some(&offer)).await?;
    tx.commit(fabric.entry("fabric.code_issued").with("reach", reach).with("members", offer.members.len())).await?;
    Ok(Review { code: offer.code, members: doomed })
}

pub async fn destroy(ctx: &Ctx, name: &WorkspaceName, reach: Reach, code: &str) -> Result<()> {
    let (mut tx, mut fabric, mut members) = open(ctx, name, reach).await?;
    let (user, typed) = (ctx.user()?, code.trim().to_uppercase());
    let is_right = |offer: &Offer| {
        offer.to == user.id && offer.reach == reach && same_bytes(typed.as_bytes(), offer.code.as_bytes())
    };
    let Some(offer) = store::offer(&mut tx, &fabric.id).await?.filter(is_right) else {
        let command = if reach == Reach::All { "teardown" } else { "prune" };
        let error =
            Error::invalid("code", "that is not the destroy code, or the fabric has changed since it was shown")
                .hint(format!("see the present one: lockhouse fabric {command} {name}"));
        return Err(ctx.refuse(error, fabric.entry("fabric.destroy_confirmed")));
    };
    if reach == Reach::All && fabric.aim == Aim::Build {
        turn_around(&mut fabric, &mut members, Aim::Teardown);
        tx.audit(fabric.entry("fabric.teardown_started"));
    }
    if reach == Reach::All && rights::check_steward(ctx, &fabric).is_ok() {
        fabric.is_stopped = false;
    }
    let covered: BTreeSet<String> = offer.members.into_iter().collect();
    let mut by_service = BTreeMap::<ServiceId, Vec<String>>::new();
    for member in members.iter_mut().filter(|it| covered.contains(&it.name) && may_destroy(ctx, it)) {
        rights::sponsor(ctx, member, true);
        if member.is_due {
            member.retry();
        }
        by_service.entry(member.service.clone()).or_default().push(member.name.clone());
    }
    for (service, names) in by_service {
        tx.audit(fabric.entry("fabric.destroy_confirmed").service(&service).with("members", names));
    }
    schedule::arrange(&mut tx, fabric, members).await?;
    tx.commit_bookkeeping().await
}

/// What anyone agreed to before does not count for the new aim.
pub(super) fn turn_around(fabric: &mut Fabric, members: &mut [Member], aim: Aim) {
    (fabric.aim, fabric.is_stopped) = (aim, false);
    for member in members {
        member.start_over();
        member.took = None;
    }
}
