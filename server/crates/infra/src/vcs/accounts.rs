//! Which Lockhouse account stands behind an account on a forge.

use lockhouse_domain::{
    Error, ErrorKind, Result, UserId, UserName,
    text::{self, quoted},
};
use lockhouse_kernel::{
    Audit, Ctx, Tx,
    config::ForgeKind,
    db::Conn,
    identity::{self, User},
    sql,
};

use super::forges::{Account, Forge};
use crate::Infra;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Link {
    /// The forge's origin.
    pub forge: String,
    pub login: String,
    pub name: UserName,
}

pub(super) async fn user(mut conn: Conn<'_>, forge: &Forge, account: &Account) -> Result<Option<User>> {
    let linked =
        sql("SELECT users.* FROM forge_accounts JOIN users ON id = user_id WHERE forge = $1 AND account_id = $2");
    let linked = linked.bind(forge.origin()).bind(account.id).optional(conn.lend()).await?;
    // The first admin's name is one that anybody might register.
    let namesake = account
        .login
        .parse::<UserName>()
        .ok()
        .filter(|name| forge.config.same_names && name.folded() != identity::FIRST_ADMIN);
    match (linked, namesake) {
        (None, Some(name)) => match identity::user_by_name(conn, &name).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            // Nobody has vouched that a name which the account once had is its person's on the forge.
            found => found.map(|user| Some(user).filter(|user| user.name.folded() == name.folded())),
        },
        // Any admin can make a link, and none may act as the emergency admin.
        (linked, _) => Ok(linked.filter(|user: &User| !user.emergency)),
    }
}

/// A run's author. No Lockhouse name has a colon, so a stranger's cannot be mistaken for one.
pub(super) async fn author(conn: Conn<'_>, forge: &Forge, account: &Account) -> Result<(Option<UserId>, String)> {
    let stranger = || (None, format!("{}:{}", forge.config.kind, account.login));
    Ok(user(conn, forge, account).await?.map_or_else(stranger, |user| (Some(user.id), user.name.to_string())))
}

/// Each forge's kind and address, and the links.
pub async fn list(ctx: &Ctx, infra: &Infra) -> Result<(Vec<(ForgeKind, String)>, Vec<Link>)> {
    ctx.authorize_admin("see the forges")?;
    let mut links: Vec<Link> =
        sql("SELECT forge, login, name FROM forge_accounts JOIN users ON id = user_id").all(ctx.db()).await?;
    links.sort_by(|a, b| (&a.name, &a.forge).cmp(&(&b.name, &b.forge)));
    Ok((infra.forges.all().iter().map(|forge| (forge.config.kind, forge.config.url.clone())).collect(), links))
}

/// With one host, `url` can be left out.
fn chosen<'a>(infra: &'a Infra, url: Option<&str>) -> Result<&'a Forge> {
    let is_meant = |forge: &&std::sync::Arc<Forge>| {
        url.map(|url| url.trim_end_matches('/')).is_none_or(|url| url == forge.origin() || url == forge.config.url)
    };
    let meant: Vec<_> = infra.forges.all().iter().filter(is_meant).collect();
    match meant.first() {
        Some(first) if meant.iter().all(|other| other.origin() == first.origin()) => Ok(first),
        Some(_) => Err(Error::invalid("forge", "there are several forges; name one by its URL")),
        None => Err(Error::invalid("forge", "there is no such forge")
            .hint("add a [[forges]] table to the server's configuration")),
    }
}

pub async fn link(ctx: &Ctx, infra: &Infra, url: Option<&str>, login: &str, name: &UserName) -> Result<Link> {
    ctx.authorize_admin("link accounts")?;
    let user = identity::user_by_name(ctx.db(), name).await.map_err(|error| error.field("user"))?;
    let found = look_up(infra, url, login).await?;
    let mut tx = ctx.begin().await?;
    save(&mut tx, &found, &user).await?;
    tx.commit_bookkeeping().await?;
    Ok(Link { forge: found.origin, login: found.account.login, name: user.name })
}

#[derive(PartialEq)]
pub(crate) struct Found {
    origin: String,
    account: Account,
}

pub(crate) async fn look_up(infra: &Infra, url: Option<&str>, login: &str) -> Result<Found> {
    let forge = chosen(infra, url)?;
    Ok(Found { origin: forge.origin(), account: forge.account(&text::line("login", login, 255)?).await? })
}

pub(crate) async fn save(tx: &mut Tx, Found { origin, account }: &Found, user: &User) -> Result<()> {
    if user.emergency {
        return Err(Error::invalid("user", "no forge account can act as the emergency admin"));
    }
    sql("INSERT INTO forge_accounts (forge, account_id, login, user_id) VALUES ($1, $2, $3, $4)
         ON CONFLICT (forge, account_id) DO UPDATE SET login = $3, user_id = $4")
    .bind(origin)
    .bind(account.id)
    .bind(&account.login)
    .bind(&user.id)
    .execute(&mut *tx)
    .await?;
    tx.audit(Audit::new("forge_account.linked", &user.name).with("forge", origin).with("login", &account.login));
    Ok(())
}

pub async fn unlink(ctx: &Ctx, infra: &Infra, url: Option<&str>, login: &str) -> Result<()> {
    ctx.authorize_admin("unlink accounts")?;
    let (origin, login, mut tx) = (chosen(infra, url)?.origin(), text::line("login", login, 255)?, ctx.begin().await?);
    if sql("DELETE FROM forge_accounts WHERE forge = $1 AND LOWER(login) = LOWER($2)")
        .bind(&origin)
        .bind(&login)
        .execute(&mut tx)
        .await?
        == 0
    {
        return Err(
            Error::not_found(format_args!("a link of {}", quoted(&login))).hint("see them: lockhouse forge list")
        );
    }
    tx.commit(Audit::new("forge_account.unlinked", login).with("forge", origin)).await
}
