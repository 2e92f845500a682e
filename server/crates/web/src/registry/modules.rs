//! The module registry protocol, for people's API tokens and for runs' tokens.

use axum::{
    Json,
    extract::{Path, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use lockhouse_domain::Secret;
use lockhouse_infra::{
    registry::{
        Address,
        downloads::{self, Reader},
    },
    state::backend,
};
use serde_json::{Value, json};

use crate::{ApiError, App, Caller, Door, Routes, terraform::CallingRun};

const FOR_PEOPLE: &str = "/registry/modules";
const FOR_RUNS: &str = "/backend/modules";
/// A run has no credentials for a public registry's host, so here its token is in the path.
const FOR_PUBLIC_NAMES: &str = "/backend/public-modules/{token}";
const VERSIONS: &str = "v1/{service}/{module}/{system}/versions";
const DOWNLOAD: &str = "v1/{service}/{module}/{system}/{version}/download";

type Named = Path<(String, String, String)>;
type Versioned = Path<(String, String, String, String)>;

pub fn for_people() -> Routes {
    let list = async |Caller(ctx): Caller, path: Named| versions(Reader::Person(ctx), path).await;
    let fetch = async |Caller(ctx): Caller, path: Versioned| download(Reader::Person(ctx), path, FOR_PEOPLE).await;
    Routes::new()
        .get(&format!("{FOR_PEOPLE}/{VERSIONS}"), list)
        .get(&format!("{FOR_PEOPLE}/{DOWNLOAD}"), fetch)
        .merge(archives(FOR_PEOPLE))
}

pub fn for_runs() -> Routes {
    let list = async |CallingRun(run): CallingRun, path: Named| versions(Reader::Run(run.into()), path).await;
    let fetch =
        async |CallingRun(run): CallingRun, path: Versioned| download(Reader::Run(run.into()), path, FOR_RUNS).await;
    Routes::new()
        .get(&format!("{FOR_RUNS}/{VERSIONS}"), list)
        .get(&format!("{FOR_RUNS}/{DOWNLOAD}"), fetch)
        .get(&format!("{FOR_PUBLIC_NAMES}/{VERSIONS}"), public_versions)
        .get(&format!("{FOR_PUBLIC_NAMES}/{DOWNLOAD}"), public_download)
        .behind(Door::Backend)
        .merge(archives(FOR_RUNS))
}

async fn run_with(app: &App, token: String) -> Result<Reader, ApiError> {
    Ok(Reader::Run(backend::authenticate(&app.kernel, &Secret::new(token)).await?.into()))
}

async fn public_versions(
    State(app): State<App>,
    Path((token, service, name, system)): Path<(String, String, String, String)>,
) -> Result<Json<Value>, ApiError> {
    versions(run_with(&app, token).await?, Path((service, name, system))).await
}

async fn public_download(
    State(app): State<App>,
    Path((token, service, name, system, version)): Path<(String, String, String, String, String)>,
) -> Result<Response, ApiError> {
    download(run_with(&app, token).await?, Path((service, name, system, version)), FOR_RUNS).await
}

/// Engines choose how to unpack by the ending.
fn archive_path(base: &str, ticket: &str) -> String {
    format!("{base}/archives/{ticket}/module.tar.gz")
}

fn archives(base: &str) -> Routes {
    Routes::new().get(&archive_path(base, "{ticket}"), archive).behind(Door::Hook)
}

async fn versions(reader: Reader, Path((service, name, system)): Named) -> Result<Json<Value>, ApiError> {
    let address = Address::in_path(&service, &name, &system)?;
    let versions = downloads::versions(&reader, &address).await?;
    let versions: Vec<_> = versions.iter().map(|version| json!({ "version": version })).collect();
    Ok(Json(json!({ "modules": [{ "source": address.to_string(), "versions": versions }] })))
}

async fn download(reader: Reader, Path(path): Versioned, base: &str) -> Result<Response, ApiError> {
    let (service, name, system, version) = path;
    let ticket = downloads::begin(&reader, &Address::in_path(&service, &name, &system)?, &version).await?;
    Ok((StatusCode::NO_CONTENT, [("x-terraform-get", archive_path(base, &ticket))]).into_response())
}

async fn archive(State(app): State<App>, Path(ticket): Path<String>) -> Result<Response, ApiError> {
    Ok(([(CONTENT_TYPE, "application/gzip")], downloads::archive(&app.kernel, &ticket).await?).into_response())
}
