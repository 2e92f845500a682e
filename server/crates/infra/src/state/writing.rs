//! People's writes to state: push and roll back. Each adds a version and changes none.

use lockhouse_domain::{Error, Result, WorkspaceName, text::quoted};
use lockhouse_execution::{Migration, StateHeader, state_with};
use lockhouse_kernel::{Ctx, Kernel, Permission, Tx, blobs, db::Conn};

use super::{Draft, Origin, StateVersion, draft, entry, lock::holder, migrated, store};
use crate::{
    sandboxes,
    workspaces::{self, Workspace},
};

/// Lets a door refuse before it reads a large body.
pub async fn authorize_push(ctx: &Ctx, name: &WorkspaceName) -> Result<()> {
    sandboxes::check_state_open(ctx, &workspaces::authorized(ctx, ctx.db(), name, Permission::WriteState).await?)?;
    writable(ctx, ctx.db().into(), name).await.map(drop)
}

/// Makes `bytes` the state. `force` accepts another lineage or a serial that is not newer. Pushing the current state
/// changes nothing.
pub async fn push(ctx: &Ctx, name: &WorkspaceName, bytes: &[u8], force: bool) -> Result<StateVersion> {
    authorize_push(ctx, name).await?;
    let (workspace, current) = writable(ctx, ctx.db().into(), name).await?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let header = draft::header(bytes)?;
    let entry = entry("state.pushed", &workspace).with("serial", header.serial).with("force", force);

    let mut renumbered = None;
    if let Some(current) = &current
        && let Some(conflict) = conflict(name, current, &header)
    {
        if current.serial == header.serial && same_json(&blobs::read(ctx.kernel(), &current.blob_id).await?, bytes) {
            return Ok(current.clone());
        }
        if !force {
            return Err(ctx.refuse(conflict, entry));
        }
        if current.lineage == header.lineage {
            renumbered = Some(state_with(bytes, &header.lineage, current.serial.saturating_add(1))?);
        }
    }
    let draft = Draft::write(ctx.kernel(), renumbered.as_deref().unwrap_or(bytes)).await?;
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

fn same_json(a: &[u8], b: &[u8]) -> bool {
    let parse = |bytes| serde_json::from_slice::<serde_json::Value>(bytes).ok();
    a == b || parse(a).is_some_and(|a| Some(a) == parse(b))
}
