//! Configuration versions: the code that a client uploads.

use axum::{
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use lockhouse_domain::{ErrorKind, UploadId};
use lockhouse_execution::{LARGEST_UPLOAD, upload_too_large};
use lockhouse_infra::runs::uploads::{self, Purpose, TIME_TO_FILL, Upload};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    wire::{Data, Origin, Reply, Resource, Signed, created, one},
    workspaces::Found,
};
use crate::{App, Caller, Door, Param, Routes, json::extract::read_body};

const ARCHIVE: Signed = Signed { place: "archives", life: TIME_TO_FILL };

pub fn router() -> Routes {
    Routes::new()
        .put("/api/v2/archives/{ticket}", fill)
        .behind(Door::Hook)
        .post("/api/v2/workspaces/{workspace_id}/configuration-versions", announce)
        .get("/api/v2/configuration-versions/{upload}", show)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Attributes {
    auto_queue_runs: Option<bool>,
    speculative: Option<bool>,
    provisional: Option<bool>,
}

fn resource(upload: &Upload) -> Value {
    let status = match upload.problem {
        _ if upload.is_filled() => "uploaded",
        Some(_) => "errored",
        None => "pending",
    };
    let attributes = json!({
        "status": status, "error-message": upload.problem, "source": "tfe-api", "auto-queue-runs": upload.starts_run,
        "speculative": upload.purpose == Purpose::Plan, "provisional": upload.purpose == Purpose::SavedPlan,
    });
    json!({ "type": "configuration-versions", "id": upload.id, "attributes": attributes })
}

async fn announce(Found(ctx, workspace): Found, origin: Origin, Data(sent): Data<Resource<Attributes>>) -> Reply {
    let Attributes { auto_queue_runs, speculative, provisional } = sent.attributes;
    let purpose = match (speculative, provisional) {
        (Some(true), _) => Purpose::Plan,
        (_, Some(true)) => Purpose::SavedPlan,
        _ => Purpose::Apply,
    };
    let upload = uploads::announce(&ctx, &workspace.name, purpose, auto_queue_runs.unwrap_or(true)).await?;
    let mut resource = resource(&upload);
    resource["attributes"]["upload-url"] = ARCHIVE.url(&origin, &ctx, &upload.id)?.into();
    created(resource)
}

async fn show(Caller(ctx): Caller, Param(id): Param<UploadId>) -> Reply {
    one(resource(&uploads::get(&ctx, &id).await?))
}

async fn fill(State(app): State<App>, Path(ticket): Path<String>, headers: HeaderMap, body: Body) -> Reply {
    let (ctx, id): (_, UploadId) = ARCHIVE.open(&app, &ticket).await?;
    let archive = read_body(&headers, body, LARGEST_UPLOAD).await;
    let archive =
        archive.map_err(|error| if error.kind == ErrorKind::TooLarge { upload_too_large() } else { error })?;
    uploads::fill(&ctx, &id, archive).await?;
    Ok(StatusCode::OK.into_response())
}
