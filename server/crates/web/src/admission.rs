//! The mesh webhook's own listener. It is a process apart from the portal, with no database and no accounts.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
    routing::{get, post},
};
use lockhouse_mesh::admission::Guard;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{ApiError, Tls, listen};

/// An API server takes an object of 3 MiB, and sends two.
const LARGEST_REVIEW: usize = 7 << 20;

/// Serves until told to stop, and then until open requests have ended.
pub async fn serve_admission(guard: Arc<Guard>, listener: TcpListener, tls: Tls, stop: CancellationToken) {
    let router = Router::new()
        .route("/validate", post(validate).layer(DefaultBodyLimit::max(LARGEST_REVIEW)))
        .route("/healthz", get(readiness))
        .route("/readyz", get(readiness))
        .route("/livez", get("ok\n"));
    listen::serve(listener, Some(tls), router.with_state(guard), stop).await;
}

async fn validate(State(guard): State<Arc<Guard>>, body: Bytes) -> Result<Json<Value>, ApiError> {
    Ok(Json(guard.review(serde_json::from_slice(&body).unwrap_or_default()).await?))
}

async fn readiness(State(guard): State<Arc<Guard>>) -> (StatusCode, &'static str) {
    match guard.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the cluster's objects have not been read yet\n"),
    }
}
