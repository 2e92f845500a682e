//! The part of this API that a run's own engine calls, with the run's token: for the state of code that has a `cloud`
//! block, and for `terraform_remote_state`.

use axum::{
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, header},
    response::IntoResponse,
};
use lockhouse_domain::{Error, WorkspaceId};
use lockhouse_infra::workspaces::Workspace;
use serde_json::{Value, json};

use super::{
    ids,
    organizations::entitlements,
    state::NewVersion,
    wire::{self, Reply, created, link, no_content, one},
};
use crate::{App, Param, Routes, state_body, terraform::CallingRun};

pub fn router() -> Routes {
    Routes::new()
        .get("/backend/api/v2/ping", async |_: CallingRun| no_content())
        .get("/backend/api/v2/organizations/{service}/entitlement-set", async |_: CallingRun| {
            entitlements("run", false)
        })
        .get("/backend/api/v2/organizations/{service}/workspaces/{workspace}", named)
        .post("/backend/api/v2/workspaces/{workspace_id}/actions/lock", lock)
        .post("/backend/api/v2/workspaces/{workspace_id}/actions/unlock", unlock)
        .get("/backend/api/v2/workspaces/{workspace_id}/current-state-version", current)
        .get("/backend/api/v2/workspaces/{workspace_id}/state", download)
        .post("/backend/api/v2/workspaces/{workspace_id}/state-versions", write)
        .around(wire::dialect)
}

/// To the engine that performs a run, every workspace only stores state.
fn resource(workspace: &Workspace) -> Value {
    let attributes =
        json!({ "name": workspace.name, "execution-mode": "local", "terraform-version": "latest", "permissions": {} });
    let relationships = json!({ "organization": link("organizations", Some(&workspace.service)) });
    json!({ "type": "workspaces", "id": workspace.id, "attributes": attributes, "relationships": relationships })
}

fn state_version(workspace: &WorkspaceId) -> Value {
    let attributes = json!({ "hosted-state-download-url": format!("/backend/api/v2/workspaces/{workspace}/state") });
    json!({ "type": "state-versions", "id": ids::state_version(workspace, ids::CURRENT), "attributes": attributes })
}

async fn named(CallingRun(run): CallingRun, Path((service, name)): Path<(String, String)>) -> Reply {
    one(resource(&run.workspace_named(&service, &name).await?))
}

/// As in the `http` backend, this only asks whether the run still holds its workspace.
async fn lock(CallingRun(run): CallingRun, Param(id): Param<WorkspaceId>) -> Reply {
    one(resource(&run.workspace_with_id(&id).await?))
}

async fn unlock(_: CallingRun, Param(id): Param<WorkspaceId>) -> Reply {
    one(json!({ "type": "workspaces", "id": id }))
}

async fn current(CallingRun(run): CallingRun, Param(id): Param<WorkspaceId>) -> Reply {
    if run.has_state(&id).await? { one(state_version(&id)) } else { Err(Error::not_found("a state").into()) }
}

async fn download(CallingRun(run): CallingRun, State(app): State<App>, Param(id): Param<WorkspaceId>) -> Reply {
    let absent = || Error::not_found("a state");
    if id == run.run().workspace_id {
        return Ok(state_body::outgoing(run.read().await?.ok_or_else(absent)?).await?);
    }
    let state = run.outputs_of(&app.infra, &id).await?.ok_or_else(absent)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], state).into_response())
}

async fn write(CallingRun(run): CallingRun, Param(id): Param<WorkspaceId>, headers: HeaderMap, body: Body) -> Reply {
    run.check_may_write()?;
    if id != run.run().workspace_id {
        return Err(Error::forbidden("a run writes only the state of its own workspace").into());
    }
    // These very words make the engine send its state inline, and so with the run's token.
    let missing = || Error::invalid("state", "param is missing or the value is empty: state");
    run.write(NewVersion::read(&headers, body).await?.inline()?.ok_or_else(missing)?.into()).await?;
    created(state_version(&id))
}
