//! Who may do what to a fabric. Every right over a member hangs on that member's service.

use lockhouse_domain::{Error, Result, ServiceId, UserId};
use lockhouse_kernel::{Ctx, Permission, Tx, catalogue, identity, is_standing, sql};

use super::{Fabric, Member};

fn is_owner(ctx: &Ctx, fabric: &Fabric) -> bool {
    ctx.person().is_some_and(|user| user.id == fabric.owner_id)
}

/// The permission on the service of at least one member.
pub(super) fn check_any(ctx: &Ctx, permission: Permission, services: &[ServiceId]) -> Result<()> {
    if ctx.is_admin() || services.iter().any(|service| ctx.can(permission, service)) {
        return Ok(());
    }
    let message = format!("you need the {permission} permission on the service of at least one member of the fabric");
    Err(Error::forbidden(message).hint("ask an owner of one of those services, or an admin"))
}

/// Its owner while they still manage one of its services, or whoever manages all of them, speaks for the whole.
pub(super) fn check_steward(ctx: &Ctx, fabric: &Fabric) -> Result<()> {
    check_any(ctx, Permission::Manage, &fabric.services)?;
    if is_owner(ctx, fabric) || fabric.services.iter().all(|service| ctx.can(Permission::Manage, service)) {
        return Ok(());
    }
    let (name, owner) = (&fabric.name, &fabric.owner);
    Err(Error::forbidden(format!("only {owner}, or someone who manages all of its services, may do that to {name}"))
        .hint(format!("ask {owner}, or an admin")))
}

/// Audits the refusal of one of these checks.
pub(super) fn require(ctx: &Ctx, fabric: &Fabric, check: Result<()>) -> Result<()> {
    check.map_err(|error| ctx.refuse(error, fabric.entry("permission.refused")))
}

/// Puts the caller's name to the member's next run, if they may start one. `yes` also confirms it in advance.
pub(super) fn sponsor(ctx: &Ctx, member: &mut Member, yes: bool) -> bool {
    let Some(user) = ctx.person().filter(|_| ctx.can(Permission::Apply, &member.service)) else { return false };
    member.sponsor_id = Some(user.id.clone());
    member.auto_confirm = yes;
    true
}

/// The sponsor's name, if they may still apply: a member's turn can come long after they spoke.
pub(super) async fn sponsor_in_good_standing(tx: &mut Tx, id: &UserId, service: &ServiceId) -> Result<Option<String>> {
    let user = identity::user_by_id(&mut *tx, id).await?;
    let granted = sql("SELECT grant_id FROM temporary_permissions WHERE user_id = $1 AND service_id = $2
                       AND permission = 'apply' AND expires_at > $3");
    let granted = granted.bind(id).bind(service).bind(tx.now());
    let may_apply = user.admin
        || is_standing(&user, Permission::Apply, &catalogue::spec(&mut *tx, service).await?)
        || granted.exists(tx).await?;
    Ok((may_apply && !user.disabled).then(|| user.name.to_string()))
}
