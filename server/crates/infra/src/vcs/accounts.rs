//! Which Lockhouse account stands behind an account on a forge.

use lockhouse_domain::{
    Error, ErrorKind, Result, UserId, UserName,
    text::{self, quoted},
};
use lockhouse_kernel::{
    Audit, Ctx,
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
            found => found.map(Some),
        },
        (linked, _) => Ok(linked),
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
    let (forge, user) =
        (chosen(infra, url)?, identity::user_by_name(ctx.db(), name).await.map_err(|error| error.field("user"))?);
    let account = forge.account(&text::line("login", login, 255)?).await?;
    let mut tx = ctx.begin().await?;
    sql("INSERT INTO forge_accounts (forge, account_id, login, user_id) VALUES ($1, $2, $3, $4)
         ON CONFLICT (forge, account_id) DO UPDATE SET login = $3, user_id = $4")
    .bind(forge.origin())
    .bind(account.id)
    .bind(&account.login)
    .bind(&user.id)
    .execute(&mut tx)
    .await?;
    tx.commit(
        Audit::new("forge_account.linked", &user.name).with("forge", forge.origin()).with("login", &account.login),
    )
    .await?;
    Ok(Link { forge: forge.origin(), login: account.login, name: user.name })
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
