//! The keys that sign runs' OIDC tokens.

use axum::{Json, extract::State};
use lockhouse_api::issuer as wire;
use lockhouse_infra::credentials;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Reply, extract::Input};
use crate::{App, Caller};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_issuer)).routes(routes!(rotate_signing_key))
}

/// Show the issuer of runs' tokens, and its published keys (admins)
#[utoipa::path(get, path = "/api/v1/issuer", tag = "system", responses((status = OK, body = wire::Issuer)))]
async fn get_issuer(Caller(ctx): Caller, State(app): State<App>) -> Reply<wire::Issuer> {
    let keys = credentials::list(&ctx).await?.into_iter().map(|key| wire::SigningKey {
        id: key.id,
        created_at: key.created_at.into(),
        retired_at: key.retired_at.map(Into::into),
    });
    Ok(Json(wire::Issuer { issuer: app.public_url.clone(), keys: keys.collect() }))
}

/// Sign with a new key from now on (admins)
#[utoipa::path(post, path = "/api/v1/issuer/rotate", tag = "system", request_body = wire::Rotation,
    responses((status = OK, body = wire::Issuer)))]
async fn rotate_signing_key(
    caller: Caller,
    app: State<App>,
    Input(rotation): Input<wire::Rotation>,
) -> Reply<wire::Issuer> {
    credentials::rotate(&caller.0, rotation.revoke).await?;
    get_issuer(caller, app).await
}
