//! Finding fabrics and showing them. Whoever may read one member's service sees every member's name and status.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use lockhouse_domain::{Error, FabricId, Result, WorkspaceName, text::quoted};
use lockhouse_kernel::{Ctx, Permission, sql};

use super::{Definition, Fabric, Member, MemberStatus, Reach, acts, rights, schedule, store, teardown};
use crate::runs;

const MOST_BLOCKERS: usize = 5;
const MOST_FAILURES_QUOTED: usize = 50;

pub type Counts = BTreeMap<MemberStatus, usize>;

/// Signalled when the fabric or one of its members changes.
pub fn topic(name: &WorkspaceName) -> String {
    format!("fabric {name}")
}

pub struct Detail {
    pub fabric: Fabric,
    pub counts: Counts,
    /// Wave by wave, in the order of the present build or teardown.
    pub members: Vec<Shown>,
    /// The longest chain of members, by the time that each took, or else the average.
    pub critical_path: Vec<String>,
}

pub struct Shown {
    /// Its run is left out unless the caller may read its service.
    pub member: Member,
    pub wave: usize,
    /// The members that go just before it and are not done.
    pub waits_for: Vec<String>,
    /// Some of the members, however far before it, that have failed or wait for a person.
    pub blocked_by: Vec<String>,
    pub awaits_approval: bool,
    pub may_read: bool,
    /// What its run said.
    pub failure: Option<String>,
}

pub struct Progress {
    pub fabric: Fabric,
    pub counts: Counts,
    /// Oldest change first.
    pub changed: Vec<Member>,
}

/// Whether the caller may, leaving the fabric's status aside.
pub struct Actions {
    pub steer: Result<()>,
    pub resume: Result<()>,
    pub tear_down: Result<()>,
    pub prune: Result<()>,
}

pub fn actions(ctx: &Ctx, fabric: &Fabric) -> Actions {
    let steer = rights::check_steward(ctx, fabric);
    let resume = rights::check_any(ctx, Permission::Apply, &fabric.services);
    Actions {
        resume: if fabric.is_stopped { resume.and(steer.clone()) } else { resume },
        tear_down: teardown::check(ctx, fabric, Reach::All),
        prune: teardown::check(ctx, fabric, Reach::Removed),
        steer,
    }
}

pub async fn list(ctx: &Ctx) -> Result<Vec<(Fabric, Counts)>> {
    let mut all: Vec<Fabric> = sql("SELECT * FROM fabrics").all(ctx.db()).await?;
    all.retain(|fabric| rights::check_any(ctx, Permission::Read, &fabric.services).is_ok());
    all.sort_by(|a, b| a.name.cmp(&b.name));
    let mut counts = counts(ctx, &all).await?;
    let counts: Vec<_> = all.iter().map(|fabric| counts.remove(&fabric.id).unwrap_or_default()).collect();
    Ok(all.into_iter().zip(counts).collect())
}

async fn counts(ctx: &Ctx, fabrics: &[Fabric]) -> Result<HashMap<FabricId, Counts>> {
    let query = sql("SELECT fabric_id, status, COUNT(*) FROM fabric_members");
    let query = query.push_in(" WHERE fabric_id", fabrics.iter().map(|it| &it.id)).push(" GROUP BY fabric_id, status");
    let mut counts = HashMap::<_, Counts>::new();
    for (fabric, status, count) in query.all::<(FabricId, MemberStatus, i64)>(ctx.db()).await? {
        counts.entry(fabric).or_default().insert(status, count as usize);
    }
    Ok(counts)
}

/// The fabric without its members.
pub async fn head(ctx: &Ctx, name: &WorkspaceName) -> Result<Fabric> {
    let fabric = store::by_name(ctx.db(), name).await?;
    rights::require(ctx, &fabric, rights::check_any(ctx, Permission::Read, &fabric.services))?;
    Ok(fabric)
}

fn fit_to_show(ctx: &Ctx, member: Member) -> Member {
    Member { run_id: member.run_id.filter(|_| ctx.can(Permission::Read, &member.service)), ..member }
}

/// The members that have changed since the version `after`. A moving fabric gets up to `wait` for one to.
pub async fn progress(ctx: &Ctx, name: &WorkspaceName, after: i64, wait: Option<Duration>) -> Result<Progress> {
    let mut changes = ctx.kernel().signals().subscribe(topic(name));
    let mut fabric = head(ctx, name).await?;
    if let Some(wait) = wait.filter(|_| fabric.version <= after && fabric.status.is_moving()) {
        let _ = tokio::time::timeout(wait, changes.changed()).await;
        fabric = head(ctx, name).await?;
    }
    let query = sql("SELECT * FROM fabric_members WHERE fabric_id = $1 AND version > $2 ORDER BY version");
    let changed = query.bind(&fabric.id).bind(after).all(ctx.db()).await?;
    let changed = changed.into_iter().map(|member| fit_to_show(ctx, member)).collect();
    let counts = counts(ctx, std::slice::from_ref(&fabric)).await?.remove(&fabric.id).unwrap_or_default();
    Ok(Progress { counts, fabric, changed })
}

pub async fn get(ctx: &Ctx, name: &WorkspaceName) -> Result<Detail> {
    let fabric = head(ctx, name).await?;
    let members = store::members(ctx.db(), &fabric.id).await?;
    let order = schedule::order(&fabric, &members)?;
    let names = |positions: &[usize]| positions.iter().map(|&at| members[at].name.clone()).collect::<Vec<_>>();
    let critical_path = names(&order.critical_path(&schedule::weights(&members)));

    let mut blockers: Vec<Vec<usize>> = vec![Vec::new(); members.len()];
    for &at in order.sequence.iter().filter(|&&at| members[at].status == MemberStatus::Waiting) {
        let mut own = Vec::new();
        for &leader in &order.leaders[at] {
            match members[leader].status {
                MemberStatus::Failed | MemberStatus::NeedsOwner | MemberStatus::NeedsConfirmation => own.push(leader),
                _ => own.extend(&blockers[leader]),
            }
        }
        own.sort_unstable();
        own.dedup();
        own.truncate(MOST_BLOCKERS);
        blockers[at] = own;
    }

    let (mut shown, mut counts) = (Vec::new(), Counts::new());
    for (at, (member, wave)) in members.iter().zip(order.waves()).enumerate() {
        *counts.entry(member.status).or_default() += 1;
        let unmet: Vec<usize> =
            order.leaders[at].iter().copied().filter(|&leader| members[leader].status != MemberStatus::Done).collect();
        shown.push(Shown {
            member: fit_to_show(ctx, member.clone()),
            wave,
            waits_for: names(&unmet),
            blocked_by: names(&blockers[at]),
            awaits_approval: acts::awaits_approval(&fabric, member),
            may_read: ctx.can(Permission::Read, &member.service),
            failure: None,
        });
    }
    shown.sort_by_key(|it| it.wave);
    let failed = shown.iter().filter(|it| it.member.status == MemberStatus::Failed);
    let failed = failed.filter_map(|it| it.member.run_id.as_ref()).take(MOST_FAILURES_QUOTED);
    for run in runs::all_shown(ctx, runs::store::select_where().push_in(" run.id", failed)).await? {
        if let Some(it) = shown.iter_mut().find(|it| it.member.run_id.as_ref() == Some(&run.id)) {
            it.failure = run.failure.map(|failure| failure.message);
        }
    }
    Ok(Detail { fabric, counts, members: shown, critical_path })
}

/// What the file says about a member, for those who may read its service.
pub async fn definition(ctx: &Ctx, fabric: &Fabric, name: &str) -> Result<Definition> {
    let missing = || Error::not_found(format_args!("the member {} of {}", quoted(name), fabric.name));
    lockhouse_domain::check_label("member", name).map_err(|_| missing())?;
    let query = sql("SELECT * FROM fabric_members WHERE fabric_id = $1 AND name = $2").bind(&fabric.id).bind(name);
    let member: Member = query.optional(ctx.db()).await?.ok_or_else(missing)?;
    ctx.authorize(Permission::Read, &member.service)?;
    let mut found = store::definitions(ctx.db().into(), ctx.kernel().vault(), &fabric.id, Some(name)).await?;
    found.remove(name).map(|definitions| definitions.wanted).ok_or_else(missing)
}
