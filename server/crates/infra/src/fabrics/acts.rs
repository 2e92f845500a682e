//! What people do to a fabric once it exists: approve, resume, stop and delete.

use std::collections::BTreeMap;

use lockhouse_domain::{Error, Result, ServiceId, WorkspaceName};
use lockhouse_kernel::{Ctx, Permission, Tx, sql};

use super::{Aim, Fabric, Member, MemberStatus, Status, equip::Outfitter, lifetime, rights, schedule, store, topic};
use crate::{Infra, runs, workspaces};

#[derive(Clone, Copy, Default)]
pub struct Go {
    /// Confirm in advance, wherever the caller could confirm with no code.
    pub yes: bool,
    /// The revision that the caller has read. If the file has changed since, nothing happens.
    pub revision: Option<i64>,
}

/// Has the members that the caller may run go on in the caller's name, and those that failed try again.
pub(super) fn go_on(ctx: &Ctx, fabric: &Fabric, members: &mut [Member], yes: bool) {
    for member in members {
        let would_stop = !member.auto_confirm;
        // A destroy stays in the name of whoever typed its code.
        let is_theirs = match fabric.destroys(member) {
            true => ctx.can(Permission::Apply, &member.service),
            false => rights::sponsor(ctx, member, yes),
        };
        if is_theirs && member.is_due {
            member.retry();
        }
        // Its plan was made to wait for a person. The next one will not.
        member.is_due |= is_theirs && would_stop && member.auto_confirm && member.has_open_run();
    }
}

async fn open(ctx: &Ctx, name: &WorkspaceName, permission: Permission, go: Go) -> Result<(Tx, Fabric, Vec<Member>)> {
    let mut tx = ctx.begin().await?;
    let fabric = store::by_name(&mut tx, name).await?;
    rights::require(ctx, &fabric, rights::check_any(ctx, permission, &fabric.services))?;
    if go.revision.is_some_and(|revision| revision != fabric.revision) {
        return Err(Error::conflict(format!(
            "the file of {name} has changed, and is now at revision {}",
            fabric.revision
        ))
        .hint(format!("look at it again: lockhouse fabric show {name}")));
    }
    if fabric.aim == Aim::Build {
        lifetime::check_open(&fabric, ctx.now())?;
    }
    let members = store::members(&mut tx, &fabric.id).await?;
    Ok((tx, fabric, members))
}

pub async fn resume(ctx: &Ctx, name: &WorkspaceName, go: Go) -> Result<()> {
    let (mut tx, mut fabric, mut members) = open(ctx, name, Permission::Apply, go).await?;
    if std::mem::take(&mut fabric.is_stopped) {
        rights::require(ctx, &fabric, rights::check_steward(ctx, &fabric))?;
    }
    go_on(ctx, &fabric, &mut members, go.yes);
    tx.audit(fabric.entry("fabric.resumed").with("yes", go.yes));
    schedule::arrange(&mut tx, fabric, members).await?;
    tx.commit_bookkeeping().await
}

/// Accepts what the file says about the members in the services that the caller manages, and lets them go on.
pub async fn approve(ctx: &Ctx, infra: &Infra, name: &WorkspaceName, go: Go) -> Result<()> {
    let outfitter = Outfitter::new(infra).await;
    let (mut tx, fabric, mut members) = open(ctx, name, Permission::Manage, go).await?;
    let mut definitions = store::definitions((&mut tx).into(), ctx.kernel().vault(), &fabric.id, None).await?;
    let mut approved = BTreeMap::<ServiceId, Vec<String>>::new();
    for member in
        members.iter_mut().filter(|it| awaits_approval(&fabric, it) && ctx.can(Permission::Manage, &it.service))
    {
        if let Some(own) = definitions.get_mut(&member.name).filter(|_| member.is_pending) {
            outfitter.equip(&mut tx, &fabric, member, own).await?;
            store::save_definitions(&mut tx, member, own).await?;
        }
        rights::sponsor(ctx, member, go.yes);
        approved.entry(member.service.clone()).or_default().push(member.name.clone());
    }
    if approved.is_empty() {
        return Err(Error::conflict(format!("no member of {name} waits for your approval"))
            .hint(format!("see what it waits for: lockhouse fabric show {name}")));
    }
    for (service, names) in approved {
        tx.audit(fabric.entry("fabric.approved").service(&service).with("members", names).with("yes", go.yes));
    }
    schedule::arrange(&mut tx, fabric, members).await?;
    tx.commit_bookkeeping().await
}

pub(super) fn awaits_approval(fabric: &Fabric, member: &Member) -> bool {
    let lacks_sponsor = member.is_due && member.sponsor_id.is_none() || member.status == MemberStatus::NeedsOwner;
    !fabric.destroys(member) && (member.is_pending || lacks_sponsor)
}

/// Starts nothing more, and withdraws the runs that have not begun to apply.
pub async fn stop(ctx: &Ctx, name: &WorkspaceName) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let fabric = store::by_name(&mut tx, name).await?;
    rights::require(ctx, &fabric, rights::check_steward(ctx, &fabric))?;
    match (fabric.aim, fabric.status) {
        (_, status @ (Status::Built | Status::Destroyed)) => {
            return Err(Error::conflict(format!("{name} is {status}, so there is nothing to stop")));
        }
        (Aim::Expiry, _) => return Err(Error::conflict(format!("{name} has expired, and is destroying itself"))),
        _ => tx.audit(fabric.entry("fabric.stopped")),
    }
    halt(&mut tx, fabric).await?;
    tx.commit_bookkeeping().await
}

pub(super) async fn halt(tx: &mut Tx, fabric: Fabric) -> Result<()> {
    let mut members = store::members(&mut *tx, &fabric.id).await?;
    for member in members.iter_mut().filter(|member| member.has_open_run()) {
        if let Some(id) = &member.run_id {
            member.is_due |= runs::store::get(&mut *tx, id).await?.apply_started_at.is_none();
        }
    }
    schedule::arrange(tx, Fabric { is_stopped: true, ..fabric }, members).await
}

/// Deletes a destroyed fabric, with its members' workspaces and their history.
pub async fn delete(ctx: &Ctx, name: &WorkspaceName) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let fabric = store::by_name(&mut tx, name).await?;
    rights::require(ctx, &fabric, rights::check_steward(ctx, &fabric))?;
    if fabric.status != Status::Destroyed {
        return Err(Error::conflict(format!("{name} is not destroyed"))
            .hint(format!("tear it down first: lockhouse fabric teardown {name}")));
    }
    erase(&mut tx, &fabric).await?;
    tx.commit_bookkeeping().await
}

pub(super) async fn erase(tx: &mut Tx, fabric: &Fabric) -> Result<()> {
    for member in store::members(&mut *tx, &fabric.id).await? {
        erase_workspace(tx, &member).await?;
    }
    sql("DELETE FROM fabrics WHERE id = $1").bind(&fabric.id).execute(&mut *tx).await?;
    tx.signal(topic(&fabric.name));
    tx.audit(fabric.entry("fabric.deleted"));
    Ok(())
}

pub(super) async fn erase_workspace(tx: &mut Tx, member: &Member) -> Result<()> {
    let Some(id) = &member.workspace_id else { return Ok(()) };
    let workspace = workspaces::store::by_id(&mut *tx, id).await?;
    tx.ctx().authorize(Permission::Manage, &member.service).map_err(|error| {
        error.hint(format!(
            "an owner of {} can delete it: lockhouse workspace delete {}",
            member.service, workspace.name
        ))
    })?;
    workspaces::remove(tx, &workspace, false).await
}
