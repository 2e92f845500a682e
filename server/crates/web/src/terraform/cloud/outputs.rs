//! The outputs of a state version. A list never holds a sensitive value: each is asked for by its id.

use axum::extract::Path;
use lockhouse_domain::{Error, text::quoted};
use lockhouse_infra::{
    state::{self, Output, StateVersion},
    workspaces::Workspace,
};
use lockhouse_kernel::Ctx;
use serde_json::{Value, json};

use super::{
    ids,
    state::find,
    wire::{Reply, one, whole},
    workspaces::Found,
};
use crate::{Caller, Routes};

pub fn router() -> Routes {
    Routes::new()
        .get("/api/v2/workspaces/{workspace_id}/current-state-version-outputs", of_current)
        .get("/api/v2/state-versions/{version}/outputs", of_version)
        .get("/api/v2/state-version-outputs/{output}", show)
}

fn resource(workspace: &Workspace, version: &StateVersion, Output { name, value, kind, sensitive }: Output) -> Value {
    let plain_kind = match kind.as_str().or(kind[0].as_str()) {
        Some("list" | "set" | "tuple") => "array",
        Some("map" | "object") => "object",
        Some("bool") => "boolean",
        other => other.unwrap_or("string"),
    };
    let id = ids::output(&workspace.id, version.number, &name);
    let attributes =
        json!({ "name": name, "value": value, "sensitive": sensitive, "type": plain_kind, "detailed-type": kind });
    json!({ "type": "state-version-outputs", "id": id, "attributes": attributes })
}

async fn list(ctx: &Ctx, workspace: &Workspace, version: &StateVersion) -> Reply {
    let outputs = state::outputs(ctx, &workspace.name, Some(version.number), false).await?;
    whole(outputs.into_iter().map(|output| resource(workspace, version, output)).collect())
}

async fn of_current(Found(ctx, workspace): Found) -> Reply {
    match state::current(&ctx, &workspace.name).await? {
        Some(version) => list(&ctx, &workspace, &version).await,
        None => whole(Vec::new()),
    }
}

async fn of_version(Caller(ctx): Caller, Path(id): Path<String>) -> Reply {
    let (workspace, version) = find(&ctx, ids::state_version_of(&id)?).await?;
    list(&ctx, &workspace, &version).await
}

/// Without `read-state` a sensitive value is null. A refusal would keep `output` from showing the plain ones.
async fn show(Caller(ctx): Caller, Path(id): Path<String>) -> Reply {
    let (place, name) = ids::output_of(&id)?;
    let (workspace, version) = find(&ctx, place).await?;
    let outputs = state::outputs(&ctx, &workspace.name, Some(version.number), true).await?;
    let output = outputs.into_iter().find(|output| output.name == name);
    one(resource(
        &workspace,
        &version,
        output.ok_or_else(|| Error::not_found(format_args!("output {}", quoted(&name))))?,
    ))
}
