//! What the stock CLIs read to find their services, and what clouds read to verify a run's OIDC token.

use axum::{Json, extract::State};
use lockhouse_infra::credentials::{self, KEYS_PATH};
use serde_json::{Value, json};

use crate::{ApiError, App, Door, Routes};

pub fn router() -> Routes {
    let discovery = async |State(app): State<App>| Json(credentials::discovery(&app.public_url));
    Routes::new()
        .get("/.well-known/terraform.json", services)
        .get("/.well-known/openid-configuration", discovery)
        .get(KEYS_PATH, keys)
        .behind(Door::Open)
}

async fn services() -> Json<Value> {
    Json(json!({ "modules.v1": "/registry/modules/v1/" }))
}

async fn keys(State(app): State<App>) -> Result<Json<Value>, ApiError> {
    Ok(Json(credentials::key_set(&app.kernel).await?))
}
