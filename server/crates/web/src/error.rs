//! The one mapping from a refusal or failure to a status, and to what the caller may see of it.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use lockhouse_api::{Problem, Refusal};
use lockhouse_domain::{Error, ErrorKind, ServiceId};

use crate::observe::request_id;

const LONGEST_REJECTION: usize = 2_000;

pub fn status_of(error: &Error) -> StatusCode {
    match error.kind {
        ErrorKind::Unauthenticated => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::Locked => StatusCode::LOCKED,
        ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// The error as the caller may see it. The cause of an internal one goes to the log instead.
pub fn shown(error: &Error) -> Error {
    if error.kind != ErrorKind::Internal {
        return error.clone();
    }
    tracing::error!(request_id = request_id(), cause = error.message, "a request failed");
    Error::internal("Lockhouse failed to handle this request")
        .hint(format!("try again; an admin can find request {} in the server's log", request_id()))
}

pub fn too_large(what: &str, limit: usize) -> Error {
    Error::new(ErrorKind::TooLarge, format!("{what} is larger than the limit of {} MiB", limit >> 20))
        .hint("nothing was saved; send less")
}

/// Answers `{"error": {"code", "message", "hint", "field"}}`.
#[derive(Debug)]
pub struct ApiError(pub Error);

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        PageError::from(self.0).into_response()
    }
}

pub type PageResult = Result<Response, PageError>;

/// Answers with the error page. It travels inside the response to the page's door, which has the frame to draw it in.
#[derive(Debug, Clone)]
pub struct PageError {
    pub(crate) error: Error,
    pub(crate) service: Option<ServiceId>,
}

impl PageError {
    /// Offers to request access to `service`, if this is a refusal.
    #[must_use]
    pub fn on_service(self, service: &ServiceId) -> Self {
        Self { service: (self.error.kind == ErrorKind::Forbidden).then(|| service.clone()), ..self }
    }
}

impl From<Error> for PageError {
    fn from(error: Error) -> Self {
        Self { error, service: None }
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let error = shown(&self.error);
        let problem = Problem { request_id: Some(request_id()), ..Problem::from(error.clone()) };
        let mut response = (status_of(&error), Json(Refusal { error: problem })).into_response();
        let advice = match error.kind {
            ErrorKind::Unauthenticated => Some((header::WWW_AUTHENTICATE, "Bearer")),
            ErrorKind::RateLimited => Some((header::RETRY_AFTER, "60")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response.extensions_mut().insert(Self { error, ..self });
        response
    }
}

/// Gives the plain-text rejections of axum's own extractors the shape of every other refusal.
pub async fn reword_rejection(response: Response) -> Response {
    let status = response.status();
    let content_type = response.headers().get(header::CONTENT_TYPE);
    let is_plain = content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/plain"));
    let kind = match status {
        StatusCode::PAYLOAD_TOO_LARGE if is_plain => ErrorKind::TooLarge,
        StatusCode::BAD_REQUEST | StatusCode::UNSUPPORTED_MEDIA_TYPE | StatusCode::UNPROCESSABLE_ENTITY if is_plain => {
            ErrorKind::Invalid
        }
        _ => return response,
    };
    let message = match axum::body::to_bytes(response.into_body(), LONGEST_REJECTION).await {
        Ok(text) => String::from_utf8_lossy(&text).into_owned(),
        Err(_) => "the request is not valid".to_owned(),
    };
    (status, ApiError(Error::new(kind, message))).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_internal_cause_is_hidden() {
        let hidden = shown(&Error::internal("password=hunter2"));
        assert!(!format!("{hidden:?}").contains("hunter2"));
        let refusal = Error::invalid("name", "is empty").hint("type one");
        assert_eq!(shown(&refusal), refusal);
    }
}
