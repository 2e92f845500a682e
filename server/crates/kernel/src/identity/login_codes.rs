//! `terraform login`: OAuth's code flow with PKCE, which ends in an ordinary API token.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use lockhouse_domain::{Error, Period, Result, Secret, Time, UserId, same_bytes};
use sha2::{Digest, Sha256};

use super::{
    store,
    tokens::{self, IssuedToken},
};
use crate::{Audit, Ctx, Kernel, sql};

const LIFE: Period = Period::minutes(5);
const TOKEN_NAME: &str = "terraform login";

/// For a person who has agreed to give a CLI a token. `challenge` is PKCE's S256 digest.
pub async fn create(ctx: &Ctx, challenge: &str, redirect: &str) -> Result<Secret> {
    let (user, code) = (ctx.user()?, Secret::token(""));
    let mut tx = ctx.begin().await?;
    sql("INSERT INTO login_codes (digest, user_id, challenge, redirect, expires_at) VALUES ($1, $2, $3, $4, $5)")
        .bind(code.digest())
        .bind(&user.id)
        .bind(challenge)
        .bind(redirect)
        .bind(ctx.now() + LIFE)
        .execute(&mut tx)
        .await?;
    tx.commit(Audit::new("token.login_approved", &user.name)).await?;
    Ok(code)
}

/// A code gets one attempt, right or wrong.
pub async fn redeem(kernel: &Kernel, code: &Secret, verifier: &Secret, redirect: &str) -> Result<IssuedToken> {
    let query = sql("DELETE FROM login_codes WHERE digest = $1 RETURNING user_id, challenge, redirect, expires_at");
    let found: Option<(UserId, String, String, Time)> = query.bind(code.digest()).optional(kernel.db()).await?;
    let proof = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier.expose()));
    let found = found.filter(|(_, challenge, promised, expires_at)| {
        same_bytes(challenge.as_bytes(), proof.as_bytes()) && promised == redirect && kernel.now() < *expires_at
    });
    let (user, ..) = found.ok_or_else(|| Error::unauthenticated("this code is used, expired or not this client's"))?;
    tokens::create(&Ctx::for_user(kernel, store::user_by_id(kernel.db(), &user).await?).await?, TOKEN_NAME, None).await
}
