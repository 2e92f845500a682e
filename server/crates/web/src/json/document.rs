//! The OpenAPI document.

use std::{collections::BTreeMap, sync::LazyLock};

use axum::Json;
use lockhouse_api::Refusal;
use utoipa::{
    OpenApi as _,
    openapi::{
        Content, OpenApi, Ref, RefOr, Required, ResponseBuilder, Schema,
        request_body::RequestBody,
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
    let schemas = document.components.as_ref().map(|it| it.schemas.clone()).unwrap_or_default();
    for path in document.paths.paths.values_mut() {
        let operations = [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        for operation in operations.into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
            for parameter in operation.parameters.iter_mut().flatten() {
                if let RefOr::T(parameter) = parameter
                    && parameter.name == "workspace"
                {
                    parameter.description.get_or_insert_with(|| "A workspace's name, not its id.".to_owned());
                }
            }
            if let Some(RefOr::T(body)) = &mut operation.request_body
                && may_be_empty(body, &schemas)
            {
                body.required = Some(Required::False);
            }
        }
    }
    document
}

/// An empty body reads as `{}`, so one with no required field can be left out.
fn may_be_empty(body: &RequestBody, schemas: &BTreeMap<String, RefOr<Schema>>) -> bool {
    let content = serde_json::json!(body.content);
    let name = content["application/json"]["schema"]["$ref"].as_str().and_then(|it| it.rsplit('/').next());
    matches!(name.and_then(|name| schemas.get(name)), Some(RefOr::T(Schema::Object(it))) if it.required.is_empty())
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
