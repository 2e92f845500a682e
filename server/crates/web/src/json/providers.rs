//! What the provider mirror holds.

use axum::{
    Json,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
};
use futures_util::StreamExt;
use lockhouse_api::registry::ProviderPackage;
use lockhouse_domain::Error;
use lockhouse_infra::registry::providers::{self, Arrival, Package};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Done, Reply};
use crate::{App, Caller, headers};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_providers)).routes(routes!(add_provider, remove_provider))
}

/// List the packages in the provider mirror
#[utoipa::path(get, path = "/api/v1/providers", tag = "registry", responses((status = OK, body = Vec<ProviderPackage>)))]
async fn list_providers(Caller(ctx): Caller) -> Reply<Vec<ProviderPackage>> {
    Ok(Json(providers::list(&ctx).await?.into_iter().map(package).collect()))
}

/// Put a release's zip file in the mirror, under the name that it was published with (admins)
#[utoipa::path(put, path = "/api/v1/providers/{host}/{namespace}/{file}", tag = "registry",
    params(("host" = String, Path), ("namespace" = String, Path), ("file" = String, Path)),
    request_body(content = String, content_type = "application/zip"), responses((status = OK, body = ProviderPackage)))]
async fn add_provider(
    Caller(ctx): Caller,
    State(app): State<App>,
    Path((host, namespace, file)): Path<(String, String, String)>,
    given: HeaderMap,
    body: Body,
) -> Reply<ProviderPackage> {
    let size = headers::text(&given, "content-length").and_then(|size| size.parse().ok());
    let mut arrival = Arrival::begin(&ctx, &app.infra, [&host, &namespace, &file], size).await?;
    let mut pieces = body.into_data_stream();
    while let Some(piece) = pieces.next().await {
        arrival.write(&piece.map_err(|_| Error::invalid("body", "the file broke off").hint("send it again"))?).await?;
    }
    Ok(Json(package(arrival.finish(&ctx).await?)))
}

/// Take a zip file out of the mirror (admins)
#[utoipa::path(delete, path = "/api/v1/providers/{host}/{namespace}/{file}", tag = "registry",
    params(("host" = String, Path), ("namespace" = String, Path), ("file" = String, Path)),
    responses((status = NO_CONTENT)))]
async fn remove_provider(
    Caller(ctx): Caller,
    State(app): State<App>,
    Path((host, namespace, file)): Path<(String, String, String)>,
) -> Done {
    Ok(providers::remove(&ctx, &app.infra, [&host, &namespace, &file]).await.map(|()| StatusCode::NO_CONTENT)?)
}

fn package(it: Package) -> ProviderPackage {
    ProviderPackage {
        provider: it.provider.to_string(),
        version: it.version,
        platform: it.platform,
        packed: it.is_packed,
    }
}
