//! Settings that go on working with nobody there. They outlast any grant, so they take a right that is not temporary.

use lockhouse_domain::{Error, Result, ServiceId};
use lockhouse_kernel::{Ctx, Permission, Tx, catalogue, db::Conn, is_standing};

use super::{Edit, Workspace, credential};
use crate::Infra;

pub(super) async fn holds_for_good(
    ctx: &Ctx,
    conn: Conn<'_>,
    permission: Permission,
    service: &ServiceId,
) -> Result<bool> {
    let spec = catalogue::spec(conn, service).await.map_err(|error| error.field("service"))?;
    Ok(ctx.is_admin() || ctx.person().is_some_and(|user| is_standing(user, permission, &spec)))
}

/// `deed` completes "only an admin may …".
pub(crate) async fn authorize_standing(
    ctx: &Ctx,
    conn: Conn<'_>,
    permission: Permission,
    service: &ServiceId,
    deed: &str,
) -> Result<()> {
    if holds_for_good(ctx, conn, permission, service).await? { Ok(()) } else { ctx.authorize_admin(deed) }
}

pub(crate) async fn authorize_unattended(tx: &mut Tx, workspace: &Workspace) -> Result<()> {
    let (ctx, automation) = (tx.ctx().clone(), &workspace.automation);
    let (plans, applies) = (automation.plans(), automation.applies());
    for (is_wanted, permission, deed) in [
        (
            applies,
            Permission::Apply,
            "set up applies without confirmation, in a service whose owners must ask to apply",
        ),
        (plans, Permission::Plan, "set up plans that start by themselves, in a service whose owners must ask to plan"),
    ] {
        if is_wanted {
            let allowed = authorize_standing(&ctx, (&mut *tx).into(), permission, &workspace.service, deed).await;
            allowed.map_err(|error| error.field("on_push"))?;
        }
    }
    Ok(())
}

/// A forge's token follows a repository for its workspaces. If that token is not lent, theirs must read it too.
pub(super) async fn prove_access(ctx: &Ctx, infra: &Infra, workspace: &Workspace, edit: &Edit) -> Result<()> {
    let Some((repo, in_url)) = edit.repo.as_deref().map(|repo| credential::split_from(repo.trim())) else {
        return Ok(());
    };
    if repo.is_empty() || repo == workspace.repo || ctx.is_admin() || !infra.forges.withholds_token(&repo) {
        return Ok(());
    }
    let stored = credential::of(ctx.kernel().vault(), workspace)?;
    let stored = stored.filter(|_| credential::same_server(&repo, &workspace.repo));
    let given = in_url.or(edit.credential.clone().unwrap_or(stored));
    let read = async { infra.executor.mirror(infra.forges.source(&repo, None, given).await?).await?.heads().await };
    read.await.map(drop).map_err(|failure| Error::invalid("repo", failure.message).hint(failure.next_step))
}
