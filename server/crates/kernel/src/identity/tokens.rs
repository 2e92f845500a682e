//! API tokens. Only a digest is stored, and every token expires.

use lockhouse_domain::{Error, Period, Result, Secret, Time, TokenId, UserId, UserName, text};

use super::{User, store};
use crate::{Audit, Ctx, Kernel, Tx, db::Conn, sql};

pub const DEFAULT_LIFE: Period = Period::days(90);
pub const LONGEST_LIFE: Period = Period::days(365);
const MOST_LIVE_TOKENS: i64 = 100;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Token {
    pub id: TokenId,
    pub user_id: UserId,
    pub name: String,
    pub created_at: Time,
    pub expires_at: Time,
    /// Correct to about a minute.
    pub used_at: Option<Time>,
    pub revoked_at: Option<Time>,
}

pub struct IssuedToken {
    pub token: Token,
    pub secret: Secret,
}

/// Makes a token for the caller.
pub async fn create(ctx: &Ctx, name: &str, life: Option<Period>) -> Result<IssuedToken> {
    let (user, name, life) = (ctx.user()?, text::line("name", name, 100)?, life.unwrap_or(DEFAULT_LIFE));
    if life > LONGEST_LIFE {
        return Err(Error::invalid("expires_in", format!("a token can last at most {LONGEST_LIFE}")));
    }
    let mut tx = ctx.begin().await?;
    if count_live(&mut tx, user, ctx.now()).await? >= MOST_LIVE_TOKENS {
        return Err(Error::conflict(format!("you already have {MOST_LIVE_TOKENS} tokens")).hint("revoke one first"));
    }
    let issued = issue(&mut tx, user, &name, life, None).await?;
    tx.commit_bookkeeping().await?;
    Ok(issued)
}

pub async fn count_live<'a>(conn: impl Into<Conn<'a>>, user: &User, now: Time) -> Result<i64> {
    let live = sql("SELECT COUNT(*) FROM api_tokens WHERE user_id = $1 AND revoked_at IS NULL AND expires_at > $2");
    live.bind(&user.id).bind(now).scalar(conn).await
}

pub(super) async fn issue(
    tx: &mut Tx,
    user: &User,
    name: &str,
    life: Period,
    given: Option<Secret>,
) -> Result<IssuedToken> {
    // A token that could make itself a longer-lived successor would never expire.
    let inherited = tx.ctx().token_expires_at.filter(|_| tx.ctx().person().is_some_and(|caller| caller.id == user.id));
    let expires_at = inherited.into_iter().fold(tx.now() + life, Time::min);
    let secret = given.unwrap_or_else(|| Secret::token("lh_"));
    let token: Token = sql("INSERT INTO api_tokens (id, user_id, name, digest, created_at, expires_at)
                            VALUES ($1, $2, $3, $4, $5, $6) RETURNING *")
    .bind(TokenId::random())
    .bind(&user.id)
    .bind(name)
    .bind(secret.digest())
    .bind(tx.now())
    .bind(expires_at)
    .one(&mut *tx)
    .await?;
    tx.audit(
        Audit::new("token.created", &token.id)
            .with("user", &user.name)
            .with("name", name)
            .with("expires_at", token.expires_at),
    );
    Ok(IssuedToken { token, secret })
}

/// The caller's tokens, newest first; an admin may name someone else.
pub async fn list(ctx: &Ctx, of: Option<&UserName>) -> Result<Vec<Token>> {
    let caller = ctx.user()?;
    let user = match of.filter(|name| name.folded() != caller.name.folded()) {
        Some(name) => {
            ctx.authorize_admin("list the tokens of others")?;
            store::user_by_name(ctx.db(), name).await?.id
        }
        None => caller.id.clone(),
    };
    sql("SELECT * FROM api_tokens WHERE user_id = $1 ORDER BY created_at DESC LIMIT 500").bind(user).all(ctx.db()).await
}

pub async fn revoke(ctx: &Ctx, id: &TokenId) -> Result<Token> {
    let mut tx = ctx.begin().await?;
    let query = sql("UPDATE api_tokens SET revoked_at = COALESCE(revoked_at, $1) WHERE id = $2 RETURNING *");
    let token: Option<Token> = query.bind(ctx.now()).bind(id).optional(&mut tx).await?;
    let token = token.ok_or_else(|| Error::not_found(format_args!("token {id}")))?;
    if token.user_id != ctx.user()?.id {
        ctx.authorize_admin("revoke the tokens of others")?;
    }
    tx.commit(Audit::new("token.revoked", id).with("name", &token.name)).await?;
    Ok(token)
}

pub(super) async fn revoke_all(tx: &mut Tx, user: &User) -> Result<()> {
    let query = sql("UPDATE api_tokens SET revoked_at = $1 WHERE user_id = $2 AND revoked_at IS NULL");
    query.bind(tx.now()).bind(&user.id).execute(tx).await.map(drop)
}

pub async fn authenticate(kernel: &Kernel, secret: &Secret) -> Result<Ctx> {
    let refuse = |why: &str| {
        Error::unauthenticated(format!("the API token {why}"))
            .hint("make one on your account page, then run `lockhouse login` or set LOCKHOUSE_TOKEN")
    };
    let token: Option<Token> =
        sql("SELECT * FROM api_tokens WHERE digest = $1").bind(secret.digest()).optional(kernel.db()).await?;
    let (token, now) = (token.ok_or_else(|| refuse("is not known"))?, kernel.now());
    if token.revoked_at.is_some() {
        return Err(refuse("was revoked"));
    }
    if token.expires_at <= now {
        return Err(refuse(&format!("expired at {}", token.expires_at)));
    }
    if token.used_at.is_none_or(|used| used + Period::minutes(1) < now) {
        sql("UPDATE api_tokens SET used_at = $1 WHERE id = $2").bind(now).bind(&token.id).execute(kernel.db()).await?;
    }
    let mut ctx = Ctx::for_user(kernel, store::user_by_id(kernel.db(), &token.user_id).await?).await?;
    ctx.token_expires_at = Some(token.expires_at);
    Ok(ctx)
}
