//! Source files that are compiled here a second time. Most are of crates that would bring Leptos with them.

#![allow(dead_code)]

#[path = "../../server/crates/kernel/src/identity/oidc/claims.rs"]
pub mod claims;
#[path = "../../server/crates/web/src/json/extract.rs"]
pub mod extract;
#[path = "../../server/crates/web/src/headers.rs"]
pub mod headers;
#[path = "../../server/crates/web/src/terraform/cloud/ids.rs"]
pub mod ids;
#[path = "../../server/crates/web/src/auth/origin.rs"]
pub mod origin;
#[path = "../../server/src/cli/printable.rs"]
pub mod printable;

use axum::response::{IntoResponse, Response};
use lockhouse_domain::Error;

/// Stands in for that of `web`.
pub struct ApiError(pub Error);

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.0.message.into_response()
    }
}
