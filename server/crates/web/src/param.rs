use std::str::FromStr;

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use lockhouse_domain::{Error, ErrorKind, text::quoted};

use crate::PageError;

/// The route's only path parameter. Text that cannot be a `T` names nothing, so it is "not found".
pub struct Param<T>(pub T);

impl<S: Send + Sync, T: FromStr<Err = Error>> FromRequestParts<S> for Param<T> {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, PageError> {
        let found = Path::<String>::from_request_parts(parts, state).await;
        let Path(text) = found.map_err(|_| Error::not_found("that address"))?;
        text.parse().map(Self).map_err(|error: Error| match error.kind {
            ErrorKind::NotFound => error.into(),
            _ => Error::not_found(quoted(&text)).hint(error.message).into(),
        })
    }
}
