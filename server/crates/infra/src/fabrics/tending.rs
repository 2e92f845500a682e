//! What happens to a fabric by itself. Each visit does all that is due, so it may come late or twice.

use lockhouse_domain::{ErrorKind, FabricId, Result};
use lockhouse_kernel::{Ctx, Json, Tx, jobs::Job};
use serde::{Deserialize, Serialize};

use super::{Fabric, Member, MemberStatus, acts, lifetime, schedule, store};

#[derive(Serialize, Deserialize)]
pub(super) struct Tend {
    pub fabric: FabricId,
}

impl Job for Tend {
    const KIND: &'static str = "fabric.tend";

    fn lane(&self) -> Option<String> {
        Some(format!("fabric:{}", self.fabric))
    }
}

pub(super) async fn tend(ctx: Ctx, job: Tend) -> Result<()> {
    let mut tx = Ctx::system(ctx.kernel(), None).begin().await?;
    let Some(mut fabric) = store::by_id(&mut tx, &job.fabric).await? else { return Ok(()) };
    let members = drop_removed(&mut tx, &mut fabric).await?;
    catch_up(&mut tx, fabric, members).await?;
    if let Some(fabric) = store::by_id(&mut tx, &job.fabric).await?
        && let Some(Json(lifetime)) = fabric.lifetime.clone()
        && let Some(next) = lifetime::keep_time(&mut tx, fabric, lifetime).await?
    {
        tx.enqueue_at(&job, next).await?;
    }
    tx.commit_bookkeeping().await
}

/// Not in the commit that ends a member's destroy, which still needs its run. Returns the members that stay.
async fn drop_removed(tx: &mut Tx, fabric: &mut Fabric) -> Result<Vec<Member>> {
    let all = store::members(&mut *tx, &fabric.id).await?;
    let (gone, mut kept): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|member| member.is_removed && member.status == MemberStatus::Done);
    let mut has_dropped = false;
    for member in gone {
        match acts::erase_workspace(tx, &member).await {
            // Someone has put it to use again.
            Err(error) if error.kind == ErrorKind::Conflict => kept.push(member),
            erased => {
                erased?;
                store::delete_member(tx, &member).await?;
                tx.audit(fabric.entry("fabric.member_removed").service(&member.service).with("member", &member.name));
                has_dropped = true;
            }
        }
    }
    if has_dropped {
        fabric.take_services(&kept);
        store::save(tx, fabric).await?;
    }
    Ok(kept)
}

/// Plans again the members whose contracts have changed. One commit can change many, so they are ordered together here.
async fn catch_up(tx: &mut Tx, fabric: Fabric, mut members: Vec<Member>) -> Result<()> {
    let mut is_behind = members.iter().any(|member| member.is_due && member.has_open_run());
    // One that was destroyed by hand has a problem, and stays so until a person resumes.
    for member in members.iter_mut().filter(|it| it.status == MemberStatus::Done && it.is_due && it.problem.is_none()) {
        member.retry();
        is_behind = true;
    }
    if is_behind { schedule::arrange(tx, fabric, members).await } else { Ok(()) }
}
