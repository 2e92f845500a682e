//! From a file to a fabric that is being built.

mod proof;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lockhouse_domain::{Error, Result, ServiceId, WorkspaceName};
use lockhouse_kernel::{
    Ctx, Json, Permission, TomlFile, Tx,
    notices::{Audience, Occasion},
};

use self::proof::Proof;
use super::{
    Aim, Fabric, LARGEST_FILE, Member, MemberStatus, acts,
    equip::Outfitter,
    file::at,
    schedule,
    store::{self, Definitions},
    tending::Tend,
};
use crate::{Infra, pools};

pub struct Submission<'a> {
    pub name: WorkspaceName,
    /// What errors call the file.
    pub file_name: &'a str,
    pub text: &'a str,
    /// Confirm in advance, wherever the caller could confirm with no code.
    pub yes: bool,
    /// Plan every member, even one that is built and has not changed.
    pub all: bool,
}

impl Submission<'_> {
    fn toml(&self) -> TomlFile<'_> {
        TomlFile::new(self.file_name, self.text).up_to(LARGEST_FILE)
    }
}

/// What a file does to a fabric, by the names of members.
#[derive(Debug, Clone, Default)]
pub struct Outline {
    pub added: Vec<String>,
    /// In the file, or in their code.
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    /// Added or changed, in a service that the caller does not manage.
    pub for_owners: Vec<String>,
    /// No member of a wave needs another of that wave or of a later one.
    pub waves: Vec<Vec<String>>,
}

/// Reads and checks everything that [`build`] does, and changes nothing.
pub async fn check(ctx: &Ctx, infra: &Infra, submission: &Submission<'_>) -> Result<Outline> {
    Ok(prove(ctx, infra, submission).await?.outline(ctx))
}

async fn prove(ctx: &Ctx, infra: &Infra, submission: &Submission<'_>) -> Result<Proof> {
    let proof = Proof::of(ctx, infra, submission).await?;
    for (index, member) in proof.file.members.iter().enumerate() {
        let pool = member.definition.pool.as_deref().unwrap_or(pools::DEFAULT);
        let is_open = pools::check_open(ctx.db().into(), pool, &member.service, &proof.fabric.environment).await;
        is_open.map_err(|error| proof::located(&submission.toml(), at(index, "pool")(error)))?;
    }
    Ok(proof)
}

/// Creates the fabric, or brings it up to date with the file, and tries again whatever had failed.
pub async fn build(ctx: &Ctx, infra: &Infra, submission: &Submission<'_>) -> Result<Outline> {
    let proof = prove(ctx, infra, submission).await?;
    let (outline, outfitter) = (proof.outline(ctx), Outfitter::new(infra).await);
    let Proof { fabric: proven, file, found, order, mut definitions, .. } = proof;

    let mut tx = ctx.begin().await?;
    let mut fabric = take_up(&mut tx, proven, &outline).await?;
    let mut members: BTreeMap<String, Member> =
        store::members(&mut tx, &fabric.id).await?.into_iter().map(|member| (member.name.clone(), member)).collect();
    if std::mem::replace(&mut fabric.aim, Aim::Build) != Aim::Build {
        members.values_mut().for_each(Member::start_over);
    }
    remove(&mut members, &outline.removed);

    let mut rewritten = Vec::new();
    for (index, (entry, found)) in file.members.iter().zip(found).enumerate() {
        let new = || Member::new(&fabric, entry.name.clone(), entry.service.clone());
        let member = members.entry(entry.name.clone()).or_insert_with(new);
        let earlier = definitions.remove(&entry.name);
        let is_rewritten = earlier.as_ref().is_none_or(|earlier| earlier.wanted != entry.definition);
        let mut own = Definitions { wanted: entry.definition.clone(), given: earlier.and_then(|it| it.given) };
        member.is_pending = !member.has_workspace() || own.given.as_ref() != Some(&own.wanted);
        if is_rewritten || found.has_changed || member.is_removed || submission.all {
            member.start_over();
        }
        let needs = order.leaders[index].iter().map(|&leader| file.members[leader].name.clone());
        (member.needs, member.outlives) = (Json(needs.collect()), Json::default());
        (member.service, member.commit, member.is_removed) = (entry.service.clone(), found.commit, false);
        let equips = member.is_pending && ctx.can(Permission::Manage, &member.service);
        if equips {
            let equipped = outfitter.equip(&mut tx, &fabric, member, &mut own).await;
            equipped.map_err(|error| proof::located(&submission.toml(), at(index, "name")(error)))?;
        }
        if equips || is_rewritten {
            rewritten.push((entry.name.as_str(), own));
        }
    }
    for (name, own) in &rewritten {
        store::save_member(&mut tx, &fabric, &members[*name]).await?;
        store::save_definitions(&mut tx, &members[*name], own).await?;
    }

    let mut members: Vec<Member> = members.into_values().collect();
    acts::go_on(ctx, &fabric, &mut members, submission.yes);
    ask_owners(&mut tx, &fabric, &members, &outline.for_owners, submission.all).await?;
    let entry = fabric.entry("fabric.started").with("members", file.members.len()).with("yes", submission.yes);
    let entry = entry.with("added", outline.added.len()).with("changed", outline.changed.len());
    let entry =
        entry.with("removed", &outline.removed).with("expires_at", fabric.lifetime.as_ref().map(|it| it.expires_at));
    tx.audit(entry);
    if fabric.lifetime.is_some() {
        tx.enqueue(&Tend { fabric: fabric.id.clone() }).await?;
    }
    schedule::arrange(&mut tx, fabric, members).await?;
    tx.commit_bookkeeping().await.map(|()| outline)
}

/// The fabric as it is now, with what the proof settled, unless another file came in the meantime.
async fn take_up(tx: &mut Tx, proven: Fabric, outline: &Outline) -> Result<Fabric> {
    let stored = store::find(&mut *tx, proven.name.as_str()).await?;
    let is_overtaken = match &stored {
        Some(stored) => (&stored.id, stored.revision, stored.aim) != (&proven.id, proven.revision, proven.aim),
        None => proven.revision > 0,
    };
    if is_overtaken {
        return Err(
            Error::conflict(format!("{} changed while this file was being read", proven.name)).hint("try again")
        );
    }
    let mut fabric = Fabric { lifetime: proven.lifetime.clone(), is_stopped: false, ..stored.unwrap_or(proven) };
    let is_changed = [&outline.added, &outline.changed, &outline.removed].iter().any(|names| !names.is_empty());
    fabric.revision += i64::from(is_changed);
    store::save(tx, &mut fabric).await.map(|()| fabric)
}

fn remove(members: &mut BTreeMap<String, Member>, removed: &[String]) {
    let mut dependents: HashMap<&String, Vec<String>> = removed.iter().map(|name| (name, Vec::new())).collect();
    for member in members.values() {
        for need in member.needs.iter() {
            if let Some(dependents) = dependents.get_mut(need) {
                dependents.push(member.name.clone());
            }
        }
    }
    for (name, dependents) in dependents {
        if let Some(member) = members.get_mut(name) {
            (member.is_removed, member.outlives) = (true, Json(dependents));
            member.start_over();
        }
    }
}

async fn ask_owners(tx: &mut Tx, fabric: &Fabric, members: &[Member], asked: &[String], is_all: bool) -> Result<()> {
    let asked: BTreeSet<&String> = asked.iter().collect();
    let mut by_service = BTreeMap::<&ServiceId, usize>::new();
    let is_asked =
        |it: &&Member| asked.contains(&it.name) || is_all && !it.is_removed && acts::awaits_approval(fabric, it);
    for member in members.iter().filter(|it| it.status != MemberStatus::Done).filter(is_asked) {
        *by_service.entry(&member.service).or_default() += 1;
    }
    for (service, count) in by_service {
        tx.audit(fabric.entry("fabric.approval_asked").service(service).with("members", count));
        let notice = fabric.notice(Occasion::FabricStopped, &format!("waits for an owner of {service} to approve"));
        tx.notify(notice.service(service).fact("Members", Some(count)).to(Audience::Holders(Permission::Manage)))
            .await?;
    }
    Ok(())
}
