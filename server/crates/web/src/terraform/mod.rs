//! The engines' own protocols. This file is the `http` backend of runs, whose password is the token of one run.

pub mod cloud;
pub mod http_backend;
pub mod login;

use axum::{
    body::Body,
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::{Error, Secret};
use lockhouse_infra::{
    BACKEND_PATH,
    state::backend::{self, RunAccess},
};

use crate::{ApiError, App, Routes, state_body};

pub fn router() -> Routes {
    let lock_path = format!("{BACKEND_PATH}/lock");
    Routes::new().get(BACKEND_PATH, read).post(BACKEND_PATH, write).post(&lock_path, lock).delete(&lock_path, unlock)
}

pub(crate) struct CallingRun(pub RunAccess);

impl FromRequestParts<App> for CallingRun {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let token =
            password(parts).ok_or_else(|| Error::unauthenticated("the state backend needs the token of a run"))?;
        Ok(Self(backend::authenticate(&app.kernel, &token).await?))
    }
}

pub(crate) fn password(parts: &Parts) -> Option<Secret> {
    let given = parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let Some(encoded) = given.strip_prefix("Basic ") else { return given.strip_prefix("Bearer ").map(Secret::new) };
    let decoded = Secret::new(String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?);
    decoded.expose().split_once(':').map(|(_, password)| Secret::new(password))
}

async fn read(CallingRun(run): CallingRun) -> Result<Response, ApiError> {
    Ok(match run.read().await? {
        Some(state) => state_body::outgoing(state).await?,
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

async fn write(CallingRun(run): CallingRun, headers: HeaderMap, body: Body) -> Result<(), ApiError> {
    Ok(run.write(state_body::incoming(&headers, body)).await?)
}

async fn lock(CallingRun(run): CallingRun) -> Result<(), ApiError> {
    Ok(run.check_current()?)
}

/// The lock ends with the run, so there is nothing to release.
async fn unlock(_: CallingRun) {}
