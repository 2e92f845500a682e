//! The provider network mirror protocol.

use axum::{
    Json,
    body::Body,
    extract::{Path, State},
    http::header::{CONTENT_LENGTH, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use lockhouse_domain::{Error, text::quoted};
use lockhouse_infra::registry::providers::{self, MIRROR_PATH, Offer, Provider};
use serde_json::{Map, Value, json};
use tokio_util::io::ReaderStream;

use crate::{ApiError, App, Caller, Door, Routes};

fn archive_path(ticket: &str) -> String {
    format!("/registry/provider-archives/{ticket}/provider.zip")
}

pub fn router() -> Routes {
    let archives = Routes::new().get(&archive_path("{ticket}"), archive).behind(Door::Hook);
    Routes::new().get(&format!("{MIRROR_PATH}{{host}}/{{namespace}}/{{type}}/{{document}}"), document).merge(archives)
}

/// `index.json` lists the versions, and `VERSION.json` the packages of one.
async fn document(
    Caller(ctx): Caller,
    State(app): State<App>,
    Path((host, namespace, kind, name)): Path<(String, String, String, String)>,
) -> Result<Json<Value>, ApiError> {
    let provider = Provider::new(&host, &namespace, &kind)
        .map_err(|error| Error::not_found("that provider").hint(error.message))?;
    Ok(Json(match name.strip_suffix(".json").ok_or_else(|| Error::not_found(quoted(&name)))? {
        "index" => {
            let versions = providers::versions(&ctx, &app.infra, &provider).await?;
            json!({ "versions": Map::from_iter(versions.into_iter().map(|version| (version, json!({})))) })
        }
        version => {
            let offers = providers::offers(&ctx, &app.infra, &provider, version).await?;
            let entry = |Offer { package, ticket, hashes }| {
                (package.platform, json!({ "url": archive_path(&ticket), "hashes": hashes }))
            };
            json!({ "archives": Map::from_iter(offers.into_iter().map(entry)) })
        }
    }))
}

async fn archive(State(app): State<App>, Path(ticket): Path<String>) -> Result<Response, ApiError> {
    let (file, size) = providers::archive(&app.infra, &ticket).await?;
    let headers = [(CONTENT_TYPE, "application/zip".to_owned()), (CONTENT_LENGTH, size.to_string())];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(file, 1 << 18))).into_response())
}
