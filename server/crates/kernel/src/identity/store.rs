use lockhouse_domain::{Error, Result, UserId, UserName};

use super::User;
use crate::{Tx, db::Conn, sql};

pub async fn user_by_id<'a>(conn: impl Into<Conn<'a>>, id: &UserId) -> Result<User> {
    let user = sql("SELECT * FROM users WHERE id = $1").bind(id).optional(conn).await?;
    user.ok_or_else(|| Error::not_found(format_args!("user {id}")))
}

pub async fn user_by_name<'a>(conn: impl Into<Conn<'a>>, name: &UserName) -> Result<User> {
    find_by_name(conn, name).await?.ok_or_else(|| Error::not_found(format_args!("user {name}")))
}

pub(super) async fn find_by_name<'a>(conn: impl Into<Conn<'a>>, name: &UserName) -> Result<Option<User>> {
    sql("SELECT * FROM users WHERE folded_name = $1 OR former_name = $1").bind(name.folded()).optional(conn).await
}

pub(super) async fn find_awaiting<'a>(conn: impl Into<Conn<'a>>, name: &UserName) -> Result<Option<User>> {
    sql("SELECT * FROM users WHERE awaited_name = $1").bind(name.folded()).optional(conn).await
}

/// The working account with this address, in any case. One from the provider goes before a local one.
pub async fn user_by_address<'a>(conn: impl Into<Conn<'a>>, address: &str) -> Result<Option<User>> {
    let has_it =
        |user: &User| !user.disabled && user.address().is_some_and(|own| own.to_lowercase() == address.to_lowercase());
    Ok(all(conn).await?.into_iter().filter(has_it).min_by_key(User::is_local))
}

pub(crate) async fn all<'a>(conn: impl Into<Conn<'a>>) -> Result<Vec<User>> {
    let mut users: Vec<User> = sql("SELECT * FROM users").all(conn).await?;
    users.sort_by_cached_key(|user| user.name.folded());
    Ok(users)
}

pub(super) async fn save(tx: &mut Tx, user: &User) -> Result<()> {
    sql("INSERT INTO users (id, name, folded_name, issuer, subject, email, group_names, admin, disabled, session_epoch,
                            created_at, signed_in_at, emergency, awaited_name, former_name)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
         ON CONFLICT (id) DO UPDATE SET name = $2, folded_name = $3, issuer = $4, subject = $5, email = $6,
                                        group_names = $7, admin = $8, disabled = $9, session_epoch = $10,
                                        signed_in_at = $12, emergency = $13, awaited_name = $14, former_name = $15")
    .bind(&user.id)
    .bind(&user.name)
    .bind(user.name.folded())
    .bind(&user.issuer)
    .bind(&user.subject)
    .bind(&user.email)
    .bind(&user.groups)
    .bind(user.admin)
    .bind(user.disabled)
    .bind(user.session_epoch)
    .bind(user.created_at)
    .bind(user.signed_in_at)
    .bind(user.emergency)
    .bind(&user.awaited_name)
    .bind(&user.former_name)
    .execute(tx)
    .await
    .map(drop)
}

pub(super) async fn note_sign_in(tx: &mut Tx, user: &User) -> Result<()> {
    sql("UPDATE users SET signed_in_at = $1 WHERE id = $2").bind(tx.now()).bind(&user.id).execute(tx).await.map(drop)
}

pub(super) async fn find_by_subject(tx: &mut Tx, issuer: Option<&str>, subject: Option<&str>) -> Result<Option<User>> {
    sql("SELECT * FROM users WHERE issuer = $1 AND subject = $2").bind(issuer).bind(subject).optional(tx).await
}
