//! The tokens with which workers join a pool. Only a digest is stored, and each expires.

use lockhouse_domain::{Error, ErrorKind, Period, Result, Secret, Time, TokenId};
use lockhouse_kernel::{
    Audit, Ctx, Kernel,
    identity::tokens::{self as api_tokens, LONGEST_LIFE},
    sql,
};

const PREFIX: &str = "lhpool_";
const MOST_TOKENS: usize = 100;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Token {
    pub id: TokenId,
    pub pool: String,
    pub created_by: String,
    pub created_at: Time,
    pub expires_at: Time,
}

pub async fn tokens(ctx: &Ctx, pool: &str) -> Result<Vec<Token>> {
    ctx.authorize_admin("see a pool's tokens")?;
    let pool = super::get(ctx.db(), pool).await?;
    sql("SELECT * FROM pool_tokens WHERE pool = $1 ORDER BY created_at DESC").bind(pool.name).all(ctx.db()).await
}

pub async fn tokens_of_all(ctx: &Ctx) -> Result<Vec<Token>> {
    ctx.authorize_admin("see a pool's tokens")?;
    sql("SELECT * FROM pool_tokens ORDER BY pool, created_at DESC").all(ctx.db()).await
}

pub async fn create_token(ctx: &Ctx, pool: &str, life: Option<Period>) -> Result<(Token, Secret)> {
    ctx.authorize_admin("make tokens for workers")?;
    if life > Some(LONGEST_LIFE) {
        return Err(Error::invalid("expires_in", format!("a token can last at most {LONGEST_LIFE}")));
    }
    if tokens(ctx, pool).await?.len() >= MOST_TOKENS {
        return Err(Error::conflict(format!("{pool} already has {MOST_TOKENS} tokens")).hint("revoke one first"));
    }
    let (mut tx, secret) = (ctx.begin().await?, Secret::token(PREFIX));
    let token: Token = sql("INSERT INTO pool_tokens (id, pool, digest, created_by, created_at, expires_at)
                            VALUES ($1, $2, $3, $4, $5, $6) RETURNING *")
    .bind(TokenId::random())
    .bind(pool)
    .bind(secret.digest())
    .bind(ctx.actor_name())
    .bind(ctx.now())
    .bind(ctx.now() + life.unwrap_or(LONGEST_LIFE))
    .one(&mut tx)
    .await?;
    let entry = Audit::new("pool.token_created", pool).with("token", &token.id).with("expires_at", token.expires_at);
    tx.commit(entry).await.map(|()| (token, secret))
}

/// Its workers get no more runs. Those that they have begun go on, so that no state is lost.
pub async fn revoke_token(ctx: &Ctx, pool: &str, id: &str) -> Result<()> {
    ctx.authorize_admin("revoke the tokens of workers")?;
    let (pool, id) = (super::get(ctx.db(), pool).await?.name, id.parse::<TokenId>()?);
    let mut tx = ctx.begin().await?;
    if sql("DELETE FROM pool_tokens WHERE pool = $1 AND id = $2").bind(&pool).bind(&id).execute(&mut tx).await? == 0 {
        return Err(Error::not_found(format_args!("the token {id} of {pool}")));
    }
    // Any of these tickets may have gone to it. The pool's other workers are offered the runs again.
    sql("DELETE FROM assignments WHERE pool = $1 AND key_digest IS NULL").bind(&pool).execute(&mut tx).await?;
    tx.signal(crate::runs::store::QUEUE_TOPIC);
    tx.commit(Audit::new("pool.token_revoked", pool).with("token", id)).await
}

/// The pool that the holder of `secret` works for. An admin's API token opens any, since it could make a token for it.
pub(crate) async fn admit(kernel: &Kernel, secret: &Secret, wanted: Option<&str>) -> Result<String> {
    let refuse = |why: &str| {
        Error::unauthenticated(format!("the worker's token {why}"))
            .hint("an admin makes one: lockhouse pool token POOL")
    };
    let token = sql("SELECT * FROM pool_tokens WHERE digest = $1").bind(secret.digest());
    match token.optional::<Token>(kernel.db()).await? {
        Some(token) if token.expires_at <= kernel.now() => Err(refuse(&format!("expired at {}", token.expires_at))),
        Some(token) if wanted.is_some_and(|wanted| wanted != token.pool) => {
            Err(refuse(&format!("is for the pool {}", token.pool)))
        }
        Some(token) => Ok(token.pool),
        None => match api_tokens::authenticate(kernel, secret).await {
            Ok(ctx) if ctx.is_admin() => Ok(super::get(kernel.db(), wanted.unwrap_or(super::DEFAULT)).await?.name),
            Err(error) if error.kind != ErrorKind::Unauthenticated => Err(error),
            _ => Err(refuse("is not that of a pool, or was revoked")),
        },
    }
}
