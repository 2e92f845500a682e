//! Calls from other systems: a forge's webhooks, Slack's clicks, and a cluster's admission of requests and reviews.

use axum::{
    Json,
    body::Bytes,
    extract::{Path, State},
    http::HeaderMap,
};
use lockhouse_access::resources;
use lockhouse_domain::{Error, Secret};
use lockhouse_infra::vcs;
use serde_json::Value;

use crate::{ApiError, App, Door, Routes, headers};

/// GitHub sends nothing larger.
const LARGEST_EVENT: usize = 25 << 20;

pub fn router() -> Routes {
    Routes::new()
        .post(&format!("{}/{{repository}}", vcs::HOOK_PATH), forge)
        .body_limit(LARGEST_EVENT)
        .post("/hooks/slack", slack)
        .post("/hooks/kubernetes/{target}/{token}", admit)
        .behind(Door::Hook)
}

async fn forge(
    State(app): State<App>,
    Path(repository): Path<String>,
    all: HeaderMap,
    body: Bytes,
) -> Result<(), ApiError> {
    vcs::receive(&app.infra, &repository, |name| headers::text(&all, name), &body)
        .await
        .map_err(|error| throttled(&app, error))
}

async fn slack(State(app): State<App>, all: HeaderMap, body: Bytes) -> Result<(), ApiError> {
    let [timestamp, signature] =
        ["x-slack-request-timestamp", "x-slack-signature"].map(|name| headers::text(&all, name).unwrap_or_default());
    lockhouse_notify::slack::receive(&app.kernel, timestamp, signature, &body)
        .await
        .map_err(|error| throttled(&app, error))
}

async fn admit(
    State(app): State<App>,
    Path((target, token)): Path<(String, String)>,
    body: Bytes,
) -> Result<Json<Value>, ApiError> {
    let review = serde_json::from_slice(&body).unwrap_or_default();
    resources::admit(&app.kernel, &target, &Secret::new(token), &review)
        .await
        .map(Json)
        .map_err(|error| throttled(&app, error))
}

fn throttled(app: &App, error: Error) -> ApiError {
    ApiError(app.throttle().failed(app.kernel.now(), error))
}
