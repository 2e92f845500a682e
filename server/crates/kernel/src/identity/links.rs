//! One-time sign-in links, for local accounts. An account has at most one link at a time.

use lockhouse_domain::{Error, Period, Result, Secret, UserId, UserName};

use super::{User, managed, store};
use crate::{Audit, Ctx, Kernel, Tx, sql};

pub const LIFE: Period = Period::days(1);

/// Returns the link's token. People may make a link for themselves, to get from the CLI into the portal.
pub async fn create(ctx: &Ctx, name: &UserName) -> Result<Secret> {
    if ctx.person().is_none_or(|caller| caller.name.folded() != name.folded()) {
        ctx.authorize_admin("make sign-in links for others")?;
    }
    let mut tx = ctx.begin().await?;
    let user = store::user_by_name(&mut tx, name).await?;
    if !user.is_local() {
        return Err(Error::conflict(format!("{name} signs in with the identity provider, not with a link")));
    }
    if user.disabled {
        return Err(Error::conflict(format!("the account {name} is disabled")).hint("enable it first"));
    }
    managed::check_may_make_link(&mut tx, &user).await?;
    let token = issue(&mut tx, &user).await?;
    tx.commit(Audit::new("user.link_created", &user.name)).await?;
    Ok(token)
}

pub(super) async fn issue(tx: &mut Tx, user: &User) -> Result<Secret> {
    withdraw(tx, user).await?;
    let token = Secret::token("");
    let query = sql("INSERT INTO sign_in_links (digest, user_id, expires_at) VALUES ($1, $2, $3)");
    query.bind(token.digest()).bind(&user.id).bind(tx.now() + LIFE).execute(tx).await?;
    Ok(token)
}

pub(super) async fn withdraw(tx: &mut Tx, user: &User) -> Result<()> {
    sql("DELETE FROM sign_in_links WHERE user_id = $1").bind(&user.id).execute(tx).await.map(drop)
}

/// Whose link this is, without using it up.
pub async fn peek(kernel: &Kernel, token: &Secret) -> Result<User> {
    let query = sql("SELECT user_id FROM sign_in_links WHERE digest = $1 AND expires_at > $2");
    let found: Option<(UserId,)> = query.bind(token.digest()).bind(kernel.now()).optional(kernel.db()).await?;
    store::user_by_id(kernel.db(), &found.ok_or_else(spent)?.0).await
}

/// Uses the link up, and returns the person to start a session for.
pub async fn redeem(kernel: &Kernel, token: &Secret) -> Result<User> {
    let ctx = Ctx::for_user(kernel, peek(kernel, token).await?).await?;
    let user = ctx.user()?;
    let mut tx = ctx.begin().await?;
    if sql("DELETE FROM sign_in_links WHERE digest = $1").bind(token.digest()).execute(&mut tx).await? == 0 {
        return Err(spent());
    }
    store::note_sign_in(&mut tx, user).await?;
    if user.emergency {
        tx.notify(managed::emergency_notice(user)).await?;
    }
    tx.commit(Audit::new("user.signed_in", &user.name).with("method", "link")).await?;
    Ok(user.clone())
}

fn spent() -> Error {
    Error::unauthenticated("this sign-in link was already used, or has expired")
        .hint("ask an admin for a new one: lockhouse user link NAME")
}
