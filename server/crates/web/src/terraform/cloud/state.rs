//! State versions and the lock.

use axum::{
    body::Body,
    extract::{Path, Request, State},
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::StreamExt;
use lockhouse_api::SecretText;
use lockhouse_domain::{Error, Period, Result, WorkspaceId};
use lockhouse_infra::{
    state::{self, StateVersion},
    workspaces::{self, Workspace},
};
use lockhouse_kernel::Ctx;
use md5::{Digest, Md5};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    ids,
    wire::{Origin, Query, Reply, Resource, Signed, created, data_of, link, one, remark},
    workspaces::{Found, named, resource as workspace_resource},
};
use crate::{App, Caller, Door, Routes, json::extract::read_body, state_body};

const UPLOAD: Signed = Signed { place: "state-uploads", life: Period::hours(1) };
/// A state in base64, and beside it the same state in the form of `show -json`.
const LARGEST_INLINE: usize = 768 << 20;

/// The workspace, the state's MD5, and whether to force it.
type Promise = (WorkspaceId, String, bool);

pub fn router() -> Routes {
    Routes::new()
        .put("/api/v2/state-uploads/{ticket}", upload)
        .put("/api/v2/state-uploads/{ticket}/json", upload_json)
        .behind(Door::Hook)
        .get("/api/v2/workspaces/{workspace_id}/current-state-version", current)
        .post("/api/v2/workspaces/{workspace_id}/state-versions", create)
        .get("/api/v2/state-versions", list)
        .get("/api/v2/state-versions/{version}", show)
        .get("/api/v2/state-versions/{version}/download", download)
        .post("/api/v2/workspaces/{workspace_id}/actions/lock", lock)
        .post("/api/v2/workspaces/{workspace_id}/actions/unlock", unlock)
        .post("/api/v2/workspaces/{workspace_id}/actions/force-unlock", force_unlock)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NewVersion {
    md5: String,
    force: Option<bool>,
    state: Option<SecretText>,
}

impl NewVersion {
    pub async fn read(headers: &HeaderMap, body: Body) -> Result<Self> {
        Ok(data_of::<Resource<Self>>(&read_body(headers, body, LARGEST_INLINE).await?)?.attributes)
    }

    /// `None` if the state is to follow by itself.
    pub fn inline(&self) -> Result<Option<Vec<u8>>> {
        let Some(encoded) = self.state.as_ref().filter(|state| !state.expose().is_empty()) else { return Ok(None) };
        let bytes =
            BASE64_STANDARD.decode(encoded.expose()).map_err(|_| Error::invalid("state", "state: is not base64"))?;
        check_md5(&self.md5, &Md5::digest(&bytes)).map(|()| Some(bytes))
    }
}

fn check_md5(promised: &str, md5: &[u8]) -> Result<()> {
    if hex::encode(md5).eq_ignore_ascii_case(promised) {
        return Ok(());
    }
    Err(Error::invalid("md5", "the state does not match its md5").hint("nothing was saved; send it again"))
}

fn resource(origin: &Origin, workspace: &Workspace, version: &StateVersion) -> Value {
    let id = ids::state_version(&workspace.id, version.number);
    let attributes = json!({
        "status": "finalized", "created-at": version.created_at.to_string(), "serial": version.serial,
        "lineage": version.lineage, "size": version.size, "terraform-version": version.engine_version,
        "resources-processed": true, "hosted-state-download-url": format!("{}/api/v2/state-versions/{id}/download", origin.0),
    });
    let relationships =
        json!({ "workspace": link("workspaces", Some(&workspace.id)), "run": link("runs", version.run_id.as_ref()) });
    json!({ "type": "state-versions", "id": id, "attributes": attributes, "relationships": relationships })
}

async fn version(ctx: &Ctx, workspace: &Workspace, number: i64) -> Result<StateVersion> {
    if number != ids::CURRENT {
        return state::version(ctx, &workspace.name, number).await;
    }
    state::current(ctx, &workspace.name)
        .await?
        .ok_or_else(|| Error::not_found(format_args!("a state of {}", workspace.name)))
}

pub(super) async fn find(ctx: &Ctx, (id, number): (WorkspaceId, i64)) -> Result<(Workspace, StateVersion)> {
    let workspace = workspaces::get_by_id(ctx, &id).await?;
    version(ctx, &workspace, number).await.map(|version| (workspace, version))
}

async fn current(Found(ctx, workspace): Found, origin: Origin) -> Reply {
    one(resource(&origin, &workspace, &version(&ctx, &workspace, ids::CURRENT).await?))
}

async fn show(Caller(ctx): Caller, Path(id): Path<String>, origin: Origin) -> Reply {
    let (workspace, version) = find(&ctx, ids::state_version_of(&id)?).await?;
    one(resource(&origin, &workspace, &version))
}

async fn list(Caller(ctx): Caller, origin: Origin, query: Query) -> Reply {
    let needed = |name| query.get(name).ok_or_else(|| Error::invalid(name, format!("{name}: is missing")));
    let workspace = named(&ctx, needed("filter[organization][name]")?, needed("filter[workspace][name]")?).await?;
    let mut all = state::versions(&ctx, &workspace.name, None, lockhouse_infra::runs::LARGEST_PAGE).await?;
    all.retain(|version| version.origin != state::Origin::Recovery);
    let (page, shown) = query.page(all)?;
    page.reply(shown.iter().map(|version| resource(&origin, &workspace, version)).collect())
}

async fn download(Caller(ctx): Caller, Path(id): Path<String>) -> Reply {
    let (workspace, version) = find(&ctx, ids::state_version_of(&id)?).await?;
    Ok(state_body::outgoing(state::pull(&ctx, &workspace.name, Some(version.number)).await?).await?)
}

/// Nothing is stored until the state arrives, so a client that dies in between leaves no half of a version.
async fn create(Found(ctx, workspace): Found, origin: Origin, headers: HeaderMap, body: Body) -> Reply {
    state::authorize_push(&ctx, &workspace.name).await?;
    let sent = NewVersion::read(&headers, body).await?;
    let force = sent.force.unwrap_or_default();
    if let Some(bytes) = sent.inline()? {
        return created(resource(&origin, &workspace, &state::push(&ctx, &workspace.name, bytes.into(), force).await?));
    }
    if sent.md5.len() != 32 {
        return Err(Error::invalid("md5", "md5: expected 32 hexadecimal digits").into());
    }
    let url = UPLOAD.url(&origin, &ctx, (&workspace.id, sent.md5, force))?;
    let attributes = json!({ "status": "pending", "hosted-json-state-upload-url": format!("{url}/json"), "hosted-state-upload-url": url });
    created(
        json!({ "type": "state-versions", "id": ids::state_version(&workspace.id, ids::CURRENT), "attributes": attributes }),
    )
}

async fn upload(State(app): State<App>, Path(ticket): Path<String>, headers: HeaderMap, body: Body) -> Reply {
    let (ctx, (id, md5, force)): (_, Promise) = UPLOAD.open(&app, &ticket).await?;
    let workspace = workspaces::get_by_id(&ctx, &id).await?;
    let sent = state_body::checked(state_body::incoming(&headers, body), move |found| check_md5(&md5, found));
    state::push(&ctx, &workspace.name, sent, force).await?;
    Ok(StatusCode::OK.into_response())
}

/// The CLI insists on sending the state a second time, in a form that Lockhouse has no use for.
async fn upload_json(State(app): State<App>, Path(ticket): Path<String>, body: Body) -> Reply {
    UPLOAD.open::<Promise>(&app, &ticket).await?;
    let (mut pieces, mut size) = (body.into_data_stream(), 0);
    while let Some(Ok(piece)) = pieces.next().await.filter(|_| size < LARGEST_INLINE) {
        size += piece.len();
    }
    Ok(StatusCode::OK.into_response())
}

async fn lock(Found(ctx, workspace): Found, request: Request) -> Reply {
    state::take_lock(&ctx, &workspace.name, None, &remark(request, "reason").await?).await?;
    one(workspace_resource(&ctx, &workspace).await?)
}

async fn unlocked(Found(ctx, workspace): Found, was_locked: bool) -> Reply {
    if !was_locked {
        return Err(Error::conflict(format!("{} is not locked", workspace.name)).into());
    }
    one(workspace_resource(&ctx, &workspace).await?)
}

/// Clients drop the body of a conflict here unless it has HCP Terraform's words, so a refusal takes another status.
fn readable(error: Error) -> Error {
    use lockhouse_domain::ErrorKind::{Forbidden, Locked};
    if error.kind == Locked { Error { kind: Forbidden, ..error } } else { error }
}

async fn unlock(found: Found) -> Reply {
    let was_locked = state::release_lock(&found.0, &found.1.name).await.map_err(readable)?;
    unlocked(found, was_locked).await
}

async fn force_unlock(found: Found) -> Reply {
    let was_locked = state::unlock(&found.0, &found.1.name).await.map_err(readable)?.was.is_some();
    unlocked(found, was_locked).await
}
