//! `terraform login`, and the addresses that the CLIs print for people to open.

use std::ops::RangeInclusive;

use axum::{
    Json,
    body::Bytes,
    extract::{Path, State},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use lockhouse_app::{Section, pages::cli_login as page};
use lockhouse_domain::{Error, ErrorKind, Result, RunId, Secret, WorkspaceName};
use lockhouse_kernel::identity::{login_codes, tokens};
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::{ApiError, App, Asked, Door, Fields, PageResult, Posted, Routes, Visitor, headers};

const CLIENT: &str = "terraform-cli";
const AUTHORIZE: &str = "/oauth/authorize";
const TOKEN: &str = "/oauth/token";
/// Where the CLI listens for the browser.
const PORTS: RangeInclusive<u16> = 10000..=10010;
const PASSED_ON: [&str; 6] =
    ["client_id", "response_type", "redirect_uri", "state", "code_challenge", "code_challenge_method"];

pub fn router() -> Routes {
    Routes::new()
        .post(TOKEN, exchange)
        .behind(Door::Hook)
        .page(AUTHORIZE, ask)
        .form(AUTHORIZE, agree)
        .page("/app/settings/tokens", async || Redirect::to("/account"))
        .page("/app/{service}/{workspace}/runs/{run}", open_run)
        .page("/app/{service}/workspaces/{workspace}", open_workspace)
}

/// For service discovery.
pub fn service() -> Value {
    json!({ "client": CLIENT, "grant_types": ["authz_code"], "authz": AUTHORIZE, "token": TOKEN, "ports": [PORTS.start(), PORTS.end()] })
}

/// Returns the origin that the CLI listens on. A code goes nowhere but to the person's own machine.
fn check(request: &Fields) -> Result<String> {
    let origins = PORTS.map(|port| format!("http://localhost:{port}"));
    let origin = origins.into_iter().find(|origin| request.get("redirect_uri") == format!("{origin}/login"));
    let challenge = request.get("code_challenge");
    let is_digest = challenge.len() == 43 && challenge.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    let fault = match origin {
        None => "redirect_uri",
        _ if request.get("client_id") != CLIENT => "client_id",
        _ if request.get("response_type") != "code" => "response_type",
        _ if request.get("code_challenge_method") != "S256" || !is_digest => "code_challenge",
        _ if request.get("state").len() > 500 => "state",
        Some(origin) => return Ok(origin),
    };
    Err(Error::invalid(fault, format!("this is no request of a stock CLI: its {fault} is wrong"))
        .hint("run `terraform login` or `tofu login`, and open the whole address that it prints"))
}

async fn ask(visitor: Visitor, Asked(request): Asked) -> PageResult {
    let policy = headers::policy_with_form_target(&check(&request)?);
    let model = page::Model {
        request: PASSED_ON.map(|name| (name, request.get(name).to_owned())).into(),
        life: tokens::DEFAULT_LIFE.to_string(),
    };
    let mut response = visitor.show(Section::None, page::render, &model).await?;
    response
        .headers_mut()
        .insert(header::CONTENT_SECURITY_POLICY, HeaderValue::try_from(policy).map_err(Error::internal)?);
    Ok(response)
}

async fn agree(visitor: Visitor, Posted(request): Posted) -> PageResult {
    check(&request)?;
    let redirect = request.get("redirect_uri");
    let code = login_codes::create(&visitor.ctx, request.get("code_challenge"), redirect).await?;
    let answer = [("code", code.expose()), ("state", request.get("state"))];
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(answer).finish();
    Ok(Redirect::to(&format!("{redirect}?{query}")).into_response())
}

async fn exchange(State(app): State<App>, body: Bytes) -> Result<Response, ApiError> {
    let field = |name: &str| form_urlencoded::parse(&body).find(|(key, _)| key == name).unwrap_or_default().1;
    let refuse = |code: &str, why: &str| {
        Ok((StatusCode::BAD_REQUEST, Json(json!({ "error": code, "error_description": why }))).into_response())
    };
    if field("grant_type") != "authorization_code" {
        return refuse("unsupported_grant_type", "the only grant is authorization_code");
    }
    let (code, verifier) = (Secret::new(field("code")), Secret::new(field("code_verifier")));
    match login_codes::redeem(&app.kernel, &code, &verifier, &field("redirect_uri")).await {
        Ok(issued) => {
            Ok(Json(json!({ "access_token": issued.secret.expose(), "token_type": "bearer" })).into_response())
        }
        Err(error) if error.kind == ErrorKind::Internal => Err(error.into()),
        Err(error) => refuse("invalid_grant", &error.message),
    }
}

async fn open_run(Path((_, _, run)): Path<(String, String, String)>) -> PageResult {
    Ok(Redirect::to(&format!("/runs/{}", run.parse::<RunId>()?)).into_response())
}

async fn open_workspace(Path((_, name)): Path<(String, String)>) -> PageResult {
    Ok(Redirect::to(&format!("/workspaces/{}", name.parse::<WorkspaceName>()?)).into_response())
}
