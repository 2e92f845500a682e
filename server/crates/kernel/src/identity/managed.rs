//! Managed mode: people sign in with the identity provider, and of the local accounts only the emergency admin can.

use lockhouse_domain::{Error, Result, UserName, random_word, word_enum};

use super::{
    FIRST_ADMIN, User, store, tokens,
    users::{self, UserEdit},
};
use crate::{
    Audit, Config, Ctx, Tx,
    db::Conn,
    notices::{Audience, Notice, Occasion},
    sql,
};

word_enum! {
    /// What a local account is for.
    pub enum Standing {
        /// Lockhouse is unmanaged, and its person signs in with links.
        Local = "local",
        Emergency = "emergency",
        /// Its person has not yet signed in with the provider.
        Waiting = "waiting",
        /// It has only its tokens.
        Automation = "automation",
        Disabled = "disabled",
    }
}

impl Standing {
    pub fn of(user: &User, is_managed: bool) -> Self {
        match () {
            () if user.disabled => Self::Disabled,
            () if !is_managed => Self::Local,
            () if user.emergency => Self::Emergency,
            () if user.awaited_name.is_some() => Self::Waiting,
            () => Self::Automation,
        }
    }
}

pub async fn is_on<'a>(conn: impl Into<Conn<'a>>) -> Result<bool> {
    sql("SELECT 1 FROM users WHERE folded_name = $1 AND emergency").bind(FIRST_ADMIN).exists(conn).await
}

/// Ends local sign-in, with every session and link that came of it. API tokens stay.
pub async fn turn_on(tx: &mut Tx) -> Result<()> {
    tx.ctx().authorize_admin("switch to managed mode")?;
    let first = store::user_by_name(&mut *tx, &FIRST_ADMIN.parse()?).await?;
    if !first.admin || first.disabled {
        // Whoever kept a token of the demoted account must not become an admin by this.
        tokens::revoke_all(tx, &first).await?;
        tx.audit(Audit::new("user.admin_restored", &first.name));
    }
    store::save(tx, &User { admin: true, disabled: false, emergency: true, ..first }).await?;
    for statement in [
        "UPDATE users SET session_epoch = session_epoch + 1 WHERE issuer IS NULL",
        "DELETE FROM sign_in_links",
        "DELETE FROM login_codes",
    ] {
        sql(statement).execute(&mut *tx).await?;
    }
    Ok(())
}

pub async fn disable(tx: &mut Tx, name: &UserName) -> Result<()> {
    tx.ctx().authorize_admin("change users")?;
    users::change(tx, name, UserEdit { disabled: Some(true), ..UserEdit::default() }).await.map(drop)
}

/// Refuses all but a local account that is not the emergency admin's.
pub fn check_is_ordinary(user: &User) -> Result<()> {
    let name = &user.name;
    if !user.is_local() {
        return Err(Error::conflict(format!("{name} already signs in with the identity provider")).field("name"));
    }
    if user.name.folded() == FIRST_ADMIN {
        return Err(Error::conflict(format!("{name} stays local, as the emergency admin")).field("name"));
    }
    Ok(())
}

/// Whether the local account `name` can go to whoever signs in as `identity`.
pub async fn check_promise(mut conn: Conn<'_>, config: &Config, name: &UserName, identity: &UserName) -> Result<User> {
    let user = store::user_by_name(conn.lend(), name).await?;
    check_is_ordinary(&user)?;
    if config.oidc.as_ref().is_some_and(|oidc| oidc.username_claim == "email") && !identity.as_str().contains('@') {
        let message = format!("{identity} is not an e-mail address, which is how oidc.username_claim names people");
        return Err(Error::invalid("identity", message));
    }
    let holders = [store::find_by_name(conn.lend(), identity).await?, store::find_awaiting(conn, identity).await?];
    for holder in holders.into_iter().flatten().filter(|holder| holder.id != user.id) {
        let taken = Error::conflict(format!("{identity} belongs to the account {}", holder.name)).field("identity");
        match holder.is_local() || holder.former_name.is_some() {
            true => return Err(taken),
            false if holder.disabled => {}
            false => {
                let disable = format!("lockhouse user edit {} --disable", holder.name);
                return Err(taken.hint(format!("if that is the same person's, give it up first: {disable}")));
            }
        }
    }
    Ok(user)
}

/// Frees the name and identity of an account that its person got by signing in before their local one was promised to them.
/// It keeps its address, by which they cannot approve what they asked for with it.
async fn retire(tx: &mut Tx, duplicate: User) -> Result<()> {
    let name: UserName = format!("replaced-{}", random_word(8)).parse()?;
    tx.audit(Audit::new("user.changed", &name).with("former_name", &duplicate.name).with("disabled", true));
    store::save(tx, &User { name, issuer: None, subject: None, ..duplicate }).await
}

/// The first to sign in as `identity` gets the account, with its history and its tokens.
pub async fn promise(tx: &mut Tx, name: &UserName, identity: &UserName) -> Result<User> {
    tx.ctx().authorize_admin("link accounts to identities")?;
    let kernel = tx.ctx().kernel().clone();
    let mut user = check_promise((&mut *tx).into(), kernel.config(), name, identity).await?;
    if let Some(duplicate) = store::find_by_name(&mut *tx, identity).await?.filter(|holder| holder.id != user.id) {
        retire(tx, duplicate).await?;
    }
    user.awaited_name = Some(identity.folded());
    store::save(tx, &user).await?;
    tx.audit(Audit::new("user.identity_named", &user.name).with("identity", identity));
    Ok(user)
}

/// For an account that the switch-over gave no identity, or a wrong one.
pub async fn link(ctx: &Ctx, name: &UserName, identity: &UserName) -> Result<User> {
    let mut tx = ctx.begin().await?;
    let user = promise(&mut tx, name, identity).await?;
    if !is_on(&mut tx).await? {
        return Err(Error::conflict("Lockhouse is not in managed mode")
            .hint("name identities in the plan of the switch-over: lockhouse switch-over draft"));
    }
    tx.commit_bookkeeping().await.map(|()| user)
}

/// Another admin's link for the emergency admin would let them act under a name that is not theirs.
pub(super) async fn check_may_make_link(tx: &mut Tx, user: &User) -> Result<()> {
    let is_own = tx.ctx().person().is_some_and(|caller| caller.id == user.id);
    if (user.emergency && is_own) || !is_on(&mut *tx).await? {
        return Ok(());
    }
    Err(Error::conflict("local sign-in is off, since Lockhouse is in managed mode").hint(match user.emergency {
        true => "use that account's own token, or start a server with --admin-link".to_owned(),
        false => format!("give the account to an identity: lockhouse switch-over link {} IDENTITY", user.name),
    }))
}

pub(super) fn emergency_notice(user: &User) -> Notice {
    let title = "Someone signed in as the emergency admin".to_owned();
    Notice::new(Occasion::EmergencyAdminUsed, &user.name, title, format!("/audit?actor={FIRST_ADMIN}"))
        .to(Audience::Admins)
}
