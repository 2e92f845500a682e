//! Opens this crate's private parsers to `fuzz/`, and to nothing else.

use axum::http::{HeaderMap, request::Parts};
use lockhouse_domain::{Result, Secret};

use crate::{Fields, auth, terraform};
pub use crate::{
    auth::origin,
    json::extract::{Query, from_json},
    terraform::cloud::{ids, tags::filter as tag_filter, wire::Query as CloudQuery},
};

pub async fn form(headers: &HeaderMap, body: Vec<u8>) -> Result<Fields> {
    Fields::read(headers, body.into(), 1 << 20).await
}

/// What the API takes for its token, and what the state backend does.
pub fn credentials(parts: &Parts) -> [Option<Secret>; 2] {
    [auth::bearer(&parts.headers), terraform::password(parts)]
}
