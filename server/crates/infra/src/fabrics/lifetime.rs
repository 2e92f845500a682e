//! The time limit of an ephemeral fabric.

use lockhouse_domain::{Error, ErrorKind, Period, Result, Time};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{
    Ctx, Json, Tx,
    catalogue::environments::{Class, Environment},
    db::Conn,
    notices::{Audience, Occasion},
};

use super::{Aim, Fabric, Lifetime, MemberStatus, Status, acts, file::File, schedule, store, teardown};
use crate::workspaces::Workspace;

const USUAL_GRACE: Period = Period::days(1);
const EARLIEST_WARNING: Period = Period::days(1);
const KEPT_AFTER_ITS_END: Period = Period::days(7);
const ATTEMPTS_BETWEEN_ALERTS: i64 = 24;

/// Owners accept their members with the time limit in view, so while a fabric stands its end can only move later.
pub(super) fn for_file(ctx: &Ctx, fabric: &Fabric, file: &File, environment: &Environment) -> Result<Option<Lifetime>> {
    let (limits, name) = (&ctx.kernel().config().sandboxes, &fabric.name);
    let is_fresh = fabric.revision == 0 || fabric.status == Status::Destroyed;
    let earlier = fabric.lifetime.as_deref().filter(|_| !is_fresh);
    let Some(ttl) = file.ttl else {
        let refusal = Error::invalid("ttl", format!("{name} is ephemeral, and keeps a ttl until it is torn down"));
        return earlier.map_or(Ok(None), |_| Err(refusal));
    };
    if environment.class != Class::Test {
        let why = "an ephemeral fabric destroys itself, so it needs a test environment";
        return Err(Error::invalid("ttl", format!("{why}, which {} is not", environment.name)));
    }
    let grace = file.grace.unwrap_or(USUAL_GRACE.min(limits.max_grace));
    for (field, asked, most) in [("ttl", ttl, limits.max_ttl), ("grace", grace, limits.max_grace)] {
        if asked > most {
            return Err(Error::invalid(field, format!("the {field} of a fabric can be at most {most}"))
                .hint(format!("an admin sets that with sandboxes.max_{field}")));
        }
    }
    let since = earlier.map_or(ctx.now(), |earlier| earlier.since);
    let (expires_at, destroy_at) = (since + ttl, since + ttl + grace);
    match earlier {
        None if fabric.revision > 0 && fabric.lifetime.is_none() => {
            Err(Error::invalid("ttl", format!("{name} was built with no time limit, and cannot gain one")))
        }
        Some(old) if expires_at < old.expires_at || destroy_at < old.destroy_at => {
            Err(Error::invalid("ttl", format!("the time limit of {name} can only move later"))
                .hint(format!("to end it now: lockhouse fabric teardown {name}")))
        }
        Some(old) if expires_at == old.expires_at => Ok(Some(Lifetime { destroy_at, ..old.clone() })),
        _ => {
            let (has_warned, has_expired, attempts, retry_at) = Default::default();
            Ok(Some(Lifetime { since, expires_at, destroy_at, has_warned, has_expired, attempts, retry_at }))
        }
    }
}

pub(super) fn check_open(fabric: &Fabric, now: Time) -> Result<()> {
    if !fabric.has_expired(now) {
        return Ok(());
    }
    let name = &fabric.name;
    Err(Error::conflict(format!("the fabric {name} has expired, and takes only a destroy"))
        .hint(format!("lockhouse fabric teardown {name}")))
}

/// Why a run of this workspace cannot be started or confirmed.
pub(crate) async fn obstacle(
    ctx: &Ctx,
    conn: Conn<'_>,
    workspace: &Workspace,
    mode: PlanMode,
) -> Result<Option<Error>> {
    let Some(name) = workspace.fabric.as_ref().filter(|_| mode != PlanMode::Destroy) else { return Ok(None) };
    Ok(store::find(conn, name).await?.and_then(|fabric| check_open(&fabric, ctx.now()).err()))
}

/// Returns when to come back, or `None` if the fabric will say when it comes to rest.
pub(super) async fn keep_time(tx: &mut Tx, mut fabric: Fabric, mut lifetime: Lifetime) -> Result<Option<Time>> {
    let (now, Lifetime { since, expires_at, destroy_at, .. }) = (tx.now(), lifetime.clone());
    // A member that was applied by hand after the teardown still ends with the fabric.
    if fabric.status == Status::Destroyed && store::members(&mut *tx, &fabric.id).await?.iter().all(|it| !it.is_due) {
        let until = fabric.ended_at.unwrap_or(now) + KEPT_AFTER_ITS_END;
        if now < until {
            return Ok(Some(until));
        }
        return match acts::erase(tx, &fabric).await {
            Err(error) if error.kind == ErrorKind::Conflict => Ok(Some(now + Period::days(1))),
            erased => erased.map(|()| None),
        };
    }
    if now >= destroy_at {
        return destroy(tx, fabric, lifetime).await;
    }
    let warn_at = expires_at - Period::seconds(expires_at.since(since).as_secs() as i64 / 2).min(EARLIEST_WARNING);
    let next = [warn_at, expires_at, destroy_at].into_iter().find(|at| now < *at);
    let news = match () {
        () if now >= expires_at && !lifetime.has_expired => "has expired, and takes only a destroy",
        () if now >= warn_at && !lifetime.has_warned => "is about to expire",
        () => return Ok(next),
    };
    let clock = |at: Time| Some(at.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC").to_string());
    let notice = fabric.notice_to_owner(Occasion::FabricExpiring, news);
    tx.notify(notice.fact("Time limit", clock(expires_at)).fact("Destroys itself", clock(destroy_at))).await?;
    (lifetime.has_warned, lifetime.has_expired) = (true, now >= expires_at);
    fabric.lifetime = Some(Json(lifetime));
    if now >= expires_at {
        tx.audit(fabric.entry("fabric.expired"));
    }
    match now >= expires_at && fabric.aim == Aim::Build {
        true => acts::halt(tx, fabric).await?,
        false => store::save(tx, &mut fabric).await?,
    }
    Ok(next)
}

async fn destroy(tx: &mut Tx, mut fabric: Fabric, mut lifetime: Lifetime) -> Result<Option<Time>> {
    let mut members = store::members(&mut *tx, &fabric.id).await?;
    match lifetime.retry_at {
        _ if fabric.aim != Aim::Expiry => {
            teardown::turn_around(&mut fabric, &mut members, Aim::Expiry);
            tx.audit(fabric.entry("fabric.teardown_started").with("expired", true));
        }
        _ if fabric.status.is_moving() => return Ok(None),
        Some(at) if tx.now() < at => return Ok(Some(at)),
        Some(_) => {
            for member in members.iter_mut().filter(|member| member.status != MemberStatus::Done) {
                member.start_over();
            }
        }
        None => {
            if lifetime.attempts % ATTEMPTS_BETWEEN_ALERTS == 0 {
                let alert = fabric.notice_to_owner(Occasion::FabricStopped, "could not destroy itself");
                tx.notify(alert.to(Audience::Admins)).await?;
            }
            tx.audit(fabric.entry("fabric.failed"));
            let retry_at = tx.now() + Period::seconds(15 << lifetime.attempts.min(8)).min(Period::hours(1));
            (lifetime.attempts, lifetime.retry_at) = (lifetime.attempts + 1, Some(retry_at));
            fabric.lifetime = Some(Json(lifetime));
            return store::save(tx, &mut fabric).await.map(|()| Some(retry_at));
        }
    }
    fabric.lifetime = Some(Json(Lifetime { retry_at: None, ..lifetime }));
    schedule::arrange(tx, fabric, members).await.map(|()| None)
}
