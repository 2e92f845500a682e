//! The lock on a workspace's state. Its holder is the run that applies or was interrupted while it did, or a person
//! whose own engine works on the state.

use lockhouse_domain::{Error, ErrorKind, Result, RunId, Time, UserId, WorkspaceId, WorkspaceName, random_word, text};
use lockhouse_kernel::{Ctx, Permission, Tx, db::Conn, sql};

use super::{StateVersion, entry, store};
use crate::{
    runs::{self, Run},
    sandboxes,
    workspaces::{self, Workspace},
};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Lock {
    /// The run's id, or the one that a person's engine chose.
    pub id: String,
    #[sqlx(skip)]
    pub run: Option<RunId>,
    user_id: Option<UserId>,
    /// The person who holds it, or who confirmed the run.
    pub who: String,
    pub reason: String,
    pub since: Time,
    /// The run has stopped, and the lock waits for a person.
    #[sqlx(skip)]
    pub interrupted: bool,
}

impl From<&Run> for Lock {
    fn from(run: &Run) -> Self {
        let since = run.confirmation.as_ref().map_or(run.created_at, |confirmation| confirmation.at);
        Self {
            id: run.id.to_string(),
            run: Some(run.id.clone()),
            user_id: None,
            who: run.responsible().to_owned(),
            reason: String::new(),
            since,
            interrupted: run.holds_workspace(),
        }
    }
}

impl Lock {
    pub fn is_held_by(&self, ctx: &Ctx) -> bool {
        ctx.person().is_some_and(|user| Some(&user.id) == self.user_id.as_ref())
    }

    pub fn refusal(&self, workspace: &WorkspaceName) -> Error {
        let Self { run, who, since, .. } = self;
        let (holder, hint) = match run {
            Some(run) => (
                format!("{run}, which {who} has been applying since {since}"),
                format!("wait for it, or stop it safely: lockhouse run cancel {run}"),
            ),
            None => (
                format!("{who}, since {since}"),
                format!("wait for their command to end; if it has died: lockhouse state unlock {workspace}"),
            ),
        };
        Error::new(ErrorKind::Locked, format!("{workspace} is locked by {holder}")).hint(hint)
    }
}

pub struct Unlocked {
    /// `None` if nothing held the lock.
    pub was: Option<Lock>,
    /// The version that its recovery copy became.
    pub recovered: Option<StateVersion>,
    /// State that the holder saved too late. It is not current until someone rolls back to it.
    pub recovery: Option<StateVersion>,
}

pub async fn lock(ctx: &Ctx, name: &WorkspaceName) -> Result<Option<Lock>> {
    let workspace = workspaces::get(ctx, name).await?;
    holder(ctx.db().into(), &workspace.id).await
}

/// A person can hold the lock beside an interrupted run, to repair what it left. Theirs counts first.
pub(super) async fn holder(mut conn: Conn<'_>, workspace: &WorkspaceId) -> Result<Option<Lock>> {
    match held_by_person(conn.lend(), workspace).await? {
        None => Ok(runs::store::writer(conn, workspace).await?.as_ref().map(Lock::from)),
        found => Ok(found),
    }
}

pub(crate) async fn held_by_person(conn: Conn<'_>, workspace: &WorkspaceId) -> Result<Option<Lock>> {
    sql("SELECT * FROM state_locks WHERE workspace_id = $1").bind(workspace).optional(conn).await
}

/// Locks the state for the caller, until they release it. Asking again with the same `id` changes nothing.
pub async fn take_lock(ctx: &Ctx, name: &WorkspaceName, id: Option<&str>, reason: &str) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::authorized(ctx, &mut tx, name, Permission::WriteState).await?;
    sandboxes::check_state_open(ctx, &workspace)?;
    let id = id.map_or_else(|| Ok(random_word(16)), |id| text::line("ID", id, 100))?;
    let reason = text::shortened(&reason.replace(char::is_control, " "), 200);
    match holder((&mut tx).into(), &workspace.id).await? {
        Some(lock) if lock.is_held_by(ctx) && lock.id == id => return Ok(()),
        Some(lock) if !lock.interrupted => return Err(lock.refusal(name)),
        _ => {}
    }
    sql("INSERT INTO state_locks (workspace_id, id, user_id, who, reason, since) VALUES ($1, $2, $3, $4, $5, $6)")
        .bind(&workspace.id)
        .bind(id)
        .bind(&ctx.user()?.id)
        .bind(ctx.actor_name())
        .bind(&reason)
        .bind(ctx.now())
        .execute(&mut tx)
        .await?;
    tx.commit(entry("state.locked", &workspace).with("reason", reason)).await
}

/// Gives up the caller's own lock, which they may do even after a grant has ended. Says whether there was one.
pub async fn release_lock(ctx: &Ctx, name: &WorkspaceName) -> Result<bool> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::store::by_name(&mut tx, name).await?;
    match holder((&mut tx).into(), &workspace.id).await? {
        Some(lock) if lock.is_held_by(ctx) => free(tx, &workspace, &lock).await.map(|()| true),
        other => {
            ctx.authorize(Permission::WriteState, &workspace.service)?;
            other.map_or(Ok(false), |lock| Err(lock.refusal(name)))
        }
    }
}

async fn free(mut tx: Tx, workspace: &Workspace, lock: &Lock) -> Result<()> {
    sql("DELETE FROM state_locks WHERE workspace_id = $1").bind(&workspace.id).execute(&mut tx).await?;
    tx.signal(runs::store::QUEUE_TOPIC);
    let is_forced = !lock.is_held_by(tx.ctx());
    tx.commit(entry("state.unlocked", workspace).with("holder", &lock.who).with("forced", is_forced)).await
}

/// Frees the lock. Only an admin may take it from a run that is still applying.
pub async fn unlock(ctx: &Ctx, name: &WorkspaceName) -> Result<Unlocked> {
    let workspace = workspaces::authorized(ctx, ctx.db(), name, Permission::WriteState).await?;
    let mut tx = ctx.begin().await?;
    if let Some(lock) = held_by_person((&mut tx).into(), &workspace.id).await? {
        free(tx, &workspace, &lock).await?;
        return Ok(Unlocked { was: Some(lock), recovered: None, recovery: None });
    }
    drop(tx);
    let recovered = match runs::store::writer(ctx.db(), &workspace.id).await? {
        Some(run) if run.holds_workspace() => runs::keep_its_work(ctx, &run).await?,
        _ => None,
    };
    let mut tx = ctx.begin().await?;
    let Some(mut run) = runs::store::writer(&mut tx, &workspace.id).await? else {
        return Ok(Unlocked { was: None, recovered, recovery: None });
    };
    let (was, entry) = (Lock::from(&run), entry("state.unlocked", &workspace).with("run", &run.id));
    if !was.interrupted && !ctx.is_admin() {
        return Err(ctx.refuse(was.refusal(name), entry));
    }
    runs::release_hold(&mut tx, &mut run, "forced the lock open".to_owned()).await?;
    let recovery = store::undecided_recovery(&mut tx, &run).await?;
    tx.commit(entry.with("was_applying", !was.interrupted)).await?;
    Ok(Unlocked { was: Some(was), recovered, recovery })
}
