//! What clouds read to verify a run's OIDC token.

use axum::{Json, extract::State};
use lockhouse_infra::credentials::{self, KEYS_PATH};
use serde_json::Value;

use crate::{ApiError, App, Door, Routes};

pub fn router() -> Routes {
    let discovery = async |State(app): State<App>| Json(credentials::discovery(&app.public_url));
    Routes::new().get("/.well-known/openid-configuration", discovery).get(KEYS_PATH, keys).behind(Door::Open)
}

async fn keys(State(app): State<App>) -> Result<Json<Value>, ApiError> {
    Ok(Json(credentials::key_set(&app.kernel).await?))
}
