//! The module registry protocol, mounted twice: for people's API tokens, and for runs' tokens.

use axum::{
    Json,
    extract::{Path, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use lockhouse_infra::registry::{
    Address,
    downloads::{self, Reader},
};
use serde_json::{Value, json};

use crate::{ApiError, App, Caller, Door, Routes, terraform::CallingRun};

const FOR_PEOPLE: &str = "/registry/modules";
const FOR_RUNS: &str = "/backend/modules";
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
        .behind(Door::Backend)
        .merge(archives(FOR_RUNS))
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
