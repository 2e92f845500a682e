//! What `lockhouse worker` calls. This is between two copies of one version, so it is not in the OpenAPI document.

use axum::{
    Json,
    body::Body,
    extract::{FromRequestParts, State},
    http::{HeaderMap, request::Parts},
};
use lockhouse_domain::{Error, Result, Secret};
use lockhouse_execution::{
    Failure,
    remote::{Begin, Begun, Inputs, LARGEST_OUTCOME, Polled, Renewed, Settings, Work},
};
use lockhouse_infra::{
    runs::remote::{self, Phase},
    state::LARGEST_STATE,
};
use serde::de::DeserializeOwned;

use crate::{ApiError, App, Door, Routes, auth::bearer, json::extract::read_body, state_body};

const LARGEST_CALL: usize = 1 << 20;
/// For a piece of a log, or the schemas of contracts.
const LARGEST_REPORT: usize = 64 << 20;

type Reply<T> = Result<Json<T>, ApiError>;

pub fn router() -> Routes {
    Routes::new()
        .post("/api/v1/worker/settings", async |Admitted(_, settings): Admitted| Json(settings))
        .post("/api/v1/worker/poll", poll)
        .post("/api/v1/worker/begin", begin)
        .post("/api/v1/worker/decline", decline)
        .post("/api/v1/worker/work", work)
        .post("/api/v1/worker/renew", renew)
        .post("/api/v1/worker/reports", reports)
        .post("/api/v1/worker/inputs", inputs)
        .post("/api/v1/worker/take-over", take_over)
        .post("/api/v1/worker/state", deliver)
        .post("/api/v1/worker/end", end)
        .behind(Door::Backend)
}

/// The holder of a pool's token, or of a ticket.
struct Admitted(Secret, Settings);

/// The holder of a key to one phase of one run.
struct Holder(Phase);

fn secret(parts: &Parts) -> Result<Secret> {
    bearer(&parts.headers).ok_or_else(|| Error::unauthenticated("this needs a worker's token"))
}

impl FromRequestParts<App> for Admitted {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let secret = secret(parts)?;
        let settings = remote::settings(&app.kernel, &secret).await?;
        Ok(Self(secret, settings))
    }
}

impl FromRequestParts<App> for Holder {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        Ok(Self(Phase::open(&app.infra, secret(parts)?).await?))
    }
}

/// Serde's own complaint could quote a secret.
async fn read<T: DeserializeOwned>(headers: &HeaderMap, body: Body, limit: usize) -> Result<T> {
    // Unlike a body that is wrong, one that broke off is worth sending again.
    let bytes = read_body(headers, body, limit).await.map_err(worth_repeating)?;
    serde_json::from_slice(&bytes).map_err(|cause| {
        Error::invalid("body", format!("the worker's call cannot be read, at column {}", cause.column()))
            .hint("run the same version of Lockhouse on the server and its workers")
    })
}

fn worth_repeating(error: Error) -> Error {
    if error == crate::json::extract::broke_off() { Error::unavailable(error.message) } else { error }
}

async fn poll(Admitted(token, _): Admitted, State(app): State<App>, headers: HeaderMap, body: Body) -> Reply<Polled> {
    Ok(Json(remote::poll(&app.kernel, &token, &read(&headers, body, LARGEST_CALL).await?, &app.shutdown).await?))
}

async fn begin(Admitted(ticket, _): Admitted, State(app): State<App>, headers: HeaderMap, body: Body) -> Reply<Begun> {
    let Begin { key } = read(&headers, body, LARGEST_CALL).await?;
    Ok(Json(remote::begin(&app.kernel, &ticket, &key).await?))
}

async fn decline(
    Admitted(ticket, _): Admitted,
    State(app): State<App>,
    headers: HeaderMap,
    body: Body,
) -> Reply<Begun> {
    Ok(Json(remote::decline(&app.kernel, &ticket, read(&headers, body, LARGEST_CALL).await?).await?))
}

async fn work(Holder(phase): Holder, headers: HeaderMap, body: Body) -> Reply<Work> {
    Ok(Json(phase.work(&read(&headers, body, LARGEST_CALL).await?).await?))
}

async fn renew(Holder(phase): Holder, State(app): State<App>, headers: HeaderMap, body: Body) -> Reply<Renewed> {
    Ok(Json(phase.renew(read(&headers, body, LARGEST_CALL).await?, &app.shutdown).await?))
}

async fn reports(Holder(phase): Holder, headers: HeaderMap, body: Body) -> Reply<()> {
    Ok(Json(phase.report(read(&headers, body, LARGEST_REPORT).await?).await?))
}

async fn inputs(Holder(phase): Holder, headers: HeaderMap, body: Body) -> Reply<Inputs> {
    Ok(Json(phase.inputs(read(&headers, body, LARGEST_REPORT).await?).await?))
}

async fn take_over(Holder(phase): Holder, headers: HeaderMap, body: Body) -> Reply<Result<(), Failure>> {
    phase.check_may_take_over()?;
    Ok(Json(phase.take_over(read_body(&headers, body, LARGEST_STATE).await.map_err(worth_repeating)?).await?))
}

async fn deliver(Holder(phase): Holder, headers: HeaderMap, body: Body) -> Reply<()> {
    Ok(Json(phase.deliver(state_body::incoming(&headers, body)).await.map_err(worth_repeating)?))
}

async fn end(Holder(phase): Holder, headers: HeaderMap, body: Body) -> Reply<()> {
    Ok(Json(phase.end(read(&headers, body, LARGEST_OUTCOME).await?).await?))
}
