//! The stylesheet, scripts and fonts, from the binary.

use axum::{
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use lockhouse_app::assets;
use lockhouse_domain::{Error, sha256_hex};

use crate::{ApiError, App, Asked, Door, Routes};

pub fn router() -> Routes {
    Routes::new().get("/assets/{*path}", asset).behind(Door::Open)
}

/// Changes whenever any asset does.
pub fn version(stylesheet: &str) -> String {
    let files = assets::ALL.iter().map(|asset| asset.bytes).chain([stylesheet.as_bytes()]);
    sha256_hex(files.map(sha256_hex).collect::<String>().as_bytes())[..12].to_owned()
}

async fn asset(
    State(app): State<App>,
    Path(path): Path<String>,
    Asked(query): Asked,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let (content_type, bytes) = match assets::find(&path) {
        Some(asset) => (asset.content_type, asset.bytes),
        None if path == "style.css" => ("text/css; charset=utf-8", app.stylesheet.as_bytes()),
        None => return Err(Error::not_found("that asset").into()),
    };
    // During an upgrade, a page from one server can ask another for a version that it does not have.
    let caching = match query.get("v") {
        "" => "public, max-age=86400",
        version if version == app.asset_version() => "public, max-age=31536000, immutable",
        _ => "no-cache",
    };
    let tag = format!("\"{}\"", app.asset_version());
    let is_cached = headers.get(header::IF_NONE_MATCH).is_some_and(|held| *held == *tag);
    let validity = [(header::CACHE_CONTROL, caching.to_owned()), (header::ETAG, tag)];
    Ok(if is_cached {
        (StatusCode::NOT_MODIFIED, validity).into_response()
    } else {
        (validity, [(header::CONTENT_TYPE, content_type)], bytes).into_response()
    })
}
