//! The OpenAPI document.

use std::sync::LazyLock;

use axum::Json;
use lockhouse_api::Refusal;
use utoipa::{
    OpenApi as _,
    openapi::{
        Content, OpenApi, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::App;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Lockhouse", description = "Terraform and OpenTofu runs, and temporary access."),
    security(("token" = [])),
    components(schemas(Refusal))
)]
struct Frame;

pub fn document() -> OpenApi {
    let mut document = Frame::openapi().merge_from(super::operations().into_openapi());
    document.info.license = None;
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);

    let refusal = ResponseBuilder::new()
        .description("A refusal or a failure")
        .content("application/json", Content::new(Some(Ref::from_schema_name("Refusal"))))
        .build();
    for path in document.paths.paths.values_mut() {
        let operations = [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        for operation in operations.into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
        }
    }
    document
}

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_openapi))
}

/// This document
#[utoipa::path(get, path = "/api/v1/openapi.json", tag = "system", security(()),
    responses((status = OK, description = "OpenAPI 3.1", body = Object)))]
async fn get_openapi() -> Json<&'static OpenApi> {
    static DOCUMENT: LazyLock<OpenApi> = LazyLock::new(document);
    Json(&DOCUMENT)
}
