//! The keys that sign runs' tokens.

use aws_lc_rs::{
    encoding::AsDer,
    rsa::{KeyPair, KeySize},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use lockhouse_domain::{Error, Period, Result, Secret, Time, random_word};
use lockhouse_kernel::{Audit, Ctx, Json, Kernel, sql};
use serde_json::{Value, json};

/// Longer than any phase of a run, and so than any token.
const PUBLISHED_AFTER_RETIRING: Period = Period::hours(25);

#[derive(Debug, sqlx::FromRow)]
pub struct SigningKey {
    pub id: String,
    public_jwk: Json<Value>,
    sealed: Vec<u8>,
    pub created_at: Time,
    pub retired_at: Option<Time>,
}

pub(super) struct Signer(Header, EncodingKey);

impl Signer {
    pub fn sign(&self, claims: &Value) -> Result<Secret> {
        jsonwebtoken::encode(&self.0, claims, &self.1).map(Secret::new).map_err(Error::internal)
    }
}

fn context(id: &str) -> String {
    format!("signing key {id}")
}

/// The one in use comes first. It is made when it is first needed, which keeps the server's start quick.
async fn published(kernel: &Kernel) -> Result<Vec<SigningKey>> {
    loop {
        let query = sql(
            "SELECT * FROM signing_keys WHERE retired_at IS NULL OR retired_at > $1 ORDER BY retired_at IS NULL DESC, created_at DESC",
        );
        let keys: Vec<SigningKey> = query.bind(kernel.now() - PUBLISHED_AFTER_RETIRING).all(kernel.db()).await?;
        if !keys.is_empty() {
            return Ok(keys);
        }
        add(&Ctx::system(kernel, None), None).await?;
    }
}

/// `retire_at` makes it take the place of the keys that there are.
async fn add(ctx: &Ctx, retire_at: Option<Time>) -> Result<()> {
    let der = tokio::task::spawn_blocking(|| {
        KeyPair::generate(KeySize::Rsa2048)?.as_der().map(|der| BASE64_STANDARD.encode(der.as_ref()))
    });
    let der = der.await.map_err(Error::internal)?.map_err(Error::internal)?;
    let (id, pem) =
        (random_word(16), Secret::new(format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n")));
    let public = EncodingKey::from_rsa_pem(pem.expose().as_bytes())
        .and_then(|key| Jwk::from_encoding_key(&key, Algorithm::RS256));
    let mut public = json!(public.map_err(Error::internal)?);
    (public["kid"], public["use"]) = (json!(id), json!("sig"));

    let mut tx = ctx.begin().await?;
    if let Some(at) = retire_at {
        sql("UPDATE signing_keys SET retired_at = $1 WHERE retired_at IS NULL OR retired_at > $1")
            .bind(at)
            .execute(&mut tx)
            .await?;
        tx.audit(
            Audit::new("signing_key.rotated", &id).with("revoked_older", at + PUBLISHED_AFTER_RETIRING <= ctx.now()),
        );
    } else if sql("SELECT id FROM signing_keys WHERE retired_at IS NULL").exists(&mut tx).await? {
        return Ok(());
    }
    let sealed = ctx.kernel().vault().seal(&context(&id), pem.expose().as_bytes());
    let insert = sql("INSERT INTO signing_keys (id, public_jwk, sealed, created_at) VALUES ($1, $2, $3, $4)");
    insert.bind(&id).bind(Json(public)).bind(sealed).bind(ctx.now()).execute(&mut tx).await?;
    tx.commit_bookkeeping().await
}

pub(super) async fn signer(kernel: &Kernel) -> Result<Signer> {
    let key = published(kernel).await?.swap_remove(0);
    let pem = kernel.vault().open_secret(&context(&key.id), &key.sealed)?;
    let private = EncodingKey::from_rsa_pem(pem.expose().as_bytes()).map_err(Error::internal)?;
    Ok(Signer(Header { kid: Some(key.id), ..Header::new(Algorithm::RS256) }, private))
}

/// The JSON Web Key Set, which is public.
pub async fn key_set(kernel: &Kernel) -> Result<Value> {
    Ok(json!({ "keys": published(kernel).await?.into_iter().map(|key| key.public_jwk.0).collect::<Vec<_>>() }))
}

pub async fn list(ctx: &Ctx) -> Result<Vec<SigningKey>> {
    ctx.authorize_admin("see the signing keys")?;
    published(ctx.kernel()).await
}

/// `revoke` also withdraws the older keys at once, which fails the runs that are under way.
pub async fn rotate(ctx: &Ctx, revoke: bool) -> Result<()> {
    ctx.authorize_admin("rotate the signing key")?;
    add(ctx, Some(if revoke { ctx.now() - PUBLISHED_AFTER_RETIRING } else { ctx.now() })).await
}
