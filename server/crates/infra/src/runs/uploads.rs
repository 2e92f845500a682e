//! Code that a client sends in place of a commit. It is announced, then filled, and then runs name it.

use lockhouse_domain::{BlobId, Error, Period, Result, Time, UploadId, UserId, WorkspaceId, WorkspaceName, word_enum};
use lockhouse_execution::check_upload;
use lockhouse_kernel::{Ctx, Permission, Tx, blobs, db::Conn, sql};

use super::{Extras, NewRun, Options, Run, code, create_with, reading, store};
use crate::{
    state,
    workspaces::{self, Workspace},
};

/// How long an upload that was announced can be filled.
pub const TIME_TO_FILL: Period = Period::hours(1);

word_enum! {
    pub enum Purpose {
        Plan = "plan",
        SavedPlan = "saved_plan",
        Apply = "apply",
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Upload {
    pub id: UploadId,
    pub workspace_id: WorkspaceId,
    pub purpose: Purpose,
    /// A run starts as soon as it is filled.
    pub starts_run: bool,
    pub(super) blob_id: Option<BlobId>,
    /// Why its archive was refused.
    pub problem: Option<String>,
    pub author_id: UserId,
    pub created_at: Time,
}

impl Upload {
    pub fn is_filled(&self) -> bool {
        self.blob_id.is_some()
    }
}

fn authorize(ctx: &Ctx, workspace: &Workspace, purpose: Purpose) -> Result<()> {
    let name = &workspace.name;
    ctx.authorize(if purpose == Purpose::Apply { Permission::Apply } else { Permission::Plan }, &workspace.service)?;
    if workspace.state_only {
        return Err(code::missing(workspace));
    }
    match purpose {
        _ if workspace.applies_uploads() => Ok(()),
        // Unreviewed code can print the state, and here nothing else lets this person run any.
        Purpose::Plan => ctx.authorize(Permission::ReadState, &workspace.service),
        _ => Err(Error::conflict(format!("{name} applies only what is in Git"))
            .hint(format!("merge the change, or upload to a sandbox: lockhouse sandbox create {name}"))),
    }
}

/// Lets a door refuse before it reads a large body.
pub async fn authorize_any(ctx: &Ctx, name: &WorkspaceName) -> Result<()> {
    workspaces::authorized(ctx, ctx.db(), name, Permission::Plan).await.map(drop)
}

pub async fn announce(ctx: &Ctx, name: &WorkspaceName, purpose: Purpose, starts_run: bool) -> Result<Upload> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::store::by_name(&mut tx, name).await?;
    authorize(ctx, &workspace, purpose)?;
    let unfilled = sql("DELETE FROM uploads WHERE workspace_id = $1 AND blob_id IS NULL AND created_at < $2");
    unfilled.bind(&workspace.id).bind(ctx.now() - TIME_TO_FILL).execute(&mut tx).await?;
    let upload = sql("INSERT INTO uploads (id, workspace_id, purpose, starts_run, author_id, created_at)
                      VALUES ($1, $2, $3, $4, $5, $6) RETURNING *")
    .bind(UploadId::random())
    .bind(&workspace.id)
    .bind(purpose)
    .bind(starts_run)
    .bind(&ctx.user()?.id)
    .bind(ctx.now())
    .one(&mut tx)
    .await?;
    tx.commit_bookkeeping().await.map(|()| upload)
}

async fn by_id(conn: Conn<'_>, id: &UploadId) -> Result<Upload> {
    let found = sql("SELECT * FROM uploads WHERE id = $1").bind(id).optional(conn).await?;
    found.ok_or_else(|| Error::not_found(format_args!("upload {id}")))
}

pub async fn get(ctx: &Ctx, id: &UploadId) -> Result<Upload> {
    let upload = by_id(ctx.db().into(), id).await?;
    workspaces::get_by_id(ctx, &upload.workspace_id).await.map(|_| upload)
}

/// The newest upload that was sent to be applied, if no run has taken it yet.
pub async fn awaiting_run(ctx: &Ctx, workspace: &Workspace) -> Result<Option<Upload>> {
    ctx.authorize(Permission::Read, &workspace.service)?;
    let newest = sql("SELECT * FROM uploads WHERE workspace_id = $1 AND purpose = 'apply' AND blob_id IS NOT NULL
                      ORDER BY created_at DESC LIMIT 1");
    let Some(upload) = newest.bind(&workspace.id).optional::<Upload>(ctx.db()).await? else { return Ok(None) };
    let taken = sql("SELECT 1 FROM runs WHERE workspace_id = $1 AND code_blob = $2 AND NOT plan_only");
    let is_taken = taken.bind(&workspace.id).bind(&upload.blob_id).exists(ctx.db()).await?;
    Ok((!is_taken && workspace.applies_uploads()).then_some(upload))
}

/// An upload is filled once. The same archive again changes nothing, since clients repeat a request.
pub async fn fill(ctx: &Ctx, id: &UploadId, archive: Vec<u8>) -> Result<()> {
    let upload = get(ctx, id).await?;
    let workspace = workspaces::get_by_id(ctx, &upload.workspace_id).await?;
    authorize(ctx, &workspace, upload.purpose)?;
    let checked = tokio::task::spawn_blocking(|| check_upload(&archive).map(|()| archive));
    let archive = match checked.await.map_err(Error::internal)? {
        Ok(archive) => archive,
        Err(error) => {
            let note = sql("UPDATE uploads SET problem = $1 WHERE id = $2 AND blob_id IS NULL");
            note.bind(&error.message).bind(id).execute(ctx.db()).await?;
            return Err(ctx.refuse(error, state::entry("run.uploaded", &workspace)));
        }
    };
    let blob = blobs::write(ctx.kernel(), &archive).await?;
    let mut tx = ctx.begin().await?;
    if let Some(earlier) = by_id((&mut tx).into(), id).await?.blob_id {
        let same = sql("SELECT 1 FROM blobs WHERE id = $1 AND sha256 = $2").bind(earlier).bind(&blob.sha256);
        let is_repeat = same.exists(&mut tx).await?;
        return if is_repeat { Ok(()) } else { Err(Error::conflict(format!("{id} holds another archive already"))) };
    }
    let filling = sql("UPDATE uploads SET blob_id = $1, problem = NULL WHERE id = $2");
    filling.bind(&blob.id).bind(id).execute(&mut tx).await?;
    if upload.purpose != Purpose::Plan {
        blobs::keep(&mut tx, &blob.id).await?;
    }
    tx.commit(state::entry("run.uploaded", &workspace).with("upload", id).with("sha256", blob.sha256)).await?;
    if upload.starts_run {
        let saved = upload.purpose == Purpose::SavedPlan;
        let options = Options { upload: Some(upload.id), saved, stock_cli: true, ..Options::default() };
        let new = NewRun { plan_only: upload.purpose == Purpose::Plan, options };
        create_with(ctx, &workspace.name, new, Extras::default()).await?;
    }
    Ok(())
}

/// All three steps at once.
pub async fn run(ctx: &Ctx, name: &WorkspaceName, mut new: NewRun, extras: Extras, archive: Vec<u8>) -> Result<Run> {
    let workspace = workspaces::authorized(ctx, ctx.db(), name, Permission::Plan).await?;
    if let Some(key) = extras.key.as_deref().filter(|key| !key.contains('\0'))
        && let Some(first) = store::by_key(ctx.db(), &workspace.id, key).await?
    {
        return reading::shown(ctx, first).await;
    }
    let upload = announce(ctx, name, if new.plan_only { Purpose::Plan } else { Purpose::Apply }, false).await?;
    fill(ctx, &upload.id, archive).await?;
    new.options.upload = Some(upload.id.clone());
    let outcome = create_with(ctx, name, new, extras).await;
    if outcome.is_err()
        && let Some(blob) = by_id(ctx.db().into(), &upload.id).await?.blob_id
    {
        let mut tx = ctx.begin().await?;
        blobs::delete(&mut tx, &blob).await?;
        tx.commit_bookkeeping().await?;
    }
    outcome
}

/// The archive of an upload that may serve this run.
pub(super) async fn archive_for(tx: &mut Tx, workspace: &Workspace, id: &UploadId, new: &NewRun) -> Result<BlobId> {
    let upload = by_id((&mut *tx).into(), id).await?;
    if upload.workspace_id != workspace.id {
        return Err(Error::invalid("upload", format!("{id} was not sent to {}", workspace.name)));
    }
    if upload.purpose == Purpose::Plan && !new.plan_only {
        return Err(Error::conflict(format!("{id} was sent for a plan, and cannot be applied")));
    }
    authorize(tx.ctx(), workspace, if new.plan_only { Purpose::Plan } else { Purpose::SavedPlan })?;
    upload.blob_id.ok_or_else(|| Error::conflict(format!("{id} has no archive yet")))
}
