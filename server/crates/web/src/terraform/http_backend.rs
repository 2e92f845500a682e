//! The `http` backend for people who run the engine themselves. Its password is an API token.

use axum::{
    Json,
    body::Body,
    extract::FromRequestParts,
    http::{HeaderMap, Method, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::{Error, ErrorKind, WorkspaceName};
use lockhouse_infra::{
    state::{self, Lock},
    workspaces,
};
use lockhouse_kernel::{Ctx, Permission};
use serde::Deserialize;
use serde_json::json;

use crate::{
    ApiError, App, Caller, Param, Routes, headers,
    json::extract::{from_json, read_body},
    state_body,
};

const PATH: &str = "/tfstate/{workspace}";

type Reply = Result<Response, ApiError>;

pub fn router() -> Routes {
    Routes::new().get(PATH, read).post(PATH, write).other_methods(&["LOCK", "UNLOCK"], PATH, lock_or_unlock)
}

struct Found(Ctx, WorkspaceName);

impl FromRequestParts<App> for Found {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let token =
            super::password(parts).ok_or_else(|| Error::unauthenticated("the password must be an API token"))?;
        let Caller(ctx) = Caller::with_token(app, &token, Some("http backend")).await?;
        let name = Param::from_request_parts(parts, app).await.map(|Param(name)| name).map_err(|it| it.error);
        let found = async { workspaces::get(&ctx, &name?).await }.await;
        // The engine takes "not found" for an empty state, and would plan to create everything.
        let unmistakable = |error: Error| {
            if error.kind == ErrorKind::NotFound { Error { kind: ErrorKind::Invalid, ..error } } else { error }
        };
        Ok(Self(ctx, found.map_err(unmistakable)?.name))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LockInfo {
    #[serde(rename = "ID")]
    id: Option<String>,
    #[serde(rename = "Operation")]
    operation: String,
    #[serde(rename = "Who")]
    who: String,
}

/// The only body that the engine shows to its user.
fn held(name: &WorkspaceName, lock: &Lock) -> Reply {
    let (id, who, advice) = (&lock.id, &lock.who, lock.refusal(name).hint);
    let info = json!({ "ID": id, "Who": who, "Created": lock.since.to_string(), "Operation": lock.reason, "Path": name, "Info": advice });
    Ok((StatusCode::LOCKED, Json(info)).into_response())
}

async fn read(Found(ctx, name): Found) -> Reply {
    if state::current(&ctx, &name).await?.is_none() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(state_body::outgoing(state::pull(&ctx, &name, None).await?).await?)
}

async fn write(
    Found(ctx, name): Found,
    query: axum::extract::Query<LockInfo>,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    state::authorize_push(&ctx, &name).await?;
    // One person can have two commands running.
    match state::lock(&ctx, &name).await?.filter(|lock| lock.run.is_none()) {
        Some(lock) if query.id.as_ref() != Some(&lock.id) => return held(&name, &lock),
        _ => {}
    }
    let mut sent = state_body::incoming(&headers, body);
    if let Some(promised) = headers::text(&headers, "content-md5").map(str::to_owned) {
        sent = state_body::checked(sent, move |md5| match promised == BASE64_STANDARD.encode(md5) {
            true => Ok(()),
            false => Err(Error::invalid("body", "the state does not match its Content-MD5")),
        });
    }
    state::push(&ctx, &name, sent, false).await?;
    Ok(().into_response())
}

async fn lock_or_unlock(Found(ctx, name): Found, method: Method, headers: HeaderMap, body: Body) -> Reply {
    let LockInfo { id, operation, who } = from_json(&read_body(&headers, body, 1 << 20).await?)?;
    let id = id.filter(|id| !id.is_empty());
    if method == "LOCK" {
        let reason = format!("{} from {who}", operation.trim_start_matches("OperationType"));
        return match (state::take_lock(&ctx, &name, id.as_deref(), &reason).await, state::lock(&ctx, &name).await?) {
            (Err(error), Some(lock)) if error.kind == ErrorKind::Locked => held(&name, &lock),
            (outcome, _) => Ok(outcome?.into_response()),
        };
    }
    // `force-unlock` sends the id alone, and Terraform's not even that.
    match state::lock(&ctx, &name).await? {
        Some(lock) if id.as_ref().is_some_and(|id| *id != lock.id) => return held(&name, &lock),
        Some(lock) if lock.is_held_by(&ctx) => drop(state::release_lock(&ctx, &name).await?),
        Some(_) => drop(state::unlock(&ctx, &name).await?),
        None => ctx.authorize(Permission::WriteState, &workspaces::get(&ctx, &name).await?.service)?,
    }
    Ok(().into_response())
}
