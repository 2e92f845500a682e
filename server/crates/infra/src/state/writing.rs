//! People's writes to state: push and roll back. Each adds a version and changes none.

use lockhouse_domain::{Error, Result, WorkspaceName, text::quoted};
use lockhouse_execution::{Migration, StateHeader, state_with};
use lockhouse_kernel::{Ctx, Kernel, Permission, Tx, blobs, db::Conn};

use super::{Draft, Incoming, Origin, StateVersion, entry, incoming::SMALL, lock::holder, migrated, store};
use crate::{
    sandboxes,
    workspaces::{self, Workspace},
};

/// Lets a door refuse before it reads a large body.
pub async fn authorize_push(ctx: &Ctx, name: &WorkspaceName) -> Result<()> {
    sandboxes::check_state_open(ctx, &workspaces::authorized(ctx, ctx.db(), name, Permission::WriteState).await?)?;
    writable(ctx, ctx.db().into(), name).await.map(drop)
}

/// Makes `state` the current one. `force` accepts another lineage or a serial that is not newer. Pushing the current state
/// changes nothing.
pub async fn push(ctx: &Ctx, name: &WorkspaceName, state: Incoming, force: bool) -> Result<StateVersion> {
    authorize_push(ctx, name).await?;
    let draft = Draft::receive(ctx.kernel(), state).await?;
    let received = draft.blob.id.clone();
    let pushed = push_draft(ctx, name, draft, force).await;
    // It does nothing to the one that became the state.
    blobs::discard(ctx.kernel(), &received).await;
    pushed
}

async fn push_draft(ctx: &Ctx, name: &WorkspaceName, mut draft: Draft, force: bool) -> Result<StateVersion> {
    let (workspace, current) = writable(ctx, ctx.db().into(), name).await?;
    let entry = entry("state.pushed", &workspace).with("serial", draft.header.serial).with("force", force);
    if let Some(current) = &current
        && let Some(conflict) = conflict(name, current, &draft.header)
    {
        if current.serial == draft.header.serial && is_same(ctx.kernel(), current, &draft).await? {
            return Ok(current.clone());
        }
        if !force {
            return Err(ctx.refuse(conflict, entry));
        }
        if current.lineage == draft.header.lineage {
            let bytes = blobs::read(ctx.kernel(), &draft.blob.id).await?;
            let renumbered = state_with(&bytes, &current.lineage, current.serial.saturating_add(1))?;
            draft = Draft::write(ctx.kernel(), &renumbered).await?;
        }
    }
    let mut tx = unchanged_since(ctx, name, current.as_ref()).await?;
    let version = draft.into_version(&mut tx, &workspace.id, Origin::Push).await?;
    store::insert(&mut tx, &version).await?;
    tx.commit(entry.with("version", version.number)).await?;
    Ok(version)
}

/// Makes an older version, or a recovery copy, the state again. It changes no infrastructure.
pub async fn roll_back(ctx: &Ctx, name: &WorkspaceName, number: i64) -> Result<StateVersion> {
    sandboxes::check_state_open(ctx, &workspaces::authorized(ctx, ctx.db(), name, Permission::WriteState).await?)?;
    adopt(ctx, name, number).await
}

/// [`roll_back`] for a caller that has checked its own permission.
pub(crate) async fn adopt(ctx: &Ctx, name: &WorkspaceName, number: i64) -> Result<StateVersion> {
    let (workspace, current) = writable(ctx, ctx.db().into(), name).await?;
    let old = store::numbered(ctx.db(), &workspace, number).await?;
    if current.as_ref().is_some_and(|current| current.number == number) {
        return Err(Error::conflict(format!("version {number} is already the state of {name}")));
    }
    let successor = Successor::restoring(ctx.kernel(), &old, current.as_ref()).await?;
    let mut tx = unchanged_since(ctx, name, current.as_ref()).await?;
    let version = successor.add(&mut tx, &workspace).await?;
    tx.commit(entry("state.rolled_back", &workspace).with("to", number).with("version", version.number)).await?;
    Ok(version)
}

/// A state that is made from a stored one, and is ready to become the current one.
pub(crate) struct Successor {
    draft: Draft,
    origin: Origin,
    restored_from: Option<i64>,
}

impl Successor {
    pub async fn restoring(kernel: &Kernel, old: &StateVersion, current: Option<&StateVersion>) -> Result<Self> {
        let mut bytes = blobs::read(kernel, &old.blob_id).await?;
        if let Some(current) = current {
            bytes = state_with(&bytes, &old.lineage, old.serial.max(current.serial.saturating_add(1)))?;
        }
        Ok(Self {
            draft: Draft::write(kernel, &bytes).await?,
            origin: Origin::RollBack,
            restored_from: Some(old.number),
        })
    }

    pub async fn migrating(kernel: &Kernel, current: &StateVersion, migration: &Migration) -> Result<Self> {
        let bytes = migrated(kernel, current, migration).await?;
        let bytes = state_with(&bytes, &current.lineage, current.serial.saturating_add(1))?;
        Ok(Self { draft: Draft::write(kernel, &bytes).await?, origin: Origin::Upgrade, restored_from: None })
    }

    pub async fn add(self, tx: &mut Tx, workspace: &Workspace) -> Result<StateVersion> {
        let version = self.draft.into_version(tx, &workspace.id, self.origin).await?;
        let version = StateVersion { restored_from: self.restored_from, ..version };
        store::insert(tx, &version).await.map(|()| version)
    }
}

/// An interrupted run's hold does not stop these writes: they are how a person repairs what it left.
async fn writable(ctx: &Ctx, mut conn: Conn<'_>, name: &WorkspaceName) -> Result<(Workspace, Option<StateVersion>)> {
    let workspace = workspaces::store::by_name(conn.lend(), name).await?;
    let lock = holder(conn.lend(), &workspace.id).await?;
    if let Some(lock) = lock.filter(|lock| !lock.interrupted && !lock.is_held_by(ctx)) {
        return Err(lock.refusal(name));
    }
    let current = store::current(conn, &workspace.id).await?;
    Ok((workspace, current))
}

pub(crate) async fn unchanged_since(ctx: &Ctx, name: &WorkspaceName, seen: Option<&StateVersion>) -> Result<Tx> {
    let mut tx = ctx.begin().await?;
    let (_, current) = writable(ctx, (&mut tx).into(), name).await?;
    if current.as_ref().map(|version| &version.blob_id) != seen.map(|version| &version.blob_id) {
        return Err(
            Error::conflict(format!("the state of {name} changed meanwhile")).hint("look at it, then try again")
        );
    }
    Ok(tx)
}

fn conflict(name: &WorkspaceName, current: &StateVersion, pushed: &StateHeader) -> Option<Error> {
    if pushed.lineage != current.lineage {
        let (theirs, ours) = (quoted(&pushed.lineage), quoted(&current.lineage));
        let message = format!(
            "this state has the lineage {theirs}, but that of {name} is {ours}: it belongs to other infrastructure"
        );
        return Some(
            Error::conflict(message)
                .hint("check the file and the workspace; to replace the state anyway, push with --force"),
        );
    }
    (pushed.serial <= current.serial).then(|| {
        Error::conflict(format!(
            "this state has serial {}, which is not newer than the current {}",
            pushed.serial, current.serial
        ))
        .hint(format!("pull the state of {name}, edit it and raise its serial; or push with --force"))
    })
}

/// Other spacing counts as the same only in small states, which can be parsed whole.
async fn is_same(kernel: &Kernel, current: &StateVersion, draft: &Draft) -> Result<bool> {
    if current.sha256 == draft.blob.sha256 || current.size.max(draft.blob.size) > SMALL as i64 {
        return Ok(current.sha256 == draft.blob.sha256);
    }
    let parse = |bytes: Vec<u8>| serde_json::from_slice::<serde_json::Value>(&bytes).ok();
    let stored = parse(blobs::read(kernel, &current.blob_id).await?);
    Ok(stored.is_some() && stored == parse(blobs::read(kernel, &draft.blob.id).await?))
}
