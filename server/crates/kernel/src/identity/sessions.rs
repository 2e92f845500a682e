//! Browser sessions. Only a digest of the id is stored, and the data is sealed.

use lockhouse_domain::{Error, Period, Result, Secret, Time, UserId, UserName};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{User, store};
use crate::{Audit, Ctx, Kernel, sql};

/// What a session knows about its person.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignedIn {
    user: UserId,
    epoch: i64,
    started_at: Time,
    seen_at: Time,
}

impl SignedIn {
    pub fn new(user: &User, now: Time) -> Self {
        Self { user: user.id.clone(), epoch: user.session_epoch, started_at: now, seen_at: now }
    }

    /// `None` once a limit has passed, the account was disabled, or its person signed out everywhere.
    pub async fn resume(&self, kernel: &Kernel) -> Result<Option<Ctx>> {
        let limits = &kernel.config().sessions;
        if kernel.now() >= (self.seen_at + limits.idle_limit).min(self.started_at + limits.absolute_limit) {
            return Ok(None);
        }
        let user = store::user_by_id(kernel.db(), &self.user).await?;
        if user.disabled || user.session_epoch != self.epoch {
            return Ok(None);
        }
        Ctx::for_user(kernel, user).await.map(Some)
    }

    /// Notes activity, and says whether that is worth a write.
    pub fn touch(&mut self, kernel: &Kernel) -> bool {
        let step = Period::seconds((kernel.config().sessions.idle_limit.as_secs() / 20).min(60));
        let is_stale = kernel.now() >= self.seen_at + step;
        if is_stale {
            self.seen_at = kernel.now();
        }
        is_stale
    }
}

/// Returns false if the id is taken.
pub async fn create(kernel: &Kernel, id: &Secret, data: &impl Serialize) -> Result<bool> {
    let insert = "INSERT INTO sessions (digest, sealed, expires_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    Ok(write(kernel, insert, id, data).await? == 1)
}

/// Never inserts, so a request that ends late cannot bring back a session that was ended meanwhile.
pub async fn save(kernel: &Kernel, id: &Secret, data: &impl Serialize) -> Result<()> {
    write(kernel, "UPDATE sessions SET sealed = $2, expires_at = $3 WHERE digest = $1", id, data).await.map(drop)
}

async fn write(kernel: &Kernel, statement: &'static str, id: &Secret, data: &impl Serialize) -> Result<u64> {
    let sealed = kernel.vault().seal_json(&context(id), data)?;
    let expires_at = kernel.now() + kernel.config().sessions.idle_limit;
    sql(statement).bind(id.digest()).bind(sealed).bind(expires_at).execute(kernel.db()).await
}

pub async fn load<T: DeserializeOwned>(kernel: &Kernel, id: &Secret) -> Result<Option<T>> {
    let query = sql("SELECT sealed FROM sessions WHERE digest = $1 AND expires_at > $2");
    let found: Option<(Vec<u8>,)> = query.bind(id.digest()).bind(kernel.now()).optional(kernel.db()).await?;
    // A damaged session must not keep its person from signing in again.
    Ok(found.and_then(|(sealed,)| kernel.vault().open_json(&context(id), &sealed).ok()))
}

pub async fn delete(kernel: &Kernel, id: &Secret) -> Result<()> {
    sql("DELETE FROM sessions WHERE digest = $1").bind(id.digest()).execute(kernel.db()).await.map(drop)
}

fn context(id: &Secret) -> String {
    format!("session {}", id.digest())
}

/// Admits one of the demo's sample accounts with no proof. The caller has checked that this is the demo.
pub async fn admit_demo_account(kernel: &Kernel, name: &UserName) -> Result<User> {
    let user = store::user_by_name(kernel.db(), name).await?;
    if !user.is_local() {
        return Err(Error::forbidden(format!("{name} is not a demo account")));
    }
    let mut tx = Ctx::for_user(kernel, user.clone()).await?.begin().await?;
    store::note_sign_in(&mut tx, &user).await?;
    tx.commit(Audit::new("user.signed_in", &user.name).with("method", "demo")).await?;
    Ok(user)
}

pub async fn record_sign_out(ctx: &Ctx) -> Result<()> {
    ctx.begin().await?.commit(Audit::new("user.signed_out", ctx.actor_name())).await
}
