//! What `lockhouse doctor` reports, and its checks of the database, the keys, the bucket and the backups.

use lockhouse_domain::{Error, Period, Result, Time, word_enum};

use crate::{
    Clock, Ctx, Vault, backup,
    db::{Db, Pool},
    identity::managed,
    jobs,
    master_key::rotation,
    sql,
};

/// Leases are compared across machines, and the shortest useful one is a few seconds.
const LARGEST_SKEW: Period = Period::seconds(5);

word_enum! {
    pub enum Verdict {
        Ok = "ok",
        Warning = "warning",
        Failed = "failed",
    }
}

#[derive(Debug, Clone)]
pub struct Check {
    /// Such as `database` or `forge`.
    pub area: &'static str,
    pub verdict: Verdict,
    /// What was found, and for a problem what to do about it.
    pub message: String,
}

impl Check {
    pub fn ok(area: &'static str, message: impl Into<String>) -> Self {
        Self { area, verdict: Verdict::Ok, message: message.into() }
    }

    pub fn warning(area: &'static str, message: impl Into<String>) -> Self {
        Self { area, verdict: Verdict::Warning, message: message.into() }
    }

    pub fn failed(area: &'static str, message: impl Into<String>) -> Self {
        Self { area, verdict: Verdict::Failed, message: message.into() }
    }

    /// Only admins see it, so even an internal cause is shown.
    pub fn refused(area: &'static str, error: Error) -> Self {
        match error {
            Error { message, hint: Some(hint), .. } => Self::failed(area, format!("{message}; {hint}")),
            error => Self::failed(area, error.message),
        }
    }

    pub fn of(area: &'static str, outcome: Result<impl Into<String>>) -> Self {
        outcome.map_or_else(|error| Self::refused(area, error), |message| Self::ok(area, message))
    }

    pub fn has_failed(&self) -> bool {
        self.verdict == Verdict::Failed
    }
}

pub async fn checks(ctx: &Ctx) -> Result<Vec<Check>> {
    ctx.authorize_admin("check the installation")?;
    let (kernel, kind) = (ctx.kernel(), ctx.db().kind());
    let write = async {
        let mut tx = ctx.db().write().await?;
        sql("UPDATE data_keys SET created_at = created_at").execute(&mut tx).await?;
        tx.commit().await.map(|()| format!("{kind} takes writes"))
    };
    let mut all = vec![Check::of("database", write.await)];
    all.extend(postgres(ctx.db()).await?);
    let restart = async {
        let key = kernel.key_source().find(false).await?;
        Vault::unlock(ctx.db(), &key).await.map(|_| format!("the master key in {} opens the database", key.origin))
    };
    all.push(Check::of("keys", restart.await));
    if let Some(at) = rotation::started_at(ctx.db()).await? {
        let message =
            format!("a rotation began at {at}, and the old key still opens the database; end it: lockhouse key finish");
        all.push(Check::warning("keys", message));
    }
    if let Some(bucket) = kernel.bucket() {
        all.push(Check::of(
            "storage",
            bucket.try_out().await.map(|()| "the bucket takes, gives back and deletes an object"),
        ));
    }
    if kernel.config().oidc.is_none() && managed::is_on(ctx.db()).await? {
        all.push(Check::failed("oidc", "this is managed mode, so without [oidc] only the emergency admin can sign in"));
    }
    let backups = backup::schedule::standing(ctx).await?;
    let interval = kernel.config().backups.as_ref().map_or(Period::days(7), |it| it.interval);
    let rotated_at = rotation::ended_at(ctx).await?;
    all.push(match (backups.error, backups.newest) {
        (Some(cause), _) => Check::failed("backups", format!("the last one failed: {cause}")),
        (None, Some((at, _))) if rotated_at > Some(at) => {
            Check::warning("backups", format!("the newest, from {at}, may need the retired master key; make another"))
        }
        (None, Some((at, _))) if at + interval + interval < ctx.now() => {
            Check::warning("backups", format!("the newest is from as long ago as {at}"))
        }
        (None, Some((at, _))) => Check::ok("backups", format!("the newest is from {at}")),
        (None, None) => Check::warning("backups", "none has been made; add [backups] to the configuration"),
    });
    let failing = jobs::failing(ctx).await?.into_iter().take(10);
    all.extend(failing.map(|job| Check::warning("jobs", format!("{} is failing: {}", job.kind, job.last_error))));
    Ok(all)
}

pub(crate) async fn postgres(db: &Db) -> Result<Vec<Check>> {
    let mut found = Vec::new();
    if !matches!(db.pool, Pool::Postgres(_)) {
        return Ok(found);
    }
    let unsafe_settings =
        sql("SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'");
    for name in unsafe_settings.column::<String>(db).await? {
        found.push(Check::warning(
            "database",
            format!("{name} is off, so a power cut can lose state that was acknowledged"),
        ));
    }
    let before = Clock::default().now();
    let theirs: Time = sql("SELECT (EXTRACT(EPOCH FROM clock_timestamp()) * 1000)::BIGINT").scalar(db).await?;
    if theirs + LARGEST_SKEW < before || theirs > Clock::default().now() + LARGEST_SKEW {
        found.push(Check::warning(
            "database",
            format!("its clock says {theirs}, and this server's {before}; keep all clocks in step"),
        ));
    }
    Ok(found)
}
